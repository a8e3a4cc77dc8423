"""Each headline value of the report and the summary, recomputed from the run's own files."""

import numpy as np
import pandas as pd
import pytest

from tabfit import load
from tabfit.common.formatting import format_number
from tests.support.pages import open_page, read_table_rows
from tests.support.stages import run_stages
from tests.support.tables import make_sales

MAX_TRAINED_PRICE = 520
SPLIT_CHANGES = {
    "hash": {"data.weight": "exposure"},
    "group": {"split.group": "street", "compare.metric": "mae"},
    "time": {"split.time": "sold", "preprocess.trend": "additive", "preprocess.half_life": None},
}


@pytest.fixture(scope="module", params=SPLIT_CHANGES)
def project(request, tmp_path_factory):
    table = make_sales(300)[["sold", "size", "kind", "price"]]
    table["street"] = [f"street {index % 30}" for index in range(len(table))]
    table["price"] += table.index / 5
    table["exposure"] = 1 + table.index % 3
    changes = {
        "split.method": request.param,
        "preprocess.steps": [],
        "preprocess.target": "none",
        "preprocess.drop_rows": [{"column": "price", "above": MAX_TRAINED_PRICE}],
        "compare.candidates.line": {"learner": "ridge"},
        "evaluate.ratio_study": True,
    }
    directory = tmp_path_factory.mktemp(request.param)
    return run_stages(directory, table, changes=changes | SPLIT_CHANGES[request.param])


@pytest.fixture(scope="module")
def page(browser, project):
    return open_page(browser, project)


@pytest.fixture(scope="module")
def summary(project):
    return (project.directory / "reports/summary.md").read_text()


@pytest.fixture(scope="module")
def train(project):
    frame = pd.read_parquet(project.directory / "data/split/train.parquet")
    return frame.join(pd.read_parquet(project.directory / "data/out_of_fold.parquet"))


@pytest.fixture(scope="module")
def holdout(project, train):
    frame = pd.read_parquet(project.directory / "data/split/test.parquet")
    if "weight" in train:
        frame["weight"] = frame["exposure"]
    return frame.join(pd.read_csv(project.directory / "reports/predictions.csv", index_col="row"))


def compute_mean(frame, values):
    return np.average(values, weights=frame.get("weight"))


def format_metrics(frame, prediction):
    actual = frame["actual"]
    mse = compute_mean(frame, (prediction - actual) ** 2)
    variance = compute_mean(frame, (actual - compute_mean(frame, actual)) ** 2)
    return {
        "RMSE": format_number(mse**0.5),
        "MAE": format_number(compute_mean(frame, abs(prediction - actual))),
        "R²": f"{1 - mse / variance:z.3f}",
        "Bias": f"{compute_mean(frame, prediction - actual):+.4g}",
    }


def format_coverage(frame):
    return f"{frame['actual'].between(frame['lower'], frame['upper']).mean():.1%}"


def test_the_metrics_equal_those_of_the_predictions(project, page, summary, train, holdout):
    is_mae = project.json("reports/evaluation.json")["metric"] == "mae"
    median = train["price"].quantile(interpolation="lower")
    constant = median if is_mae else compute_mean(train, train["price"])
    validated = train[train["fold"] >= 0]
    test_metrics = format_metrics(holdout, holdout["prediction"])
    baseline_metrics = format_metrics(holdout, constant)
    oof_metrics = format_metrics(validated, validated["prediction"])

    tiles = dict(text.split("\n")[:2] for text in page.locator(".tile").all_inner_texts())
    assert tiles == test_metrics | {"Coverage": format_coverage(holdout)}
    table = {name: values for name, *values in read_table_rows(page, "On the test rows")}
    for name, value in test_metrics.items():
        assert table[name] == [value, baseline_metrics[name], oof_metrics[name]]
        [line] = [line for line in summary.splitlines() if line.startswith(f"| {name} | {value} |")]
        assert line.endswith(f"| {oof_metrics[name]} | {baseline_metrics[name]} |")
    assert f"cover {format_coverage(holdout)} of these rows" in summary

    baseline_mae = compute_mean(holdout, abs(holdout["actual"] - constant))
    reduction = 1 - compute_mean(holdout, abs(holdout["error"])) / baseline_mae
    mean_target = compute_mean(holdout, holdout["actual"])
    relative_bias = compute_mean(holdout, holdout["error"]) / mean_target
    for text in (page.inner_text("#verdict"), summary):
        assert f"On {len(holdout)} test rows" in text
        assert f"off by {test_metrics['MAE']} on average" in text
        assert f"{reduction:.0%} less than the {baseline_metrics['MAE']} of always" in text
        assert f"predicting the {'median' if is_mae else 'mean'}." in text
        assert f"{relative_bias:+z.1%} of the mean target" in text


