import json
import stat

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tabfit import TabfitError
from tabfit.io.readers.table import read_table
from tabfit.serving import messages
from tabfit.serving.app import ServerOptions
from tabfit.serving.request_log import RequestLog
from tabfit.serving.server import restrict_access
from tests.support.servers import (
    convert_to_rows,
    request_predictions,
    serve_in_thread,
    start_request,
)
from tests.support.tables import make_sales

JSON = {"Content-Type": "application/json"}


@pytest.fixture(scope="module")
def model_path(finished):
    return str(finished.directory / "models/model.joblib")


@pytest.fixture(scope="module")
def client(model_path):
    with serve_in_thread(ServerOptions(model_path)) as client:
        yield client


@pytest.fixture
def rows():
    rows = convert_to_rows(make_sales(8, seed=1))
    rows[1]["size"], rows[2]["size"], rows[3]["kind"], rows[4]["kind"] = None, "", None, "castle"
    return rows


def assert_problems(response, status):
    assert response.status_code == status, response.text
    return response.json()["detail"]


def test_one_row_or_many_agree_with_python(client, model, rows):
    expected = model.predict_details(pd.DataFrame(rows))
    single_predictions = [request_predictions(client, [row])[0] for row in rows]
    for predictions in (request_predictions(client, rows), single_predictions):
        pd.testing.assert_frame_equal(pd.DataFrame(predictions), expected, rtol=1e-6)
    assert request_predictions(client, []) == []


def test_explanations_agree_with_python(client, model, rows):
    expected = model.predict_details(rows, explain=True).iloc[0]
    prediction = messages.Prediction(**request_predictions(client, rows, explain=True)[0])
    assert prediction.base == pytest.approx(expected["base"])
    assert prediction.effects == pytest.approx(
        {n: expected[f"effect_{n}"] for n in model.importance}
    )


def test_the_model_and_the_schema_name_the_models_own_columns(client, model, model_path):
    description = client.get("/model").json()
    assert (description["model"], description["metrics"]) == (model_path, {"cv": model.card["cv"]})
    assert [column["name"] for column in description["inputs"]] == list(model.importance)
    document = client.get("/openapi.json").json()
    fields = document["components"]["schemas"]["Row"]["properties"]
    assert list(fields) == list(model.importance)
    assert fields["size"]["type"] == ["number", "null"]
    assert fields["kind"]["examples"] == ["flat", "terrace", "villa"]
    body = document["paths"]["/predict"]["post"]["requestBody"]["content"]["application/json"]
    assert client.post("/predict", json=body["example"]).status_code == 200


@pytest.mark.parametrize(
    ("field", "value"),
    [("size", "big"), ("size", 10**400), ("sold", "31/31/2021"), ("kind", ["flat"])],
    ids=["word", "huge", "date", "list"],
)
def test_an_invalid_value_is_rejected_with_its_row_and_field(client, rows, field, value):
    rows[5][field] = value
    [problem] = assert_problems(client.post("/predict", json={"rows": rows}), 422)
    assert (problem["row"], problem["field"]) == (5, field)
    assert problem["message"].startswith(field)


def test_a_missing_column_is_named(client, rows):
    del rows[0]["size"]
    assert (
        assert_problems(client.post("/predict", json={"rows": rows[:1]}), 422)[0]["field"] == "size"
    )


@pytest.mark.parametrize(
    "body", [b"", b"{", b"[]", b"\xff", b'{"rows": [1]}', b'{"size": 1}', b"[" * 9999]
)
def test_a_body_of_another_shape_is_rejected(client, body):
    assert assert_problems(client.post("/predict", content=body, headers=JSON), 422)[0]["message"]


@given(st.data())
def test_any_values_get_finite_numbers_or_status_422(client, model, data):
    values = st.none() | st.booleans() | st.floats() | st.integers() | st.text()
    changes = data.draw(st.dictionaries(st.sampled_from(list(model.importance)), values))
    body = json.dumps({"rows": [model.typical | changes], "explain": True})
    response = client.post("/predict", content=body, headers=JSON)
    if response.status_code == 200:
        [prediction] = messages.PredictResponse(**response.json()).predictions
        assert np.isfinite([prediction.lower, prediction.prediction, prediction.upper]).all()
    else:
        assert {problem["field"] for problem in assert_problems(response, 422)} <= changes.keys()


