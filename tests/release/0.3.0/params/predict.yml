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

# Columns that identify clusters of rows that are not independent, such as a family or a clinic; a cluster stays together in every split.
# Type: Columns | None
group: null

# The columns whose combinations are the sampling strata.
# Type: Columns | None
strata: null

# A column of sampling weights; used in every fit and score.
# Type: str | None
weights: null

# The model to report. The other is the comparison model.
# Type: Literal['logistic', 'xgboost']
model: logistic

# Whether to fit a comparison model too.
# Type: bool
challenger: true

# The prediction model's penalty; ridge shrinks every coefficient, and lasso also drops predictors.
# Type: Literal['ridge', 'lasso', 'none']
penalty: ridge

# The continuous variables that get restricted cubic splines; [] for none. By default, as many as the sample size supports.
# Type: Columns | None
curves: null

# Pairs of an exposure and an effect modifier; with [[treatment, sex]], the effect of treatment is given for each sex.
# Type: list[list[str]] | list[str] | None
interactions: null

# For a category, the level that the others are compared with; by default, its first.
# Type: dict[str, str] | None
references: null

# How missing covariate values are handled; by multiple imputation, or by analysing complete cases. This concerns the odds ratios, and not the prediction model.
# Type: Literal['impute', 'complete-case']
missing: complete-case

# The number of imputations; by default, the percentage of incomplete rows, and at least 20.
# Type: Folds | None
imputations: null

# The number of cross-validation folds. With up to 30 large groups, each is left out in turn instead.
# Type: Folds
folds: 5

# The number of bootstrap samples; 0 for none. By default 200, and down to 25 for a large table or XGBoost.
# Type: CountFromZero | None
bootstraps: null

# The risks at or above which you would act, such as [0.1, 0.2].
# Type: list[Share] | None
thresholds: null

# The event's share of the population, if the file holds cases and controls.
# Type: Share | None
prevalence: null

# Columns within whose levels the main model is also scored.
# Type: Columns | None
subgroups: null

# A second file with the same columns, such as another year or hospital, for external validation.
# Type: InputFile | None
test_data: null

# The worksheet of `test_data`, if its workbook has several tables.
# Type: str | None
test_sheet: null

# The random seed; the same seed gives the same results.
# Type: Seed
seed: 0
