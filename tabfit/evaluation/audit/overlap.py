"""Ways in which test rows are more similar to the training rows than new rows will be."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from tabfit.common.formatting import format_number
from tabfit.evaluation.audit.finding import AuditFinding, ParamsEdit, make_finding
from tabfit.schema.columns import Schema
from tabfit.schema.keys import hash_columns
from tabfit.schema.roles import DATE_WORDS, is_id_name, split_words
from tabfit.splitting.settings import SplitSettings

MIN_ENTITIES = 20  # Fewer distinct values are a category.
MIN_TREND_SHIFT = 0.25  # In standard deviations of the target's ranks.
MIN_TREND_Z_SCORE = 4
UNDO_SPLIT = "set split.method to random"


def find_repeating_ids(frame: pd.DataFrame, schema: Schema) -> list[str]:
    """Return the columns that identify an entity with several rows, such as a resold house."""
    min_counts = {"text": 2, "category": MIN_ENTITIES}
    return [
        name
        for name in _list_id_columns(schema)
        if min_counts.get(schema[name].kind, np.inf) <= frame[name].nunique() < frame[name].count()
    ]


def _list_id_columns(schema: Schema) -> list[str]:
    return [
        c.name
        for c in schema.columns
        if c.role == "id" or (c.role != "target" and is_id_name(c.name))
    ]


def has_chance_duplicates(keys: np.ndarray) -> bool:
    """Return whether the inputs have so few combinations that different rows must share them."""
    distinct_count = len(pd.unique(keys))
    return distinct_count < (0.8 if distinct_count < 200 else 0.2) * len(keys)


def check_repeated_entities(
    train: pd.DataFrame, test: pd.DataFrame, schema: Schema, split: SplitSettings
) -> Iterator[AuditFinding]:
    id_names = _list_id_columns(schema)
    ids = pd.concat([train[id_names], test[id_names]])
    for name in find_repeating_ids(ids, schema):
        is_shared = pd.Series(hash_columns(test, [name])).isin(hash_columns(train, [name]))
        shared_count = int((is_shared & test[name].notna().to_numpy()).sum())
        # Under these methods, `split.group` applies without a change of method.
        keeps_method = split.method in ("group", "file", "time")
        if shared_count and not (keeps_method and split.group == name):
            message = (
                f'{shared_count:,} test rows share their "{name}" with a training row, so the test '
                "error says too little about ones that the model has never seen."
            )
            edits = [] if keeps_method else [ParamsEdit("set", "split.method", "group")]
            yield make_finding("repeated_entities", [name], message).suggest_edits(
                *edits, ParamsEdit("set", "split.group", name), condition="if it will get new ones"
            )
            continue
        repeat_count = int(ids[name].dropna().duplicated().sum())
        message = f'"{name}" repeats: {repeat_count:,} rows have the same one as an earlier row.'
        finding = make_finding("repeated_entities", [name], message)
        if shared_count:
            yield finding.mark_resolved(f'the folds follow "{name}"', "empty split.group")
        else:
            yield finding.mark_resolved("the split keeps each one's rows on one side", UNDO_SPLIT)


def check_duplicates(
    train: pd.DataFrame, test: pd.DataFrame, schema: Schema, split: SplitSettings
) -> Iterator[AuditFinding]:
    train_keys = hash_columns(train, schema.input_names)
    if has_chance_duplicates(train_keys):
        return
    test_keys = pd.Series(hash_columns(test, schema.input_names))
    if shared_count := int(test_keys.isin(train_keys).sum()):
        message = (
            f"{shared_count:,} test rows have the same inputs as a training row. If they are "
            "copies, the test error is too low."
        )
        yield make_finding("duplicates", [], message).suggest_edits(
            *_list_deduplicating_edits(schema, split),
            condition="to keep equal rows on one side",
            remark=f"That replaces the split by {split.method}."
            * (split.method in ("group", "time")),
        )
    elif copy_count := int(pd.Series(train_keys).duplicated().sum() + test_keys.duplicated().sum()):
        message = f"The inputs of an earlier row recur in {copy_count:,} of the rows."
        finding = make_finding("duplicates", [], message)
        yield finding.mark_resolved("the split keeps equal rows on one side", UNDO_SPLIT)


def _list_deduplicating_edits(schema: Schema, split: SplitSettings) -> Iterator[ParamsEdit]:
    """Yield the edits after which the split is a hash of the inputs."""
    if split.method == "file":
        yield ParamsEdit("set", "data.test_source", None)
    if split.method != "hash":
        yield ParamsEdit("set", "split.method", "hash")
    if schema.number_repeats:
        yield ParamsEdit("set", "data.number_repeats", False)
    if not set(schema.key) <= set(schema.input_names) or split.method == "hash":
        yield ParamsEdit("set", "data.key", schema.input_names)


def check_trends(
    train: pd.DataFrame, schema: Schema, split: SplitSettings
) -> Iterator[AuditFinding]:
    for column in schema.columns:
        name, words = column.name, split_words(column.name)
        is_time = column.kind == "date" or (
            column.role == "number" and (words & DATE_WORDS or words == {"year"})
        )
        if not is_time or not (means := _find_trend(train[name], train[schema.target])):
            continue
        finding = make_finding(
            "time_trend",
            [name],
            f'"{schema.target}" moves with "{name}": it averages {format_number(means[1])} in the '
            f"newest training rows and {format_number(means[0])} before. A split that mixes old "
            "and new rows hides the error on later rows.",
        )
        if split.is_forward:
            yield finding.mark_resolved(f'validation runs forward in "{split.time}"', UNDO_SPLIT)
        else:
            edits = [] if split.method == "file" else [ParamsEdit("set", "split.method", "time")]
            edits.append(ParamsEdit("set", "split.time", name))
            yield finding.suggest_edits(*edits, condition="if it will predict later rows")


def _find_trend(times: pd.Series, y: pd.Series) -> tuple[float, float] | None:
    """Return the mean targets of the older rows and the newest fifth, if their ranks differ."""
    times, y = times.dropna(), y[times.notna()]
    is_newest = times >= times.quantile(0.8, interpolation="higher")
    if len(y) < 50 or is_newest.all() or y.nunique() < 2:
        return None
    ranks = y.rank()
    shift = abs(ranks[is_newest].mean() - ranks[~is_newest].mean()) / ranks.std()
    standard_error = np.sqrt(1 / is_newest.sum() + 1 / (~is_newest).sum())
    if shift <= max(MIN_TREND_SHIFT, MIN_TREND_Z_SCORE * standard_error):
        return None
    return y[~is_newest].mean(), y[is_newest].mean()
