"""The plot of out-of-fold error against each swept parameter."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tabfit.common.errors import TabfitError
from tabfit.common.files import replace_atomically
from tabfit.reporting.experiments import Ranking, format_parameter
from tabfit.reporting.figures import DARK, GREY, MEDIUM_SIZE, ORANGE, STYLE, TEAL, abbreviate_ticks
from tabfit.reporting.filters import format_value

COLORS = {"baseline": DARK, "better": TEAL, "tied": GREY, "worse": ORANGE}
FORMATS = ("png", "svg", "pdf")
MAX_PANELS, PANELS_PER_ROW = 12, 3


def write_ranking_plot(ranking: Ranking, path: Path) -> None:
    if (file_format := path.suffix.lower()[1:]) not in FORMATS:
        raise TabfitError(f'--plot is "{path}". End it in .png, .svg or .pdf.')
    entries = [entry for entry in ranking["experiments"] if entry["verdict"] in COLORS]
    keys = sorted({key for entry in entries for key in entry["changes"]})[:MAX_PANELS]
    if not keys:
        raise TabfitError("There is nothing to plot: no paired run changes a parameter.")
    shape = math.ceil(len(keys) / PANELS_PER_ROW), min(len(keys), PANELS_PER_ROW)
    with style.context(["default", STYLE]), replace_atomically(path) as temporary_path:
        figure = Figure(
            (MEDIUM_SIZE[0] * shape[1], MEDIUM_SIZE[1] * shape[0]), layout="constrained"
        )
        for index, key in enumerate(keys):
            axes = figure.add_subplot(*shape, index + 1, xlabel=format_value(key, 48))
            axes.set_ylabel(f"Out-of-fold {ranking['metric'].rpartition('.')[2]}")
            default = ranking["baseline_parameters"][key]
            _draw_panel(axes, entries, [entry["changes"].get(key, default) for entry in entries])
        figure.legend(
            *figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=4
        )
        figure.savefig(temporary_path, format=file_format, dpi=170)


def _draw_panel(axes: Axes, entries: list[dict[str, Any]], values: list[Any]) -> None:
    """Distinct values are evenly spaced, in order, and runs of one value are side by side."""
    is_numeric = all(isinstance(value, int | float) for value in values)
    ordered = sorted(values, key=None if is_numeric else format_parameter)
    labels = list(dict.fromkeys(map(format_parameter, ordered)))
    x = np.array([labels.index(format_parameter(value)) for value in values], float)
    for position in range(len(labels)):
        count = np.sum(is_member := x == position)
        x[is_member] += (np.arange(count) - (count - 1) / 2) * min(0.1, 0.6 / count)
    errors = np.array([entry["error"] for entry in entries])
    verdicts = np.array([entry["verdict"] for entry in entries])
    baseline_error = errors[verdicts == "baseline"][0]
    margins = np.array([np.ptp(entry["interval"] or 0) / 2 * baseline_error for entry in entries])
    axes.axhline(baseline_error, color=DARK, linewidth=0.8, linestyle="--")
    for verdict, color in COLORS.items():
        if (mask := verdicts == verdict).any():
            axes.errorbar(x[mask], errors[mask], margins[mask], fmt="o", color=color, label=verdict)
    axes.set_xticks(
        range(len(labels)), [format_value(label, 48 // len(labels) + 3) for label in labels]
    )
    axes.set_xlim(-0.5, len(labels) - 0.5)
    abbreviate_ticks(axes.yaxis)
