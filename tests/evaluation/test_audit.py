import dataclasses
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import make_friedman1, make_regression

from tabfit.evaluation.audit import AuditFinding, run_audit
from tabfit.evaluation.audit.leaks import find_leaks
from tabfit.evaluation.audit.sentinels import find_sentinels
from tabfit.io.readers.table import read_table
from tabfit.splitting.holdout import split_table
from tabfit.splitting.settings import SplitSettings
from tests.support.projects import ROOT
from tests.support.tables import make_sales, parse_frame

ROW_COUNT = 600
TABLE = make_sales(ROW_COUNT)
PRICE = TABLE["price"]
rng = np.random.default_rng(1)
FRACTIONS = rng.uniform(0.1, 0.6, ROW_COUNT)
COST = rng.normal(9000, 5000, ROW_COUNT).round(2)
UNIFORM = rng.random(ROW_COUNT)


def audit_frame(raw_frame, split=None, **data_settings):
    frame, schema = parse_frame(raw_frame, **data_settings)
    split = SplitSettings(**split or {})
    holdout = split_table(frame, schema, split)
    return run_audit(holdout.train, holdout.test, schema, split)


def get_finding(code, findings):
    (finding,) = [finding for finding in findings if finding.code == code]
    return finding


LEAKS = {
    "copy": ({"with_tax": (PRICE * 1.2).round(2)}, {"with_tax"}),
    "log": ({"scaled": np.log(PRICE).round(4)}, {"scaled"}),
    "sum": (
        {"land": PRICE * FRACTIONS, "house": (PRICE * (1 - FRACTIONS)).round()},
        {"land", "house"},
    ),
    "difference": ({"cost": COST, "takings": COST + PRICE}, {"cost", "takings"}),
    "three parts": (
        {"a": PRICE * FRACTIONS, "b": PRICE * (1 - FRACTIONS) - 90 * UNIFORM, "c": 90 * UNIFORM},
        {*"abc"},
    ),
    "named rate": ({"price_per_m2": (PRICE / TABLE["size"]).round(2)}, {"price_per_m2"}),
    "unnamed rate": ({"x7": PRICE / TABLE["size"]}, {"x7"}),
    "with missing values": ({"paid": PRICE.where(UNIFORM < 0.6)}, {"paid"}),
    "with typing errors": ({"paid": PRICE.where(UNIFORM < 0.99, PRICE * 10)}, {"paid"}),
}


@pytest.mark.parametrize("leak", LEAKS)
def test_a_leak_is_exact_and_only_its_own_columns_are_named(leak):
    columns, leaking_columns = LEAKS[leak]
    (found_leak,) = find_leaks(*parse_frame(TABLE.assign(**columns)))
    assert found_leak.is_exact
    assert set(found_leak.leaking_columns) == leaking_columns


