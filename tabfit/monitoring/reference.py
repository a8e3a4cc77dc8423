"""What new rows are compared with: the training inputs, and errors on rows that were held out."""

from dataclasses import dataclass

import pandas as pd

from tabfit.common.sampling import sample_indices
from tabfit.evaluation.scored_rows import ScoredRows
from tabfit.metrics.hypothesis_tests import compare_distributions
from tabfit.monitoring.error_tests import run_error_tests
from tabfit.monitoring.observations import Observations, Observer, compute_duration

MAX_REFERENCE_ROWS = 100_000
MIN_TEST_ROWS = 1000  # With fewer, the out-of-fold errors are added to those of the test rows.


@dataclass(frozen=True)
class History:
    """All of a time split's rows, which show how much one period differs from those before it."""

    observations: Observations
    test_duration: float


@dataclass(frozen=True)
class Reference:
    inputs: pd.DataFrame
    predictions: pd.Series
    scored: ScoredRows
    scored_name: str  # Such as "the 4,128 test rows".
    moving_columns: list[str]
    history: History | None
    # For a refit model, between its predictions of the test rows and the held-out ones.
    overfit_distance: float


def build_reference(observer: Observer, test_details: pd.DataFrame | None = None) -> Reference:
    """`test_details` are the pipeline's test predictions, needed if the model trained on them."""
    artifacts = observer.artifacts
    test_indices = sample_indices(len(artifacts.test), MAX_REFERENCE_ROWS)
    test = artifacts.test.iloc[test_indices]
    details, overfit_distance = artifacts.model.predict_details(test), 0.0
    if test_details is not None:
        fitted, details = details["prediction"], test_details.iloc[test_indices]
        overfit_distance = compare_distributions(fitted, details["prediction"])[0].effect_size
    scored, scored_name = _select_reference_errors(observer, test, details)

    trained = observer.trained_rows
    trained = trained.iloc[sample_indices(len(trained), MAX_REFERENCE_ROWS)]
    if artifacts.split.is_forward:
        # The test rows may cover one season only, so predictions are compared with all periods.
        frame = trained if test_details is not None else pd.concat([trained, test])
        test_duration = compute_duration(observer.read_times(artifacts.test))
        history = History(observer.observe_frame(frame), test_duration)
        predictions = history.observations.predictions.iloc[: len(trained)]
    else:
        # Predictions of training rows are overfitted, so those of the test rows are the reference.
        history, predictions = None, observer.observe_frame(test).predictions
    return Reference(
        inputs=observer.index_inputs(trained),
        predictions=predictions,
        scored=scored,
        scored_name=scored_name,
        moving_columns=observer.moving_columns,
        history=history,
        overfit_distance=overfit_distance,
    )


def _select_reference_errors(
    observer: Observer, test: pd.DataFrame, test_details: pd.DataFrame
) -> tuple[ScoredRows, str]:
    """Return the scored rows, with their description."""
    artifacts = observer.artifacts
    tested = observer.score_rows(test, test_details)
    tested_name = f"the {len(tested):,} test rows"
    if len(tested) >= MIN_TEST_ROWS:
        return tested, tested_name
    validated = observer.score_rows(artifacts.train, artifacts.out_of_fold)
    if not len(tested):
        return validated, f"the {len(validated):,} out-of-fold rows"
    if artifacts.split.is_forward:
        # Earlier folds had less history and other periods, so their errors may be of another size.
        for pair in ((tested, validated), (validated, tested)):
            results = run_error_tests(*pair, artifacts.model.intervals.level, reference_name="")
            if any(result.is_alarm for result in results):
                return tested, tested_name
    pooled = observer.score_rows(
        pd.concat([test, artifacts.train], ignore_index=True),
        pd.concat([test_details, artifacts.out_of_fold], ignore_index=True),
    )
    return pooled, f"the {len(tested):,} test and {len(validated):,} out-of-fold rows"
