"""The report's "What to watch": the most serious concerns about a run."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from tabfit.common.formatting import format_number
from tabfit.evaluation.feature_analysis import FeatureAnalysis
from tabfit.evaluation.model_analysis import BY_PREDICTION, ModelAnalysis
from tabfit.evaluation.ratio_study import STANDARDS, RatioStatistics
from tabfit.evaluation.slices import Slice
from tabfit.reporting.filters import format_fixed, format_percent, format_value
from tabfit.reporting.inputs import ReportInputs
from tabfit.reporting.summary import ReportSummary

MAX_CONCERNS = 3
MIN_DIFFERENCE = 0.1  # As a fraction of the error.
MAX_INTERVAL_WIDTH = 0.4  # Of the test error's interval, as a fraction of that error.
COVERAGE_TOLERANCE = 0.03
# The titles of the audit findings that affect the metrics, by code.
SEVERE_FINDINGS = {"leak": "A column leaks the target"}
OTHER_FINDINGS = {
    "capped_target": "The target is capped",
    "sentinel": "A value may stand for a missing one",
    "power_of_ten": "Some targets may be off by a power of ten",
    "transactions": "Rows of one transaction are split apart",
    "repeated_entities": "Test entities are also in training",
    "duplicates": "Test rows have duplicates in training",
}
GAP_WORDING = {
    "regions": ("New regions are harder", "In regions with no training rows"),
    "later": ("Later dates are harder", "On dates after the last training row"),
}


@dataclass(frozen=True)
class Concern:
    title: str
    text: str


def list_concerns(
    summary: ReportSummary, inputs: ReportInputs, analysis: ModelAnalysis
) -> list[Concern]:
    """The order runs from what invalidates the metrics to what is true of any model."""
    concerns = itertools.chain(
        _check_findings(inputs, SEVERE_FINDINGS),
        _check_references(summary, inputs),
        _check_test_metrics(summary, inputs, analysis),
        _check_calibration(inputs),
        _check_generalization(inputs, analysis),
        _check_findings(inputs, OTHER_FINDINGS),
        _check_ratios(analysis.overall.ratios),
        _check_slices(inputs, analysis),
        _check_features(inputs.feature_analysis),
        [_describe_largest_errors(analysis)],
    )
    return list(itertools.islice(concerns, MAX_CONCERNS))


def _check_findings(inputs: ReportInputs, titles: dict[str, str]) -> Iterator[Concern]:
    open_findings = [finding for finding in inputs.findings if not finding.is_resolved]
    for code, title in titles.items():
        if messages := [finding.message for finding in open_findings if finding.code == code]:
            yield Concern(title, messages[0])


def _check_references(summary: ReportSummary, inputs: ReportInputs) -> Iterator[Concern]:
    """Compare the model with the constant baseline, and with any existing estimates."""
    objective, constant = inputs.model.objective, inputs.model.objective.constant_name
    error = summary.model_metrics[objective.name].value
    baseline_error = summary.baseline_metrics[objective.name]
    if error >= baseline_error - MIN_DIFFERENCE * abs(baseline_error):
        yield Concern(
            f"It adds little to predicting the {constant}",
            f"Its {objective.label} is {format_number(error)}, "
            f"and the {constant}'s is {format_number(baseline_error)}.",
        )
    if (estimates := inputs.evaluation.get("estimates")) and estimates["rows"]:
        model_error = estimates["ours"][objective.name]["value"]
        existing_error = estimates["theirs"][objective.name]["value"]
        if existing_error < model_error:
            yield Concern(
                "The existing estimates are better",
                f"The {objective.label} of {_quote_name(estimates['column'])} is "
                f"{format_number(existing_error)}, and the model's is "
                f"{format_number(model_error)} on the same rows.",
            )


def _check_test_metrics(
    summary: ReportSummary, inputs: ReportInputs, analysis: ModelAnalysis
) -> Iterator[Concern]:
    if not summary.is_tested:
        yield Concern(
            "No test metrics",
            "The test rows have no targets. The folds also chose the features and the blend, "
            "so their error may be slightly optimistic.",
        )
        return
    label, error = inputs.model.objective.label, summary.model_metrics[analysis.metric]
    oof_error, bias = analysis.model_metrics[analysis.metric], summary.model_metrics["bias"]
    if error.low > oof_error + MIN_DIFFERENCE * abs(oof_error):
        yield Concern(
            "The test rows are harder than the folds",
            f"{label} is {format_number(error.value)} on the test rows and "
            f"{format_number(oof_error)} out of fold. Their distributions may differ.",
        )
    if abs(bias.compute_excess(0)) > MIN_DIFFERENCE * summary.model_metrics["rmse"].value:
        direction = "high" if bias.value > 0 else "low"
        yield Concern(
            f"The test predictions are too {direction}",
            f"They are {format_number(abs(bias.value))} too {direction} on average, "
            "which is more than chance explains.",
        )
    level = inputs.evaluation["level"]
    sampling_margin = 2 * (level * (1 - level) / summary.scored_row_count) ** 0.5
    if summary.coverage < level - max(sampling_margin, COVERAGE_TOLERANCE):
        yield Concern(
            "The intervals are too narrow",
            f"They should cover {format_percent(level)} of the test rows, "
            f"and cover {format_percent(summary.coverage, 1)}.",
        )
    if error.high - error.low > MAX_INTERVAL_WIDTH * abs(error.value):
        yield Concern(
            "The test error is uncertain",
            f"On {summary.scored_row_count:,} test rows, {label} may lie anywhere from "
            f"{format_number(error.low)} to {format_number(error.high)}. "
            f"Out of fold it is {format_number(oof_error)}.",
        )


def _check_calibration(inputs: ReportInputs) -> Iterator[Concern]:
    if warning := inputs.model.intervals.warning:
        yield Concern("Too few rows calibrate the intervals", f"{warning.capitalize()}.")


def _check_generalization(inputs: ReportInputs, analysis: ModelAnalysis) -> Iterator[Concern]:
    for gap in sorted(inputs.feature_analysis.generalization_gaps, key=lambda gap: -gap.increase):
        is_in_test_error = gap.holdout_kind == "later" and bool(analysis.horizons)
        if gap.increase > MIN_DIFFERENCE and not is_in_test_error:
            title, subject = GAP_WORDING[gap.holdout_kind]
            yield Concern(
                title,
                f"{subject}, a small booster's {inputs.model.objective.label} is "
                f"{format_number(gap.error)}, against {format_number(gap.random_error)} on random "
                f"rows: {format_percent(gap.increase)} more.",
            )


def _check_ratios(ratios: RatioStatistics | None) -> Iterator[Concern]:
    if not ratios or not ratios.violations:
        return
    clauses = []
    for name in ratios.violations:
        standard = STANDARDS[name]
        value = format_fixed(getattr(ratios, name), standard.digits)
        clauses.append(
            f"{standard.full_name} is {value}, outside {standard.low} to {standard.high}"
        )
    yield Concern(
        "It misses a valuation standard",
        f"Out of fold, {', and '.join(clauses)}. "
        "The standard is that of the International Association of Assessing Officers (IAAO).",
    )


def _check_slices(inputs: ReportInputs, analysis: ModelAnalysis) -> Iterator[Concern]:
    overall, slices, level = analysis.overall, analysis.ranked_slices, inputs.evaluation["level"]
    max_error = overall.error.value + MIN_DIFFERENCE * abs(overall.error.value)
    if hardest := next((item for item in slices if item.error.low > max_error), None):
        yield Concern(
            "Some rows are much harder",
            f"{_describe_slice(hardest)}, out-of-fold {inputs.model.objective.label} is "
            f"{format_number(hardest.error.value)}, against {format_number(overall.error.value)} "
            "over all rows.",
        )
    most_biased = max(slices, key=lambda item: abs(item.bias.compute_excess(0)), default=overall)
    if abs(most_biased.bias.compute_excess(0)) > MIN_DIFFERENCE * analysis.model_metrics["rmse"]:
        direction = "high" if most_biased.bias.value > 0 else "low"
        yield Concern(
            f"Some predictions are too {direction}",
            f"{_describe_slice(most_biased)}, they are "
            f"{format_number(abs(most_biased.bias.value))} too {direction} on average.",
        )
    least_covered = min(slices, key=lambda item: item.coverage.high, default=overall)
    if least_covered.coverage.high < level - COVERAGE_TOLERANCE:
        yield Concern(
            "Some intervals are too narrow",
            f"{_describe_slice(least_covered)}, they cover "
            f"{format_percent(least_covered.coverage.value, 1)} of the rows "
            f"instead of {format_percent(level)}.",
        )


def _check_features(analysis: FeatureAnalysis) -> Iterator[Concern]:
    if len(analysis.learning_curve) > 1:
        *_, previous, last = analysis.learning_curve
        reduction = previous.validation_error - last.validation_error
        reduction /= abs(previous.validation_error) or 1
        if reduction > MIN_DIFFERENCE / 2:
            yield Concern(
                "More rows would help",
                f"Going from {previous.row_count:,} training rows to {last.row_count:,} cut a "
                f"small booster's error by {format_percent(reduction)}.",
            )
    if analysis.importance and (first := analysis.importance.columns[0]).increase > MIN_DIFFERENCE:
        yield Concern(
            "It depends heavily on one input",
            f"With {_quote_name(first.column)} shuffled, the error rises by "
            f"{format_percent(first.increase, 1)}. Check that it is known and correct when you "
            "predict.",
        )


def _describe_largest_errors(analysis: ModelAnalysis) -> Concern:
    return Concern(
        "Single errors can be large",
        f"Out of fold, one error in ten is above {format_number(analysis.p90_absolute_error)}, "
        f"and the largest is {format_number(analysis.model_metrics['max_error'])}. "
        "Use each row's interval.",
    )


def _describe_slice(item: Slice) -> str:
    if not item.by:
        return "Over all rows"
    subject = BY_PREDICTION if item.by == BY_PREDICTION else _quote_name(item.by)
    return f"Where {subject} is {format_value(item.label)} ({item.row_count:,} rows)"


def _quote_name(name: str) -> str:
    return f'"{format_value(name)}"'
