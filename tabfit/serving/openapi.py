"""The OpenAPI document, built from the columns of the model that is being served."""

from collections.abc import Sequence
from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi

from tabfit.serving.handlers import get_max_rows
from tabfit.serving.messages import InputDescription, PredictRequest
from tabfit.serving.reloading import ServedModel


def build_openapi_document(app: FastAPI, served: ServedModel) -> dict[str, Any]:
    inputs = served.description.inputs
    title = f"tabfit: {served.description.target}"
    document = get_openapi(title=title, version=served.label, routes=app.routes)
    request_schema = PredictRequest.model_json_schema()
    request_schema["properties"]["rows"] |= {
        "items": _make_reference("Row"),
        "maxItems": get_max_rows(served),
    }
    row_schema = {
        "type": "object",
        "description": "null is a missing value. Other fields are ignored.",
        "properties": {column.name: _describe_property(column) for column in inputs},
        "required": [column.name for column in inputs],
    }
    document["components"]["schemas"] |= {"PredictRequest": request_schema, "Row": row_schema}
    example = {"rows": [{column.name: column.typical for column in inputs}]}
    document["paths"]["/predict"]["post"]["requestBody"] = {
        "required": True,
        "content": {
            "application/json": {"schema": _make_reference("PredictRequest"), "example": example}
        },
    }
    return document


def _describe_property(column: InputDescription) -> dict[str, Any]:
    # Labels are examples and no enum, since a new one gets a prediction and a warning.
    examples: Sequence[object] = column.labels or [column.typical]
    schema = {"type": ["number" if column.kind == "number" else "string", "null"]}
    date_formats = {"anyOf": [{"format": "date"}, {"format": "date-time"}]}
    return schema | {"examples": examples} | (date_formats if column.kind == "date" else {})


def _make_reference(name: str) -> dict[str, str]:
    return {"$ref": f"#/components/schemas/{name}"}
