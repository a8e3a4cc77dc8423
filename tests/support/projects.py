"""Real projects in temporary directories, driven through the real commands."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from ruamel.yaml import YAML

from tests.support.forking import ENTRY_POINTS, run_forked

ROOT = Path(__file__).parents[2]
ENVIRONMENT = {
    **os.environ,
    "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
    **dict.fromkeys(["GIT_AUTHOR_NAME", "GIT_COMMITTER_NAME"], "test"),
    **dict.fromkeys(["GIT_AUTHOR_EMAIL", "GIT_COMMITTER_EMAIL"], "test@localhost"),
    "COLUMNS": "200",
    "PYTHONDONTWRITEBYTECODE": "",  # Compiling the package would double each command's start.
    "LOKY_MAX_CPU_COUNT": "1",
}
# One cheap candidate, since every candidate is a process of its own.
QUICK = {
    "compare.preset": "fast",
    "compare.candidates": {"xgboost": {"learner": "xgboost", "max_depth": 3}},
    "split.folds": 3,
}


@dataclass(frozen=True)
class Project:
    directory: Path

    def run(self, *command, status=0, **options):
        """Run a command here, check its exit status, and return its output."""
        command = list(map(str, command))
        if command[0] in ENTRY_POINTS and not options:
            exit_status, output = run_forked(command, self.directory.resolve(), ENVIRONMENT)
        else:
            options = {"env": ENVIRONMENT, "stdout": subprocess.PIPE, "text": True, **options}
            process = subprocess.run(
                command, cwd=self.directory, stderr=subprocess.STDOUT, **options
            )
            exit_status, output = process.returncode, process.stdout
        assert status is None or exit_status == status, output
        assert "Traceback" not in output, output
        return output

    def set(self, changes):
        """Edit params.yaml, by keys such as `split.seed`."""
        yaml, path = YAML(), self.directory / "params.yaml"
        params = yaml.load(path)
        for key, value in changes.items():
            *sections, last = key.split(".")
            section = params
            for name in sections:
                section = section.setdefault(name, {})
            section[last] = value
        yaml.dump(params, path)

    def json(self, path):
        return json.loads((self.directory / path).read_text())

    def commit(self, message="Change"):
        self.run("git", "add", "--all")
        self.run("git", "commit", "--quiet", "--allow-empty", "-m", message)

    def copy(self, directory):
        return Project(Path(shutil.copytree(self.directory, directory, symlinks=True)))


def create_test_project(parent, table, target="price", *options):
    """`tabfit init` on a DataFrame, set to run quickly."""
    table.to_csv(parent / "sales.csv", index=False)
    arguments = ["--data", "sales.csv", "--target", target, *options]
    Project(parent).run("tabfit", "init", "project", *arguments)
    project = Project(parent / "project")
    project.set(QUICK)
    project.commit("Run quickly")
    return project
