"""`tabfit predict`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal
lazy import os
lazy import signal
lazy import sys
lazy import threading

from cyclopts import Parameter, validators
lazy from tqdm import tqdm

from tabfit.cli.options import Flag
from tabfit.common.errors import TabfitError
lazy from tabfit.modeling.comparables import Comparables
lazy from tabfit.prediction.batch import PIPE, BatchOptions, predict_file
lazy from tabfit.prediction.directories import predict_directory
lazy from tabfit.project.sources import open_source, protect_database_file, resolve_source
lazy from tabfit.registry.resolution import resolve_model
lazy from tabfit.schema.settings import FormatSettings

MAX_COMPARABLES = 50
ComparableCount = Annotated[int, Parameter(validator=validators.Number(gte=1, lte=MAX_COMPARABLES))]


def predict(
    source: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    /,
    *,
    query: str | None = None,
    output: Annotated[Path, Parameter(alias="-o", allow_leading_hyphen=True)] = Path("-"),
    model: str | None = None,
    trust_code: Flag = False,
    explain: Flag = False,
    comparables: ComparableCount | None = None,
    as_of: str | None = None,
    format: Literal["csv", "tsv", "parquet", "xlsx", "jsonl"] | None = None,
    member: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    decimal: Literal[".", ","] | None = None,
    day_first: bool | None = None,
    scheduler: str | None = None,
) -> None:
    """Add a prediction, its interval and warnings to every row of a table.

    Args:
        source: A table in any format that training reads, a directory of Parquet files, or a
            database URL. `-` is standard input.
        query: The SQL that selects the rows. Without a source, it runs on the project's database.
        output: A .csv, .tsv, .parquet, .xlsx or .jsonl file. `-` is standard output.
        model: A model file or a version. By default production, else models/model.joblib.
        trust_code: Run the code in a model file that another project made.
        explain: Add each input column's effect on each prediction.
        comparables: Add this many of the most similar training rows to each row.
        as_of: Value every row at this date, such as 2025-01-01. The rows then need no date.
        format: What to write, where the output's name does not say.
        member: The table's path inside an archive that holds several.
        sheet: The sheet of a workbook.
        encoding: The input's encoding, if it is none of UTF-8, UTF-16 and Windows-1252.
        header: Whether the file has a header. Without one, its columns are in training's order.
        decimal: The file's decimal mark, if it differs from training's and the file does not
            prove it.
        day_first: The file's date order, likewise.
        scheduler: For a directory: a Dask scheduler's address, or local. By default,
            compute.scheduler in params.yaml.
    """
    try:
        reading = FormatSettings(
            member=member,
            sheet=sheet,
            encoding=encoding,
            header=header,
            decimal=decimal,
            day_first=day_first,
        )
    except ValueError:
        raise TabfitError(f'--encoding is "{encoding}", which is unknown. Try cp1250.') from None
    source = resolve_source(source, query)
    if query:
        protect_database_file(source, output)
    options = BatchOptions(explain, format, reading, as_of)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # Unwinding removes the partial file.
    resolved = resolve_model(model, trust_code)
    print(f"Model: {resolved.label}", file=sys.stderr)
    if comparables:
        search = Comparables(resolved.model, resolved.read_training_rows())
        options = replace(options, comparables=search, comparable_count=comparables)
    try:
        with open_source(source, query, allow_empty=True) as path:
            if path.is_dir():
                summary = predict_directory(resolved.model, path, output, options, scheduler)
            else:
                tqdm.set_lock(threading.RLock())  # Its default lock starts a helper process.
                with tqdm(unit=" rows", unit_scale=True, leave=False, disable=None) as bar:
                    summary = predict_file(resolved.model, path, output, options, bar.update)
    except BrokenPipeError:  # The reader, such as `head`, has closed the pipe.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return
    print(summary, *([] if output == PIPE else [f"Wrote {output}"]), sep="\n", file=sys.stderr)
