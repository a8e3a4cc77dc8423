"""`AutoRegressor` as a notebook uses it."""

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.linear_model import Ridge

from tabfit import AutoRegressor, TabfitError, load
from tabfit.serving.app import ServerOptions
from tests.support.projects import Project
from tests.support.servers import request_predictions, serve_in_thread
from tests.support.tables import make_sales

X = make_sales(200)
Y = X.pop("price")
RIDGE = {"candidates": {"ridge": {"learner": "ridge"}}, "steps": []}


class SizeRegressor(Ridge):
    def fit(self, X, y):
        return super().fit(X[["size", "kind = villa"]], y)

    def predict(self, X):
        return super().predict(X[["size", "kind = villa"]])


@pytest.fixture(scope="module")
def fitted():
    return AutoRegressor("fast", metric="mae").fit(X, Y)


def test_a_saved_model_predicts_the_same_on_the_command_line_and_over_http(fitted, tmp_path):
    fitted.save(tmp_path / "model.joblib")
    with serve_in_thread(ServerOptions(str(tmp_path / "model.joblib"))) as client:
        served = request_predictions(client, X.to_dict("records"))
    assert [row["prediction"] for row in served] == pytest.approx(fitted.predict(X))
    X.to_csv(tmp_path / "new.csv", index=False)
    Project(tmp_path).run("tabfit", "predict", "new.csv", "--model", "model.joblib", "-o", "o.csv")
    assert pd.read_csv(tmp_path / "o.csv")["prediction"].tolist() == pytest.approx(
        fitted.predict(X)
    )


def test_a_plain_dump_gets_directions(fitted, tmp_path):
    joblib.dump(fitted, tmp_path / "dump.joblib")
    with pytest.raises(TabfitError, match=r"\.save\("):
        load(tmp_path / "dump.joblib")


def test_polars_and_arrow_frames_predict_as_pandas_does(fitted):
    for frame in (pl.from_pandas(X), pa.table(X)):
        np.testing.assert_array_equal(fitted.model_.predict(frame), fitted.predict(X))


@pytest.mark.parametrize("random_state", [None, np.random.default_rng(0), np.random.RandomState(0)])
def test_any_random_state_works_and_progress_is_optional(random_state, capsys):
    is_verbose = random_state is None
    AutoRegressor("fast", random_state=random_state, verbose=is_verbose, **RIDGE).fit(X, Y)
    assert ("ridge: fold 1" in "".join(capsys.readouterr())) == is_verbose


def test_a_users_learner_gets_named_columns():
    candidates = {"own": {"learner": f"{__name__}.SizeRegressor"}}
    assert AutoRegressor("fast", candidates=candidates, steps=[]).fit(X, Y).score(X, Y) > 0.85


@pytest.mark.parametrize(
    "options",
    [
        {"metric": "rmes"},
        {"level": 2},
        {"increasing": ["szie"]},
        {"steps": [{"use": "lgo"}]},
        {"candidates": {"trees": {"learner": "xgbost"}}},
        {"roles": {"category": ["knd"]}},
    ],
)
def test_an_error_names_the_argument_and_never_a_file(options):
    with pytest.raises(TabfitError) as raised:
        AutoRegressor("fast", **options).fit(X, Y)
    assert next(iter(options)) in str(raised.value)
    assert "params.yaml" not in str(raised.value)


def test_pure_noise_is_not_learnt():
    noise = np.random.default_rng(0).normal(size=2000)
    table = make_sales(2000).drop(columns="price").sample(frac=1, random_state=0)
    estimator = AutoRegressor("fast", split="random").fit(table[:800], noise[:800])
    assert estimator.model_.card["cv"]["r2"] < 0.02
    assert estimator.score(table[800:], noise[800:]) < 0.02
