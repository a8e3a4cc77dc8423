"""The project's directory, as promotion and retraining need it: locked, current and committed."""

import hashlib
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout
lazy from dvc.dvcfile import Lockfile
lazy from dvc.exceptions import DvcException

from tabfit.common import paths
from tabfit.common.errors import TabfitError
from tabfit.common.files import compute_sha256
from tabfit.common.formatting import format_names
from tabfit.common.lockfile import read_output_hashes
from tabfit.common.settings import load_params
from tabfit.io.dvc_config import CONFIG
from tabfit.project.git import change_git, quote_pathspecs, read_git
from tabfit.project.installation import require_current_versions
from tabfit.registry.dvc_repo import open_dvc_repo
from tabfit.registry.location import ProjectLocation

DVC_RWLOCK = Path(".dvc/tmp/rwlock")


@contextmanager
def hold_lock(
    project: ProjectLocation, resource: Literal["pipeline", "registry"]
) -> Iterator[None]:
    """Wait for exclusive use of `resource`. A killed process releases its lock."""
    lock = FileLock(project.state_directory / f"tabfit-{resource}.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        print(f"Waiting for another tabfit command to finish with the {resource}.", file=sys.stderr)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def require_up_to_date() -> None:
    require_current_versions()
    with open_dvc_repo() as repo:
        stale_stages = repo.status()
    if stale_stages:
        raise TabfitError(
            f"The pipeline is stale at {format_names(stale_stages)}, so the model may not be what "
            "its data, parameters and code would produce. Run `tabfit run` first."
        )


def commit_pipeline(message: str) -> str:
    """Commit what the pipeline reads and writes in Git, and return the commit.

    Whatever else the user has changed or staged stays as it is.
    """
    pipeline_paths = {str(path) for path in (paths.LOCK, CONFIG, paths.PARAMS)}
    with open_dvc_repo() as repo:
        for stage in repo.index.stages:
            used_paths = [item.fs_path for item in (*stage.deps, *stage.outs) if item.is_in_repo]
            pipeline_paths |= {stage.path, *used_paths}
    pathspecs = ["--", *quote_pathspecs(pipeline_paths)]
    names = _list_names("ls-files", "--cached", *pathspecs)
    for name in _list_names("ls-files", "--others", "--exclude-standard", *pathspecs):
        # A table never enters Git implicitly, even where nothing ignores it.
        if name.endswith(".dvc") or not Path(name).is_relative_to(paths.RAW.parent):
            names.append(name)
    change_git("add", "--force", "--", *quote_pathspecs(names))
    diff_options = ["--cached", "--name-only", "--no-renames", "--relative"]
    if changed := quote_pathspecs(_list_names("diff", *diff_options, *pathspecs)):
        change_git("commit", "--quiet", "--only", "--message", message, "--", *changed)
    return read_git("rev-parse", "HEAD").strip()


def hash_inputs() -> str:
    """Hash the typed table, the parameters that affect a result, and the project's own code."""
    params = {section: keys for section, keys in load_params().items() if section != "compute"}
    table_hash = read_output_hashes(paths.LOCK.read_text())[paths.TABLE.parent.as_posix()]
    code_hashes = [compute_sha256(path) for path in sorted(paths.CUSTOM.rglob("*.py"))]
    return _hash_json([table_hash, params, code_hashes])


def hash_outputs() -> str:
    """Hash the models and the rows that they are evaluated on."""
    hashes = read_output_hashes(paths.LOCK.read_text())
    output_paths = (paths.MODEL, paths.REFIT.parent, paths.TRAIN, paths.TEST)
    return _hash_json([hashes.get(path.as_posix()) for path in output_paths])


def repair_truncated_files() -> None:
    """DVC rewrites these files in place, so a kill can leave them truncated."""
    for path in paths.RAW.parent.rglob("*.dvc"):
        if not path.stat().st_size:
            change_git("restore", "--", *quote_pathspecs([str(path)]))
    if DVC_RWLOCK.exists() and not DVC_RWLOCK.stat().st_size:
        DVC_RWLOCK.unlink()
    with open_dvc_repo() as repo:
        try:
            Lockfile(repo, str(paths.LOCK.absolute())).load()
        except DvcException:
            print(f"{paths.LOCK} is damaged. The next run rewrites it.", file=sys.stderr)
            paths.LOCK.unlink()


def _list_names(command: str, *arguments: str) -> list[str]:
    return read_git(command, "-z", *arguments).split("\0")[:-1]


def _hash_json(content: object) -> str:
    text = json.dumps(content, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:16]
