import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tabfit.common.errors import TabfitError
from tabfit.evaluation.scored_rows import ScoredRows
from tabfit.metrics.hypothesis_tests import compare_distributions
from tabfit.monitoring.error_tests import run_error_tests
from tabfit.monitoring.observations import Observer
from tests.support.artifacts import (
    fit_artifacts,
    list_alarms,
    make_noisy_sales,
    run_monitor_trials,
)
from tests.support.tables import make_sales

NEW = make_sales(1000, seed=1)
NEW_INPUTS = NEW.drop(columns="price")
EVERY_FIFTH = NEW.index % 5 == 0


@pytest.fixture(scope="module")
def artifacts():
    return fit_artifacts(make_sales(3000), "price", steps=[{"use": "place"}])


def list_alarm_keys(artifacts, raw_frame):
    return [(alarm.code, alarm.column) for alarm in list_alarms(artifacts, raw_frame)]


def test_false_alarms_and_missed_faults_are_rare():
    artifacts = fit_artifacts(make_noisy_sales(3000, 0), "price")
    trials = run_monitor_trials(artifacts, make_noisy_sales(25_000, 1), 20, 0)
    alarm_counts = Counter(case for case, is_alarm in trials if is_alarm)
    assert alarm_counts["unchanged, 200 rows"] <= 1
    assert alarm_counts["unchanged, 20,000 rows"] <= 1
    assert alarm_counts["half a standard deviation, 2,000 rows"] >= 19
    assert alarm_counts["20% more error, 2,000 rows"] >= 19


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, []),
        ({"noise": NEW["noise"].mask(EVERY_FIFTH)}, [("blanks", "noise")]),
        ({"noise": NEW["noise"].astype(str).mask(EVERY_FIFTH, "x")}, [("unreadable", "noise")]),
        ({"noise": NEW["noise"].mask(NEW.index < 40, 999)}, [("out_of_range", "noise")]),
        ({"kind": NEW["kind"].mask(NEW.index < 70, "loft")}, [("unseen", "kind")]),
        ({"kind": NEW["kind"].str.upper()}, []),
        ({"sold": None}, [("blanks", "sold")]),
    ],
)
def test_a_fault_is_named_with_its_column(artifacts, change, expected):
    assert list_alarm_keys(artifacts, NEW_INPUTS.assign(**change)) == expected


def test_alarms_are_in_order_of_importance(artifacts):
    shifted = NEW_INPUTS.assign(noise=NEW["noise"] + 1, size=NEW["size"] + 20, kind="villa")
    drifted = [column for code, column in list_alarm_keys(artifacts, shifted) if code == "drift"]
    assert drifted == ["size", "kind", "noise"]


def test_a_missing_column_raises_an_alarm_but_another_table_is_an_error(artifacts):
    assert list_alarm_keys(artifacts, NEW.drop(columns="noise")) == [("missing", "noise")]
    with pytest.raises(TabfitError, match="none of the model's columns"):
        list_alarms(artifacts, pd.DataFrame({"colour": ["red"]}))


def test_a_significant_but_small_shift_raises_no_alarm(artifacts):
    shifted = make_sales(20_000, seed=2).drop(columns="price")
    shifted["noise"] += 0.15
    assert compare_distributions(artifacts.train["noise"], shifted["noise"])[0].p_value < 1e-6
    assert list_alarms(artifacts, shifted) == []


def test_ids_and_dates_raise_no_alarm_even_where_the_target_follows_the_date():
    table = make_sales(3000)
    table = table.assign(id=table.index + 5000, yr=table["sold"].str[:4].astype(int) - 2021)
    table["price"] += table.index / 10
    artifacts = fit_artifacts(table, "price", trend="additive")
    later = NEW_INPUTS.assign(id=NEW.index + 9000, sold="2024-02-01", yr=3)
    assert artifacts.model.predict(later).mean() > table["price"].mean() + 50
    assert list_alarms(artifacts, later) == []


def test_a_bias_raises_an_alarm_and_a_smaller_error_does_not(artifacts):
    assert ("bias", None) in list_alarm_keys(artifacts, NEW.assign(price=NEW["price"] + 6))
    assert list_alarms(artifacts, NEW.assign(price=artifacts.model.predict(NEW))) == []


def test_each_alarm_has_its_own_advice_and_errors_name_their_reference(artifacts):
    faulty = NEW.assign(price=NEW["price"] + 30, kind="loft", noise=NEW["noise"].mask(EVERY_FIFTH))
    alarms = {alarm.code: alarm for alarm in list_alarms(artifacts, faulty)}
    codes = ("rmse", "coverage", "unseen", "blanks", "drift")
    assert len({alarms[code].advice for code in codes} - {None}) == len(codes)
    counts = re.search(r"on the (\S+) test and (\S+) out-of-fold rows", alarms["rmse"].message)
    assert counts.groups() == (f"{len(artifacts.test):,}", f"{len(artifacts.train):,}")


def test_errors_exclude_rows_that_the_model_trained_on(artifacts):
    current = Observer(artifacts, []).observe_raw_frame(pd.concat([make_sales(3000), NEW]))
    assert current.trained_row_count == len(artifacts.train)
    assert len(current.scored) == len(artifacts.test) + len(NEW)


def test_rows_of_one_group_do_not_count_as_independent():
    def make_streets(street_count, seed):
        table, random = make_sales(50 * street_count, seed), np.random.default_rng(seed)
        streets = np.arange(street_count).repeat(50)
        table["noise"] += 2 * random.normal(size=street_count)[streets]
        table["price"] += 15 * random.normal(size=street_count)[streets]
        return table.assign(street=[f"street-{seed}-{index}" for index in streets])

    split = {"method": "group", "group": "street"}
    artifacts = fit_artifacts(make_streets(60, 0), "price", split=split)
    assert sum(bool(list_alarms(artifacts, make_streets(6, seed))) for seed in range(1, 11)) <= 1
    shifted = make_streets(6, 1).eval("size = size + 20")
    assert ("drift", "size") in list_alarm_keys(artifacts, shifted)


def test_errors_are_weighted_only_if_both_sides_have_weights():
    random = np.random.default_rng(0)
    is_light = np.arange(2000) % 2 == 0
    weights, is_covered = np.where(is_light, 1e-4, 1), np.ones(2000, bool)
    reference = ScoredRows(np.ones(2000), random.normal(1, 1, 2000), is_covered, weights)
    current = replace(reference, prediction=random.normal(1, np.where(is_light, 5, 1)))
    for current_weights, expected in ((weights, False), (None, True)):
        rmse, *_ = run_error_tests(reference, replace(current, weights=current_weights), 0.9, "")
        assert rmse.is_alarm == expected
