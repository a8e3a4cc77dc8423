"""Making a project for a user's table."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

lazy from tabfit.project.options import ModelOptions
lazy from tabfit.project.scaffolding import create_project


def init(
    directory: Path,
    /,
    *,
    data: str,
    target: str,
    query: str | None = None,
    test_data: str | None = None,
    id: str | None = None,
    drop: Annotated[list[str] | None, Parameter(negative=())] = None,
    preset: Literal["fast", "default", "best"] = "default",
    split: Literal["hash", "time", "group", "stratified", "random", "systematic"] | None = None,
    time: str | None = None,
    metric: str = "rmse",
    weight: str | None = None,
    increasing: Annotated[list[str] | None, Parameter(negative=())] = None,
    decreasing: Annotated[list[str] | None, Parameter(negative=())] = None,
    member: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    decimal: Literal[".", ","] | None = None,
    day_first: bool | None = None,
) -> None:
    """Make a Git and DVC project that models a table.

    Args:
        directory: A new or empty directory for the project.
        data: The table, as a file or an HTTP(S) URL: CSV, Excel, Parquet or JSON Lines, plain or
            packed. Or a directory of Parquet files, or a SQLite or PostgreSQL URL.
        target: The column to predict.
        query: For a database, the SQL that selects the table.
        test_data: A file of test rows, with or without the target, in place of a split.
        id: The column that identifies a row, or the thing that several rows are about.
        drop: A column that the model must not use. Repeat it for more.
        preset: How much time to spend on accuracy.
        split: How to hold out test rows. By default the latest rows, if the table has an event
            time, and otherwise a hash of each row's key.
        time: The column that says when each row happened.
        metric: What to minimise: rmse, mae, mape, rmsle, poisson, or a function's import path.
        weight: A column of row weights, for training and for every metric.
        increasing: An input that may never lower the prediction as it rises. Repeat it for more.
        decreasing: An input that may never raise the prediction as it rises.
        member: The table's path inside an archive.
        sheet: The table's sheet in a workbook.
        encoding: For text other than UTF-8, UTF-16 and Windows-1252.
        header: Whether the table has a header. Without one, its columns are column_1, column_2
            and so on.
        decimal: The decimal mark, where the table does not show it.
        day_first: Whether 01/02/2024 is 1 February, where the table does not show it.
    """
    data_settings = {
        "source": data,
        "query": query,
        "test_source": test_data,
        "target": target,
        "weight": weight,
        "columns": {"id": id, "ignored": drop or []},
        "member": member,
        "sheet": sheet,
        "encoding": encoding,
        "header": header,
        "decimal": decimal,
        "day_first": day_first,
    }
    options = ModelOptions(preset, split, time, metric, increasing or [], decreasing or [])
    create_project(directory, data_settings, options)
