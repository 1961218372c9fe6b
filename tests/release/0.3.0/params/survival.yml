# Your data file; one row for each person. Empty for the Rotterdam breast cancer cohort.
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

# The column of follow-up times, or the dates of their start and end as [start, end]; dates give days.
# Type: Columns | None
time: null

# The unit of `time`, if its name does not say.
# Type: str | None
time_unit: null

# The column of times at which rows came under observation, if not at the start; it may hold dates.
# Type: str | None
entry: null

# The outcome column; it says how each row's follow-up ended.
# Type: str | None
outcome: null

# The value, or list of values, of `outcome` that counts as the event.
# Type: Values | None
event: null

# The values of `outcome` that prevent the event, such as death from another cause. All others are censored.
# Type: Values | None
competing: null

# The predictor columns; empty for all that have no other role. Each must be known when follow-up starts.
# Type: Columns | None
predictors: null

# Columns to leave out of the analysis.
# Type: Columns | None
exclude: null

# Columns to keep although a check questions them; for example, as leaks, identifiers or in other units.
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

# Columns that identify clusters of rows that are not independent, such as a family or a clinic.
# Type: Columns | None
group: null

# The columns whose combinations are the sampling strata. For what R's coxph calls strata, use `baselines`.
# Type: Columns | None
strata: null

# A column of sampling weights.
# Type: str | None
weights: null

# The time by which risks are given; by default, a round time that a quarter of the rows were followed to.
# Type: float | None
horizon: null

# The time at which all follow-up is censored, for rates, curves and hazard ratios too; by default, none.
# Type: float | None
max_follow_up: null

# The variable whose levels are described separately; each level gets a curve, and a column of Table 1.
# Type: str | None
by: null

# A column whose levels each get their own baseline hazard, as strata do in R's coxph.
# Type: str | None
baselines: null

# Pairs of an exposure and an effect modifier; with [[treatment, sex]], the effect of treatment is given for each sex.
# Type: list[list[str]] | list[str] | None
interactions: null

# The groups whose rows share a frailty (a random effect); a column, such as the clinic.
# Type: str | None
frailty: null

# The continuous variables that get restricted cubic splines; [] for none. By default, as many as the sample size supports.
# Type: Columns | None
curves: null

# For a category, the level that the others are compared with; by default, its first.
# Type: dict[str, str] | None
references: null

# How missing covariate values are handled; by multiple imputation, or by analysing complete cases. This concerns the hazard ratios, and not the prediction model.
# Type: Literal['impute', 'complete-case']
missing: complete-case

# The number of imputations; by default, the percentage of incomplete rows, and at least 20.
# Type: Folds | None
imputations: null

# The prediction model's penalty; ridge shrinks every coefficient, and lasso also drops predictors. The tables of hazard ratios are never penalised.
# Type: Literal['ridge', 'lasso', 'none']
penalty: ridge

# The risks at or above which you would act, such as [0.1, 0.2].
# Type: list[Share] | None
thresholds: null

# Columns within whose levels the main model is also scored.
# Type: Columns | None
subgroups: null

# A second file with the same columns, such as another year or hospital, for external validation.
# Type: InputFile | None
test_data: null

# The worksheet of `test_data`, if its workbook has several tables.
# Type: str | None
test_sheet: null

# The number of cross-validation folds.
# Type: Folds
folds: 5

# Whether to fit a comparison model too.
# Type: bool
challenger: true

# The number of trees in each ensemble; the survival forest is the comparison model.
# Type: Count
n_trees: 200

# The random seed; the same seed gives the same results.
# Type: Seed
seed: 0
