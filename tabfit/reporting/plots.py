"""The plots of a trained model."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from tabfit.common.sampling import sample_indices
from tabfit.features.trend.index import Trend
from tabfit.metrics.confidence import Z_SCORE
from tabfit.reporting.figures import (
    DARK,
    GREY,
    ORANGE,
    create_plot,
    draw_points,
    encode_as_data_uri,
)
lazy from tabfit.evaluation.learning_curve import CurvePoint

MAX_POINTS = 5000
MAX_MEAN_BINS = 20
ROWS_PER_MEAN_BIN = 15
MAX_HISTOGRAM_BINS = 51
TREND_POINT_COUNT = 200
EXTRAPOLATED_FRACTION = 0.5  # Of the training period.
ERROR_LABEL = "Prediction less actual"


@encode_as_data_uri
def plot_actual_against_predicted(prediction: np.ndarray, actual: np.ndarray) -> Figure:
    figure, axes = create_plot("Prediction", "Actual")
    indices = sample_indices(len(actual), MAX_POINTS)
    draw_points(axes, prediction[indices], actual[indices])
    axes.axline((prediction[0], prediction[0]), slope=1, color=DARK, linewidth=0.8)
    return figure


@encode_as_data_uri
def plot_errors_against(values: pd.Series, errors: np.ndarray, x_label: str) -> Figure:
    """Plot each error as a point, and the mean error in quantile bins of `values` as a line."""
    figure, axes = create_plot(x_label, ERROR_LABEL)
    points = pd.DataFrame({"x": values.array, "error": errors}).dropna().sort_values("x")
    _format_date_axis(axes, points["x"])
    sample = points.iloc[sample_indices(len(points), MAX_POINTS)]
    draw_points(axes, sample["x"], sample["error"])
    bin_count = np.clip(len(points) // ROWS_PER_MEAN_BIN, 2, MAX_MEAN_BINS)
    means = points.groupby(np.arange(len(points)) * bin_count // len(points)).mean()
    axes.axhline(0, color=DARK, linewidth=0.8)
    axes.plot(means["x"], means["error"], color=ORANGE)
    return figure


@encode_as_data_uri
def plot_error_histogram(errors: np.ndarray) -> Figure:
    figure, axes = create_plot(ERROR_LABEL, "Rows")
    limit = np.quantile(np.abs(errors), 0.99) or 1
    bin_count = min(int(len(errors) ** 0.5), MAX_HISTOGRAM_BINS) | 1  # Odd, to center a bin on 0.
    counts, edges = np.histogram(errors.clip(-limit, limit), bin_count, (-limit, limit))
    axes.stairs(counts, edges, fill=True)
    axes.axvline(0, color=DARK, linewidth=0.8)
    return figure


@encode_as_data_uri
def plot_learning_curve(curve: list[CurvePoint], metric_label: str) -> Figure:
    figure, axes = create_plot("Training rows", metric_label)
    row_counts = [point.row_count for point in curve]
    validation_errors = [point.validation_error for point in curve]
    training_errors = [point.training_error for point in curve]
    axes.plot(row_counts, validation_errors, "o-", label="Validation")
    axes.plot(row_counts, training_errors, "o--", color=GREY, label="Training")
    axes.update_datalim([(0, 0)])
    axes.set_xlim(left=0)
    axes.legend()
    return figure


@encode_as_data_uri
def plot_search_progress(trials: pd.DataFrame, metric_label: str) -> Figure:
    figure, axes = create_plot("Trial", metric_label)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    draw_points(axes, trials["trial"], trials["error"])
    axes.step(trials["trial"], trials["error"].cummin(), where="post", color=ORANGE)
    return figure


@encode_as_data_uri
def plot_trend(trend: Trend, is_date: bool) -> Figure:
    """Plot the index over the training period, and its extrapolation with an interval."""
    figure, axes = create_plot(trend.column, "Index" if trend.is_multiplicative else "Difference")
    duration = trend.last_time - trend.times[0]
    past = np.linspace(trend.times[0], trend.last_time, TREND_POINT_COUNT)
    horizons = np.linspace(0, EXTRAPOLATED_FRACTION * duration, TREND_POINT_COUNT)
    future = trend.last_time + horizons
    past_x, future_x = (
        pd.to_datetime(times, unit="D") if is_date else times for times in (past, future)
    )
    _format_date_axis(axes, pd.Series(past_x))
    margins = Z_SCORE * np.sqrt(trend.compute_added_variances(horizons))
    limits = trend.compute_levels(future) + np.array([-margins, margins])
    low, high = np.exp(limits) if trend.is_multiplicative else limits
    axes.plot(past_x, trend.compute_index(past))
    axes.plot(future_x, trend.compute_index(future), "--", color=ORANGE)
    axes.fill_between(future_x, low, high, color=ORANGE, alpha=0.15, linewidth=0)
    return figure


def _format_date_axis(axes: Axes, x_values: pd.Series) -> None:
    if x_values.dtype.kind == "M":
        locator = AutoDateLocator(minticks=2, maxticks=6)
        axes.xaxis.set_major_locator(locator)
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
