"""Promotion where the test rows are the newest, and production is fitted on all rows."""

from dataclasses import replace

import numpy as np
import pytest

from tabfit.registry.artifacts import count_new_rows
from tabfit.registry.checks import run_checks
from tabfit.registry.cutoff_alignment import align_cutoff
from tests.support.artifacts import fit_artifacts
from tests.support.tables import make_sales

TABLE = make_sales(2400)  # In order of time.
OLD_COUNT = 2100
TIME_SPLIT = {"method": "time", "time": "sold"}


def fit_with_refit(table, trend="none"):
    return replace(fit_artifacts(table, "price", split=TIME_SPLIT, trend=trend), serves_refit=True)


def list_failed_codes(candidate, production):
    return [check.code for check in run_checks(candidate, production, 0.02) if not check.passed]


def change_test_prices(artifacts, start, stop, change):
    assert artifacts.train.index.max() < start
    test, rows = artifacts.test.copy(), np.arange(start, stop)
    test.loc[rows, "price"] = change(test.loc[rows, "price"].to_numpy())
    return replace(artifacts, test=test)


@pytest.fixture(scope="module")
def production():
    return fit_with_refit(TABLE[:OLD_COUNT])


@pytest.fixture(scope="module")
def grown():
    return fit_with_refit(TABLE)


@pytest.mark.parametrize("factor", [1, 1.15])
def test_an_ordinary_period_is_accepted_even_if_prices_have_risen(production, grown, factor):
    candidate = change_test_prices(grown, OLD_COUNT, 2400, lambda prices: prices * factor)
    checks = run_checks(candidate, production, 0.02)
    assert {check.code: check.passed for check in checks} == dict.fromkeys(
        ["baseline", "no_worse", "slices", "new_periods"], True
    )


@pytest.mark.parametrize(
    ("start", "stop", "change"),
    [
        (OLD_COUNT, 2400, np.random.default_rng(0).permutation),
        (2300, 2400, np.random.default_rng(0).permutation),
        (2000, OLD_COUNT, np.random.default_rng(0).permutation),
        (2300, 2400, lambda prices: prices / 1000),
    ],
    ids=["all new rows", "the newest rows", "earlier test rows", "another unit"],
)
def test_corrupt_targets_that_reach_only_the_refit_are_refused(
    production, grown, start, stop, change
):
    candidate = change_test_prices(grown, start, stop, change)
    assert "new_periods" in list_failed_codes(candidate, production)


def test_a_first_version_with_a_scrambled_period_is_refused(production, grown):
    scrambled = change_test_prices(grown, 2300, 2400, np.random.default_rng(0).permutation)
    assert list_failed_codes(scrambled, None) == ["new_periods"]
    assert list_failed_codes(production, None) == []


def test_the_compared_model_has_the_training_rows_of_production(grown):
    candidate, production = grown, fit_with_refit(TABLE[:OLD_COUNT], trend="additive")
    same_plan = replace(candidate, model=production.model)
    aligned = align_cutoff(same_plan, production, np.ones(len(candidate.test), bool))
    assert aligned is not production.model
    expected = production.model.predict(candidate.test)
    assert aligned.predict(candidate.test) == pytest.approx(expected, rel=0.01)


def test_a_worse_plan_is_refused_although_it_has_newer_rows(production):
    candidate = fit_with_refit(TABLE.assign(kind="flat"))
    candidate = replace(candidate, test=candidate.test.assign(kind=TABLE["kind"]))
    assert "no_worse" in list_failed_codes(candidate, production)


def test_a_refit_replaces_the_first_model_of_the_same_table(production):
    assert list_failed_codes(production, production) == ["better"]
    assert list_failed_codes(production, replace(production, serves_refit=False)) == []


def test_later_rows_of_the_same_entities_count_as_new():
    table = TABLE.assign(id=[f"store-{index % 50}" for index in range(len(TABLE))])
    production, candidate = fit_with_refit(table[:OLD_COUNT]), fit_with_refit(table)
    assert count_new_rows(candidate, production) == len(TABLE) - OLD_COUNT
    assert not production.mask_trained_rows(candidate).any()
