"""Values that mean a missing value, such as -200 among concentrations or 9999-12-31."""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd

from tabfit.common.formatting import format_exact, format_names
from tabfit.evaluation.audit.distributions import find_point_masses
from tabfit.evaluation.audit.finding import AuditFinding, ParamsEdit, format_setting, make_finding
from tabfit.schema.columns import INPUT_ROLES, Schema, SentinelValue

CONVENTIONAL_CODE = re.compile(r"-1|-9|-?99+(?:\.9+)?|-[1-9]00+")
# The defaults of spreadsheets, SQL Server and Unix, and the ends of time that people type.
CONVENTIONAL_DATE = re.compile(
    r"1899-12-3[01]|(?:1753|1900|1970)-01-01|2[0-9]99-12-31|[23]\d00-01-01"
)
TOTAL_LOSSES = (-1, -100)  # As a return or a percentage, these are real.
# How far beyond the other values a code must lie. A wrong guess about the target deletes rows.
INPUT_FACTOR, TARGET_FACTOR = 10, 50
MIN_REPEATS = 3
MIN_OTHER_VALUES = 5
MIN_SHARING_COLUMNS = 3  # A code that lies outside this many columns is the table's convention.
MIN_SPIKE_FRACTION = 0.05


def find_sentinels(
    train: pd.DataFrame, schema: Schema, *, certain: bool
) -> dict[SentinelValue, list[str]]:
    """Return the columns of each value that cannot be real, or else of each that may not be."""
    candidates = [
        (column.name, *candidate)
        for column in schema.columns
        if column.role in (*INPUT_ROLES, "target")
        for candidate in _find_candidates(train[column.name], column.role == "target")
    ]
    column_counts = Counter(value for _, value, _ in candidates)
    sentinels: dict[SentinelValue, list[str]] = {}
    for name, value, is_impossible in candidates:
        is_negative_code = isinstance(value, float) and value < -1
        is_convention = is_negative_code and column_counts[value] >= MIN_SHARING_COLUMNS
        if (is_impossible or is_convention) == certain:
            sentinels.setdefault(value, []).append(name)
    return sentinels


def check_sentinels(train: pd.DataFrame, schema: Schema) -> Iterator[AuditFinding]:
    for certain in (True, False):
        for value, names in find_sentinels(train, schema, certain=certain).items():
            count = sum(_is_equal(train[name], value).sum() for name in names)
            finding = make_finding(
                "sentinel",
                names,
                f"{_format_value(value)} lies far from all other values of {format_names(names)}, "
                f"{count:,} times in the training rows. It {'means' if certain else 'may mean'} a "
                "missing value.",
            )
            edit = ParamsEdit("add", "data.sentinels", [{"value": value, "columns": names}])
            yield finding.suggest_edits(edit, condition="" if certain else "if so")
    listed_spikes = _find_listed_spikes(train, schema)
    for value, names in schema.sentinels.items():
        if names := [name for name in names if listed_spikes.get(name) != value]:
            message = f"{_format_value(value)} means a missing value in {format_names(names)}."
            if schema.target in names:
                message += " Rows with it as their target are set aside."
            finding = make_finding("sentinel", names, message)
            yield finding.mark_resolved(
                "data.sentinels has it read as missing", "delete that entry"
            )


def check_input_point_masses(train: pd.DataFrame, schema: Schema) -> Iterator[AuditFinding]:
    def describe_spikes(spikes: dict[str, float]) -> AuditFinding:
        examples = ", ".join(f'"{n}" at {format_exact(v)}' for n, v in [*spikes.items()][:6])
        message = f"Many rows have one value, as at a cap or a default: {examples}."
        return make_finding("spike", list(spikes), message)

    listed_spikes = _find_listed_spikes(train, schema)
    names = [name for name in schema.get_names("number") if name not in listed_spikes]
    if spikes := {name: value for name in names if (value := _find_spike(train[name]))}:
        entries = [{"value": value, "columns": [name]} for name, value in spikes.items()]
        edit = ParamsEdit("add", "data.sentinels", entries)
        yield describe_spikes(spikes).suggest_edits(edit, condition="if it means a missing value")
    if listed_spikes:
        state = "data.sentinels has it read as missing"
        yield describe_spikes(listed_spikes).mark_resolved(state, "delete that entry")


