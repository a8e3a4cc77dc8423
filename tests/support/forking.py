"""Running `tabfit` and `dvc` in forks of a process that has imported their libraries."""

import multiprocessing
import os
import pkgutil
import sys
import tempfile

ENTRY_POINTS = {"tabfit": "tabfit.cli.main:main", "dvc": "dvc.cli:main"}
# No module of tabfit is preloaded, so each command still has to import what it needs.
LIBRARIES = """
    cyclopts dvc.cli dvc.repo dvc.stage jinja2 pandas pyarrow.csv pyarrow.parquet pydantic.main
    rich.table ruamel.yaml scipy.spatial scipy.special scmrepo.git xgboost
"""
CONTEXT = multiprocessing.get_context("forkserver")
CONTEXT.set_forkserver_preload([__name__, *LIBRARIES.split()])


def run_forked(command, directory, environment):
    """Return the exit status, and the standard output merged with the standard error."""
    with tempfile.NamedTemporaryFile("r") as output:
        arguments = command, directory, environment, output.name
        process = CONTEXT.Process(target=call_entry_point, args=arguments)
        process.start()
        process.join()
        return process.exitcode, output.read()


def call_entry_point(command, directory, environment, output_path):
    os.chdir(directory)
    os.environ.clear()
    os.environ.update(environment)
    descriptor = os.open(output_path, os.O_WRONLY | os.O_APPEND)
    for stream in (1, 2):
        os.dup2(descriptor, stream)
    sys.argv = command
    sys.exit(pkgutil.resolve_name(ENTRY_POINTS[command[0]])())
