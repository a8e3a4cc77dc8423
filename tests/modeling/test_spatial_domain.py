"""A label that contradicts the coordinates, and a typical row that does not."""

import numpy as np
import pandas as pd
import pytest

from tabfit import load
from tabfit.modeling.serialization.model_file import save_model
from tabfit.modeling.typical import find_typical_row
from tabfit.prediction.batch import BatchOptions, predict_file
from tabfit.serving.app import ServerOptions
from tests.support.fitting import fit_test_model
from tests.support.servers import request_predictions, serve_in_thread
from tests.support.tables import make_sales, make_zoned_sales, parse_frame

TABLE = make_zoned_sales(800)
TABLE["pool_area"] = np.where(TABLE.index % 200 == 0, TABLE["size"], np.nan)


@pytest.fixture(scope="module")
def model_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("zoned") / "model.joblib"
    save_model(fit_test_model(TABLE, {"learner": "xgboost", "n_estimators": 20}), path, {})
    return path


def test_a_contradicting_zip_code_is_warned_of_in_python_files_and_http(model_path, tmp_path):
    model = load(model_path)
    row = model.typical | {"latitude": 47.1, "longitude": 8.1}
    rows = [row | {"zipcode": "98000"}, row | {"zipcode": "98044"}]
    expected = ["", "zipcode contradicts the coordinates"]
    assert model.predict_details(rows)["warnings"].tolist() == expected

    pd.DataFrame(rows).to_csv(tmp_path / "in.csv", index=False)
    predict_file(model, tmp_path / "in.csv", tmp_path / "out.csv", BatchOptions())
    assert pd.read_csv(tmp_path / "out.csv")["warnings"].fillna("").tolist() == expected

    with serve_in_thread(ServerOptions(str(model_path))) as client:
        assert [item["warnings"] for item in request_predictions(client, rows)] == expected


def test_consistent_new_rows_are_not_warned_of(model_path):
    frame = make_zoned_sales(500, seed=1).assign(pool_area=np.nan)
    assert not load(model_path).predict_details(frame)["warnings"].str.contains("contradicts").any()


def test_the_typical_row_is_consistent_and_discloses_no_training_row(model_path):
    model = load(model_path)
    assert model.predict_details([model.typical])["warnings"].item() == ""
    names = ["latitude", "longitude"]
    area = TABLE.loc[TABLE["zipcode"] == model.typical["zipcode"], names]
    assert all(area[name].min() < model.typical[name] < area[name].max() for name in names)
    assert not (TABLE[names].round(3) == [model.typical[n] for n in names]).all(axis=1).any()
    names = ["sold", "size", "noise"]
    assert (TABLE[names] == [model.typical[name] for name in names]).sum(axis=1).max() == 1
    assert model.typical["pool_area"] is None


def test_the_typical_rows_month_and_weekday_are_those_of_its_date():
    dates = pd.Series(pd.date_range("2021-01-01", "2021-10-31").repeat(3))
    table = make_sales(len(dates))[["size", "price"]]
    table = table.assign(sold=dates.astype(str), month=dates.dt.month, weekday=dates.dt.day_of_week)
    frame, schema = parse_frame(table)
    typical = find_typical_row(frame, schema, None, ["sold"])
    expected_size = table["size"].quantile(interpolation="lower")
    assert typical == {"size": expected_size, "sold": "2021-10-31", "month": 10, "weekday": 6}
