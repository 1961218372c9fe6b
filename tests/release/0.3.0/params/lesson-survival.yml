# The number of trees in each ensemble.
# Type: Count
n_trees: 300

# The number of simulated surveys from which the coverage of confidence intervals is estimated.
# Type: Count
surveys: 300

# The random seed; the same seed gives the same results.
# Type: Seed
seed: 0
