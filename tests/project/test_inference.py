import numpy as np
import pandas as pd
import pytest

from tabfit import AutoRegressor
from tabfit.common.errors import TabfitError
from tabfit.project.inference import infer_choices
from tabfit.schema.settings import DataSettings
from tabfit.schema.table import parse_table
from tabfit.splitting.holdout import split_table
from tabfit.splitting.settings import SplitSettings
from tabfit.splitting.validation import make_splitter
from tests.support.tables import make_sales

SETTINGS = DataSettings(source="sales.csv", target="price")
TABLE = make_sales(400)
FLAWED_TABLE = TABLE.assign(
    per_m2=TABLE["price"] / TABLE["size"],
    country="CH",
    rooms=TABLE["rooms"].where(TABLE.index % 9 > 0, -99),
    price=TABLE["price"].where(TABLE.index % 20 > 0, -999),
)


def infer_settings(raw_frame):
    choices = infer_choices(parse_table(raw_frame, SETTINGS), None, partitioned=False)
    return choices, choices.complete_settings(SETTINGS)


def get_test_index(raw_frame, settings, split):
    table = parse_table(raw_frame, settings)
    return split_table(table.frame, table.schema, split).test.index


def test_automatic_fixes_are_recorded_and_reproduce_the_audited_table():
    choices, settings = infer_settings(FLAWED_TABLE)
    assert settings.columns.ignored == ["per_m2", "country"]
    assert {s.value: s.columns for s in settings.sentinels} == {-999: ["price"], -99: ["rooms"]}
    assert {f.code for f in choices.findings if f.is_resolved} == {"leak", "sentinel", "constant"}
    reparsed = parse_table(FLAWED_TABLE, settings)
    assert (reparsed.schema, reparsed.counts) == (choices.table.schema, choices.table.counts)
    pd.testing.assert_frame_equal(reparsed.frame, choices.table.frame)


def test_neither_a_corrected_target_nor_an_undone_fix_moves_a_row_across_the_split():
    choices, settings = infer_settings(FLAWED_TABLE)
    before = get_test_index(FLAWED_TABLE, settings, choices.split)
    corrected = FLAWED_TABLE.assign(per_m2=FLAWED_TABLE["per_m2"] + 1)
    undone = settings.model_copy(update={"sentinels": settings.sentinels[:1]})
    assert get_test_index(corrected, undone, choices.split).equals(before)


def test_test_targets_influence_no_choice():
    choices, settings = infer_settings(TABLE)
    test = get_test_index(TABLE, settings, choices.split)
    corrupted = TABLE.assign(price=TABLE["price"].mask(TABLE.index.isin(test), -999))
    assert infer_settings(corrupted)[1] == settings


def test_a_repeating_id_groups_the_split_even_beside_a_unique_one():
    raw_frame = TABLE.assign(sale_id=TABLE.index * 7 + 3, house_id=TABLE.index // 3 + 500)
    choices, settings = infer_settings(raw_frame)
    assert (settings.columns.id, choices.split.method) == ("sale_id", "time")
    assert choices.split.group == "house_id"


def test_inputs_that_repeat_by_chance_are_numbered_and_mere_duplicates_are_not():
    assert infer_settings(TABLE[["kind", "price"]])[1].number_repeats
    assert not infer_settings(pd.concat([TABLE, TABLE], ignore_index=True))[1].number_repeats


def test_the_last_input_is_never_dropped():
    choices, settings = infer_settings(TABLE[["size"]].assign(price=TABLE["size"] * 2))
    assert settings.columns.number == ["size"]
    assert not choices.findings[0].is_resolved


@pytest.mark.parametrize("seed", range(5))
def test_a_small_table_gets_a_test_fraction_near_the_setting(seed):
    choices, settings = infer_settings(make_sales(30, seed))
    assert 5 <= len(get_test_index(make_sales(30, seed), settings, choices.split)) <= 7


@pytest.mark.parametrize(
    ("raw_frame", "message"),
    [
        (TABLE.assign(price=np.arange(400) % 2), "only 0 and 1, so it is a class label"),
        (TABLE.assign(price=3), "is constant"),
        (TABLE[["price"]].assign(a=1), "nothing to predict from"),
        (TABLE[:8], "has 8 rows with a target"),
    ],
)
def test_a_table_that_makes_no_model_is_refused(raw_frame, message):
    with pytest.raises(TabfitError, match=message):
        infer_settings(raw_frame)


@pytest.mark.parametrize("method", ["hash", "random", "systematic", "stratified", "group"])
def test_the_rows_of_one_transaction_stay_together_in_every_split_and_fold(method):
    parts = TABLE.loc[TABLE.index.repeat(1 + TABLE.index % 3)].reset_index(names="sale")
    parts["noise"], parts["owner"] = np.arange(len(parts)) / 7, (parts.index + 1) // 2 % 900
    _, settings = infer_settings(parts.drop(columns=["sale", "owner"]))
    assert settings.transaction_date == "sold"
    table = parse_table(parts, settings)
    split_settings = SplitSettings(method=method, stratify="kind", group="owner")
    split = split_table(table.frame, table.schema, split_settings)
    assert 0.1 < len(split.test) / len(parts) < 0.3
    splitter = make_splitter(split.train, table.schema, split_settings)
    pairs = [(split.train.iloc[a], split.train.iloc[b]) for a, b in splitter.make_cv_splits()]
    for train, held_out in [(split.train, split.test), *pairs]:
        for name in ("sale", "owner") if method == "group" else ("sale",):
            assert not set(train[name]) & set(held_out[name])


def test_round_prices_that_repeat_by_chance_are_no_transactions():
    frame = make_sales(2000).assign(price=lambda frame: frame["price"].round(-2))
    assert infer_settings(frame.assign(sold=frame["sold"].str[:7]))[1].transaction_date is None


def test_the_estimator_reports_its_roles_and_keeps_a_given_one():
    X = TABLE[:80].assign(with_tax=TABLE["price"] * 1.2)
    X.loc[80] = {"kind": "Total", "price": X["price"].sum()}
    y = X.pop("price")
    with pytest.warns(UserWarning) as records:
        estimator = AutoRegressor("fast").fit(X, y)
    messages = " ".join(str(record.message) for record in records)
    assert 'row of totals: "Total' in messages
    assert 'does not use "with_tax"' in messages
    assert estimator.roles_["ignored"] == ["with_tax"]
    estimator.set_params(roles={"number": ["with_tax"]}).fit(X[:80], y[:80])
    assert "with_tax" in estimator.roles_["number"]
