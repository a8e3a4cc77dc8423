"""Finding experiments in Git, where DVC keeps them as refs."""

import re
from dataclasses import dataclass
from pathlib import Path

from tabfit.common.errors import TabfitError
from tabfit.project.git import GitError, query_git, read_git

EXPERIMENT_REFS = "refs/exps"  # Each is refs/exps/BA/SELINE/NAME, by the commit that it started at.
FAILED_REF = "refs/exps/celery/failed"
FAILED_MESSAGE = re.compile(r"(\w+) commit: dvc-exp:\w+:(\w+):([^:]*).*")
LOG_DIRECTORY = Path(".dvc/tmp/exps/run")
EXCEPTION_LINE = re.compile(r"[\w.]+(?:Error|Exception)\b.*")


@dataclass(frozen=True)
class Revision:
    name: str
    commit: str
    failure: str | None = None  # Why it has no results.


def resolve_revision(name: str) -> Revision:
    """`name` is an experiment's name, or else anything that Git resolves to a commit."""
    head = read_git("rev-parse", "HEAD").strip()
    for baseline in (head, None):  # Experiments of different commits may share a name.
        for revision in list_experiments(baseline):
            if revision.name == name:
                return revision
    try:
        commit = read_git("rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")
    except GitError:
        raise TabfitError(
            f'"{name}" is no experiment, commit or branch. `dvc exp ls --all-commits` lists the '
            "experiments, and `dvc exp pull origin` fetches a teammate's."
        ) from None
    return Revision(name, commit.strip())


def list_experiments(baseline_commit: str | None) -> list[Revision]:
    """Return the finished and the failed experiments that started at a commit, or at any."""
    pattern = f"{baseline_commit[:2]}/{baseline_commit[2:]}" if baseline_commit else "??/*"
    refs = read_git(
        "for-each-ref",
        "--format=%(refname:lstrip=4) %(objectname)",
        f"{EXPERIMENT_REFS}/{pattern}/*",
    )
    revisions = [Revision(*line.split()) for line in refs.splitlines()]
    if query_git("rev-parse", "--verify", "--quiet", FAILED_REF):
        for line in read_git("reflog", "--format=%H %gs", FAILED_REF, "--").splitlines():
            match = FAILED_MESSAGE.fullmatch(line)
            if match and baseline_commit in (None, match[2]):
                revisions.append(
                    Revision(match[3] or match[1][:7], match[1], _find_cause(match[1]))
                )
    return revisions


def _find_cause(commit: str) -> str:
    """Return the stage's own error from the experiment's log, or else DVC's."""
    log_path = LOG_DIRECTORY / commit / f"{commit}.out"
    lines = log_path.read_text(errors="replace").splitlines() if log_path.is_file() else []
    causes = [
        *(line.removeprefix("ERROR: ") for line in lines if line.startswith("ERROR: ")),
        *filter(EXCEPTION_LINE.fullmatch, lines),
        *(line.removeprefix("error: ") for line in lines if line.startswith("error: ")),
    ]
    return causes[-1] if causes else "It left no error message. See `dvc queue logs`."
