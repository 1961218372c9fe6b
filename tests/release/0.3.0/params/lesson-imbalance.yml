# The number of rows when there is no data file; the training set and the test set each have this many.
# Type: Count
rows: 20000

# The log odds of the event for an average person, from -9 to 9; lower makes it rarer.
# Type: Annotated[float, Ge(-9), Le(9)]
baseline: -4.2

# The random seed; the same seed gives the same results.
# Type: Seed
seed: 0
