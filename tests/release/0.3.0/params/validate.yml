# Your data file; the external validation cohort. Empty for the example.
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

# The outcome column; by default, the one that a saved model was developed with.
# Type: str | None
outcome: null

# The value, or list of values, of `outcome` that counts as the event.
# Type: Values | None
event: null

# The predictor columns; empty for all that have no other role.
# Type: Columns | None
predictors: null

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

# Columns that identify clusters of rows that are not independent, such as a family or a clinic.
# Type: Columns | None
group: null

# The columns whose combinations are the sampling strata.
# Type: Columns | None
strata: null

# A column of sampling weights.
# Type: str | None
weights: null

# Columns to keep although a check questions them; for other units, new levels or extreme point scores.
# Type: Columns | None
allow: null

# The columns of predicted risks. The first is the model under study, and the others are compared with it.
# Type: Columns | None
risk: null

# What those columns hold, if not plainly probabilities: one word for all, or one for each column.
# Type: Literal['probability', 'percent', 'log-odds', 'points'] | dict[str, Literal['probability', 'percent', 'log-odds', 'points']] | None
scale: null

# A model.json from `predict` or `survival`. It comes before any column of `risk`.
# Type: InputFile | None
model_file: null

# The column of follow-up times, or the dates of their start and end as [start, end]; only for a time-to-event outcome.
# Type: Columns | None
time: null

# The unit of `time`, if its name does not say.
# Type: str | None
time_unit: null

# The column of times at which rows came under observation, if not at the start.
# Type: str | None
entry: null

# The values of `outcome` that prevent the event, such as death from another cause.
# Type: Values | None
competing: null

# The time by which risks are given. A saved model has its own.
# Type: float | None
horizon: null

# The risks at or above which you would act, such as [0.1, 0.2].
# Type: list[Share] | None
thresholds: null

# Columns within whose levels the main model is also scored; that is the first model.
# Type: Columns | None
subgroups: null

# The random seed; the same seed gives the same results.
# Type: Seed
seed: 0
