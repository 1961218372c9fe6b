# Your data file; a DHS children's (KR) or births (BR) recode, Stata or SPSS, zipped or not. Empty for the simulated survey.
# Type: InputFile | None
data: null

# The text encoding; needed only if the labels come out garbled.
# Type: str | None
encoding: null

# One region, by its name or its code in v024; empty for the whole survey.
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
unit_name: children

# Models and curves use the births of this many years before the interview. More than 5 needs a births recode.
# Type: Count
years_before_survey: 5

# The model's covariates, chosen before you look at the results; empty for sex, multiple_birth, mother_age, birth_interval, birth_order, education, wealth and residence.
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

# The columns whose combinations are the sampling strata; empty for those that DHS names for the survey.
# Type: Columns | None
strata: null

# Whether to include the published recipe; by default only on the simulated survey.
# Type: bool | None
replicate: null

# The time by which risks are given; an age in months. Past 24, it is rounded up to a birthday.
# Type: Count
horizon: 24

# The number of cross-validation folds; each has whole clusters.
# Type: Folds
folds: 5

# The number of trees in each ensemble; for the corrected analysis only.
# Type: Count
n_trees: 300

# A forest selects a variable whose importance, a loss of concordance, is above this.
# Type: Threshold
importance_cutoff: 0.002

# The number of trees in each forest of the published recipe.
# Type: Count
published_trees: 1000

# The number of trees with which the published recipe's missForest imputes each column.
# Type: Count
imputation_trees: 100

# The most rounds that missForest may take.
# Type: Count
imputation_rounds: 5

# The number of rows when there is no data file; simulated births, or empty for 20,964.
# Type: Count | None
rows: null

# The number of births in the simulated population that gives the true hazard ratios; empty to skip that comparison. Unused with `data`.
# Type: Count | None
population_rows: 400000

# The random seed; the same seed gives the same results.
# Type: Seed
seed: 0
