"""The list of commands. Each module imports its heavy libraries lazily, so `--help` is quick."""

from typing import Any

import cyclopts

from tabfit.cli import lifecycle
from tabfit.cli.experiments import experiments
from tabfit.cli.init import init
from tabfit.cli.predict import predict
from tabfit.cli.run import check, run
from tabfit.cli.serve import serve

app = cyclopts.App(
    name="tabfit",
    help="From a table to an accurate, honestly measured, explained and served regression model.",
    help_format="plaintext",  # Markdown's imports would be a quarter of the time.
)
commands: list[Any] = [init, run, check, experiments, predict, serve, *lifecycle.COMMANDS]
for index, command in enumerate(commands):
    app.command(command, sort_key=index)
