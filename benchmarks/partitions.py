"""Train on a table that is larger than each worker's memory, and on the same table in one file.

python -m benchmarks.partitions [ROWS]
"""

import importlib
import logging
import resource
import sys
import tempfile
from pathlib import Path
from typing import Any

import distributed
import numpy as np
import pandas as pd
import pyarrow.dataset
import pyarrow.parquet
from ruamel.yaml import YAML

from benchmarks.process import measure_command
from tabfit.common import paths
from tabfit.common.files import read_json
from tabfit.common.terminal import print_table

ROW_COUNT = 2_500_000
ROWS_PER_FILE = 100_000
NUMERIC_COLUMN_COUNT = 38
WORKER_BYTES = 800 * 10**6
STAGES = ["download", "split", "preprocess", "compare xgboost", "tune", "train", "evaluate"]
# A bound on the trees keeps both runs the same in size. With 60, the seed alone moves RMSE by 2%.
LEARNER = {"learner": "xgboost", "n_estimators": 400}


def generate_table(row_count: int, seed: int) -> pd.DataFrame:
    """Return Friedman's first test function, scaled by a category, among columns of noise."""
    random = np.random.default_rng(seed)
    x = random.random((NUMERIC_COLUMN_COUNT, row_count)).round(4)
    kind = random.integers(12, size=row_count)
    signal = 10 * np.sin(np.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4]
    table = pd.DataFrame({f"x{index}": values for index, values in enumerate(x)})
    table["kind"] = np.char.add("kind ", kind.astype(str))
    return table.assign(y=signal * (1 + kind / 20) + random.normal(size=row_count))


def write_tables(row_count: int, directory: Path, file: Path) -> int:
    """Write the same rows to `directory` and to `file`. Return their size in memory."""
    size = 0
    for path in (directory, file.parent):
        path.mkdir(parents=True)
    for seed in range(row_count // ROWS_PER_FILE):
        table = generate_table(ROWS_PER_FILE, seed)
        table.to_parquet(directory / f"{seed:04}.parquet")
        size += table.memory_usage(deep=True).sum()
    pyarrow.parquet.write_table(pyarrow.dataset.dataset(directory).to_table(), file)
    return size


def run_pipeline(project: Path, source: Path, scheduler: str | None) -> list[Any]:
    """Return the test row count, the RMSE, the seconds, and the largest stage's peak megabytes."""
    params = {
        "data": {"source": str(source), "target": "y"},
        "preprocess": {"target": "none", "steps": []},
        "compare": {"candidates": {"xgboost": LEARNER}},
        "compute": {"scheduler": scheduler},
    }
    YAML().dump(params, project / paths.PARAMS)
    command = [sys.executable, "-m", "tabfit", "stage"]
    costs = [measure_command([*command, *stage.split()], project) for stage in STAGES]
    seconds, peaks = zip(*costs, strict=True)
    row_count = read_json(project / paths.EVALUATION)["test_rows"]
    return [
        f"{row_count:,}",
        read_json(project / paths.TEST_METRICS)["rmse"],
        sum(seconds),
        max(peaks),
    ]


def get_peak_megabytes() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def main(row_count: int, work_directory: Path) -> None:
    directory, file = paths.RAW / "table", paths.RAW / "table.parquet"
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            memory_limit=WORKER_BYTES,
            dashboard_address=None,
            silence_logs=logging.ERROR,
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        client.run(lambda: bool(importlib.import_module("tabfit.distributed.training")))
        idle_peaks = client.run(get_peak_megabytes)
        size = write_tables(
            row_count, work_directory / "many" / directory, work_directory / "one" / file
        )
        partitioned_results = run_pipeline(
            work_directory / "many", directory, cluster.scheduler_address
        )
        peaks = client.run(get_peak_megabytes)
    assert set(peaks) == set(idle_peaks), "A worker went over its memory limit, and was replaced."
    column_count = NUMERIC_COLUMN_COUNT + 2
    print(f"{row_count:,} rows of {column_count} columns take {size / 1e6:,.0f} MB in memory.")
    for worker, peak in peaks.items():
        limit, idle_peak = WORKER_BYTES / 1e6, idle_peaks[worker]
        print(f"A worker peaked at {peak:,.0f} of {limit:,.0f} MB; idle, at {idle_peak:,.0f}.")
    single_file_results = run_pipeline(work_directory / "one", file, None)
    header = ["", "test rows", "RMSE", "seconds", "stage's peak MB"]
    print_table(header, [["partitions", *partitioned_results], ["one file", *single_file_results]])
    change = partitioned_results[1] / single_file_results[1] - 1
    print(f"RMSE on partitions against one file: {change:+.2%}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as work_directory:
        main(int(sys.argv[1]) if sys.argv[1:] else ROW_COUNT, Path(work_directory))
