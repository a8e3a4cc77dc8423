"""A ranking of experiments as text and as Markdown."""

import json
import textwrap
from collections.abc import Iterator, Mapping
from typing import Any

from tabfit.common.formatting import format_number
from tabfit.reporting.filters import escape_markdown, format_percent, format_value

type Ranking = Mapping[str, Any]

WIDTH = 80
MAX_NAME_LENGTH = 24
MAX_CHANGES = 6


def format_ranking(ranking: Ranking) -> str:
    """Return a table of at most `WIDTH` columns, with each run's changes below its row."""
    header, *rows = [_make_header(ranking), *map(_format_row, ranking["experiments"])]
    for row in rows:
        row[0] = format_value(row[0], MAX_NAME_LENGTH)
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]

    def align_row(row: list[str]) -> str:
        cells = zip(row, "<>>><", widths, strict=True)
        return "  ".join(f"{text:{alignment}{width}}" for text, alignment, width in cells).rstrip()

    lines = [align_row(header)]
    for row, entry in zip(rows, ranking["experiments"], strict=True):
        lines += [align_row(row), *(_wrap_text(change, "  ") for change in _list_changes(entry))]
    for entry in ranking["failed"]:
        lines += ["", _wrap_text(f"{entry['name']} failed: {entry['cause']}")]
        lines += [_wrap_text(change, "  ") for change in _list_changes(entry)]
    return "\n".join([*lines, "", *map(_wrap_text, _list_conclusions(ranking))])


def format_ranking_markdown(ranking: Ranking) -> str:
    def join_cells(cells: list[str], changes: str) -> str:
        name, *others = map(escape_markdown, cells)
        return f"| {' | '.join([name, escape_markdown(changes), *others])} |"

    lines = [join_cells(_make_header(ranking), "changes"), "|---|---|--:|--:|--:|---|"]
    for entry in ranking["experiments"]:
        lines.append(join_cells(_format_row(entry), ", ".join(_list_changes(entry))))
    lines += ["", *map(escape_markdown, _list_conclusions(ranking)), ""]
    for entry in ranking["failed"]:
        changes = ", ".join(_list_changes(entry))
        lines.append(
            "- " + escape_markdown(f"{entry['name']} ({changes}) failed: {entry['cause']}")
        )
    return "\n".join(lines).rstrip()


def format_parameter(value: Any) -> str:
    return format_value(value if isinstance(value, str) else json.dumps(value, default=str), 60)


def _make_header(ranking: Ranking) -> list[str]:
    metric = format_value(ranking["metric"].rpartition(".")[2], 10)
    return ["experiment", metric, "change", "interval", "verdict"]


def _format_row(entry: Mapping[str, Any]) -> list[str]:
    change, interval = "", ""
    if entry["interval"]:
        change = format_percent(entry["difference"], 1, "+")
        interval = " to ".join(format_percent(bound, 1, "+") for bound in entry["interval"])
    return [entry["name"], format_number(entry["error"]), change, interval, entry["verdict"]]


def _list_changes(entry: Mapping[str, Any]) -> list[str]:
    changes = [f"{key}={format_parameter(value)}" for key, value in entry["changes"].items()]
    if len(changes) > MAX_CHANGES:
        return [*changes[: MAX_CHANGES - 1], f"and {len(changes) - MAX_CHANGES + 1} more changes"]
    return changes


def _list_conclusions(ranking: Ranking) -> Iterator[str]:
    verdicts, baseline = [entry["verdict"] for entry in ranking["experiments"]], ranking["baseline"]
    if ranking["winner"]:
        yield f"{ranking['winner']} has the lowest out-of-fold error of those that beat {baseline}."
    elif {"tied", "worse"} & {*verdicts}:
        yield f"No winner: nothing beats {baseline} by more than noise."
    elif len(verdicts) == 1:
        yield f"There is nothing to compare with {baseline}. Try `dvc exp run -S KEY=VALUE`."
    if "unpaired" in verdicts:
        yield f"An unpaired run has other rows than {baseline}, so their errors cannot be compared."


def _wrap_text(text: str, indent: str = "") -> str:
    return textwrap.fill(text, WIDTH, initial_indent=indent, subsequent_indent=indent * 2)
