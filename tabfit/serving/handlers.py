"""From a request's body to its predictions."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import pandas as pd
from pydantic import ValidationError
from pydantic_core import ErrorDetails, to_json

from tabfit.common.errors import TabfitError
from tabfit.io import limits
from tabfit.io.readers.header import normalize_name
from tabfit.io.writers.json_lines import convert_to_records
from tabfit.modeling.comparables import Comparables
from tabfit.schema.columns import Schema, convert_to_frame, find_columns
from tabfit.serving import messages
from tabfit.serving.messages import PredictRequest, Problem, RequestError
from tabfit.serving.reloading import ServedModel
from tabfit.serving.request_log import RequestLog

MAX_PROBLEMS = 100
EXAMPLE_BODY = '{"rows": [{"column": "value"}]}'


def parse_request(body: bytes | bytearray) -> PredictRequest:
    try:
        return PredictRequest.model_validate_json(body)
    except ValidationError as error:
        problems = list(map(_convert_to_problem, error.errors()[:MAX_PROBLEMS]))
        raise RequestError(422, problems) from None


def handle_prediction(
    request: PredictRequest, served: ServedModel, log: RequestLog | None
) -> bytes:
    """Return a `PredictResponse` as JSON. One model predicts all rows, and is named in it."""
    _check_request(request, served)
    model, input_names = served.model, list(served.model.importance)
    rows = _select_fields(request.rows, model.schema)
    _raise_problems(_find_invalid_values(rows))
    raw_frame = pd.DataFrame(rows, columns=input_names, dtype=object)
    details = model.predict_details(raw_frame, request.explain)
    predictions = _convert_to_predictions(details, input_names)
    if any(pd.isna(item["prediction"]) for item in predictions):
        failures = sorted(model.schema.read(raw_frame)[1], key=lambda failure: failure.row)
        _raise_problems(Problem(message=str(f), row=f.row, field=f.column) for f in failures)
    if request.comparables and served.comparables:
        _add_comparables(predictions, served.comparables, raw_frame)
    if request.echo:
        records = convert_to_records(convert_to_frame(model.schema.read(raw_frame)[0]))
        for prediction, record in zip(predictions, records, strict=True):
            prediction["inputs"] = record
    if log:
        log.append_rows(rows, [item["prediction"] for item in predictions], served.label)
    return to_json({"model": served.label, "predictions": predictions}, inf_nan_mode="null")


def handle_typical_row(served: ServedModel) -> bytes:
    """Predict the model's typical row in full detail. Nobody entered it, so it is not logged."""
    has_comparables = served.comparables is not None
    rows = [served.model.typical]
    request = PredictRequest(rows=rows, explain=True, comparables=has_comparables, echo=True)
    return handle_prediction(request, served, log=None)


def get_max_rows(served: ServedModel) -> int:
    return min(messages.MAX_ROWS, messages.MAX_VALUES // len(served.model.importance))


def _check_request(request: PredictRequest, served: ServedModel) -> None:
    max_rows = get_max_rows(served)
    if request.is_detailed:
        max_rows = min(max_rows, messages.MAX_DETAILED_ROWS)
    if len(request.rows) > max_rows:
        raise RequestError.from_message(
            413,
            f"The rows are above the limit of {max_rows:,}. Send fewer at a time, or use "
            "`tabfit predict`.",
        )
    if request.comparables and not served.comparables:
        raise RequestError.from_message(
            403, "This server gives no comparables. It needs --comparables and the training rows."
        )


def _add_comparables(
    predictions: list[dict[str, Any]], comparables: Comparables, raw_frame: pd.DataFrame
) -> None:
    matches = comparables.find_matches(raw_frame)
    records = iter(convert_to_records(comparables.frame.iloc[matches.indices.ravel()]))
    for index, prediction in enumerate(predictions):
        pairs = zip(matches.distances[index], matches.map_distances[index], strict=True)
        distances = [{"distance": float(a), "map_distance": float(b)} for a, b in pairs]
        prediction["comparables"] = list(islice(records, len(distances)))
        prediction["comparable_distances"] = distances


def _convert_to_problem(error: ErrorDetails) -> Problem:
    match error["loc"]:
        case ("rows", int(row), *_):
            return Problem(message="A row must be an object, with a field per column.", row=row)
        case (str(field), *_):
            return Problem(message=f"{field}: {error['msg']}. Send {EXAMPLE_BODY}.", field=field)
    return Problem(message=f"{error['msg']}. Send {EXAMPLE_BODY}.")


def _select_fields(rows: list[dict[str, Any]], schema: Schema) -> list[dict[str, Any]]:
    """Return the inputs under the model's own names, with the id and the target if sent."""
    if not rows:
        return rows
    sent_names = dict.fromkeys(chain.from_iterable(rows))
    try:
        keys = find_columns(sent_names, schema.input_names)
    except TabfitError as error:
        normalized_names = set(map(normalize_name, sent_names))
        absent = (n for n in schema.input_names if normalize_name(n) not in normalized_names)
        problem = Problem(message=str(error), row=0, field=next(absent, None))
        raise RequestError(422, [problem]) from None
    keys |= {name: name for name in schema.get_names("id", "target") if name in sent_names}
    return [{name: row.get(key) for name, key in keys.items()} for row in rows]


def _find_invalid_values(rows: list[dict[str, Any]]) -> Iterator[Problem]:
    """Yield a problem for each value that no table could hold."""
    for index, row in enumerate(rows):
        for name, value in row.items():
            if isinstance(value, list | dict):
                reason = "a value must be a number, text or null"
            elif isinstance(value, str) and len(value) > limits.MAX_VALUE_CHARACTERS:
                reason = (
                    f"the text is above the limit of {limits.MAX_VALUE_CHARACTERS:,} characters"
                )
            else:
                continue
            yield Problem(message=f"{name}: {reason}", row=index, field=name)


def _raise_problems(problems: Iterator[Problem]) -> None:
    if first_problems := list(islice(problems, MAX_PROBLEMS)):
        raise RequestError(422, first_problems)


def _convert_to_predictions(details: pd.DataFrame, input_names: list[str]) -> list[dict[str, Any]]:
    """Return each row of `details` in the form of a `Prediction`, which nests the effects."""
    names = [name for name in details if not name.startswith("effect_")]
    predictions = []
    for values in details.to_numpy().tolist():
        predictions.append(dict(zip(names, values, strict=False)))
        if effects := values[len(names) :]:
            predictions[-1]["effects"] = dict(zip(input_names, effects, strict=True))
    return predictions
