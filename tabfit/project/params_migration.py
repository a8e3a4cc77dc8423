"""Upgrading params.yaml as text, so that the user's layout and comments stay as they are."""

import re
from dataclasses import dataclass

from tabfit.common import paths
from tabfit.common.files import write_text
from tabfit.common.settings import load_params


@dataclass(frozen=True)
class NewKey:
    """A key that a format introduced, with its default value as YAML."""

    format: int
    section: str
    key: str
    value: str
    comment: str


NEW_KEYS = [
    NewKey(2, "preprocess", "outliers", "auto", "auto trains without grossly wrong targets."),
    NewKey(2, "preprocess", "trend", "auto", "auto, multiplicative, additive or none."),
    NewKey(2, "preprocess", "half_life", "auto", "The age in days at which a row counts half."),
    NewKey(2, "preprocess", "increasing", "[]", "Inputs that may only raise the prediction."),
    NewKey(2, "preprocess", "decreasing", "[]", "Inputs that may only lower the prediction."),
    NewKey(2, "data", "query", "", "The SELECT statement, if the source is a database URL."),
    NewKey(2, "data", "header", "", "false: the first row is data, not column names."),
    NewKey(2, "data", "weight", "", "A column of row weights. It is no input."),
    NewKey(
        2, "data", "transaction_date", "", "Rows sharing this date and the target stay together."
    ),
]
# Comments of format 1 that are wrong.
CORRECTED_COMMENTS = {
    "# Or try a value and keep this file: dvc exp run -S compare.metric=mae": (
        "# `dvc exp run -S compare.metric=mae` tries a value, and writes it into this file."
    ),
    "  # cells suggest. Coordinates are latitude, then longitude.": (
        "  # cells suggest, unless all these lists exist: then it is ignored. Latitude comes first."
    ),
}


def migrate_params(project_format: int) -> list[str]:
    """Add the keys that are new since `project_format`, and describe each change."""
    params, text, changes = load_params(), paths.PARAMS.read_text(), []
    for old, new in CORRECTED_COMMENTS.items():
        if old in text:
            text = text.replace(old, new)
            changes.append(f'corrected the comment "{old}"')
    for new_key in NEW_KEYS:
        is_absent = new_key.key not in (params.get(new_key.section) or {})
        if (
            new_key.format > project_format
            and is_absent
            and (new_text := _append_key(text, new_key))
        ):
            text = new_text
            changes.append(f"added {new_key.section}.{new_key.key}")
    write_text(text, paths.PARAMS)
    return changes


def _append_key(text: str, new_key: NewKey) -> str | None:
    """Return None unless the section is in block style. The key's default applies either way."""
    header = rf"^{new_key.section}: *(?:#.*)?\n"
    comments = r"(?: *(?:#.*)?\n)*"
    section = re.search(rf"{header}{comments}( +)\S.*\n(?:{comments} +[^\s#].*\n)*", text, re.M)
    if not section:
        return None
    lines = [f"# {new_key.comment}", f"{new_key.key}: {new_key.value}".rstrip()]
    addition = "".join(f"{section[1]}{line}\n" for line in lines)
    return text[: section.end()] + addition + text[section.end() :]
