"""How often the monitor and the promotion checks are wrong, over seeded trials.

Run it with `python -m benchmarks.monitoring [DATA]`. The results do not depend on the machine.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.process import run_cli
from benchmarks.tables import CENSUS, TABLES, read_train_test
from tabfit.common.parallel import set_thread_count
from tabfit.common.terminal import print_table
from tabfit.monitoring.alarms import run_drift_tests
from tabfit.monitoring.observations import Observer
from tabfit.monitoring.reference import build_reference
from tests.support.artifacts import (
    fit_artifacts,
    make_noisy_sales,
    run_monitor_trials,
    run_seed_trials,
)

TIME_COLUMNS = {"bike_hourly": "dteday", "king_county": "date"}


def run_time_split_trials(name: str, data_directory: Path) -> Iterator[tuple[str, bool]]:
    """Fit on the first four fifths of a table, and monitor its test rows and the later periods."""
    time_column, target = TIME_COLUMNS[name], TABLES[name].target
    table = pd.concat(read_train_test(name, data_directory)).sort_index()
    table = table.sort_values(time_column, kind="stable", ignore_index=True)
    is_later = table[time_column] >= table[time_column][len(table) * 4 // 5]
    split = {"method": "time", "time": time_column}
    artifacts = fit_artifacts(table[~is_later], target, split=split, trend="auto")
    yield from run_monitor_trials(artifacts, table.loc[artifacts.test.index], 200, seed=0)

    observer = Observer.from_artifacts(artifacts)
    reference, later_inputs = build_reference(observer), table[is_later].drop(columns=target)
    dates = pd.to_datetime(later_inputs[time_column])
    for period, frequency in {"day": "D", "week": "W", "month": "M"}.items():
        for _, frame in later_inputs.groupby(dates.dt.to_period(frequency)):
            results = run_drift_tests(artifacts.model, reference, observer.observe_raw_frame(frame))
            yield f"the inputs of each later {period}", any(result.is_alarm for result in results)


def main(data: Path | None = None) -> None:
    """Print the rate of alarms or promotions in each case.

    Args:
        data: The directory that holds the tables of benchmarks/tables.py, to add time splits.
    """
    set_thread_count(1)  # Threads only slow such small fits.
    census, target = pd.read_csv(CENSUS), "median_house_value"
    outcomes: dict[tuple[str, str], list[bool]] = defaultdict(list)

    def record_trials(table_name: str, trials: Iterable[tuple[str, bool]]) -> None:
        for case, outcome in trials:
            outcomes[table_name, case].append(outcome)

    # Ten models per table, so that no rate depends on one model's reference rows.
    for seed in range(10):
        shuffled = census.sample(frac=1, random_state=seed)
        artifacts = fit_artifacts(shuffled[:10_000], target, seed, [{"use": "place"}])
        record_trials("census", run_monitor_trials(artifacts, shuffled[10_000:], 20, seed))
        artifacts = fit_artifacts(make_noisy_sales(3000, seed), "price", seed, trend="auto")
        pool = make_noisy_sales(60_000, 100 + seed)
        record_trials("generated", run_monitor_trials(artifacts, pool, 20, seed))
    if data:
        for name in TIME_COLUMNS:
            record_trials(f"{name}, by time", run_time_split_trials(name, data))
    for seed in range(40):
        sample = census.sample(600, random_state=seed)
        record_trials("census", run_seed_trials(sample, target, range(6 * seed, 6 * seed + 6)))
    print_table(
        ["table", "case", "trials", "alarms or promotions"],
        [
            [*key, len(values), f"{sum(values)} ({np.mean(values):.1%})"]
            for key, values in outcomes.items()
        ],
    )


if __name__ == "__main__":
    run_cli(main)
