"""Monitoring a model of a table with a trend and seasons, with and without the refit."""

import contextlib

import numpy as np
import pandas as pd
import pytest

from tabfit.monitoring.monitor import run_monitor
from tabfit.registry.resolution import resolve_model
from tests.support.stages import run_stages

ROWS_PER_DAY, HISTORY_DAYS = 4, 730
MODEL_PATHS = ["models/model.joblib", "models/refit/model.joblib"]


def make_rentals(day_count):
    random = np.random.default_rng(0)
    days = np.arange(day_count).repeat(ROWS_PER_DAY)
    dates = pd.Series(np.datetime64("2021-01-01") + days.astype("m8[D]"))
    weather = random.normal(0, 2, day_count)[days] + random.normal(0, 2, len(days))
    temperature = 12 - 10 * np.cos(2 * np.pi * days / 365) + weather
    size = random.normal(50, 10, len(days))
    columns = {
        "day": dates.astype(str),
        "yr": dates.dt.year - 2021,
        "season": np.array(["winter", "spring", "summer", "autumn"])[dates.dt.month % 12 // 3],
        "price_index": 100 + days // 30,
        "temperature": temperature.round(2),
        "size": size.round(2),
    }
    rentals = 100 + 3 * temperature + 2 * size + days / 100 + random.normal(0, 10, len(days))
    return pd.DataFrame(columns | {"rentals": rentals.round(2)})


TABLE = make_rentals(HISTORY_DAYS + 240)
HISTORY, LATER = TABLE[: HISTORY_DAYS * ROWS_PER_DAY], TABLE[HISTORY_DAYS * ROWS_PER_DAY :]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    changes = {
        "split.method": "time",
        "split.time": "day",
        "preprocess.steps": [],
        "preprocess.target": "none",
        "preprocess.trend": "additive",
        "preprocess.half_life": None,
    }
    return run_stages(tmp_path_factory.mktemp("rentals"), HISTORY, "rentals", changes)


def monitor_frame(project, model_path, frame):
    with contextlib.chdir(project.directory):
        frame.to_csv(path := project.directory / "new.csv", index=False)
        return run_monitor(resolve_model(model_path), path, None, [])


def list_alarm_keys(result):
    return [(item["code"], item["column"]) for item in result["findings"] if item["alarm"]]


@pytest.mark.parametrize("model_path", MODEL_PATHS)
def test_the_projects_own_rows_raise_no_alarm(project, model_path):
    test_indices = pd.read_parquet(project.directory / "data/split/test.parquet").index
    for frame in (HISTORY, HISTORY.loc[test_indices]):
        assert list_alarm_keys(monitor_frame(project, model_path, frame)) == []


def test_a_later_season_raises_no_alarm(project):
    result = monitor_frame(
        project, MODEL_PATHS[1], LATER[: 60 * ROWS_PER_DAY].drop(columns="rentals")
    )
    assert list_alarm_keys(result) == []
    notes = "\n".join(result["notes"])
    assert 'not tested for drift: "day", "yr", "season", "price_index".' in notes
    assert 'as much as is usual: "predictions", "temperature".' in notes


def test_a_shift_raises_an_alarm_in_a_stable_and_in_a_seasonal_column(project):
    inputs = LATER.drop(columns="rentals")
    shifted = inputs.assign(size=inputs["size"] + 5, temperature=inputs["temperature"] + 25)
    alarm_keys = list_alarm_keys(monitor_frame(project, MODEL_PATHS[1], shifted))
    assert {("drift", "size"), ("drift", "temperature")} <= set(alarm_keys)


def test_a_refit_model_is_compared_with_forward_errors(project):
    noise = np.random.default_rng(1).normal(0, 12, len(LATER))
    result = monitor_frame(project, MODEL_PATHS[1], LATER.assign(rentals=LATER["rentals"] + noise))
    assert ("rmse", None) in list_alarm_keys(result)
    test_errors = pd.read_csv(project.directory / "reports/predictions.csv")["error"]
    rmse = result["findings"][0]
    assert f"on the {len(test_errors)} test" in rmse["message"]
    assert rmse["then"] == pytest.approx((test_errors**2).mean() ** 0.5, rel=0.25)
    assert rmse["then"] > 10  # The noise's standard deviation, which in-sample errors are below.
