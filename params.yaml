# Every choice that the pipeline makes. docs/parameters.md explains each key.
# `dvc exp run -S compare.candidates.xgboost.max_depth=4` tries a value, and writes it here.

data:
  # A file in data/raw/, or an HTTP(S) URL. Plain, or packed as tgz, zip or gz.
  source: data/raw/housing.csv.gz
  # Of the file as it is fetched. null pins nothing.
  sha256: b2e79251d5497489c09db2cb6b7771e5cb0b1065198c2611c4f2f3c63403d30c
  # The table's path inside an archive that holds several.
  member:
  target: median_house_value
  # A column that is not listed gets the role that its name and values suggest.
  # Roles: number, category, date, text, coordinates (latitude first), id, ignored.
  columns:
    coordinates: [latitude, longitude]
    category: [ocean_proximity]

split:
  # stratified, random, hash, group, systematic, time or file.
  method: stratified
  seed: 42
  test_size: 0.2
  # Income drives prices, so each bin of it gets its proportion of the test rows.
  stratify: median_income
  edges: [1.5, 3, 4.5, 6]
  folds: 4

preprocess:
  # auto, none, log, root or standardised. Metrics are always in the target's own units.
  # These values are capped and have no long tail: a log or a root gains nothing out of fold.
  target: none
  # Training rows to leave out, such as {column: median_house_value, above: 500000}.
  drop_rows: []
  # auto tries features that suit the column roles, and keeps those that lower the
  # out-of-fold error. examples/book.yaml lists explicit steps instead.
  steps:
  - use: auto

compare:
  # What to minimise: rmse, mae, mape, rmsle, poisson, or a function as custom.metrics.name.
  metric: rmse
  # fast, default or best: how many trees and steps the learners spend.
  preset: default
  seed: 42
  # Each is one cached stage. Other keys are the learner's settings.
  candidates:
    xgboost:
      learner: xgboost
      max_depth: 6
    lightgbm:
      learner: lightgbm
      num_leaves: 48
    network:
      learner: network
    smooth_network:
      learner: network
      weight_decay: 0.8
      ramped_columns: 0
    kernel:
      learner: kernel

tune:
  # none, grid, random, halving_grid, halving_random or tpe.
  method: none
  trials: 20
  # What to search, by candidate. If empty, the best `shortlist` candidates get their usual space.
  spaces: {}
  shortlist: 2

train:
  # false stores the best candidate alone.
  blend: true
  # The fraction of targets that the prediction intervals should cover.
  level: 0.9

evaluate:
  # A column of existing estimates to compare the model with.
  estimates:
  # Add the IAAO ratio study (median ratio, COD, PRD, PRB) to the report, for valuation work.
  ratio_study: true

refit:
  # Fit a second model on all rows. auto does so under a time split.
  enabled: auto

compute:
  # Empty means every allowed core. This changes no result, and reruns nothing.
  threads:
  # A Dask cluster for folds, trials and partitions: local, or an address such as tcp://host:8786.
  scheduler:
