# The number of rows when there is no data file; the participants in one study, from 200 to 5,000.
# Type: Annotated[int, Ge(200), Le(5000)]
rows: 500

# The proportion of participants whose body mass index is missing, from 0.4 to 0.6.
# Type: Annotated[float, Ge(0.4), Le(0.6)]
missing_fraction: 0.5

# The number of imputations; from 10 to 100.
# Type: Annotated[int, Ge(10), Le(100)]
imputations: 10

# The number of simulated studies from which coverage is estimated; from 100 to 2,000.
# Type: Annotated[int, Ge(100), Le(2000)]
simulations: 100

# The random seed; the same seed gives the same results.
# Type: Seed
seed: 0
