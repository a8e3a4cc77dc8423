"""Run tabfit and its peers on the same rows, one after another."""

import json
from pathlib import Path

from benchmarks.process import run_cli
from benchmarks.summary import write_summary
from benchmarks.tables import MAIN_TABLES, TABLES, read_train_test
from benchmarks.tools import PEERS, RESULTS, run_tool


def main(
    data: Path,
    *,
    out: Path = RESULTS / "accuracy",
    tools: tuple[str, ...] = ("tabfit", "autogluon"),
    tables: tuple[str, ...] = MAIN_TABLES,
    seeds: tuple[int, ...] = (0,),
    time_limit: float = 240,
) -> None:
    """Measure error, fit time, peak memory, prediction speed and size.

    Args:
        data: The directory that holds the tables named in benchmarks/tables.py.
        out: The output directory. A tool that is not run again keeps its earlier result there.
        tools: tabfit (init and run), a preset of AutoRegressor, released (the released
            AutoRegressor), autogluon, flaml or catboost.
        tables: Names from benchmarks/tables.py.
        seeds: Seeds of the split into training and test rows.
        time_limit: AutoGluon's seconds on each table. FLAML gets those that tabfit took.
    """
    for name in tables:
        for seed in seeds:
            train, test = read_train_test(name, data, seed)
            for tool in tools:
                directory = out / name / str(seed) / tool
                seconds = _find_tabfit_seconds(directory.parent) if tool == "flaml" else time_limit
                result = {"table": name, "seed": seed, "tool": tool}
                result |= run_tool(tool, train, test, TABLES[name].target, directory, seconds)
                (directory / "result.json").write_text(json.dumps(result))
                print(result, flush=True)
    write_summary(out)


def _find_tabfit_seconds(directory: Path) -> float:
    result_paths = [p for p in directory.glob("*/result.json") if p.parent.name not in PEERS]
    return max(json.loads(path.read_text())["fit_seconds"] for path in result_paths)


if __name__ == "__main__":
    run_cli(main)
