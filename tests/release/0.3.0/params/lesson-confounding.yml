# The number of rows when there is no data file; the participants in the cohort, from 10,000 to 200,000.
# Type: Annotated[int, Ge(10000), Le(200000)]
rows: 20000

# The random seed; the same seed gives the same results.
# Type: Seed
seed: 0