def test_a_label_that_encodes_the_target_is_a_leak():
    grade = (PRICE // 100).clip(2, 6)
    raw_frame = TABLE.assign(price=grade, verdict=grade.map(dict(enumerate("abcdefg"))))
    assert get_finding("leak", audit_frame(raw_frame)).columns == ["verdict"]


def test_a_category_that_is_nearly_constant_is_no_leak():
    assert audit_frame(TABLE.assign(pool=np.where(UNIFORM < 0.005, "yes", "no"))) == []


@pytest.mark.parametrize("noise_std", [0.1, 2.2])
def test_a_strong_input_is_reported_but_not_exact(noise_std):
    noise = np.random.default_rng(7).normal(0, noise_std, ROW_COUNT)
    raw_frame = TABLE.assign(estimate=(PRICE + noise).round(2))
    assert "nearly" in get_finding("leak", audit_frame(raw_frame)).message
    assert not find_leaks(*parse_frame(raw_frame))[0].is_exact


def test_a_leak_is_still_reported_once_it_is_resolved():
    raw_frame = TABLE.assign(**LEAKS["sum"][0])
    open_finding = get_finding("leak", audit_frame(raw_frame, columns={"ignored": ["land"]}))
    assert open_finding.fix == 'Add "house" to data.columns.ignored.'
    resolved_finding = get_finding(
        "leak", audit_frame(raw_frame, columns={"ignored": ["land", "house"]})
    )
    assert resolved_finding.is_resolved
    assert "To undo" in resolved_finding.fix


@pytest.mark.parametrize("row_count", [30, 200, 2000])
@pytest.mark.parametrize("seed", range(4))
def test_clean_tables_have_no_leak(row_count, seed):
    linear = make_regression(row_count, 40, n_informative=4, noise=1, random_state=seed)
    for X, y in (linear, make_friedman1(row_count, noise=0.1, random_state=seed)):
        assert not find_leaks(*parse_frame(pd.DataFrame(X).add_prefix("x").assign(price=y)))
    assert audit_frame(make_sales(row_count, seed)) == []


def test_the_census_cap_is_found():
    raw_frame = read_table(ROOT / "data/raw/housing.csv.gz")
    findings = audit_frame(raw_frame, target="median_house_value")
    assert "equals: 500001" in get_finding("capped_target", findings).fix
    assert "leak" not in [finding.code for finding in findings]


def test_a_spike_in_the_target_is_found():
    assert (
        "at single values: 400 "
        in get_finding(
            "spike", audit_frame(TABLE.assign(price=PRICE.where(UNIFORM > 0.1, 400)))
        ).message
    )


@pytest.mark.parametrize(
    ("value", "others", "is_certain"),
    [
        (-200, 1900 + (FRACTIONS * 200).round(), True),
        (9999, 1900 + (FRACTIONS * 200).round(), True),
        (999, (FRACTIONS * 150).round(), True),
        (-999, np.abs(COST / 10).round(), True),
        (0, 1900 + (FRACTIONS * 200).round(), False),
        (99.99, (FRACTIONS * 14).round() * 5 - 0.01, False),
        (999, (FRACTIONS * 14).round() * 10 - 1, False),
        (-100, (FRACTIONS * 10).round(2), False),
        (-200, (FRACTIONS * 1000).round(), False),
        (-1, (FRACTIONS * 5).round(2), False),
        ("9999-12-31", TABLE["sold"], True),
        ("1900-01-01", TABLE["sold"], False),
    ],
    ids=lambda value: str(value)[:10],
)
def test_only_a_value_that_cannot_be_real_is_a_certain_sentinel(value, others, is_certain):
    frame, schema = parse_frame(TABLE.assign(a=np.where(UNIFORM < 0.1, value, others)))
    assert find_sentinels(frame, schema, certain=is_certain) == {value: ["a"]}


def test_a_target_needs_a_wider_gap_for_its_rows_to_be_deleted():
    for value, expected in ((999, {}), (99999, {99999: ["price"]})):
        frame = TABLE.assign(price=np.where(UNIFORM < 0.1, value, (FRACTIONS * 100).round()))
        assert find_sentinels(*parse_frame(frame), certain=True) == expected


def test_a_code_that_several_columns_share_is_a_certain_sentinel():
    columns = {name: np.where(UNIFORM < 0.1, -200, (FRACTIONS * 1000).round()) for name in "abc"}
    assert find_sentinels(*parse_frame(TABLE.assign(**columns)), certain=True) == {-200: [*"abc"]}


@pytest.mark.parametrize("factor", [0.01, 0.1, 10, 1000])
def test_a_target_that_is_off_by_a_power_of_ten_is_named_by_its_row(factor):
    frame, schema = parse_frame(TABLE.assign(price=PRICE.mask(PRICE.index == 41, PRICE * factor)))
    message = get_finding(
        "power_of_ten", run_audit(frame, frame[:0], schema, SplitSettings())
    ).message
    assert re.findall(r"row (\d+)", message) == ["42"]


def test_a_real_tail_is_no_error_of_scale():
    noise = np.exp(rng.standard_t(3, ROW_COUNT) / 2)
    assert "power_of_ten" not in [f.code for f in audit_frame(TABLE.assign(price=PRICE * noise))]


@settings(max_examples=15)
@given(st.lists(st.floats(allow_infinity=False), min_size=3, max_size=3), st.integers(1, 30))
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_extreme_values_break_no_check(values, period):
    frame = TABLE[:60].copy()
    for name, value in zip(("size", "noise", "price"), values, strict=True):
        frame[name] = frame[name].mask(frame.index % period == 1, value)
    assert all(finding.message for finding in audit_frame(frame))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_values_whose_difference_overflows_do_not_break_the_leak_search():
    frame = TABLE[:40].assign(noise=np.where(np.arange(40) % 4, 1.7e308, -1.7e308), paid=PRICE * 2)
    (leak,) = find_leaks(*parse_frame(frame[["noise", "paid", "price"]]))
    assert leak.leaking_columns == ["paid"]


def test_a_finding_of_format_1_and_a_new_one_load_from_json():
    stored = {"code": "leak", "columns": ["a"], "message": "Text.", "fix": "Dealt with: so."}
    assert AuditFinding.from_json(stored).is_resolved
    finding = get_finding("constant", audit_frame(TABLE.assign(country="CH")))
    assert AuditFinding.from_json(dataclasses.asdict(finding)) == finding


def test_an_ordinary_minus_one_is_no_sentinel():
    assert audit_frame(TABLE.assign(change=(UNIFORM * 30).astype(int) - 1)) == []


@pytest.mark.parametrize(
    ("code", "columns"),
    [
        ("constant", {"country": "CH"}),
        ("id_as_feature", {"invoice": 5000 + 3 * np.arange(ROW_COUNT)}),
        ("heavy_tail", {"lot": np.exp(3 * TABLE["noise"])}),
        ("heavy_tail", {"price": np.exp(PRICE / 90)}),
    ],
)
def test_an_unusual_column_is_named(code, columns):
    assert get_finding(code, audit_frame(TABLE.assign(**columns))).columns == list(columns)


def test_no_test_target_is_read():
    frame, schema = parse_frame(pd.concat([TABLE.assign(paid=PRICE)] * 2, ignore_index=True))
    split = SplitSettings(method="random")
    holdout = split_table(frame, schema, split)
    without_targets = run_audit(holdout.train, holdout.test.assign(price=np.nan), schema, split)
    assert without_targets == run_audit(holdout.train, holdout.test, schema, split) != []
