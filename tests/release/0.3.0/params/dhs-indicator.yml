# Your data file; a DHS recode (PR, IR, KR or BR), a file of stacked ones, or a directory of them. Empty for a simulated survey.
# Type: InputPath | None
data: null

# The text encoding; needed only if the labels come out garbled.
# Type: str | None
encoding: null

# The indicator: stunting, wasting, underweight, child-anaemia, woman-anaemia, modern-contraception, anc4, facility-delivery, skilled-attendant, basic-vaccination or diarrhoea. The simulated survey has the first four.
# Type: str | None
indicator: null

# The outcome column; a yes/no column or entry of `variables`, in place of `indicator`.
# Type: str | None
outcome: null

# The value, or list of values, of `outcome` that counts as the event; not needed for 0 and 1.
# Type: Values | None
event: null

# A condition that selects the rows to analyse; a subpopulation of the design, such as "residence == 'rural'".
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

# What the rows are called in the text; empty for the indicator's own, such as children.
# Type: str | None
unit_name: null

# The model's covariates, chosen before you look at the results; listed variables, columns or entries of `variables`. Empty for the indicator's defaults, and [] for none.
# Type: Columns | None
covariates: null

# The variable whose levels are described separately; list several. Empty for the default and the chosen covariates.
# Type: Columns | None
by: null

# The measure of association; a risk ratio is a prevalence ratio here, from modified Poisson regression.
# Type: Literal['odds-ratio', 'risk-ratio']
measure: odds-ratio

# Whether to fit the null, individual, community and full random-intercept models.
# Type: bool
multilevel: true

# The columns whose combinations are the sampling strata; empty for those that DHS names for each survey.
# Type: Columns | None
strata: null

# The column that tells apart the surveys of a stacked file, in place of v000 and the cluster numbers.
# Type: str | None
survey: null

# How much each survey counts when pooled: equal, births (by its sample), or a number for each, such as its population.
# Type: Literal['equal', 'births'] | dict[str, float]
survey_weights: equal

# The number of rows when there is no data file; simulated children, or empty for 4,000.
# Type: Count | None
rows: null

# The random seed; only the simulated survey depends on it.
# Type: Seed
seed: 0
