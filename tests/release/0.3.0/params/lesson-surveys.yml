# The number of primary sampling units selected in each stratum, from 30 to 100.
# Type: Annotated[int, Ge(30), Le(100)]
psus_per_stratum: 40

# The number of children measured in each primary sampling unit, from 15 to 50.
# Type: Annotated[int, Ge(15), Le(50)]
cluster_size: 25

# The number of simulated studies from which coverage is estimated; from 100 to 2,000.
# Type: Annotated[int, Ge(100), Le(2000)]
simulations: 200

# The random seed; the same seed gives the same results.
# Type: Seed
seed: 0
