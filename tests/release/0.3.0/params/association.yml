# Your data file; one row for each person. Empty for the NHEFS cohort of smokers.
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

# The outcome column; binary, continuous or a count. With `time`, it says how each row's follow-up ended.
# Type: str | None
outcome: null

# The value, or list of values, of `outcome` that counts as the event.
# Type: Values | None
event: null

# The column whose effect is estimated.
# Type: str | None
exposure: null

# The columns to adjust for: a list, or for several models each one's name and list. The last model is the main one.
# Type: Columns | dict[str, Columns] | None
confounders: null

# Columns within whose levels the exposure's effect is also estimated, one at a time.
# Type: Columns | None
modifiers: null

# The predictor columns; empty for all that have no other role. Without an `exposure`, these are the risk factors.
# Type: Columns | None
predictors: null

# The measure of association; by default the odds ratio, mean difference, rate ratio or hazard ratio, by the outcome.
# Type: Literal['odds-ratio', 'risk-ratio', 'mean-difference', 'rate-ratio', 'hazard-ratio'] | None
measure: null

# How the participants were sampled. A case-control study gives no absolute risks.
# Type: Literal['cohort', 'cross-sectional', 'case-control'] | None
study_design: null

# The columns that identify each matched set, for conditional logistic regression.
# Type: Columns | None
matched_by: null

# The column of time at risk, for an outcome that is a count of events.
# Type: str | None
person_time: null

# The continuous variables that get restricted cubic splines; by default, none.
# Type: Columns | None
curves: null

# Whether to test for a trend across the exposure's levels; by default, if they have a declared order.
# Type: bool | None
trend: null

# How missing covariate values are handled; by multiple imputation, or by analysing complete cases.
# Type: Literal['impute', 'complete-case']
missing: impute

# The number of imputations; by default, the percentage of incomplete rows, rounded up to a ten, and at least 20.
# Type: Folds | None
imputations: null

# The column of follow-up times, or the dates of their start and end as [start, end]; dates give days.
# Type: Columns | None
time: null

# The unit of `time`, if its name does not say. It is also that of `person_time`.
# Type: str | None
time_unit: null

# The column of times at which rows came under observation, if not at the start; it may hold dates.
# Type: str | None
entry: null

# The values of `outcome` that prevent the event, such as death from another cause. All others are censored.
# Type: Values | None
competing: null

# The time by which risks are given; by default, a round time that a quarter of the rows were followed to.
# Type: float | None
horizon: null

# The time at which all follow-up is censored, for rates, curves and hazard ratios too; by default, none.
# Type: float | None
max_follow_up: null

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

# The columns whose combinations are the sampling strata.
# Type: Columns | None
strata: null

# A column of sampling weights.
# Type: str | None
weights: null

# The random seed; the same seed gives the same results.
# Type: Seed
seed: 0
