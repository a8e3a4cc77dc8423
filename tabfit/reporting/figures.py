"""The style of every plot, and encoding a figure as an inline image."""

import base64
import io
import warnings
from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np
from matplotlib import rcsetup, style
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, ScalarFormatter

from tabfit.reporting.filters import format_value

DARK, GREY, LIGHT_GREY, TEAL, ORANGE = "#1d2830", "#5c6b75", "#e1e6e9", "#17697a", "#b8541b"
# Width and height in inches, at which text is still readable on a phone.
MEDIUM_SIZE, SMALL_SIZE, SQUARE_SIZE = (4.4, 3.1), (3.2, 2.2), (4.4, 4.1)
CHARACTER_WIDTH, LINE_HEIGHT = 0.078, 0.22  # In inches.
# The magnitude from which tick labels are abbreviated, with the divisor and the suffix.
ABBREVIATIONS = ((1e12, 1, ""), (1e9, 1e9, "bn"), (1e6, 1e6, "M"), (1e4, 1e3, "k"))
STYLE: dict[Any, Any] = {
    "font.size": 9.5,
    "font.sans-serif": ["Helvetica", "Arial", "Liberation Sans", "DejaVu Sans"],
    "text.parse_math": False,  # A column named $a_b$ is not a formula.
    "svg.fonttype": "none",  # The browser renders the text, with its fonts for every script.
    "svg.hashsalt": "tabfit",  # Equal plots give equal bytes.
    "date.converter": "concise",
    "axes.prop_cycle": rcsetup.cycler(color=[TEAL, ORANGE, GREY]),
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titley": 1.0,  # Automatic placement would measure every tick label.
    "legend.frameon": False,
    "lines.markersize": 4,
    **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.color", "ytick.color"], GREY),
    **dict.fromkeys(["axes.edgecolor", "grid.color"], LIGHT_GREY),
    **dict.fromkeys(["axes.spines.top", "axes.spines.right"], False),
    **dict.fromkeys(["xtick.major.size", "ytick.major.size"], 0),
}


def encode_as_data_uri[**P](draw_figure: Callable[P, Figure]) -> Callable[P, str]:
    """Decorate a function that returns a figure, so that it returns the `src` of an <img>."""

    @wraps(draw_figure)
    def encode_figure(*args: P.args, **kwargs: P.kwargs) -> str:
        buffer = io.BytesIO()
        empty_metadata = dict.fromkeys(["Date", "Creator", "Format", "Type"])
        with style.context(["default", STYLE]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            figure = draw_figure(*args, **kwargs)
            if figure.get_layout_engine() is None:
                _set_margins(figure)
            figure.savefig(buffer, format="svg", dpi=170, metadata=empty_metadata)
        return f"data:image/svg+xml;base64,{base64.b64encode(buffer.getvalue()).decode()}"

    return encode_figure


def create_plot(
    x_label: str, y_label: str, size: tuple[float, float] = MEDIUM_SIZE
) -> tuple[Figure, Axes]:
    """Return a figure with one pair of axes, whose labels are truncated to fit."""
    figure = Figure(size)
    axes = figure.add_subplot(
        xlabel=format_value(x_label, int(size[0] * 9)),
        ylabel=format_value(y_label, int(size[1] * 9)),
    )
    abbreviate_ticks(axes.xaxis)
    abbreviate_ticks(axes.yaxis)
    return figure, axes


def abbreviate_ticks(axis: Axis, max_intervals: int = 5) -> None:
    axis.set_major_locator(MaxNLocator(max_intervals, steps=[1, 2, 2.5, 5, 10]))
    axis.set_major_formatter(_AbbreviatingFormatter(useOffset=False))


def draw_points(axes: Axes, x: Any, y: Any, **scatter_options: Any) -> Any:
    """Draw a scatter plot whose marker size and opacity decrease with the point count."""
    density = np.clip(len(x) / 200, 1, 25)
    defaults = {"s": 16 / density**0.45, "alpha": 0.75 / density**0.35, "linewidths": 0}
    return axes.scatter(x, y, rasterized=True, **defaults | scatter_options)


def find_inliers(values: np.ndarray) -> np.ndarray:
    """Return a mask that excludes the outliers, which would compress the rest of a plot."""
    present = values[~np.isnan(values)]
    low, high = np.quantile(present, [0.01, 0.99], method="nearest") if len(present) else (0, 0)
    return np.asarray(np.abs(values - (low + high) / 2) <= 1.25 * (high - low))


def _set_margins(figure: Figure) -> None:
    """Estimate the margins from the label lengths. A layout engine would triple the time."""
    axes, (width, height) = figure.axes[0], figure.get_size_inches()
    tick_labels = axes.yaxis.get_major_formatter().format_ticks(list(axes.get_yticks()))
    tick_width = CHARACTER_WIDTH * max(map(len, tick_labels), default=0)
    left = 0.1 + tick_width + LINE_HEIGHT * bool(axes.get_ylabel())
    has_second_line = bool(axes.get_xlabel()) or axes.xaxis.have_units()  # The year of dates.
    bottom = 0.03 + LINE_HEIGHT * (1 + has_second_line)
    figure.subplots_adjust(left / width, bottom / height, 1 - 0.2 / width, 1 - 0.08 / height)
    # Fixed positions spare matplotlib from measuring the tick labels.
    axes.xaxis.set_label_coords(0.5, -LINE_HEIGHT / (height - bottom))
    axes.yaxis.set_label_coords(-(0.1 + tick_width) / (axes.get_position().width * width), 0.5)


class _AbbreviatingFormatter(ScalarFormatter):
    """Formats 250000 as 250k."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        magnitude = np.abs(self.axis.get_view_interval()).max()  # type: ignore[union-attr]
        for min_magnitude, divisor, suffix in ABBREVIATIONS:
            if magnitude >= min_magnitude and x:
                return f"{x / divisor:.8g}{suffix}"
        return f"{0 if abs(x) < magnitude * 1e-10 else x:.8g}"

    def get_offset(self) -> str:
        return ""
