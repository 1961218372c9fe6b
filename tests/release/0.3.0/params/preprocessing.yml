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

# A file to write the cleaned table to, in the format of its ending. It replaces only what an earlier run wrote.
# Type: OutputFile | None
save_cleaned: null

# The outcome column; optional, and never used in imputation.
# Type: str | None
outcome: null

# The value, or list of values, of `outcome` that counts as the event.
# Type: Values | None
event: null

# The predictor columns; these are cleaned. Empty for all that have no other role.
# Type: Columns | None
predictors: null

# Columns to leave out of the analysis; they are kept as they are.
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

# A column of sampling weights; used in the classifier's fit and scores.
# Type: str | None
weights: null

# For a column, who was asked: {packs: {asked_when: {smokes: [1]}}}, or asked_unless, with an optional fill.
# Type: dict[str, dict] | None
skip_patterns: null

# New columns that replace others: {pressure: {mean: [left, right]}}. Also sum, max, min, ratio, first and cross.
# Type: dict[str, dict[str, list[str]]] | None
combine: null

# Columns that no step removes, unless they are constant.
# Type: Columns | None
protect: null

# A column with more than this proportion missing is removed.
# Type: Threshold
most_missing_in_column: 0.3

# A row with more than this proportion missing is removed; 1 keeps everyone.
# Type: Threshold
most_missing_in_row: 0.3

# Of two columns correlated more strongly than this, one is removed.
# Type: Threshold
most_correlation: 0.8

# For a categorical column, its reference level; by default the commonest.
# Type: dict[str, str] | None
reference: null

# Remove a column whose commonest value is over this many times the next (caret: 19); empty keeps what 5 rows have.
# Type: float | None
frequency_ratio: null

# That rule spares a column whose distinct values number more than this percentage of the rows.
# Type: float
unique_percent: 10

# The imputation method; missForest, median and mode, or one draw by chained equations.
# Type: Literal['forest', 'median', 'chained']
imputation: forest

# The number of trees in each ensemble; these are missForest's forests.
# Type: Count
n_trees: 100

# The most rounds that missForest runs.
# Type: Count
rounds: 10

# Whether to compare the imputations, which takes most of the time.
# Type: bool
compare: true

# The comparisons use a random sample of this many rows, if there are more.
# Type: Count
comparison_rows: 2000

# The comparisons use a random sample of this many columns, if there are more.
# Type: Count
comparison_columns: 100

# The proportion of values masked on purpose.
# Type: Share
blanked_share: 0.2

# The number of repetitions of the validation; each masks new cells to measure the imputation error.
# Type: Count
repeats: 10

# The number of chained imputations whose predictions are averaged.
# Type: Count
n_imputations: 5

# The number of cross-validation folds.
# Type: Folds
folds: 5

# The random seed; the same seed gives the same results.
# Type: Seed
seed: 0
