"""Which model a command uses: the one named, else production, else the pipeline's latest."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

lazy import pandas as pd
lazy from ruamel.yaml import YAML

from tabfit.common import paths
from tabfit.common.errors import TabfitError
from tabfit.common.files import compute_sha256, read_json
from tabfit.modeling.serialization.model_file import load_model
from tabfit.registry.loading import read_registry
from tabfit.registry.tags import Version
from tabfit.registry.version_files import VersionFiles
lazy from tabfit.common.settings import load_params, parse_settings
lazy from tabfit.modeling.model import Model
lazy from tabfit.registry.artifacts import ModelArtifacts
lazy from tabfit.splitting.settings import SplitSettings

FIRST = "+first"
REFIT = "+refit"
# After a version, these name its model that never saw the test rows, or that on all rows.
PATHS_BY_SUFFIX = {FIRST: paths.MODEL, REFIT: paths.REFIT}


@dataclass(frozen=True)
class WorkspaceFiles:
    """The pipeline's files in a project's directory, with the interface of `VersionFiles`."""

    root: Path

    def read_text(self, path: Path) -> str:
        return self.fetch_file(path).read_text()

    def fetch_file(self, path: Path) -> Path:
        return self.root / path


@dataclass(frozen=True)
class ResolvedModel:
    model: Model
    label: str  # Such as v2.0.0, or models/model.joblib.
    files: VersionFiles | WorkspaceFiles

    def read_training_rows(self) -> pd.DataFrame:
        path = paths.TABLE if self.model.card.get("refit") else paths.TRAIN
        file, expected = self.files.fetch_file(path), self.model.card.get("sha256", {}).get("data")
        if not file.is_file() or compute_sha256(file) != expected:
            raise TabfitError(
                f"The rows that {self.label} was trained on are not in its project's {path}. "
                "Run `tabfit run` or `dvc pull` there, or name a registered version."
            )
        return pd.read_parquet(file)

    def read_table(self, path: Path) -> pd.DataFrame:
        """Read another table of the run that made the model, such as its test rows."""
        return pd.read_parquet(self.files.fetch_file(path))

    def read_params(self) -> dict[str, Any]:
        return dict(YAML(typ="safe", pure=True).load(self.files.read_text(paths.PARAMS)))

    def load_artifacts(self) -> ModelArtifacts:
        """Load the tables of the run that made the model."""
        training_rows = self.read_training_rows()  # This verifies that the files are the model's.
        train = self.read_table(paths.TRAIN) if self.model.card.get("refit") else training_rows
        test, keys, out_of_fold = map(self.read_table, (paths.TEST, paths.KEYS, paths.OUT_OF_FOLD))
        split = parse_settings("split", self.read_params().get("split"), SplitSettings)
        serves_refit = isinstance(self.files, VersionFiles) and self.files.version.serves_refit
        return ModelArtifacts(
            self.label, self.model, train, test, keys, out_of_fold, split, serves_refit
        )


def resolve_model(spec: str | None = None, trust_code: bool = False) -> ResolvedModel:
    """Load a model by its path or its version. None means production, if there is one."""
    if spec is None:
        return _load_default_model(trust_code)
    path = Path(spec)
    if path.is_file() or path.suffix == paths.MODEL.suffix or len(path.parts) > 1:
        return _load_file(path, trust_code)
    name, suffix = split_suffix(spec)
    return load_version(read_registry().find_version(name), suffix)


def split_suffix(spec: str) -> tuple[str, str]:
    suffix = next(filter(spec.endswith, PATHS_BY_SUFFIX), "")
    return spec.removesuffix(suffix), suffix


def load_version(version: Version, suffix: str = "") -> ResolvedModel:
    """Load the model that `suffix` names, or else the one that the version serves."""
    files = VersionFiles(version)
    path = PATHS_BY_SUFFIX[suffix or (REFIT if version.serves_refit else FIRST)]
    # The project's own history records this file's hash, so its code is the project's own.
    model = load_model(files.fetch_file(path), trust_code=True)
    return ResolvedModel(model, version.name + suffix, files)


def load_artifacts(version: Version) -> ModelArtifacts:
    """Load a version's first model, which its test rows can score, with its tables."""
    resolved = load_version(version, FIRST)
    return ResolvedModel(resolved.model, version.name, resolved.files).load_artifacts()


def is_refit_default() -> bool:
    """Return whether the workspace is split by time, and has a refit of its current model."""
    card_paths = [paths.MODEL_CARD, paths.REFIT.with_suffix(".json")]
    if not all(path.exists() for path in (paths.PARAMS, paths.REFIT, *card_paths)):
        return False
    # After `tabfit run train`, the refit is still that of an earlier run.
    plan_hashes = {read_json(path)["sha256"]["parameters"] for path in card_paths}
    return len(plan_hashes) == 1 and (load_params().get("split") or {}).get("method") == "time"


def _load_default_model(trust_code: bool) -> ResolvedModel:
    registry = read_registry()
    if registry.production:
        return load_version(registry.production)
    if registry.changes:  # The pipeline's latest model may be the very one that was withdrawn.
        raise TabfitError(
            "The production model was withdrawn, and none replaces it. Run `tabfit rollback "
            "VERSION` or `tabfit promote`, or name a model with --model."
        )
    return _load_file(paths.REFIT if is_refit_default() else paths.MODEL, trust_code)


def _load_file(path: Path, trust_code: bool) -> ResolvedModel:
    model = load_model(path, trust_code)
    depth = len((paths.REFIT if model.card.get("refit") else paths.MODEL).parts)
    root = path.absolute().joinpath(*[".."] * depth).resolve()
    return ResolvedModel(model, str(path), WorkspaceFiles(root))
