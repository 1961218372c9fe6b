# Your data file; the manuscript's table, or empty for the example or to check the arithmetic alone from `rows` and `events`.
# Type: InputFile | None
data: null

# The worksheet, if a workbook has several tables.
# Type: str | None
sheet: null

# The text encoding; needed only if it is not UTF-8, UTF-16 or Windows-1252.
# Type: str | None
encoding: null

# Names for the columns of a file that has no header.
# Type: list[str] | None
column_names: null

# The outcome column.
# Type: str | None
outcome: null

# The value, or list of values, of `outcome` that counts as the event.
# Type: Values | None
event: null

# The predictor columns; empty for all that have no other role.
# Type: Columns | None
predictors: null

# Columns to leave out of the analysis; those that the manuscript did not use.
# Type: Columns | None
exclude: null

# Columns to keep although a check questions them; fair predictors that look like leaks or identifiers.
# Type: Columns | None
allow: null

# Numeric columns that hold category codes.
# Type: Columns | None
categorical: null

# For a column, or "*" for all, the values that mean missing.
# Type: dict[str, Values] | None
missing_codes: null

# For a column, the values of the rows to keep.
# Type: dict[str, Values] | None
subset: null

# A condition that selects the rows to analyse, such as "age >= 65 and sex == 'female'".
# Type: str | None
where: null

# The data dictionary: each column's label, unit, levels, reference or range, or how to derive it.
# Type: Variables | None
variables: null

# What to do with rows that equal an earlier row.
# Type: Literal['keep', 'drop'] | None
duplicates: null

# A column of counts, if each row stands for several participants.
# Type: str | None
frequency: null

# What the rows are called in the text.
# Type: str
unit_name: participants

# Columns that identify clusters of rows that are not independent, such as a family or a clinic; a cluster stays together in every split.
# Type: Columns | None
group: null

# The columns whose combinations are the sampling strata.
# Type: Columns | None
strata: null

# A column of sampling weights; only if the manuscript used them.
# Type: str | None
weights: null

# The scores as printed, such as {accuracy: 0.97, f1: 96.4%}.
# Type: dict[str, str] | None
claim: null

# What precision, recall and F1 are of, if the manuscript says: the event, the other outcome, or an average of both.
# Type: Literal['event', 'other', 'macro', 'weighted'] | None
average: null

# The model to report; the manuscript's, or a random forest if it names none.
# Type: Literal['logistic', 'tree', 'random-forest', 'extra-trees', 'xgboost', 'nearest-neighbours'] | None
model: null

# Its settings, under scikit-learn's or XGBoost's names, such as {max_depth: 6}.
# Type: dict[str, str | None] | None
settings: null

# Its correction for imbalance.
# Type: Literal['none', 'under', 'over', 'both', 'smote', 'tomek', 'enn', 'smote-tomek', 'smote-enn', 'weights'] | None
sampler: null

# How many of the best columns it kept, if it selected any.
# Type: Count | None
select: null

# The proportion of rows in a single test set, in place of cross-validation; as in the manuscript.
# Type: Share | None
test_share: null

# The number of cross-validation folds; as in the manuscript, or five if neither this nor `test_share` is set.
# Type: Folds | None
folds: null

# The predicted probability above which it classed a row as an event.
# Type: Share
threshold: 0.5

# The number of rows when there is no data file; the manuscript's, before any resampling.
# Type: Count | None
rows: null

# Without `data`: how many of them are events.
# Type: Count | None
events: null

# The random seed; the same seed gives the same results.
# Type: Seed
seed: 0
