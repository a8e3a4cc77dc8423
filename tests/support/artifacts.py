"""`ModelArtifacts` fitted in this process, and seeded trials of the monitor and of promotion."""

from dataclasses import replace

import numpy as np
import pandas as pd

from tabfit.features.settings import PreprocessSettings
from tabfit.modeling.candidates import CompareSettings
from tabfit.modeling.plan import ModelSettings
from tabfit.modeling.training import fit_model
from tabfit.monitoring.alarms import run_drift_tests
from tabfit.monitoring.observations import Observer
from tabfit.monitoring.reference import build_reference
from tabfit.registry.artifacts import ModelArtifacts
from tabfit.registry.checks import run_checks
from tabfit.splitting.holdout import split_table
from tabfit.splitting.settings import SplitSettings
from tabfit.splitting.validation import make_splitter
from tests.support.tables import parse_frame

SHIFT_IN_STDS = 0.5
ERROR_FACTOR = 1.2


def fit_artifacts(raw_frame, target, seed=0, steps=None, split=None, trend="none"):
    """Return what the pipeline would make of `raw_frame` with one quick booster.

    Choosing a trend takes most of the time of so small a fit.
    """
    frame, schema = parse_frame(raw_frame.reset_index(drop=True), target)
    split_settings = SplitSettings.model_validate({"folds": 3} | (split or {}))
    holdout = split_table(frame, schema, split_settings)
    booster = {"learner": "xgboost", "max_depth": 4, "learning_rate": 0.15}
    compare = {"preset": "fast", "seed": seed, "candidates": {"xgboost": booster}}
    settings = ModelSettings(
        PreprocessSettings(target="none", steps=steps or [], trend=trend, half_life=None),
        CompareSettings.model_validate(compare),
    )
    splitter = make_splitter(holdout.train, schema, split_settings)
    training = fit_model(holdout.train, schema, splitter, settings).training
    frames = holdout.train, holdout.test, holdout.keys, training.out_of_fold
    return ModelArtifacts(f"seed {seed}", training.model, *frames, split_settings)


def make_noisy_sales(row_count, seed):
    """Return a table with a date, a long tail, rare labels, missing values and 20 noise columns."""
    random = np.random.default_rng(seed)
    size, age = random.lognormal(4.4, 0.4, row_count), random.uniform(0, 90, row_count).round()
    district = np.minimum(random.zipf(1.5, row_count), 300)
    price = 3 * size - age + 20 * np.sin(district) + 0.1 * size * random.standard_t(5, row_count)
    columns = {
        "sold": np.datetime64("2021-01-01") + random.integers(0, 1000, row_count).astype("m8[D]"),
        "size": size,
        "age": np.where(random.random(row_count) < 0.1, np.nan, age),
        "district": np.char.add("d", district.astype(str)),
        **{f"noise {index}": random.normal(size=row_count) for index in range(20)},
    }
    return pd.DataFrame(columns | {"price": price + 200})


def list_alarms(artifacts, raw_frame):
    observer = Observer.from_artifacts(artifacts)
    current = observer.observe_raw_frame(raw_frame)
    results = run_drift_tests(artifacts.model, build_reference(observer), current)
    return [result for result in results if result.is_alarm]


def run_monitor_trials(artifacts, pool, trial_count, seed):
    """Yield each case's name, and whether a sample of `pool` with that fault raises an alarm."""
    model, target, random = artifacts.model, artifacts.target, np.random.default_rng(seed)
    observer = Observer.from_artifacts(artifacts)
    reference, unchanged = build_reference(observer), observer.observe_raw_frame(pool)
    names = [
        name for name in model.schema.get_names("number") if name not in observer.moving_columns
    ]
    column = max(names, key=model.importance.__getitem__)
    shifted = pool.assign(**{column: pool[column] + SHIFT_IN_STDS * artifacts.train[column].std()})
    predictions = model.predict(pool)
    noisier = pool.assign(**{target: predictions + ERROR_FACTOR * (pool[target] - predictions)})
    cases = {
        "unchanged, 200 rows": (unchanged, 200),
        "unchanged, 20,000 rows": (unchanged, 20_000),
        # The target is dropped, so that only the inputs and the predictions can reveal the shift.
        "half a standard deviation, 2,000 rows": (
            observer.observe_raw_frame(shifted.drop(columns=target)),
            2000,
        ),
        "20% more error, 2,000 rows": (observer.observe_raw_frame(noisier), 2000),
    }
    for name, (observations, row_count) in cases.items():
        for _ in range(trial_count):
            indices = random.choice(len(pool), row_count, replace=row_count > len(pool))
            results = run_drift_tests(model, reference, _take_rows(observations, indices))
            yield name, any(result.is_alarm for result in results)


def run_seed_trials(raw_frame, target, seeds):
    """Yield a case's name, and whether a model is promoted over one that differs only by seed."""
    production, *candidates = (fit_artifacts(raw_frame, target, seed) for seed in seeds)
    for candidate in candidates:
        checks = run_checks(candidate, production, 0.02)
        yield "another seed, 600 rows", all(check.passed for check in checks)


def _take_rows(observations, indices):
    """Return a sample of `observations`, in which only the rows of one group share an index."""

    def take_values(values):
        sample = values.iloc[indices]
        return sample.reset_index(drop=True) if values.index.is_unique else sample

    scored = observations.scored
    return replace(
        observations,
        inputs=take_values(observations.inputs),
        is_unreadable=take_values(observations.is_unreadable),
        predictions=take_values(observations.predictions),
        times=observations.times[indices],
        scored=scored.take_rows(indices[indices < len(scored)]),
    )