def test_a_body_past_the_limit_is_rejected_before_its_end(client):
    byte_count = messages.MAX_BODY_BYTES + 1
    with start_request(client, f"Content-Length: {byte_count}") as connection:
        assert connection.recv(12) == b"HTTP/1.1 413"
    with start_request(client, "Transfer-Encoding: chunked") as connection:
        connection.sendall(b"%x\r\n%s\r\n" % (byte_count, b" " * byte_count))
        assert connection.recv(12) == b"HTTP/1.1 413"


@pytest.mark.parametrize(("count", "explain"), [(100_001, False), (1_001, True)])
def test_too_many_rows_are_rejected(client, count, explain):
    response = client.post("/predict", json={"rows": [{}] * count, "explain": explain})
    assert f"limit of {count - 1:,}" in assert_problems(response, 413)[0]["message"]


def test_a_local_server_accepts_only_loopback_hosts_and_json(client, rows):
    for name, status in {"localhost:80": 200, "[::1]": 200, "other.example": 400}.items():
        assert client.get("/model", headers={"Host": name}).status_code == status
    text_headers = {"Content-Type": "text/plain"}
    assert assert_problems(client.post("/predict", json={"rows": rows}, headers=text_headers), 415)


@pytest.mark.parametrize("address", ["0.0.0.0", "::", "192.0.2.1"])
def test_any_other_address_needs_a_token(address):
    with pytest.raises(TabfitError, match="Set TABFIT_TOKEN"):
        restrict_access(ServerOptions(), address, "")
    assert restrict_access(ServerOptions(), address, "secret") == ServerOptions(token="secret")


def test_a_token_is_required_for_every_route_that_describes_the_model(model_path, rows):
    with serve_in_thread(ServerOptions(model_path), token="secret") as client:
        routes = ("/model", "/typical", "/openapi.json")

        def collect_statuses(**headers):
            responses = [client.get(route, headers=headers) for route in routes]
            responses.append(client.post("/predict", json={"rows": rows}, headers=headers))
            return {response.status_code for response in responses}

        assert collect_statuses() == collect_statuses(Authorization="Bearer secre") == {401}
        assert collect_statuses(Authorization="Bearer é".encode()) == {401}
        assert collect_statuses(Authorization="Bearer secret") == {200}
        assert "latitude" not in client.get("/").raise_for_status().text


def test_comparables_are_given_only_when_allowed(client, finished, model_path):
    training_row = pd.read_parquet(finished.directory / "data/split/train.parquet").head(1)
    rows = convert_to_rows(training_row.astype({"sold": str}))
    assert assert_problems(client.post("/predict", json={"rows": rows, "comparables": True}), 403)
    with serve_in_thread(ServerOptions(model_path, comparables=True)) as permitting_client:
        [prediction] = request_predictions(permitting_client, rows, comparables=True)
        assert prediction["comparables"][0]["price"] == training_row["price"].item()
        assert "comparables" not in request_predictions(permitting_client, rows)[0]


def test_the_log_holds_the_predicted_rows_and_no_other_fields(model_path, model, rows, tmp_path):
    log = tmp_path / "requests.jsonl"
    with serve_in_thread(ServerOptions(model_path, log=RequestLog(log))) as client:
        predictions = request_predictions(client, [row | {"owner": "private"} for row in rows])
        assert_problems(client.post("/predict", json={"rows": [rows[0] | {"size": "big"}]}), 422)
        logged = read_table(log)
        assert stat.S_IMODE(log.stat().st_mode) == 0o600
        log.unlink()
        log.mkdir()
        assert request_predictions(client, rows) == predictions  # Despite the failed write.
    log_columns = ["tabfit_prediction", "tabfit_model", "tabfit_time"]
    assert list(logged) == [*model.importance, "price", *log_columns]
    assert logged["tabfit_prediction"].tolist() == [
        prediction["prediction"] for prediction in predictions
    ]
    np.testing.assert_allclose(model.predict(logged), logged["tabfit_prediction"].tolist())
