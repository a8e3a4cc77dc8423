"""Check that the committed dvc.lock and metrics belong to the committed code and parameters."""

import json
import math
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

TOLERANCE = 0.01  # Another processor rounds differently, and boosting magnifies that.
# A fresh clone lacks what stages make, which says nothing about the lock.
OUTPUT_DIRECTORIES = ("data/", "models/", "reports/", "metrics/")


def query_dvc(*arguments: str) -> Any:
    return json.loads(subprocess.check_output([sys.executable, "-m", "dvc", *arguments, "--json"]))


def list_stale_entries() -> Iterator[str]:
    for stage, changes in query_dvc("status").items():
        for change in changes:
            if isinstance(change, str):
                yield f"{stage}: {change}"
                continue
            for path in change.get("changed deps", ()):
                if path == "data/raw" or not path.startswith(OUTPUT_DIRECTORIES):
                    yield f"{stage}: {path} has changed"


def list_changed_metrics() -> Iterator[str]:
    for stage in query_dvc("status"):
        yield f"{stage} is out of date straight after a run"
    for path, metrics in query_dvc("metrics", "diff").items():
        for name, values in metrics.items():
            old, new = values["old"], values["new"]
            if old is None or new is None or not math.isclose(old, new, rel_tol=TOLERANCE):
                yield f"{path}: {name} is committed as {old}, but a rerun gives {new}"


if __name__ == "__main__":
    if problems := list(
        {"lock": list_stale_entries, "metrics": list_changed_metrics}[sys.argv[1]]()
    ):
        sys.exit("\n".join([*problems, "Run `make run`, and commit dvc.lock and metrics/."]))
