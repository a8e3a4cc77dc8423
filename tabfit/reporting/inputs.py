"""The outputs of the earlier stages, as the report reads them."""

import re
from dataclasses import dataclass
from typing import Any, Self
from urllib.parse import urlsplit

import pandas as pd
from pydantic import TypeAdapter

from tabfit.common import paths
from tabfit.common.files import compute_sha256, read_json
from tabfit.common.settings import load_params
from tabfit.evaluation.audit import AuditFinding
from tabfit.evaluation.feature_analysis import FeatureAnalysis
from tabfit.modeling.model import Model
from tabfit.modeling.serialization.model_file import load_model
from tabfit.splitting.loading import read_train

# The sections of params.yaml that the report shows. The stage's params in dvc.yaml are the same.
SECTIONS = ("data", "split", "preprocess", "compare", "tune", "train", "evaluate")
URL_SCHEME = re.compile(r"[a-z][\w+.-]*://", re.IGNORECASE)  # HTTP, or a database.


@dataclass(frozen=True)
class ReportInputs:
    params: dict[str, Any]
    model: Model
    train: pd.DataFrame
    table_sha256: str
    reading: dict[str, Any]
    findings: list[AuditFinding]
    explore_section: str
    split: dict[str, Any]
    features: dict[str, Any]
    feature_analysis: FeatureAnalysis
    feature_images: dict[str, str]
    leaderboard: pd.DataFrame
    trials: pd.DataFrame
    out_of_fold: pd.DataFrame
    evaluation: dict[str, Any]

    @classmethod
    def read_files(cls) -> Self:
        params, analyzed = load_params(), read_json(paths.FEATURE_ANALYSIS)
        return cls(
            params={name: _redact_urls(params[name]) for name in SECTIONS if name in params},
            model=load_model(paths.MODEL, trust_code=True),
            train=read_train(),
            table_sha256=compute_sha256(paths.TABLE),
            reading=read_json(paths.READING),
            findings=list(map(AuditFinding.from_json, read_json(paths.AUDIT))),
            explore_section=paths.EXPLORE_SECTION.read_text(),
            split=read_json(paths.SPLIT),
            features=read_json(paths.FEATURE_CHOICES),
            feature_analysis=TypeAdapter(FeatureAnalysis).validate_python(analyzed["analysis"]),
            feature_images=analyzed["images"],
            leaderboard=pd.read_csv(paths.LEADERBOARD, converters={"candidate": str}),
            trials=pd.read_csv(paths.TRIALS, converters={"candidate": str}),
            out_of_fold=pd.read_parquet(paths.OUT_OF_FOLD),
            evaluation=read_json(paths.EVALUATION),
        )


def _redact_urls(setting: Any) -> Any:
    """Remove the credentials and the query from each URL in `setting`, as reports are shared."""
    if isinstance(setting, dict):
        return {key: _redact_urls(value) for key, value in setting.items()}
    if isinstance(setting, str) and URL_SCHEME.match(setting):
        url = urlsplit(setting)
        return f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}"
    return setting
