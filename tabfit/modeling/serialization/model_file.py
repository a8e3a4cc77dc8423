"""Reading and writing the model file, which holds a card and a manifest."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from tabfit.common import paths
from tabfit.common.errors import TabfitError
from tabfit.common.files import write_json
from tabfit.common.formatting import format_names
from tabfit.modeling.serialization.card import FORMAT, build_card
from tabfit.modeling.serialization.codec import (
    ManifestError,
    UntrustedCodeError,
    decode_value,
    encode_value,
    require_fields,
)
from tabfit.modeling.serialization.container import read_container, write_container
lazy from tabfit.modeling.model import Model
lazy from tabfit.modeling.serialization.format_1 import migrate_format_1
lazy from tabfit.modeling.serialization.trust import is_own_output


def save_model(model: Model, path: Path, facts: Mapping[str, Any]) -> None:
    """Write the model, and beside it its card, which includes `facts`."""
    card = build_card(model, facts)
    write_model(replace(model, card=card), path)
    write_json(card, path.with_suffix(".json"))


def write_model(model: Model, path: Path) -> None:
    """A model that was loaded from an earlier format is written in the current one."""
    card = model.card | build_card(model, {})
    write_container({"card": card, "model": encode_value(replace(model, card={}))}, path)


def load_model(path: str | os.PathLike[str] = paths.MODEL, trust_code: bool = False) -> Model:
    """Open a stored model.

    Args:
        path: A model file.
        trust_code: Run any code that the file holds. Without it, such a file opens only inside
            the project that made it. A model of built-in steps and learners holds no code.
    """
    path = Path(path)
    stored = _read_model_file(path)
    card = stored["card"]
    if card["format"] > FORMAT:
        raise TabfitError(
            f"{path} has format {card['format']}, newer than this tabfit's. {_format_remedy(card)}"
        )
    try:
        try:
            return _decode_model(stored, trust_code)
        except UntrustedCodeError:
            if not is_own_output(path):
                raise
            return _decode_model(stored, trust_code=True)
    except UntrustedCodeError:
        classes = f" ({format_names(card['code'])})" if card.get("code") else ""
        raise TabfitError(
            f"{path} holds code{classes}, which would run on loading, and it is no output of the "
            "project in this directory. If you trust its source, pass --trust-code, or "
            "trust_code=True to tabfit.load."
        ) from None
    except ManifestError as error:
        raise TabfitError(f"{path} is damaged: {error}. Fetch it again.") from None
    except Exception as error:  # Embedded code and library parsers can raise anything.
        raise TabfitError(
            f"{path} does not load with these libraries ({error}). {_format_remedy(card)}"
        ) from None


def _read_model_file(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise TabfitError(f"There is no model at {path}. Run `tabfit run`, or `dvc pull`.")
    match stored := read_container(path):
        case {"card": {"format": int(), "python": str(), "libraries": dict()}}:
            return dict(stored)
    raise TabfitError(f"{path} is damaged, or no tabfit model. Fetch it again.")


def _decode_model(stored: dict[str, Any], trust_code: bool) -> Model:
    require_fields("the file", stored, {"card", "model"})
    if stored["card"]["format"] == 1:
        stored = migrate_format_1(stored, trust_code)
    model: Model = replace(decode_value(stored["model"], trust_code), card=stored["card"])
    model.predict_details([model.typical])  # Some parts are only parsed on first use.
    return model


def _format_remedy(card: Mapping[str, Any]) -> str:
    pins = " ".join(f"{name}=={version}" for name, version in card["libraries"].items())
    pins = pins.replace("xgboost-cpu==", "xgboost==")  # Format 1 names a build that macOS lacks.
    return f"Install what made it, on Python {card['python']}: {pins}"
