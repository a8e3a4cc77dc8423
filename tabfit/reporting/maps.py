"""Maps of rows. A `locations` frame holds the latitude, then the longitude."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from tabfit.common.sampling import sample_indices
from tabfit.evaluation.ratio_study import MIN_RATIO_ROWS
from tabfit.reporting.figures import (
    SQUARE_SIZE,
    abbreviate_ticks,
    create_plot,
    draw_points,
    encode_as_data_uri,
    find_inliers,
)

MAX_POINTS = 20_000
MAX_GRID_SIZE = 30
ROWS_PER_GRID_CELL = 6  # If the rows were spread evenly.
RATIO_COLOR_RANGE = 0.2
MAP_WIDTH_POINTS = 210


def has_locations(locations: pd.DataFrame) -> bool:
    return not locations.dropna().empty


@encode_as_data_uri
def plot_target_map(locations: pd.DataFrame, target: np.ndarray) -> Figure:
    low, high = np.quantile(target, [0.02, 0.98])
    return _draw_map(locations, target, cmap="viridis", vmin=low, vmax=high)


@encode_as_data_uri
def plot_error_map(locations: pd.DataFrame, errors: np.ndarray) -> Figure:
    limit = np.quantile(np.abs(errors), 0.95) or 1
    return _draw_map(locations, errors, cmap="coolwarm", vmin=-limit, vmax=limit)


@encode_as_data_uri
def plot_ratio_map(cells: pd.DataFrame) -> Figure:
    """Plot the result of `compute_cell_ratios`."""
    marker_area = (MAP_WIDTH_POINTS / _choose_grid_size(cells["row_count"].sum())) ** 2
    limits = {"vmin": 1 - RATIO_COLOR_RANGE, "vmax": 1 + RATIO_COLOR_RANGE}
    locations, ratios = cells.index.to_frame(), cells["ratio"].to_numpy()
    return _draw_map(locations, ratios, cmap="coolwarm", s=marker_area, alpha=1, **limits)


def compute_cell_ratios(locations: pd.DataFrame, ratios: np.ndarray) -> pd.DataFrame:
    """Return the median ratio of each grid cell with enough rows, indexed by the cell's center."""
    is_inlier = np.all([find_inliers(values) for values in locations.to_numpy().T], axis=0)
    locations, ratios = locations[is_inlier], ratios[is_inlier]
    cell_sizes = (locations.max() - locations.min()).replace(0, 1) / _choose_grid_size(len(ratios))
    centers = (locations / cell_sizes).round() * cell_sizes
    by_cell = pd.Series(ratios, pd.MultiIndex.from_frame(centers)).groupby(level=[0, 1])
    cells = by_cell.agg(ratio="median", row_count="count")
    return cells[cells["row_count"] >= MIN_RATIO_ROWS]


def _choose_grid_size(row_count: int) -> int:
    return int(np.clip((row_count / ROWS_PER_GRID_CELL) ** 0.5, 1, MAX_GRID_SIZE))


def _draw_map(locations: pd.DataFrame, values: np.ndarray, **scatter_options: Any) -> Figure:
    located = np.flatnonzero(locations.notna().all(axis=1))
    indices = located[sample_indices(len(located), MAX_POINTS)]
    latitudes, longitudes = locations.to_numpy()[indices].T
    figure, axes = create_plot(locations.columns[1], locations.columns[0], SQUARE_SIZE)
    is_inlier = find_inliers(latitudes) & find_inliers(longitudes)
    points = draw_points(
        axes,
        longitudes[is_inlier],
        latitudes[is_inlier],
        c=values[indices][is_inlier],
        **{"alpha": 0.85} | scatter_options,
    )
    is_in_degrees = np.abs(latitudes[is_inlier]).max(initial=0) < 90
    aspect = 1 / np.cos(np.radians(np.median(latitudes))) if is_in_degrees else 1
    axes.set_aspect(aspect, "datalim")
    colorbar = figure.colorbar(points, extend="both", aspect=30, pad=0.02)
    colorbar.ax.set_frame_on(False)
    abbreviate_ticks(colorbar.ax.yaxis)
    return figure
