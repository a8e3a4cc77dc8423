"""Findings in one column's distribution: caps, spikes, heavy tails, constants and serial ids."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from tabfit.common.formatting import format_exact, format_names
from tabfit.evaluation.audit.finding import AuditFinding, ParamsEdit, make_finding
from tabfit.features.row_rules import find_kept_rows
from tabfit.features.settings import PreprocessSettings
from tabfit.schema.columns import INPUT_ROLES, Schema
from tabfit.schema.roles import is_id_name, split_words

MIN_DISTINCT_VALUES = 20  # With fewer, a column is an ordinal scale, where point masses are normal.
SPIKE_RATIO = 5  # The least ratio of a point mass's count to its neighbors' counts.
CAP_RATIO = 3  # The same for the minimum and the maximum, where counts should be low.
MAX_TARGET_SKEW, MAX_INPUT_SKEW, MAX_KURTOSIS = 2, 5, 30
COMPRESSING_STEPS = ("log", "root", "power", "quantile")


def find_point_masses(values: pd.Series, min_fraction: float) -> dict[float, float]:
    """Return each value that is far more frequent than its neighbors, with its fraction."""
    distinct_values, counts = np.unique(values.dropna(), return_counts=True)
    if len(distinct_values) < MIN_DISTINCT_VALUES:
        return {}
    fractions = {}
    for index in np.flatnonzero(counts >= max(10, min_fraction * len(values))):
        neighbor_counts = np.r_[counts[max(0, index - 10) : index], counts[index + 1 : index + 11]]
        ratio = CAP_RATIO if index in (0, len(counts) - 1) else SPIKE_RATIO
        # If some values are rounded, each round one is frequent, so a spike must exceed those too.
        if counts[index] > ratio * np.quantile(neighbor_counts, 0.95):
            fractions[float(distinct_values[index])] = float(counts[index] / len(values))
    return dict(sorted(fractions.items(), key=lambda item: -item[1]))


def are_rows_dropped(train: pd.DataFrame, mask: np.ndarray, preprocess: PreprocessSettings) -> bool:
    return not mask[find_kept_rows(train, preprocess.drop_rows)].any()


def check_target_point_masses(
    train: pd.DataFrame, schema: Schema, preprocess: PreprocessSettings
) -> Iterator[AuditFinding]:
    target, y = schema.target, train[schema.target].to_numpy()

    def advise_dropping(
        finding: AuditFinding, value: float, condition: str, remark: str = ""
    ) -> AuditFinding:
        if are_rows_dropped(train, y == value, preprocess):
            state = f"preprocess.drop_rows drops the training rows at {format_exact(value)}"
            return finding.mark_resolved(state, "delete that rule")
        edit = ParamsEdit("add", "preprocess.drop_rows", [{"column": target, "equals": value}])
        return finding.suggest_edits(edit, condition=condition, remark=remark)

    fractions = find_point_masses(train[target], min_fraction=0.005)
    # Zero is no cap: many targets are simply zero.
    for cap in [float(end) for end in (y.max(), y.min()) if end in fractions and end != 0]:
        message = (
            f'"{target}" stops at {format_exact(cap)}, where {fractions.pop(cap):.1%} of the '
            "training rows lie. A model that trains on them predicts nothing beyond it."
        )
        remark = "Test rows at the cap stay, so the test error may rise."
        yield advise_dropping(
            make_finding("capped_target", [target], message),
            cap,
            "if it should predict beyond",
            remark,
        )
    if fractions:
        examples = ", ".join(f"{format_exact(v)} ({f:.1%})" for v, f in [*fractions.items()][:4])
        message = f'"{target}" has spikes at single values: {examples}. Rounded, or imputed?'
        finding = make_finding("spike", [target], message)
        yield advise_dropping(finding, next(iter(fractions)), "if the first is no real value")


def _has_heavy_tail(values: pd.Series, max_skew: float) -> bool:
    with np.errstate(all="ignore"):
        is_heavy = abs(values.skew()) > max_skew or values.kurt() > MAX_KURTOSIS
    return bool(is_heavy and values.nunique() >= MIN_DISTINCT_VALUES)


def check_target_tail(train: pd.DataFrame, schema: Schema, metric: str) -> Iterator[AuditFinding]:
    if not _has_heavy_tail(train[schema.target], MAX_TARGET_SKEW):
        return
    low, median, high = map(format_exact, train[schema.target].quantile([0, 0.5, 1]))
    finding = make_finding(
        "heavy_tail",
        [schema.target],
        f'"{schema.target}" has a heavy tail: its median is {median}, and it ranges from {low} to '
        f"{high}. A few rows dominate the RMSE.",
    )
    if metric == "rmse":
        yield finding.suggest_edits(
            ParamsEdit("set", "compare.metric", "mae"),
            condition="if typical rows matter more",
            remark="preprocess.target: auto already tries a log.",
        )
    else:
        yield finding.mark_resolved(f"compare.metric is {metric}", "set it to rmse")


def check_input_tails(
    train: pd.DataFrame, schema: Schema, preprocess: PreprocessSettings
) -> Iterator[AuditFinding]:
    names = [n for n in schema.get_names("number") if _has_heavy_tail(train[n], MAX_INPUT_SKEW)]
    steps = [step for step in preprocess.steps if step.use in COMPRESSING_STEPS]
    compressed = [n for n in names if any(n in (step.columns or names) for step in steps)]

    def describe_tails(columns: list[str]) -> AuditFinding:
        message = f"Heavy tails in {format_names(columns)}. They affect a linear model, not trees."
        return make_finding("heavy_tail", columns, message)

    if remaining := [name for name in names if name not in compressed]:
        current_steps = [step.model_dump(exclude_none=True) for step in preprocess.steps]
        new_steps = [{"use": "log", "columns": remaining}, *current_steps]
        edit = ParamsEdit("set", "preprocess.steps", new_steps)
        yield describe_tails(remaining).suggest_edits(edit, condition="for a linear model")
    if compressed:
        yield describe_tails(compressed).mark_resolved(
            "preprocess.steps compresses them", "delete that step"
        )


def find_constant_columns(frame: pd.DataFrame, names: list[str]) -> list[str]:
    """A column of one value and missing ones is not constant, since missingness is information."""
    return [name for name in names if frame[name].nunique(dropna=False) == 1]


def advise_ignoring(finding: AuditFinding, names: list[str], schema: Schema) -> AuditFinding:
    """Return `finding` with the edit that ignores `names`, or as resolved if none is an input."""
    if inputs := [name for name in names if schema[name].role in INPUT_ROLES]:
        return finding.suggest_edits(ParamsEdit("add", "data.columns.ignored", inputs))
    undo = f"list {'it' if len(names) == 1 else 'them'} under another role in data.columns"
    return finding.mark_resolved(f"the model ignores {format_names(names)}", undo)


def check_constants(train: pd.DataFrame, schema: Schema) -> Iterator[AuditFinding]:
    for names in (schema.input_names, schema.get_names("ignored")):
        if columns := find_constant_columns(train, names):
            message = f"{format_names(columns)}: the same value, or none, in every training row."
            yield advise_ignoring(make_finding("constant", columns, message), columns, schema)


def check_id_features(train: pd.DataFrame, schema: Schema) -> Iterator[AuditFinding]:
    for column in schema.columns:
        is_checked = column.role in ("number", "category", "ignored") and column.kind != "date"
        if is_checked and _looks_like_id(train[column.name].dropna()):
            message = f'"{column.name}" differs in nearly every row, as an id does.'
            finding = make_finding("id_as_feature", [column.name], message)
            yield advise_ignoring(finding, [column.name], schema)


def _looks_like_id(values: pd.Series) -> bool:
    if len(values) < 50 or values.nunique() < 0.9 * len(values):
        return False
    if values.dtype.kind != "f":
        return True
    name = str(values.name)
    is_named = is_id_name(name) or split_words(name) & {"no", "nr", "number", "ref"}
    # Serial numbers are in order, or are long and of one width.
    has_one_width = values.min() >= 1e7 and np.ptp(np.floor(np.log10(values))) == 0
    is_serial = values.sort_index().is_monotonic_increasing or has_one_width
    return bool((is_named or is_serial) and not (values % 1).any())
