# Chapter 2 of Aurélien Géron's "Hands-On Machine Learning", 3rd edition, as parameters.
# Run it with: cp examples/book.yaml params.yaml && make run

data:
  source: https://github.com/ageron/data/raw/main/housing.tgz
  sha256: 354f441b3af4eb54e07818501dafc9b0865162d85a24769d754238acedc82ae1
  member: housing/housing.csv
  target: median_house_value

split:
  method: stratified
  seed: 42
  test_size: 0.2
  stratify: median_income
  edges: [1.5, 3, 4.5, 6]
  folds: 3

preprocess:
  target: none
  outliers: keep
  steps:
  - {use: impute, strategy: median}
  - {use: ratio, columns: [total_bedrooms, total_rooms]}
  - {use: ratio, columns: [total_rooms, households]}
  - {use: ratio, columns: [population, households]}
  - use: log
    columns: [total_bedrooms, total_rooms, population, households, median_income]
  - use: standardise
    columns: [total_bedrooms / total_rooms, total_rooms / households, population / households,
      total_bedrooms, total_rooms, population, households, median_income, housing_median_age]
  - {use: clusters, columns: [latitude, longitude], n_clusters: 10, gamma: 1, keep: false}
  - {use: one_hot, columns: [ocean_proximity]}

compare:
  metric: rmse
  preset: default
  seed: 42
  candidates:
    linear:
      learner: linear
    tree:
      learner: tree
    forest:
      learner: random_forest
      max_features: 6

# The book searches more widely, and ends on 45 centres and 9 features a split.
tune:
  method: grid
  spaces:
    forest:
      preprocess.clusters.n_clusters: [15, 45]
      max_features: [9]

train:
  blend: false

evaluate:
  estimates:

refit:
  enabled: false
