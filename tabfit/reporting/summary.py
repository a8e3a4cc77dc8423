"""The headline values of a run."""

import math
from dataclasses import dataclass
from typing import Self

from tabfit.evaluation.holdout import compute_relative_bias
from tabfit.evaluation.model_analysis import ModelAnalysis
from tabfit.evaluation.scored_rows import ScoredRows
from tabfit.features.row_rules import find_kept_rows
from tabfit.features.settings import PreprocessSettings
from tabfit.metrics.confidence import Estimate
from tabfit.reporting.inputs import ReportInputs
from tabfit.reporting.terminal import get_metric_labels


@dataclass(frozen=True)
class TrainingRows:
    fitted_count: int
    dropped_count: int  # By preprocess.drop_rows.
    outlier_rows: list[int]  # Left out by preprocess.outliers, as indices in the table.


@dataclass(frozen=True)
class ReportSummary:
    is_tested: bool  # If the test rows have no targets, the metrics are out of fold.
    scored_row_count: int
    model_metrics: dict[str, Estimate]
    baseline_metrics: dict[str, float]
    relative_bias: float | None
    coverage: float
    training: TrainingRows

    @classmethod
    def from_inputs(cls, inputs: ReportInputs, analysis: ModelAnalysis) -> Self:
        evaluation, names = inputs.evaluation, get_metric_labels(inputs.evaluation)
        rules = PreprocessSettings.model_validate(inputs.model.plan["preprocess"]).drop_rows
        kept_rows = inputs.train.index[find_kept_rows(inputs.train, rules)]
        dropped_row_count = len(inputs.train) - len(kept_rows)
        outlier_rows = kept_rows.intersection(inputs.features["outlier_rows"]).tolist()
        training = TrainingRows(
            inputs.split["train_rows"] - dropped_row_count - len(outlier_rows),
            dropped_row_count,
            outlier_rows,
        )
        if not evaluation["scored_rows"]:
            scored = ScoredRows.from_frame(inputs.out_of_fold.query("fold >= 0"))
            return cls(
                is_tested=False,
                scored_row_count=len(scored),
                model_metrics={name: Estimate(analysis.model_metrics[name]) for name in names},
                baseline_metrics=analysis.baseline_metrics,
                relative_bias=compute_relative_bias(scored),
                coverage=analysis.overall.coverage.value,
                training=training,
            )
        return cls(
            is_tested=True,
            scored_row_count=evaluation["scored_rows"],
            model_metrics={name: _parse_estimate(evaluation["model"][name]) for name in names},
            baseline_metrics={
                name: _parse_estimate(interval).value
                for name, interval in evaluation["baseline"].items()
            },
            relative_bias=evaluation["relative_bias"],
            coverage=evaluation["coverage"],
            training=training,
        )

    @property
    def mae_reduction(self) -> float:
        """The fraction of the baseline's mean absolute error that the model removes."""
        baseline_mae = self.baseline_metrics["mae"]
        return 1 - self.model_metrics["mae"].value / baseline_mae if baseline_mae else 0


def _parse_estimate(interval: dict[str, float | None]) -> Estimate:
    return Estimate(
        **{key: math.nan if value is None else value for key, value in interval.items()}
    )
