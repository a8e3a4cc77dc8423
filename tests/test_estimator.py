import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold, cross_val_score
from sklearn.utils.estimator_checks import check_estimator

from tabfit import AutoRegressor, load
from tabfit.common import parallel
from tabfit.modeling.presets import PORTFOLIO
from tests.support.projects import Project
from tests.support.tables import make_sales

X = make_sales(300)
Y = X.pop("price")


def test_it_passes_the_estimator_checks():
    reason = "A repeated row joins its copies' fold and changes quantiles, as a weight does not."
    expected_failures = {"check_sample_weight_equivalence_on_dense_data": reason}
    estimator = AutoRegressor("fast", candidates={"ridge": {"learner": "ridge"}}, steps=[])
    results = check_estimator(estimator, expected_failed_checks=expected_failures, on_fail=None)
    assert not {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    assert sum(result["status"] == "passed" for result in results) > 40


def test_it_works_in_cross_val_score():
    folds = KFold(2, shuffle=True, random_state=0)
    assert cross_val_score(AutoRegressor("fast", steps=[]), X, Y, cv=folds).min() > 0.85


@pytest.mark.slow
def test_two_runs_agree_exactly_whatever_the_threads():
    estimator = AutoRegressor("fast", candidates=PORTFOLIO)
    first = estimator.fit(X[:100], Y[:100]).predict(X)
    parallel.set_thread_count(2)
    try:
        np.testing.assert_array_equal(estimator.fit(X[:100], Y[:100]).predict(X), first)
    finally:
        parallel.set_thread_count(None)


def test_groups_keep_copies_of_a_row_from_lowering_the_validation_error():
    random = np.random.default_rng(0)
    house = np.arange(100).repeat(6)
    table = pd.DataFrame(
        random.normal(size=(100, 3))[house] + random.normal(0, 1e-3, (600, 3)),
        columns=["a", "b", "c"],
    )
    y = random.normal(size=100)[house]
    optimistic, honest = (
        AutoRegressor("fast").fit(table, y, groups=groups).leaderboard_["validation"].min()
        for groups in (None, house)
    )
    assert optimistic < 0.7 * honest
    assert honest == pytest.approx(y.std(), rel=0.1)


def test_duplicate_rows_neither_lower_the_error_nor_narrow_the_intervals():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(1300, 4)), columns=["a", "b", "c", "y"])
    train, new = frame.iloc[np.arange(300).repeat(4)], frame[300:]
    fitted = AutoRegressor("fast").fit(train.drop(columns="y"), train["y"])
    assert fitted.leaderboard_["validation"].min() > 0.95 * train["y"].std()
    details = fitted.predict_details(new)
    assert new["y"].between(details["lower"], details["upper"]).mean() > 0.85


@pytest.mark.parametrize(
    "structure",
    ["duplicates", *(pytest.param(name, marks=pytest.mark.slow) for name in ("groups", "dates"))],
)
def test_it_predicts_what_the_pipeline_does_from_the_same_rows(structure, tmp_path):
    frame = make_sales(240).assign(constant=1)
    if structure != "dates":
        frame = frame.drop(columns="sold")
    if structure == "duplicates":
        frame = frame.iloc[np.arange(120).repeat(2)]
    if structure == "groups":
        frame["house_id"] = [f"H{index // 2}" for index in range(len(frame))]
    frame.to_csv(tmp_path / "sales.csv", index=False)
    options = ["--data", "sales.csv", "--target", "price", "--preset", "fast"]
    Project(tmp_path).run("tabfit", "init", "project", *options)
    project = Project(tmp_path / "project")
    project.run("tabfit", "run", "train")
    train = frame.iloc[pd.read_parquet(project.directory / "data/split/train.parquet").index]
    train = train.sort_index()
    fitted, new = AutoRegressor("fast").fit(train.drop(columns="price"), train["price"]), X
    expected = load(project.directory / "models/model.joblib").predict_details(new)
    pd.testing.assert_frame_equal(fitted.predict_details(new), expected)
