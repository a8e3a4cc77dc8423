"""A row gets one prediction, alone or in any batch, from a file, from Python and over HTTP."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tabfit import TabfitError
from tabfit.prediction.batch import BatchOptions, predict_file
from tabfit.schema.settings import FormatSettings
from tabfit.serving.app import ServerOptions
from tests.support.servers import serve_in_thread
from tests.support.tables import make_sales

TEXT_FRAME = make_sales(6, seed=1).drop(columns="price").astype(str)
TEXT_FRAME.loc[0, ["size", "noise"]] = ["1,080", "1.234"]
ODD_TEXTS = ["2,5", "1.234,5", "150,000", "¥400", "0.1k", "80-90", "big", "", "45000", "01/02/2022"]


@pytest.fixture(scope="module")
def client(finished):
    with serve_in_thread(ServerOptions(str(finished.directory / "models/model.joblib"))) as client:
        yield client


def predict_csv(model, frame, directory, **options):
    frame.to_csv(directory / "in.csv", index=False, header=options.get("header", True))
    batch_options = BatchOptions(reading=FormatSettings(**options))
    predict_file(model, directory / "in.csv", directory / "out.csv", batch_options)
    return pd.read_csv(directory / "out.csv")["prediction"].to_numpy()


def predict_over_http(client, frame):
    response = client.post("/predict", json={"rows": frame.to_dict("records")})
    assert response.status_code in (200, 422)
    if response.status_code == 422:
        return np.full(len(frame), np.nan)
    return np.array([row["prediction"] for row in response.json()["predictions"]])


@settings(max_examples=25)
@given(
    st.lists(
        st.tuples(
            st.integers(1, 5),
            st.sampled_from(["size", "rooms", "sold"]),
            st.sampled_from(ODD_TEXTS),
        ),
        min_size=1,
        max_size=2,
    )
)
def test_a_row_predicts_the_same_alone_and_in_any_batch(model, client, tmp_path_factory, changes):
    frame, directory = TEXT_FRAME.copy(), tmp_path_factory.getbasetemp()
    for row, name, text in changes:
        frame.loc[row, name] = text
    expected = model.predict_details(frame)["prediction"].to_numpy()
    np.testing.assert_allclose(predict_csv(model, frame, directory), expected, rtol=1e-6)
    is_valid = ~np.isnan(expected)
    np.testing.assert_allclose(predict_over_http(client, frame[is_valid]), expected[is_valid], 1e-6)
    for row in (0, changes[0][0]):
        alone = frame.loc[[row]]
        predictions = [
            model.predict_details(alone)["prediction"].item(),
            predict_csv(model, alone, directory).item(),
            predict_over_http(client, alone).item(),
        ]
        np.testing.assert_allclose(predictions, expected[row], rtol=1e-6)


def test_a_file_without_a_header_has_the_training_columns_with_or_without_target(model, tmp_path):
    frame = make_sales(6, seed=1)
    for columns in (frame, frame.drop(columns="price")):
        predictions = predict_csv(model, columns, tmp_path, header=False)
        np.testing.assert_allclose(predictions, model.predict(frame), rtol=1e-6)
    with pytest.raises(TabfitError, match="no header and 3 columns"):
        predict_csv(model, frame.iloc[:, :3], tmp_path, header=False)


def test_proofs_in_a_later_batch_apply_to_the_first(model, tmp_path, monkeypatch):
    monkeypatch.setattr("tabfit.io.readers.parquet.BATCH_ROWS", 2)
    dates = pd.to_datetime(["2021-02-01", "2021-03-01", "2022-05-13", "2022-05-14", "2022-05-15"])
    frame = make_sales(5).assign(sold=dates)
    frame.assign(sold=dates.strftime("%m/%d/%Y")).to_parquet(tmp_path / "in.parquet")
    summary = predict_file(model, tmp_path / "in.parquet", tmp_path / "out.csv", BatchOptions())
    np.testing.assert_allclose(
        pd.read_csv(tmp_path / "out.csv")["prediction"], model.predict(frame), 1e-6
    )
    assert "dates with the month first" in str(summary)
