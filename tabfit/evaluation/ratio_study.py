"""A ratio study: the level, uniformity and vertical equity of valuations, by the IAAO standard."""

from dataclasses import dataclass

import numpy as np

MIN_RATIO_ROWS = 5


@dataclass(frozen=True)
class Standard:
    label: str
    full_name: str
    low: float
    high: float
    digits: int  # A statistic is shown, and compared with its range, at this many decimals.


STANDARDS = {
    "median": Standard("Median ratio", "the median ratio", 0.9, 1.1, 3),
    "cod": Standard("COD", "the coefficient of dispersion (COD)", 5, 15, 1),
    "prd": Standard("PRD", "the price-related differential (PRD)", 0.98, 1.03, 3),
    "prb": Standard("PRB", "the price-related bias (PRB)", -0.05, 0.05, 3),
}


@dataclass(frozen=True)
class RatioStatistics:
    row_count: int
    median: float  # Of prediction over actual.
    cod: float  # The mean absolute deviation from the median, in percent of it.
    prd: float  # The mean ratio over the value-weighted mean ratio.
    prb: float  # The relative change of the ratio when value doubles.
    bias: float  # The sum of the predictions over the sum of the targets, less 1.

    @property
    def violations(self) -> list[str]:
        """The statistics outside their standard range."""
        return [
            name
            for name, standard in STANDARDS.items()
            if (value := round(getattr(self, name), standard.digits)) < standard.low
            or value > standard.high
        ]


def compute_ratio_statistics(actual: np.ndarray, prediction: np.ndarray) -> RatioStatistics | None:
    """Use the rows where both values are positive, untrimmed. Return None if they are too few."""
    is_positive = (actual > 0) & (prediction > 0)
    if is_positive.sum() < MIN_RATIO_ROWS:
        return None
    actual, prediction = actual[is_positive], prediction[is_positive]
    ratios = prediction / actual
    median = float(np.median(ratios))
    deviations = ratios / median - 1
    # The value proxy averages price and estimate, since either alone would bias the slope.
    log_values = np.log2((actual + prediction / median) / 2)
    centered = log_values - log_values.mean()
    slope = centered @ deviations / (centered @ centered) if np.ptp(log_values) else np.nan
    weighted_mean = prediction.sum() / actual.sum()
    return RatioStatistics(
        row_count=len(ratios),
        median=median,
        cod=float(100 * np.abs(deviations).mean()),
        prd=float(ratios.mean() / weighted_mean),
        prb=float(slope),
        bias=float(weighted_mean - 1),
    )
