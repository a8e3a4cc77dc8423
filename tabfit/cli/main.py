"""The entry point of the `tabfit` command."""

import sys

lazy import cyclopts

from tabfit.common.errors import ERROR_EXIT_STATUS, exit_on_error
lazy from tabfit.cli.app import app
lazy from tabfit.project.stage_scripts import run_stage_script


def main() -> None:
    with exit_on_error():
        match sys.argv[1:]:
            case ["stage", name, *arguments]:  # A project's dvc.yaml calls this, without a parser.
                run_stage_script(name, *arguments)
            case arguments:
                try:
                    app(arguments, exit_on_error=False)
                except cyclopts.CycloptsError:  # It has printed what is wrong with the arguments.
                    raise SystemExit(ERROR_EXIT_STATUS) from None
