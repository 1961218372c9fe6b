# Your data file; a DHS births (BR) or children's (KR) recode, a file of stacked ones, or a directory of them. Empty for simulated surveys.
# Type: InputPath | None
data: null

# The text encoding; needed only if the labels come out garbled.
# Type: str | None
encoding: null

# The deaths that the models explain; post-neonatal is ages 1 to 11 months, and child is ages one to four years.
# Type: Literal['neonatal', 'post-neonatal', 'infant', 'child', 'under-five']
age: under-five

# One region, by its name or its code in v024; empty for the whole of each survey.
# Type: str | None
region: null

# A condition that selects the rows to analyse; a subpopulation of the design, such as "b0 == 0" for singletons.
# Type: str | None
where: null

# The data dictionary: each column's label, unit, levels, reference or range, or how to derive it.
# Type: Variables | None
variables: null

# What to do with rows that equal an earlier row.
# Type: Literal['keep', 'drop'] | None
duplicates: null

# A column of counts, if each row stands for several participants; a recode has none, so leave it empty.
# Type: str | None
frequency: null

# What the rows are called in the text.
# Type: str
unit_name: births

# Models and curves use the births of this many years before the interview. More than 5 needs births recodes.
# Type: Count
years_before_survey: 5

# The model's covariates, chosen before you look at the results; empty for sex, multiple_birth, mother_age, birth_interval, birth_order, education, wealth, residence and any `extra_variables`.
# Type: Columns | None
covariates: null

# Columns to offer besides those listed in `dhs_variables.yml`, or entries written as in that file.
# Type: Columns | dict[str, dict | None] | None
extra_variables: null

# Columns to leave out of the analysis; any of the listed variables.
# Type: Columns | None
exclude: null

# Columns to keep although a check questions them; extra variables whose answers a death might change.
# Type: Columns | None
allow: null

# Pairs of an exposure and an effect modifier; with [[sex, residence]], the effect of sex is given for each type of residence.
# Type: list[list[str]] | list[str] | None
interactions: null

# How missing covariate values are handled; by multiple imputation, or by analysing complete cases.
# Type: Literal['impute', 'complete-case']
missing: complete-case

# The number of imputations; by default, the percentage of incomplete rows, and at least 20.
# Type: Folds | None
imputations: null

# The variable whose levels are described separately; list several for the survival curves and forest plots of each. Empty for multiple_birth and residence.
# Type: Columns | None
by: null

# The groups whose rows share a frailty (a random effect); that model checks the main one, and null leaves it out.
# Type: Literal['cluster', 'mother'] | None
frailty: cluster

# The columns whose combinations are the sampling strata; empty for those that DHS names for each survey.
# Type: Columns | None
strata: null

# The column that tells apart the surveys of a stacked file, in place of v000 and the cluster numbers.
# Type: str | None
survey: null

# How much each survey counts when pooled: equal, births (by its sample), or a number for each, such as its population.
# Type: Literal['equal', 'births'] | dict[str, float]
survey_weights: equal

# The number of rows when there is no data file; recent births in each simulated survey, or empty for 6,000.
# Type: Count | None
rows: null

# The random seed; only the simulated surveys and any imputations depend on it.
# Type: Seed
seed: 0