def test_every_file_gives_one_value_for_a_metric(project, page):
    evaluation = project.json("reports/evaluation.json")
    metric, analysis = evaluation["metric"], project.json("reports/analysis.json")
    test_error = project.json("metrics/test.json")[metric]
    assert evaluation["model"][metric]["value"] == pytest.approx(test_error, rel=1e-5)
    oof_error = project.json("metrics/cv.json")[metric]
    assert analysis["model"][metric] == pytest.approx(oof_error, rel=1e-5)
    assert analysis["overall"]["error"]["value"] == pytest.approx(oof_error, rel=1e-5)
    leaderboard = {name: error for name, error, *_ in read_table_rows(page, "Candidate")}
    assert leaderboard["(blend)"] == format_number(analysis["model"][metric])
    baseline_name = f"({evaluation['baseline_constant']})"
    assert leaderboard[baseline_name] == format_number(analysis["baseline"][metric])


def test_the_training_row_count_excludes_dropped_rows(page, summary, train, holdout):
    kept_count = (train["price"] <= MAX_TRAINED_PRICE).sum()
    assert kept_count < len(train)
    assert f"trained on {kept_count} rows" in summary
    assert f"left out {len(train) - kept_count}." in summary
    assert f"{kept_count} rows train the model, and {len(holdout)} test" in page.inner_text(
        "#split"
    )


def test_the_ratio_study_has_test_and_out_of_fold_values(page, train, holdout):
    rows = {name: values for name, *values in read_table_rows(page, "Predictions")}
    for name, frame in {"Test rows": holdout, "Out of fold": train[train["fold"] >= 0]}.items():
        ratios = frame["prediction"] / frame["actual"]
        weighted_mean = frame["prediction"].sum() / frame["actual"].sum()
        row_count, median, cod, prd, _, bias = rows[name]
        assert (row_count, median) == (str(len(frame)), f"{ratios.median():.3f}")
        assert cod == f"{100 * (ratios / ratios.median() - 1).abs().mean():.1f}"
        assert (prd, bias) == (f"{ratios.mean() / weighted_mean:.3f}", f"{weighted_mean - 1:+z.1%}")


def test_horizons_count_from_each_models_last_training_row(project, page, train, holdout):
    if project.json("reports/split.json")["method"] != "time":
        assert page.locator("#horizons").count() == 0
        return
    validated = train[train["fold"] >= 0]
    first_dates = validated.groupby("fold")["sold"].min()
    last_dates = first_dates.map(lambda date: train["sold"][train["sold"] < date].max())
    cases = {
        "Test rows, days ahead": (holdout, train["sold"].max()),
        "Out of fold, days ahead": (validated, validated["fold"].map(last_dates)),
    }
    for header, (frame, last_date) in cases.items():
        horizons = (frame["sold"] - last_date) / np.timedelta64(1, "D")
        rows = read_table_rows(page, header)
        assert sum(int(row[1]) for row in rows) == len(frame)
        for label, *values in rows:
            subset = frame[horizons.between(*map(float, label.split(" to ")))]
            metrics = format_metrics(subset, subset["prediction"])
            expected = [str(len(subset)), metrics["RMSE"], metrics["Bias"], format_coverage(subset)]
            assert values == expected


def test_the_trend_is_plotted_if_the_model_has_one(project, page):
    has_trend = load(project.directory / "models/model.joblib").trend is not None
    assert has_trend or project.json("reports/split.json")["method"] != "time"
    assert page.get_by_alt_text("The index and its extrapolation").count() == has_trend
