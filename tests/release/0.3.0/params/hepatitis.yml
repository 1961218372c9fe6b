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

# The maximum depth of the tree: the most questions that it may ask of one participant.
# Type: Count
depth: 4

# The measure of impurity that a split reduces.
# Type: Literal['gini', 'entropy']
criterion: gini

# The imputation method; a missing category gets the mode. With "none" the trees route missing values themselves.
# Type: Literal['median', 'mean', 'none']
imputation: median

# The number of cross-validation folds.
# Type: Folds
folds: 5

# The number of repetitions of the validation; each has new cross-validation folds.
# Type: Count
repeats: 10

# The number of bootstrap samples; the tree is refitted on each.
# Type: Count
bootstraps: 500

# The number of trees in each ensemble.
# Type: Count
n_trees: 100

# The random seed; the same seed gives the same results.
# Type: Seed
seed: 0
