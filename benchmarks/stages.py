"""The time and peak memory of each stage, on a generated table or on a multiple of the census."""

import json
import subprocess
from collections.abc import Iterator
from pathlib import Path

import cyclopts
import numpy as np
import pandas as pd
from ruamel.yaml import YAML

from benchmarks.process import measure_command
from benchmarks.tables import CENSUS
from benchmarks.tools import RESULTS, ROOT, TABFIT, recreate_directory
from tabfit.common import paths
from tabfit.common.settings import load_params
from tabfit.common.terminal import print_table

REPORT_STAGES = ("explore", "analyze", "report")
app = cyclopts.App(help=__doc__)


@app.command
def generated(rows: int, columns: int = 20, *, out: Path = RESULTS) -> None:
    """A table of numbers and categories, in a project that `tabfit init` makes.

    Args:
        rows: Rows of the table.
        columns: Input columns. Every fifth is a category.
        out: Where the project and its stages.json stay.
    """
    directory = recreate_directory(out / f"stages-{rows}x{columns}")
    generate_table(rows, columns).to_parquet(directory / "table.parquet")
    arguments = ["project", "--data", "table.parquet", "--target", "y"]
    subprocess.run([*TABFIT, "init", *arguments], cwd=directory, check=True, capture_output=True)
    run_stages(directory / "project")


@app.command
def census(multiple: int = 1, *, out: Path = RESULTS) -> None:
    """The census with this repo's parameters, and noisy copies of its rows to make up a multiple.

    Args:
        multiple: How many times as many rows as the census has.
        out: Where the project and its stages.json stay.
    """
    directory = recreate_directory(out / f"stages-census-x{multiple}")
    params, source = load_params(ROOT / paths.PARAMS), paths.RAW / CENSUS.name
    params["data"] |= {"source": str(source), "sha256": None}
    (directory / paths.RAW).mkdir(parents=True)
    replicate_rows(pd.read_csv(CENSUS), multiple).to_csv(directory / source, index=False)
    YAML().dump(params, directory / paths.PARAMS)
    run_stages(directory)


def generate_table(row_count: int, column_count: int) -> pd.DataFrame:
    """Return a table whose target sums nonlinear terms of the columns, of decreasing weight."""
    random = np.random.default_rng(0)
    table, y, previous_values = {}, random.normal(0, 0.5, row_count), np.ones(row_count)
    for index in range(column_count):
        if index % 5 == 4:
            label_count = (4, 30, 300)[index // 5 % 3]
            codes = random.integers(label_count, size=row_count)
            values = np.char.add("kind ", codes.astype(str))
            effect = random.normal(size=label_count)
            y += 2 * effect[codes] / (1 + index)
        else:
            values = random.lognormal(0, 0.5, row_count).round(4)
            y += 4 * np.sin(2 * values) * previous_values / (1 + index)
            previous_values = values
        table[f"x{index}"] = values
    return pd.DataFrame(table | {"y": y.round(4)})


def replicate_rows(table: pd.DataFrame, multiple: int) -> pd.DataFrame:
    """Append jittered copies of the rows. Exact copies would leak each row's target."""
    random = np.random.default_rng(0)
    copies = table.iloc[np.tile(np.arange(len(table)), multiple - 1)]
    for name, values in copies.select_dtypes("number").items():
        noise = random.normal(size=len(values))
        is_coordinate = name in ("latitude", "longitude")
        jittered = values + 0.02 * noise if is_coordinate else values * np.exp(0.15 * noise)
        copies[name] = jittered.clip(table[name].min(), table[name].max()).round(4)
    return pd.concat([table, copies])


def run_stages(directory: Path) -> None:
    """Run each stage in its own process, as under DVC, but without DVC's own hashing."""
    costs = {
        " ".join(stage): measure_command([*TABFIT, "stage", *stage], directory)
        for stage in _list_stages(directory)
    }
    seconds, peaks = zip(*costs.values(), strict=True)
    report_seconds = sum(costs[name][0] for name in REPORT_STAGES)
    modeling_seconds = sum(seconds) - report_seconds - costs["refit"][0]
    costs["all"] = sum(seconds), max(peaks)
    print_table(["stage", "seconds", "peak MB"], [(name, *cost) for name, cost in costs.items()])
    ratio = report_seconds / modeling_seconds
    print(f"{', '.join(REPORT_STAGES)} take {ratio:.2f} of the time of the stages to evaluate.")
    results = {name: {"seconds": time, "peak_mb": peak} for name, (time, peak) in costs.items()}
    (directory / "stages.json").write_text(json.dumps(results, indent=2))


def _list_stages(directory: Path) -> Iterator[list[str]]:
    """Yield a project's stages in order, each with its argument."""
    for name, stage in YAML().load(ROOT / "dvc.yaml")["stages"].items():
        if "foreach" in stage:
            candidates = load_params(directory / paths.PARAMS)["compare"]["candidates"]
            yield from ([name, candidate] for candidate in candidates)
        else:
            yield [name]


if __name__ == "__main__":
    app()
