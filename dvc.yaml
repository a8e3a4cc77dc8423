# download -> split -> preprocess -> compare -> tune -> train -> evaluate -> report
#               |           \-> analyze -----------------------------------/|
#               \-> explore ------------------------------------------------/
#
# A stage's deps list its inputs, then all the code that it imports.
stages:
  download:
    desc: Fetch, verify, unpack and type the table.
    cmd: python -m stages.download
    params: [data]
    deps: [data/raw,
      stages/download.py, uv.lock, tabfit/common, tabfit/io, tabfit/schema, tabfit/distributed,
      tabfit/project/stage.py]
    outs: [data/table]

  split:
    desc: Hold out the test rows before anything looks at the data.
    cmd: python -m stages.split
    params: [split]
    deps: [data/table,
      stages/split.py, uv.lock, tabfit/common, tabfit/io, tabfit/schema, tabfit/splitting,
      tabfit/distributed, tabfit/project/stage.py]
    outs: [data/split/train.parquet, data/split/test.parquet, data/split/keys.parquet,
      data/split/train_parts, data/split/test_parts, reports/split.json]

  explore:
    desc: Audit the training rows, and show what they hold.
    cmd: python -m stages.explore
    params: [split, preprocess, compare.metric]
    deps: [data/split/train.parquet, data/split/test.parquet, data/table/schema.json,
      data/table/reading.json,
      stages/explore.py, uv.lock, tabfit/common, tabfit/io, tabfit/schema, tabfit/splitting,
      tabfit/metrics, tabfit/learners, tabfit/features, tabfit/evaluation,
      tabfit/distributed/restrictions.py, tabfit/reporting, tabfit/project/stage.py]
    outs: [reports/audit.json, reports/explore.json, reports/explore.html,
      data/explore_section.html]

  preprocess:
    desc: Fit the feature pipeline on each fold's training rows, and on all training rows.
    cmd: python -m stages.preprocess
    params: [split, preprocess, compare.metric]
    deps: [data/split/train.parquet, data/table/schema.json, custom,
      stages/preprocess.py, uv.lock, tabfit/common, tabfit/io, tabfit/schema, tabfit/splitting,
      tabfit/metrics, tabfit/learners, tabfit/features, tabfit/modeling,
      tabfit/distributed/restrictions.py,
      tabfit/project/stage.py]
    outs: [data/features.joblib, reports/features.json]

  compare:
    foreach: ${compare.candidates}
    do:
      desc: Cross-validate one candidate on the prepared folds.
      cmd: python -m stages.compare ${key}
      params: [compare.metric, compare.preset, compare.seed, "compare.candidates.${key}"]
      deps: [data/features.joblib, custom,
        stages/compare.py, uv.lock, tabfit/common, tabfit/io, tabfit/schema, tabfit/splitting,
        tabfit/metrics, tabfit/learners, tabfit/features, tabfit/modeling,
        tabfit/distributed/restrictions.py, tabfit/project/stage.py]
      outs: ["data/candidates/${key}.joblib"]

  tune:
    desc: Search the settings of the shortlisted candidates, and of the preprocessing.
    cmd: python -m stages.tune
    params: [compare, tune]
    deps: [data/candidates, data/features.joblib, data/split/train.parquet,
      data/table/schema.json, custom,
      stages/tune.py, uv.lock, tabfit/common, tabfit/io, tabfit/schema, tabfit/splitting,
      tabfit/metrics, tabfit/learners, tabfit/features, tabfit/modeling,
      tabfit/distributed/restrictions.py, tabfit/project/stage.py]
    outs: [data/tuned.joblib, reports/trials.csv]

  train:
    desc: Blend the candidates, calibrate the intervals, and store one model that takes raw rows.
    cmd: python -m stages.train
    params: [compare, train]
    deps: [data/candidates, data/tuned.joblib, data/features.joblib, data/split/train.parquet,
      data/split/train_parts, data/table/schema.json, custom,
      stages/train.py, uv.lock, tabfit/common, tabfit/io, tabfit/schema, tabfit/splitting,
      tabfit/metrics, tabfit/learners, tabfit/features, tabfit/modeling, tabfit/distributed,
      tabfit/project/installation.py, tabfit/project/stage.py]
    outs: [models/model.joblib, models/model.json, data/out_of_fold.parquet,
      reports/leaderboard.csv]
    metrics:
      - metrics/cv.json: {cache: false}

  evaluate:
    desc: Score the model on the test rows, beside a constant and any existing estimates.
    cmd: python -m stages.evaluate
    params: [split, evaluate]
    deps: [models/model.joblib, data/split/train.parquet, data/split/test.parquet,
      data/split/test_parts, data/table/schema.json,
      stages/evaluate.py, uv.lock, tabfit/common, tabfit/io, tabfit/schema, tabfit/splitting,
      tabfit/metrics, tabfit/learners, tabfit/features, tabfit/modeling,
      tabfit/evaluation, tabfit/distributed, tabfit/reporting/terminal.py,
      tabfit/reporting/filters.py, tabfit/reporting/json_keys.py,
      tabfit/project/stage.py]
    outs: [reports/evaluation.json, reports/predictions.csv, reports/plots/test.csv]
    metrics:
      - metrics/test.json: {cache: false}

  refit:
    desc: Fit the chosen settings on all rows, as a second model that no test metric scores.
    cmd: python -m stages.refit
    params: [split, refit]
    deps: [metrics/test.json, models/model.joblib, data/out_of_fold.parquet,
      data/split/train.parquet, data/split/test.parquet, data/split/keys.parquet, data/table, custom,
      stages/refit.py, uv.lock, tabfit/common, tabfit/io, tabfit/schema, tabfit/splitting,
      tabfit/metrics, tabfit/learners, tabfit/features, tabfit/modeling,
      tabfit/distributed/restrictions.py, tabfit/project/stage.py]
    outs: [models/refit]

  analyze:
    desc: Measure the learning curve, generalization gaps and importances with a small booster.
    cmd: python -m stages.analyze
    params: [split, compare.metric, compare.seed]
    deps: [data/split/train.parquet, data/table/schema.json, reports/features.json, custom,
      stages/analyze.py, uv.lock, tabfit/common, tabfit/io, tabfit/schema, tabfit/splitting,
      tabfit/metrics, tabfit/learners, tabfit/features, tabfit/modeling, tabfit/evaluation,
      tabfit/distributed/restrictions.py, tabfit/reporting, tabfit/project/stage.py]
    outs: [data/feature_analysis.json]

  report:
    desc: Analyse the out-of-fold errors, and put the whole run on one page.
    cmd: python -m stages.report
    params: [data, split, preprocess, compare, tune, train, evaluate]
    deps: [models/model.joblib, data/out_of_fold.parquet, data/split/train.parquet, data/table,
      data/explore_section.html, reports/audit.json, reports/split.json, reports/features.json,
      reports/trials.csv, reports/leaderboard.csv, reports/evaluation.json,
      data/feature_analysis.json, custom,
      stages/report.py, uv.lock, tabfit/common, tabfit/io, tabfit/schema, tabfit/splitting,
      tabfit/metrics, tabfit/learners, tabfit/features, tabfit/modeling, tabfit/evaluation,
      tabfit/distributed/restrictions.py, tabfit/reporting, tabfit/project/stage.py]
    outs: [reports/report.html, reports/summary.md, reports/analysis.json, reports/ratios.csv]

plots:
  - Predicted against actual:
      template: scatter
      x: actual
      y: {reports/plots/test.csv: prediction}
  - Error against prediction:
      template: scatter
      x: prediction
      y: {reports/plots/test.csv: error}
  - Validation error by candidate:
      template: bar_horizontal
      x: validation
      y: {reports/leaderboard.csv: candidate}

artifacts:
  model:
    path: models/model.joblib
    type: model