def _find_spike(values: pd.Series) -> float | None:
    """Return the largest point mass other than zero and the sentinel candidates."""
    if not (fractions := find_point_masses(values, MIN_SPIKE_FRACTION)):
        return None
    excluded = {0, *(value for value, _ in _find_candidates(values))}
    return next((value for value in fractions if value not in excluded), None)


def _find_listed_spikes(train: pd.DataFrame, schema: Schema) -> dict[str, float]:
    """Return the listed sentinels that were spikes, judged by restoring them."""
    return {
        name: value
        for name in schema.get_names("number")
        for value in schema[name].sentinels
        if isinstance(value, float) and _find_spike(train[name].fillna(value)) == value
    }


def _find_candidates(
    values: pd.Series, is_target: bool = False
) -> Iterator[tuple[SentinelValue, bool]]:
    """Yield each outlying conventional value, and whether it is impossible as a real one."""
    if values.dtype.kind == "f":
        yield from _find_number_candidates(values.dropna().to_numpy(), is_target)
    elif values.dtype.kind == "M":
        yield from _find_date_candidates(values.dropna().to_numpy().astype("datetime64[D]"))


def _find_number_candidates(values: np.ndarray, is_target: bool) -> Iterator[tuple[float, bool]]:
    distinct_values, counts = np.unique(values, return_counts=True)
    if len(distinct_values) <= MIN_OTHER_VALUES:
        return
    for inward, count in ((distinct_values, counts[0]), (distinct_values[::-1], counts[-1])):
        value, others = float(inward[0]), inward[1:]
        is_code = bool(CONVENTIONAL_CODE.fullmatch(format_exact(value)))
        if count < MIN_REPEATS or not (is_code or value == 0):
            continue
        gap, step = abs(others[0] - value), np.median(np.abs(np.diff(others[:11])))
        is_only_negative = is_code and value < 0 <= others.min()
        quartiles = np.quantile(values[values != value], [0.25, 0.75])
        is_outlying = gap > max(10 * step, np.ptp(quartiles)) or (is_code and gap > np.ptp(others))
        if is_outlying or (is_only_negative and (gap > 10 * step or count > 3 * counts[1])):
            yield value, is_code and _is_impossible(value, others, is_target)


def _is_impossible(code: float, others: np.ndarray, is_target: bool) -> bool:
    """Return whether an outlying `code` can be neither a price point nor a loss."""
    if np.mean([format_exact(value).endswith("9") for value in others[:100]]) > 0.5:
        return False  # 99.99 among 9.99 and 24.99.
    gap, span = np.abs(others - code).min(), np.ptp(others)
    if code in TOTAL_LOSSES:
        return code == -1 and bool(others.min() >= 10)
    if code < 0 and format_exact(code).startswith("-99"):
        return bool(others.min() >= 0 or gap > span)
    factor = TARGET_FACTOR if is_target else INPUT_FACTOR
    return bool(gap > factor * span or code > factor * others.max() > 0)


def _find_date_candidates(days: np.ndarray) -> Iterator[tuple[str, bool]]:
    distinct_days = np.unique(days)
    years = distinct_days.astype("datetime64[Y]").astype(int) + 1970
    is_impossible = (years < 100) | (years >= 9000)
    if is_impossible.all() or is_impossible.sum() > MIN_OTHER_VALUES:
        return
    yield from ((str(day), True) for day in distinct_days[is_impossible])
    if len(others := distinct_days[~is_impossible]) > MIN_OTHER_VALUES:
        for inward in (others, others[::-1]):
            is_outlying = abs(inward[1] - inward[0]) > abs(inward[-1] - inward[1]) / 4
            if is_outlying and CONVENTIONAL_DATE.fullmatch(str(inward[0])):
                yield str(inward[0]), False


def _is_equal(values: pd.Series, sentinel: SentinelValue) -> np.ndarray:
    if isinstance(sentinel, str):
        return values.to_numpy().astype("datetime64[D]") == np.datetime64(sentinel)
    return values.to_numpy() == sentinel


def _format_value(sentinel: SentinelValue) -> str:
    return format_setting(sentinel).strip('"')
