"""TabArena's regression tables, on its own splits, against its published results."""

from pathlib import Path

import pandas as pd

from benchmarks.process import run_cli
from benchmarks.summary import append_geometric_mean, format_markdown_table
from benchmarks.tools import RESULTS, run_tool

REFERENCE = "AutoGluon 1.3 (4h)"
TARGETS = {"diamonds": "price"}  # Elsewhere the target is the last column before `fold`.


def main(
    data: Path,
    *,
    out: Path = RESULTS / "tabarena",
    tools: tuple[str, ...] = ("default",),
    tables: tuple[str, ...] = (),
    splits: tuple[int, ...] = (),
) -> None:
    """Print each RMSE over AutoGluon's published one, and the seconds of each fit.

    Args:
        data: The directory of published.csv and of TABLE.csv.gz, whose last column is `fold`.
        out: The output directory.
        tools: Presets of AutoRegressor, or released.
        tables: By default, all of published.csv.
        splits: By default, those of published.csv. Others are divided by a table's published mean.
    """
    published = pd.read_csv(data / "published.csv")
    published = published.pivot_table("rmse", ["dataset", "split"], "method")
    records = []
    for name in tables or published.index.unique("dataset"):
        frame = pd.read_csv(data / f"{name}.csv.gz")
        folds, references = frame.pop("fold"), published.loc[name, REFERENCE]
        target = TARGETS.get(name, frame.columns[-1])
        for split in splits or references.index:
            train, test = frame[folds != split], frame[folds == split]
            for tool in tools:
                directory = out / name / str(split) / tool
                result = run_tool(tool, train, test, target, directory)
                result["ratio"] = result["rmse"] / references.get(split, references.mean())
                records.append({"table": name, "split": split, "tool": tool, **result})
                print(records[-1], flush=True)
    results = pd.DataFrame(records)
    ratios = results.pivot_table("ratio", "table", "tool")
    published_ratios = published.div(published.pop(REFERENCE), axis=0).groupby("dataset").mean()
    seconds = results.pivot_table("fit_seconds", "table", "tool").add_suffix(", s")
    print(format_markdown_table(append_geometric_mean(ratios.join([published_ratios, seconds]))))


if __name__ == "__main__":
    run_cli(main)
