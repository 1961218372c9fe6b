# Does the tree's depth or its measure of impurity matter?
parameters:
  replicate: false
grid:
  depth: [1, 2, 4]
  criterion: [gini, entropy]
