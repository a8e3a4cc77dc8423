"""reports/analysis.json for a model of generated rows, whose true effects are known."""

import numpy as np
import pandas as pd
import pytest

from tabfit.common.errors import TabfitError
from tests.support.stages import run_stage, run_stages
from tests.support.tables import KIND_EFFECTS, make_sales

MISTYPED_ROW = 7


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    table = make_sales(2000).drop(columns="rooms")
    table["price"] += np.linspace(0, 90, len(table)) ** 3 / 90**2  # Prices rise late.
    table.loc[MISTYPED_ROW, "price"] += 300
    return run_stages(tmp_path_factory.mktemp("analyzed"), table)


@pytest.fixture(scope="module")
def analysis(project):
    return project.json("reports/analysis.json")


def test_importance_finds_the_true_inputs_and_joins_the_coordinates(analysis):
    columns = {item["column"]: item for item in analysis["importance"]["columns"]}
    location = "location (latitude, longitude)"
    assert next(iter(columns)) == "size"
    assert set(columns) == {"size", "kind", location, "sold", "noise"}
    assert all(columns[name]["rise"] > 0.1 for name in ("kind", location, "sold"))
    assert abs(columns["noise"]["rise"]) < 0.01
    assert [name for name, item in columns.items() if item["could_go"]] == ["noise"]


def test_partial_dependence_recovers_the_true_effects(analysis):
    curves = {item["column"]: item for item in analysis["dependence"]}
    slope = np.polyfit(curves["size"]["values"], curves["size"]["predictions"], 1)[0]
    assert slope == pytest.approx(3, rel=0.1)
    means = dict(zip(curves["kind"]["values"], curves["kind"]["predictions"], strict=True))
    effects = {kind: mean - means["flat"] for kind, mean in means.items()}
    assert effects == pytest.approx(KIND_EFFECTS, abs=10)
    assert "noise" not in curves


def test_new_regions_and_later_dates_are_harder_than_random_rows(analysis):
    ratios = {
        gap["held_out"]: gap["error"] / gap["random_error"] for gap in analysis["three_errors"]
    }
    assert ratios["random"] == 1
    assert ratios["regions"] > 1.1
    assert ratios["later"] > 1.5


def test_the_learning_curve_falls_towards_the_training_error(analysis):
    curve = pd.DataFrame(analysis["learning_curve"])
    assert curve["rows"].is_monotonic_increasing
    assert curve["validation"].is_monotonic_decreasing
    assert (curve["training"] < curve["validation"]).all()


def test_a_mistyped_target_is_the_worst_row(analysis):
    assert analysis["worst_rows"][0]["row"] == MISTYPED_ROW


def test_slices_add_up_to_the_cross_validated_error(project, analysis):
    rmse = project.json("metrics/cv.json")["rmse"]
    assert [len(slices) for slices in analysis["slicings"]] == [10, len(KIND_EFFECTS)]
    for slices in analysis["slicings"]:
        squared_errors = [item["error"]["value"] ** 2 for item in slices]
        mse = np.average(squared_errors, weights=[item["rows"] for item in slices])
        assert mse**0.5 == pytest.approx(rmse, rel=1e-5)


def test_the_slices_setting_chooses_the_columns(project, tmp_path):
    copy = project.copy(tmp_path / "project")
    copy.set({"evaluate.slices": ["sold", "size"]})
    run_stage(copy, "report")
    _, by_date, by_size = copy.json("reports/analysis.json")["slicings"]
    sizes = pd.read_parquet(copy.directory / "data/split/train.parquet")["size"]
    assert (len(by_date), by_date[0]["label"][:5]) == (10, "2021-")
    for item in by_size:
        assert item["rows"] == sizes.between(*map(float, item["label"].split(" to "))).sum()
    copy.set({"evaluate.slices": ["knd"]})
    with pytest.raises(TabfitError, match=r'evaluate\.slices is "knd".*Did you mean "kind"'):
        run_stage(copy, "report")


def test_the_summary_warns_of_later_dates_and_new_regions(project):
    summary = (project.directory / "reports/summary.md").read_text()
    assert 0 < summary.index("Later dates are harder") < summary.index("New regions are harder")


def test_other_test_targets_change_no_byte_of_the_exploration_or_the_analysis(project, tmp_path):
    copy = project.copy(tmp_path / "project")
    path = copy.directory / "data/split/test.parquet"
    pd.read_parquet(path).assign(price=1.0).to_parquet(path)
    for stage in ("explore", "evaluate", "report"):
        run_stage(copy, stage)
    assert copy.json("metrics/test.json") != project.json("metrics/test.json")
    for name in ("reports/explore.html", "reports/analysis.json"):
        assert (copy.directory / name).read_bytes() == (project.directory / name).read_bytes()
