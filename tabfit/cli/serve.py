"""`tabfit serve`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from tabfit.cli.options import Flag
lazy from tabfit.serving.app import ServerOptions
lazy from tabfit.serving.request_log import RequestLog
lazy from tabfit.serving.server import run_server


def serve(
    *,
    model: str | None = None,
    trust_code: Flag = False,
    host: str = "127.0.0.1",
    port: Annotated[int, Parameter(validator=validators.Number(gte=0, lte=65535))] = 8000,
    workers: Annotated[int, Parameter(validator=validators.Number(gte=1))] = 1,
    log: Path | None = None,
    comparables: Flag = False,
) -> None:
    """Serve predictions over HTTP, and on a page with a form.

    Args:
        model: A model file or a version. By default it follows production, as that changes,
            and starts with models/model.joblib if there is none.
        trust_code: Run the code in a model file that another project made.
        host: The address to listen on. Any but a local one needs a token in TABFIT_TOKEN.
        port: 0 takes any free port.
        workers: The number of processes. Each holds the model.
        log: Append each row and its prediction to this .jsonl file, for `tabfit monitor`.
        comparables: Let clients ask for comparable training rows, with their targets.
    """
    options = ServerOptions(model, comparables, RequestLog(log) if log else None, trust_code)
    run_server(options, host, port, workers)
