# The number of rows when there is no data file.
# Type: Count
rows: 400

# The proportion of them who have the event.
# Type: Share
event_share: 0.15

# The number of random variables from which the best are selected.
# Type: Count
candidates: 2000

# The number of cross-validation folds.
# Type: Folds
folds: 5

# The random seed; the same seed gives the same results.
# Type: Seed
seed: 0
