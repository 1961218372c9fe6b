# Your data file; empty for the example.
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

# Columns to leave out of the analysis.
# Type: Columns | None
exclude: null

# Columns to keep although a check questions them; for example, as leaks or identifiers.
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

# A column of sampling weights; used in every fit and score.
# Type: str | None
weights: null

# The columns whose combinations are the sampling strata.
# Type: Columns | None
strata: null

# Whether to include the published recipe; by default only on the study's own data.
# Type: bool | None
replicate: null

# A second file with the same columns, such as another year or hospital, for external validation.
# Type: InputFile | None
test_data: null

# The worksheet of `test_data`, if its workbook has several tables.
# Type: str | None
test_sheet: null

# The models to compare; by default logistic regression, which is always included, and for your file XGBoost too.
# Type: list[Literal['logistic', 'xgboost', 'random-forest', 'extra-trees']] | None
models: null

# The corrections to compare with doing nothing.
# Type: list[Literal['under', 'over', 'both', 'smote', 'tomek', 'enn', 'smote-tomek', 'smote-enn', 'weights']]
corrections: [under, over, smote, tomek, enn, smote-tomek, smote-enn]

# Columns within whose levels the main model is also scored; by default two with few levels.
# Type: Columns | None
subgroups: null

# The number of cross-validation folds; by default 5, but a file of over 100,000 rows gets one hold-out of a fifth.
# Type: Folds | None
folds: null

# The proportion of rows in a single test set, in place of cross-validation.
# Type: Share | None
test_share: null

# The number of trees in each ensemble.
# Type: Count
n_trees: 100

# The number of rows when there is no data file; empty for the study's full size.
# Type: Count | None
rows: null

# The random seed; the same seed gives the same results.
# Type: Seed
seed: 0
