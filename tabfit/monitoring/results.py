"""The result of one drift test, and each test's threshold and advice."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from typing import Self

from tabfit.metrics.hypothesis_tests import Difference, adjust_p_values

# The probability of a false alarm is at most the sum of these two significance levels.
INPUT_ALPHA = 0.01
ERROR_ALPHA = 0.02
MIN_TESTED_ROWS = 20
RETRAIN = "add them to the table with their targets, and run `tabfit retrain`."


@dataclass(frozen=True)
class AlarmRule:
    min_effect_size: float
    advice: str


ALARM_RULES = {
    "missing": AlarmRule(1, "Restore the column in the export, or its name in the header."),
    "unreadable": AlarmRule(
        0.02, "Check the source's number and date formats. Such rows get no prediction."
    ),
    "blanks": AlarmRule(
        0.05, "Find out why the source omits these values. Such rows get weaker predictions."
    ),
    "unseen": AlarmRule(
        0.05, f"If labels were renamed, map them back. If the rows are of a new kind, {RETRAIN}"
    ),
    "out_of_range": AlarmRule(
        0.02, "Check for a change of unit, and for a code such as 999 that means a missing value."
    ),
    "drift": AlarmRule(
        0.1,
        "Check for a change of unit, coding or source. Drift alone need not raise the error: "
        "monitor rows with targets to see. For expected drift, pass `--ignore COLUMN`.",
    ),
    "predictions": AlarmRule(
        0.1,
        "Predictions move only when inputs do, so look at the important columns with the largest "
        "distance, and check that the file covers the usual population.",
    ),
    "bias": AlarmRule(
        0.2,
        "The level of the target has moved. Check its unit and definition. If the rows are right, "
        + RETRAIN,
    ),
    "coverage": AlarmRule(
        0.05, "Treat the intervals as too narrow until `tabfit retrain` has recalibrated them."
    ),
}
# For every other code, which is the name of a metric.
ERROR_RULE = AlarmRule(
    0.1,
    "Fix any alarm on an input first, and check for wrong targets. If the rows are right, "
    + RETRAIN,
)


@dataclass(frozen=True)
class DriftTestResult:
    code: str
    column: str | None
    message: str
    reference: float
    current: float
    effect_size: float
    p_value: float
    is_alarm: bool = False
    usual_effect_size: float = 0  # What is expected without a fault, such as a season's.
    advice: str | None = None

    @classmethod
    def from_difference(
        cls, code: str, column: str | None, message: str, difference: Difference
    ) -> Self:
        reference, current, effect_size, p_value = map(float, astuple(difference))
        return cls(code, column, f"{message}.", reference, current, effect_size, p_value)

    def decide_alarm(self, alpha: float) -> Self:
        """An alarm needs significance, and an effect that exceeds the usual one by the minimum."""
        rule = ALARM_RULES.get(self.code, ERROR_RULE)
        is_large = self.effect_size >= self.usual_effect_size + rule.min_effect_size
        is_alarm = is_large and self.p_value <= alpha
        return replace(self, is_alarm=is_alarm, advice=rule.advice if is_alarm else None)


def decide_alarms(results: Sequence[DriftTestResult], alpha: float) -> list[DriftTestResult]:
    """Correct the p-values for the number of `results`, and decide each at the level `alpha`."""
    p_values = adjust_p_values([result.p_value for result in results]).tolist()
    return [
        replace(result, p_value=p_value).decide_alarm(alpha)
        for result, p_value in zip(results, p_values, strict=True)
    ]
