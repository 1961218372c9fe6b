# Every region of the simulated survey. For a real one, add `data` and list its regions.
parameters:
  replicate: false
  # Skip the comparison with true hazard ratios, for which every run would simulate the same large population.
  population_rows: null
grid:
  region: [Coast, North Eastern, Eastern, Central, Rift Valley, Western, Nyanza, Nairobi]
