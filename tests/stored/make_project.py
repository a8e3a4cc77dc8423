"""Store a project and models in today's format: `python -m tests.stored.make_project`.

Run it once for each new format. An archive that a release has shipped with is never made again.
"""

import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from tabfit.features.catalog import STEPS
from tabfit.modeling.serialization.card import FORMAT
from tabfit.modeling.serialization.model_file import load_model, save_model
from tests.stored.archives import write_archive
from tests.support.fitting import fit_test_model
from tests.support.projects import create_test_project
from tests.support.tables import make_sales

# A blend drops the learners that it does not need, so each is also stored alone.
LEARNERS = {
    "xgboost": {"n_estimators": 10},
    "lightgbm": {"n_estimators": 10},
    "extra_trees": {"n_estimators": 3},
    "network": {"hidden_layer_sizes": [8], "epochs": 5},
    "kernel": {},
    "ridge": {},
    "svr": {},
}
# Users' own classes are left out: they are stored as bytecode, which lasts one Python release.
ALL_STEPS = [
    {"use": "blank_indicator", "columns": ["age"]},
    {"use": "impute_neighbours", "columns": ["age", "size"]},
    {"use": "impute", "columns": ["rooms"]},
    {"use": "place"},
    {"use": "moment"},
    {"use": "date_parts"},
    {"use": "elapsed", "columns": ["sold", "age"]},
    {"use": "integer_codes", "columns": ["rooms"]},
    {"use": "clusters", "n_clusters": 3},
    {"use": "text"},
    {"use": "target_encoding", "columns": ["kind"]},
    {"use": "frequency", "columns": ["kind"]},
    {"use": "ordinal", "columns": ["kind"], "order": ["flat", "terrace", "villa"], "keep": True},
    {"use": "one_hot", "columns": ["kind"]},
    {"use": "found_ratios", "columns": ["size", "rooms", "age"]},
    {"use": "ratio", "columns": ["size", "age"]},
    {"use": "similarity", "columns": ["age"], "value": 30, "gamma": 0.01},
    {"use": "buckets", "columns": ["age"], "keep": True},
    {"use": "quantile", "columns": ["noise"], "n_quantiles": 10},
    {"use": "min_max", "columns": ["noise"]},
    {"use": "log", "columns": ["size"]},
    {"use": "root", "columns": ["age"]},
    {"use": "power", "columns": ["rooms"], "exponent": 2},
    {"use": "standardise", "columns": ["size"]},
    {"use": "drop_constant", "columns": ["size", "noise"]},
    {"use": "drop_unimportant", "columns": ["size", "noise"]},
    {"use": "drop", "columns": ["latitude"]},
]


def make_table(rows, seed):
    raw_frame, random = make_sales(rows, seed), np.random.default_rng(seed)
    words = ["bright", "quiet", "roomy", "dated", "sunny", "garden", "cellar", "view"]
    return raw_frame.assign(
        age=np.where(random.random(rows) < 0.1, np.nan, random.integers(1, 90, rows)),
        zone=random.choice(["north", "south"], rows),
        remark=[" ".join(random.choice(words, 4)) for _ in range(rows)],
    )


def store_project(directory):
    assert {step["use"] for step in ALL_STEPS} == set(STEPS), "Add the new step to ALL_STEPS."
    raw_frame = make_table(250, 0)
    project = create_test_project(directory, raw_frame)
    project.set({"preprocess.steps": ALL_STEPS, "preprocess.target": "log", "refit.enabled": True})
    project.run("dvc", "remote", "add", "--default", "store", "../remote")
    project.run("tabfit", "run")
    project.run("tabfit", "promote")

    models = {
        "production": load_model(project.directory / "models/model.joblib"),
        "production+refit": load_model(project.directory / "models/refit/model.joblib"),
    }
    for learner, settings in LEARNERS.items():
        name = f"../models/{learner}.joblib"
        models[name] = fit_test_model(raw_frame, {"learner": learner, **settings})
        save_model(models[name], project.directory / name, {})
    rows = make_table(30, 1)
    rows.loc[0, ["size", "kind", "latitude"]] = 5000, "castle", 10  # For the warnings.
    rows.to_csv(directory / "rows.csv", index=False)
    expected = {name: model.predict_details(rows, explain=True) for name, model in models.items()}
    pd.concat(expected, names=["model", "row"]).to_csv(directory / "expected.csv")

    # What is left is a fresh clone with its table, beside the remote.
    project.run("git", "clean", "-dfX", "--quiet")
    (project.directory / "data/raw").mkdir(parents=True, exist_ok=True)
    (directory / "sales.csv").replace(project.directory / "data/raw/sales.csv")
    for name in ("logs", "hooks"):
        shutil.rmtree(project.directory / ".git" / name)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        store_project(Path(temporary))
        write_archive(Path(temporary), f"format_{FORMAT}")
