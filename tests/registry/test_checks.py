from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import bootstrap

from tabfit.metrics.bootstrap import compare_errors
from tabfit.metrics.objectives import get_objective
from tabfit.registry.artifacts import count_changed_targets, count_new_rows
from tabfit.registry.checks import run_checks
from tests.support.artifacts import fit_artifacts, run_seed_trials
from tests.support.tables import make_sales

TABLE = make_sales(3000).sample(frac=1, random_state=0)
OLD = TABLE[:1000]


@pytest.fixture(scope="module")
def old():
    return fit_artifacts(OLD, "price")


@pytest.fixture(scope="module")
def grown():
    return fit_artifacts(TABLE, "price")


def list_failed_codes(new, old):
    return [check.code for check in run_checks(new, old, 0.02) if not check.passed]


def add_error(artifacts, compute_error):
    """Return `artifacts` with a model whose predictions are off by `compute_error(rows)`."""

    class BiasedModel(type(artifacts.model)):
        def predict(self, rows):
            return super().predict(rows) + compute_error(rows)

    return replace(artifacts, model=BiasedModel(**vars(artifacts.model)))


def test_the_first_model_has_only_to_beat_the_baseline(old):
    assert [(check.code, check.passed) for check in run_checks(old, None, 0.02)] == [
        ("baseline", True)
    ]
    assert list_failed_codes(
        fit_artifacts(OLD.assign(price=OLD["price"].to_numpy()[::-1]), "price"), None
    ) == ["baseline"]


def test_test_rows_without_targets_leave_the_baseline_to_the_folds(old):
    (check,) = run_checks(replace(old, test=old.test.assign(price=np.nan)), None, 0.02)
    assert check.passed
    assert "out-of-fold" in check.message


def test_on_unchanged_data_only_a_clearly_better_model_passes(old):
    assert list_failed_codes(old, old) == ["better"]
    assert (
        list_failed_codes(
            fit_artifacts(OLD, "price", steps=[{"use": "place"}]), add_error(old, lambda _: 15)
        )
        == []
    )


@pytest.mark.slow
def test_another_seed_is_seldom_promoted():
    trials = [run_seed_trials(make_sales(400, table), "price", range(5)) for table in range(5)]
    assert sum(promoted for table in trials for _, promoted in table) <= 3  # Of 20.


def test_with_new_rows_a_model_passes_unless_it_is_worse(old, grown):
    assert count_new_rows(grown, old) == 2000
    assert list_failed_codes(grown, old) == []
    assert "no_worse" in list_failed_codes(add_error(grown, lambda _: 30), old)


def test_a_gain_overall_does_not_excuse_a_much_worse_slice(old, grown):
    weak = add_error(old, lambda rows: 40 * (rows["kind"] != "villa").to_numpy())
    uneven = add_error(grown, lambda rows: 30 * (rows["kind"] == "villa").to_numpy())
    *_, overall, slices = run_checks(uneven, weak, 0.02)
    assert overall.passed
    assert "kind: villa" in slices.figures["worse"]


@pytest.mark.parametrize("change", [{"seed": 1}, {"method": "random"}])
def test_rows_that_production_trained_on_are_left_out_and_counted(old, change):
    new = fit_artifacts(OLD, "price", split=change)
    fair_count = len(new.test.index.difference(old.train.index))
    figures = run_checks(new, old, 0.02)[1].figures
    assert (figures["rows"], figures["left_out"]) == (fair_count, len(new.test) - fair_count)


def test_rows_are_recognised_after_their_key_is_redefined(old):
    new = fit_artifacts(OLD.assign(id=[f"sale-{n}" for n in range(1000)]), "price")
    assert new.model.schema.key == ("id",)
    assert np.array_equal(old.mask_trained_rows(new), new.test.index.isin(old.train.index))
    assert count_new_rows(new, old) == 0


def test_a_group_that_production_trained_on_is_left_out_whole():
    table = TABLE[:1200].assign(street=[f"street-{n % 40}" for n in range(1200)])
    old = fit_artifacts(table[:600], "price")
    new = fit_artifacts(table, "price", split={"method": "group", "group": "street"})
    assert old.mask_trained_rows(new).all()
    assert list_failed_codes(new, old) == ["fair_rows"]


def test_targets_that_changed_in_bulk_are_refused_but_rounding_is_not(old):
    assert count_changed_targets(fit_artifacts(OLD.round({"price": 0}), "price"), old) == 0
    inflated = fit_artifacts(OLD.assign(price=OLD["price"] * 1.1), "price")
    assert count_changed_targets(inflated, old) == len(old.train)
    assert list_failed_codes(inflated, old) == ["targets"]


def test_a_model_of_another_target_or_table_is_not_comparable(old):
    assert list_failed_codes(fit_artifacts(OLD, "size"), old) == ["comparable", "inputs"]
    assert list_failed_codes(fit_artifacts(TABLE.drop(columns="noise"), "price"), old) == [
        "comparable"
    ]


def test_the_bootstrap_agrees_with_scipys():
    new, old = np.random.default_rng(0).multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], 500).T

    def compute_change(new, old, axis):
        return np.sqrt(np.mean(new**2, axis) / np.mean(old**2, axis)) - 1

    scipy_result = bootstrap((new, old), compute_change, paired=True, method="percentile", rng=0)
    comparison = compare_errors(0 * new, new, old, get_objective("rmse"))
    assert comparison.change == pytest.approx(compute_change(new, old, 0))
    assert [
        comparison.compute_upper_bound(0.025),
        comparison.compute_upper_bound(0.975),
    ] == pytest.approx(scipy_result.confidence_interval, abs=0.004)


@given(st.integers(2, 20), st.sampled_from(["rmse", "mae"]))
def test_copies_within_a_group_add_no_evidence(copies, metric):
    new, old = np.random.default_rng(0).normal(size=(2, 40))
    single = compare_errors(0 * new, new, old, get_objective(metric))
    groups = np.arange(40).repeat(copies)
    repeated = compare_errors(
        0 * groups, new.repeat(copies), old.repeat(copies), get_objective(metric), groups
    )
    assert repeated.compute_upper_bound(0.99) == pytest.approx(single.compute_upper_bound(0.99))


def test_models_without_error_compare_as_equal():
    comparison = compare_errors(*np.zeros((3, 40)), get_objective("rmse"))
    assert (comparison.change, comparison.compute_upper_bound(0.99)) == (0, 0)


def test_a_model_that_needs_a_new_input_is_refused(old):
    wider = fit_artifacts(OLD.assign(floor=np.arange(1000) % 7), "price")
    assert "inputs" in list_failed_codes(wider, old)
    assert run_checks(wider, old, 0.02)[-1].figures == {"columns": ["floor"]}


@pytest.mark.parametrize("metric", ["mae", "mape", "rmsle", "poisson"])
def test_the_comparison_uses_the_models_own_objective(old, grown, metric):
    plan = grown.model.plan | {"compare": grown.model.plan["compare"] | {"metric": metric}}
    candidate = replace(grown, model=replace(grown.model, plan=plan))
    objective, actual = get_objective(metric), grown.test["price"].to_numpy()
    check = run_checks(candidate, old, 0.02)[1]
    assert objective.label in check.message
    assert check.figures["other_error"] == pytest.approx(
        objective.compute_error(actual, old.model.predict(grown.test))
    )
