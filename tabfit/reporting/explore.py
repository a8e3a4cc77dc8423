"""The section of the report that needs no model, and its standalone page."""

import itertools
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.figure import Figure

from tabfit.common.sampling import sample_indices
from tabfit.evaluation.audit import AuditFinding
from tabfit.evaluation.exploration import Exploration
from tabfit.reporting.figures import (
    SQUARE_SIZE,
    abbreviate_ticks,
    draw_points,
    encode_as_data_uri,
    find_inliers,
)
from tabfit.reporting.filters import format_value
from tabfit.reporting.maps import has_locations, plot_target_map
from tabfit.reporting.page import render_template
from tabfit.schema.columns import Schema

MAX_MATRIX_INPUTS = 3
MAX_MATRIX_ROWS = 3000
MAX_JITTERED_VALUES = 25


def render_explore_section(
    exploration: Exploration, findings: list[AuditFinding], frame: pd.DataFrame, schema: Schema
) -> str:
    numeric_names = [
        column.name
        for column in exploration.inputs
        if column.role == "number" and column.distinct_count > 2
    ]
    matrix_frame = frame[[*numeric_names[:MAX_MATRIX_INPUTS], schema.target]]
    locations, target = frame[list(schema.coordinates)], frame[schema.target].to_numpy()
    return render_template(
        "explore/section.html",
        exploration=exploration,
        findings=findings,
        scatter_matrix=plot_scatter_matrix(matrix_frame) if numeric_names else None,
        target_map=plot_target_map(locations, target) if has_locations(locations) else None,
    )


def render_explore_page(section: str, target: str, reading: dict[str, Any]) -> str:
    return render_template(
        "explore/page.html", section=Markup(section), target=target, reading=reading
    )


@encode_as_data_uri
def plot_scatter_matrix(frame: pd.DataFrame) -> Figure:
    """Plot each pair of columns once. The last column is the y axis of the bottom row."""
    frame = frame.iloc[sample_indices(len(frame), MAX_MATRIX_ROWS)]
    random = np.random.default_rng(0)
    values = [_jitter_or_trim(column.to_numpy(), random) for _, column in frame.items()]
    grid_size = len(values) - 1
    labels = [format_value(name, 54 // grid_size) for name in frame]
    figure = Figure(SQUARE_SIZE, layout="constrained")
    grid = figure.add_gridspec(grid_size, grid_size)
    scatter_options = {"s": 4} if grid_size > 1 else {}
    for column, row in itertools.combinations_with_replacement(range(grid_size), 2):
        axes = figure.add_subplot(grid[row, column])
        draw_points(axes, values[column], values[row + 1], **scatter_options)
        abbreviate_ticks(axes.xaxis, 3)
        abbreviate_ticks(axes.yaxis, 3)
        axes.set_xlabel(labels[column], size=8)
        axes.set_ylabel(labels[row + 1], size=8)
        axes.tick_params(labelsize=8)
        axes.label_outer()
    return figure


def _jitter_or_trim(values: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Jitter discrete `values` against overplotting, or replace continuous outliers with NaN."""
    distinct = np.unique(values[~np.isnan(values)])
    if 1 < len(distinct) <= MAX_JITTERED_VALUES:
        return values + random.uniform(-0.3, 0.3, len(values)) * np.diff(distinct).min()
    return np.where(find_inliers(values), values, np.nan)
