"""The files that the training stages pass on.

They hold arrays and plain values, so equal runs give equal bytes, and a stage that reads only the
folds imports no transformer.
"""

from collections.abc import Iterable
from dataclasses import fields
from pathlib import Path
from typing import Any

from tabfit.common import paths
from tabfit.common.files import read_object, write_object
from tabfit.features.prepared import PreparedFeatures, PreparedFolds
lazy from tabfit.features.settings import PreprocessSettings
lazy from tabfit.modeling.candidates import Candidate
lazy from tabfit.modeling.cross_validation import CVResult
lazy from tabfit.modeling.serialization.codec import decode_value, encode_value


def write_features(features: PreparedFeatures) -> None:
    encoded = {
        "settings": features.settings.model_dump(),
        "pipeline": encode_value(features.pipeline),
        "trend": encode_value(features.trend),
    }
    write_object(_get_fields(features) | encoded, paths.FEATURES)


def read_folds() -> PreparedFolds:
    stored = read_object(paths.FEATURES)
    return PreparedFolds(**{field.name: stored[field.name] for field in fields(PreparedFolds)})


def read_features() -> PreparedFeatures:
    stored = read_object(paths.FEATURES)
    decoded = {name: decode_value(stored[name], trust_code=True) for name in ("pipeline", "trend")}
    settings = PreprocessSettings.model_validate(stored["settings"])
    return PreparedFeatures(**stored | decoded | {"settings": settings})


def write_results(results: list[CVResult], path: Path) -> None:
    write_object([_get_fields(r) | {"candidate": r.candidate.model_dump()} for r in results], path)


def read_results(result_paths: Iterable[Path]) -> list[CVResult]:
    return [
        CVResult(**stored | {"candidate": Candidate.model_validate(stored["candidate"])})
        for path in result_paths
        for stored in read_object(path)
    ]


def _get_fields(instance: Any) -> dict[str, Any]:
    return {field.name: getattr(instance, field.name) for field in fields(instance)}
