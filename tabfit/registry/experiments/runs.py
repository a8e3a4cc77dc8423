"""What one revision stored: its parameters and its out-of-fold predictions."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from tabfit.common import paths
from tabfit.common.errors import TabfitError
from tabfit.common.settings import parse_yaml
from tabfit.project.git import GitError
from tabfit.registry.experiments.revisions import Revision
from tabfit.registry.tags import Version
from tabfit.registry.version_files import VersionFiles

SECTIONS_WITHOUT_EFFECT = ("compute",)


@dataclass(frozen=True)
class Run:
    revision: Revision
    parameters: dict[str, Any]  # By dotted key.
    out_of_fold: pd.DataFrame | None  # Only the rows that a fold validated.
    failure: str | None

    @classmethod
    def from_revision(cls, revision: Revision, prefix: str) -> Self:
        """`prefix` is the project's directory in its repository."""
        files = VersionFiles(Version(revision.name, revision.commit, prefix))
        parameters: dict[str, Any] = {}
        try:
            parameters = dict(_flatten_mapping(parse_yaml(files.read_text(paths.PARAMS))))
            if revision.failure:
                return cls(revision, parameters, None, revision.failure)
            if paths.OUT_OF_FOLD.as_posix() not in files.hashes:
                return cls(revision, parameters, None, "It has not run the train stage.")
            out_of_fold = pd.read_parquet(files.fetch_file(paths.OUT_OF_FOLD))
        except GitError:
            return cls(revision, parameters, None, f"It has no {paths.LOCK}, so it has not run.")
        except TabfitError as error:
            return cls(revision, parameters, None, str(error))
        return cls(revision, parameters, out_of_fold.dropna(subset="prediction"), None)

    def list_changes(self, baseline: Self) -> dict[str, Any]:
        """Return the parameters that differ from the baseline's. A removed one is None."""
        keys = dict.fromkeys([*self.parameters, *baseline.parameters])
        changed = (k for k in keys if self.parameters.get(k) != baseline.parameters.get(k))
        return {key: self.parameters.get(key) for key in changed}


def _flatten_mapping(mapping: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in mapping.items():
        if f"{prefix}{key}" in SECTIONS_WITHOUT_EFFECT:
            continue
        if isinstance(value, dict) and value:
            yield from _flatten_mapping(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
