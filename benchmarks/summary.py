"""The accuracy benchmark's results as Markdown tables, and as a plot of error against time."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from tabfit.common.formatting import format_number

COLUMN_LABELS = {
    "rmse": "RMSE",
    "fit_seconds": "Fit, s",
    "rows_per_second": "Bulk rows/s",
    "one_row_ms": "One row, ms",
    "details_ratio": "Details / predict",
    "size_mb": "Model, MB",
    "peak_mb": "Peak, MB",
}
COMPARED_TOOLS = [("tabfit", "autogluon"), ("default", "flaml"), ("fast", "catboost")]


def write_summary(output_directory: Path) -> None:
    result_paths = sorted(output_directory.glob("*/*/*/result.json"))
    results = pd.DataFrame(json.loads(path.read_text()) for path in result_paths)
    results = (
        results.set_index(["tool", "table", "seed"])
        .reindex(columns=list(COLUMN_LABELS))
        .rename(columns=COLUMN_LABELS)
    )
    tools = set(results.index.unique("tool"))
    sections = [f"## Every run\n\n{format_markdown_table(results)}"]
    for tool, peer in COMPARED_TOOLS:
        if {tool, peer} <= tools:
            ratios = (results.loc[tool] / results.loc[peer]).dropna(how="all")
            ratios = append_geometric_mean(ratios.droplevel("seed"))
            sections.append(f"## {tool} / {peer}\n\n{format_markdown_table(ratios)}")
    (output_directory / "summary.md").write_text("\n\n".join(sections) + "\n")
    if "autogluon" in tools:
        plot_error_against_time(results, output_directory / "error-against-time.png")
    print(*sections[1:], f"Written to {output_directory}.", sep="\n\n")


def append_geometric_mean(table: pd.DataFrame) -> pd.DataFrame:
    means = np.exp(np.log(table).mean()).to_frame("geometric mean").T
    return pd.concat([table, means]).rename_axis("table")


def format_markdown_table(table: pd.DataFrame) -> str:
    table = table.map(
        lambda value: format_number(value) if isinstance(value, float) else value
    ).reset_index()
    lines = [list(table), ["---"] * table.shape[1], *table.to_numpy().tolist()]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def plot_error_against_time(results: pd.DataFrame, path: Path) -> None:
    """Draw a small marker for each table, and a large one for each tool's geometric mean."""
    figure = Figure((7, 4), layout="constrained")
    axes = figure.subplots()
    for index, tool in enumerate(results.index.unique("tool")):
        runs = results.loc[tool]
        error = runs["RMSE"] / results.loc["autogluon"]["RMSE"]
        points = pd.concat([runs["Fit, s"], error], axis=1).dropna().to_numpy()
        if len(points):
            geometric_mean = np.exp(np.log(points).mean(axis=0))
            axes.scatter(points[:, 0], points[:, 1], s=14, color=f"C{index}", alpha=0.45)
            axes.scatter(geometric_mean[0], geometric_mean[1], s=110, color=f"C{index}", label=tool)
    axes.axhline(1, color="grey", linewidth=0.6)
    axes.set(xscale="log", xlabel="Seconds to fit", ylabel="Test RMSE / AutoGluon's")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(title="Geometric mean", frameon=False)
    figure.savefig(path, dpi=110)
