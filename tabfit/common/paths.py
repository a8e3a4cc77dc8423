"""The paths of a project's files.

Paths are relative to the working directory, so a queued experiment writes into its own copy.
"""

import os
from pathlib import Path

PARAMS = Path("params.yaml")
PIPELINE = Path("dvc.yaml")
LOCK = Path("dvc.lock")
CUSTOM = Path("custom")
RAW = Path("data/raw")
DOWNLOADS = Path(".cache/downloads")
MEMBER_CACHE = Path(".cache/members")
STAGE_LOCKS = Path(".cache/running")
VERSIONS = Path("versions.json")
# The last valid params.yaml. Validating one imports every learner, which takes seconds.
CHECKED_PARAMS = Path(".cache/checked.yaml")

TABLE = Path("data/table/table.parquet")
EXTERNAL_TEST = Path("data/table/test.parquet")
TABLE_PARTITIONS = Path("data/table/parts")
SCHEMA = Path("data/table/schema.json")
READING = Path("data/table/reading.json")

TRAIN = Path("data/split/train.parquet")
TEST = Path("data/split/test.parquet")
TRAIN_PARTITIONS = Path("data/split/train_parts")
TEST_PARTITIONS = Path("data/split/test_parts")
KEYS = Path("data/split/keys.parquet")
SPLIT = Path("reports/split.json")

FEATURES = Path("data/features.joblib")
FEATURE_CHOICES = Path("reports/features.json")
CANDIDATES = Path("data/candidates")
TUNED = Path("data/tuned.joblib")
TRIALS = Path("reports/trials.csv")

MODEL = Path("models/model.joblib")
MODEL_CARD = Path("models/model.json")
OUT_OF_FOLD = Path("data/out_of_fold.parquet")
LEADERBOARD = Path("reports/leaderboard.csv")
CV_METRICS = Path("metrics/cv.json")
REFIT = Path("models/refit/model.joblib")

TEST_METRICS = Path("metrics/test.json")
EVALUATION = Path("reports/evaluation.json")
PREDICTIONS = Path("reports/predictions.csv")
TEST_PLOT_DATA = Path("reports/plots/test.csv")

AUDIT = Path("reports/audit.json")
EXPLORATION = Path("reports/explore.json")
EXPLORE_PAGE = Path("reports/explore.html")
EXPLORE_SECTION = Path("data/explore_section.html")
FEATURE_ANALYSIS = Path("data/feature_analysis.json")
ANALYSIS = Path("reports/analysis.json")
RATIOS = Path("reports/ratios.csv")
REPORT = Path("reports/report.html")
SUMMARY = Path("reports/summary.md")


def get_shared_path(path: Path) -> Path:
    """Return `path` in the real workspace, which queued experiments share."""
    return Path(os.environ.get("DVC_ROOT", ".")) / path


def get_candidate_path(name: str) -> Path:
    return CANDIDATES / f"{name}.joblib"
