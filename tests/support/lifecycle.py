"""What the tests of versions share."""

import contextlib
import os
import select
import subprocess
import sys

import pytest
from filelock import FileLock
from ruamel.yaml import YAML

from tabfit.cli.app import app
from tabfit.registry.promotion import promote_model
from tabfit.registry.resolution import resolve_model
from tests.support.projects import ENVIRONMENT, Project

NO_FEATURE_SEARCH = {
    "preprocess.steps": [],
    "preprocess.target": "none",
    "preprocess.trend": "none",
}
# The `train.level` of the first version and of the second, which tells their models apart.
FIRST_LEVEL, SECOND_LEVEL = 0.9, 0.5
TIMEOUT_SECONDS = 90


@pytest.fixture(scope="session")
def promoted_template(finished):
    directory = finished.directory.parent.with_name("promoted")
    with FileLock(f"{directory}.lock"):
        if not directory.exists():
            project = remove_report_stages(finished.copy(directory))
            with contextlib.chdir(directory):
                assert promote_model(0.02).action == "promoted"
            project.set({"train.level": SECOND_LEVEL})
            project.run("tabfit", "run")
    return Project(directory)


@pytest.fixture
def promoted_project(promoted_template, tmp_path, monkeypatch):
    """The working directory: v1 is in production, and a run that is no better is not promoted."""
    project = promoted_template.copy(tmp_path / "project")
    monkeypatch.chdir(project.directory)
    return project


def get_production_level(project=None):
    with contextlib.chdir(project.directory if project else "."):
        return resolve_model().model.intervals.level


def clone_project(source, directory, *options):
    Project(directory.parent).run("git", "clone", "--quiet", *options, source, directory)
    return Project(directory)


def remove_report_stages(project, keep=()):
    """Drop the stages that a promotion does not need, which take half of a run."""
    yaml, path = YAML(), project.directory / "dvc.yaml"
    pipeline = yaml.load(path)
    for name in {"explore", "analyze", "report", "refit"} - set(keep):
        pipeline["stages"].pop(name, None)
    yaml.dump(pipeline, path)
    return project


def call_command(project, *arguments, status=0):
    """Run a tabfit command in this process, which saves the seconds that a start takes."""
    with contextlib.chdir(project.directory), pytest.raises(SystemExit) as raised:
        app(list(map(str, arguments)), result_action="sys_exit")
    assert raised.value.code == status


def start_command(project, *arguments, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    options = {"env": ENVIRONMENT, **pipes, **options}
    return subprocess.Popen(["tabfit", *map(str, arguments)], cwd=project.directory, **options)


def run_on_terminal(project, arguments, prompt, reply):
    """Run a tabfit command on a pseudo-terminal, and type `reply` once `prompt` appears."""
    controller, terminal = os.openpty()
    script = "import os, sys; os.login_tty(0); os.execvp('tabfit', sys.argv)"
    command = [sys.executable, "-c", script, *arguments]
    with subprocess.Popen(
        command, cwd=project.directory, env=ENVIRONMENT, stdin=terminal
    ) as process:
        try:
            output = b""
            while prompt not in output:
                assert select.select([controller], [], [], TIMEOUT_SECONDS)[0], output
                output += os.read(controller, 1024)
            os.write(controller, reply)
            assert process.wait(TIMEOUT_SECONDS) == 0
        finally:
            process.kill()
            os.close(controller)
            os.close(terminal)
