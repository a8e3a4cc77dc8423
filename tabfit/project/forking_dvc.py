"""DVC's command line, with tabfit's stages forked from one process that has imported the libraries.

Run it with `python -m`. The fork server starts with the first stage, and ends with this process.
"""

import multiprocessing
import os
import re
import sys
from pathlib import Path
from typing import Any

lazy import dvc.cli
lazy import dvc.stage.run
lazy from dvc.stage.exceptions import StageCmdFailedError
lazy from dvc.utils.serialize import _common as serialization

from tabfit.common.errors import exit_on_error
lazy from tabfit.common.files import replace_atomically
lazy from tabfit.project.stage_scripts import run_stage_script

STAGE_COMMAND = re.compile(r"tabfit stage ([\w -]+)")


def run_forked_stage(arguments: list[str], directory: str, environment: dict[str, str]) -> None:
    os.chdir(directory)
    os.environ.update(environment)
    with exit_on_error():
        run_stage_script(*arguments)


def make_writes_atomic() -> None:
    """DVC truncates dvc.lock and then fills it. An interrupt in between would leave it invalid."""
    dump_data = serialization._dump_data

    def dump_atomically(path: str, *arguments: Any, **options: Any) -> None:
        with replace_atomically(Path(path)) as temporary_path:
            dump_data(str(temporary_path), *arguments, **options)

    serialization._dump_data = dump_atomically


def main() -> None:
    make_writes_atomic()
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["tabfit.project.preloading"])
    run_in_shell = dvc.stage.run._run

    def run_command(executable: str, command: str, **options: Any) -> None:
        if not (match := STAGE_COMMAND.fullmatch(command)):
            run_in_shell(executable, command, **options)
            return
        arguments = match[1].split(), options["cwd"], options["env"]
        process = context.Process(target=run_forked_stage, args=arguments)
        process.start()
        process.join()
        if process.exitcode:
            raise StageCmdFailedError(command, process.exitcode)

    dvc.stage.run._run = run_command
    sys.exit(dvc.cli.main(sys.argv[1:]))


if __name__ == "__main__":
    main()
