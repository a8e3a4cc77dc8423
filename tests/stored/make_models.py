"""Archive models that use every stored class and field: `python -m tests.stored.make_models`.

The script only runs commands, so it works with the tabfit of any release. Run it once for each
format, with that release installed. An archive that a release has shipped with never changes.
"""

import json
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from tests.stored.archives import write_archive
from tests.support.projects import Project
from tests.support.tables import make_sales

# Compiled under a relative name, so that the stored bytecode holds no path of this machine.
CUSTOM_CODE = '''
SOURCE = """
import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin

class Doubler(BaseEstimator):
    def fit_transform(self, X, y=None):
        return self.transform(X)

    def transform(self, X):
        return 2 * X

class LeastSquares(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        self.intercept_ = y.mean()
        self.coef_ = np.linalg.lstsq(np.asarray(X), y - self.intercept_)[0]
        return self

    def predict(self, X):
        return np.asarray(X) @ self.coef_ + self.intercept_
"""
__file__ = "custom/own.py"
exec(compile(SOURCE, __file__, "exec"))
'''
TREES = {"learner": "xgboost", "n_estimators": 20, "max_depth": 3}
NETWORK = {"learner": "network", "hidden_layer_sizes": [8, 4], "epochs": 5}
LABEL_STEPS = [
    {"use": "impute", "columns": ["zone"], "strategy": "most_frequent", "keep": True},
    {"use": "impute", "columns": ["heating"], "strategy": "constant", "fill_value": "unknown"},
    {"use": "one_hot", "columns": ["zone", "rooms"], "min_frequency": 20, "keep": True},
    {"use": "one_hot", "columns": ["heating", "kind"], "max_categories": 3},
    {"use": "ordinal", "columns": ["zone"]},
    {"use": "buckets", "columns": ["size"], "edges": [60, 90], "as_categories": True, "keep": True},
    {"use": "date_parts", "parts": ["year", "month", "day", "weekday", "hour"]},
]
NUMBER_STEPS = [
    {"use": "blank_indicator"},
    {"use": "standardise", "columns": ["age"], "keep": True},
    {"use": "min_max", "columns": ["age"], "low": -1, "high": 2, "clip": False, "keep": True},
    {"use": "quantile", "columns": ["age", "rooms"], "output_distribution": "normal", "keep": True},
    {"use": "impute", "columns": ["age"], "strategy": "constant", "fill_value": -1, "keep": True},
    {"use": "impute_neighbours", "columns": ["age", "size"], "n_neighbors": 2},
    {"use": "log", "columns": ["noise"]},
    {"use": "clusters", "n_clusters": 3, "gamma": 2, "weighted": True},
    {"use": "drop_unimportant", "columns": ["size", "noise", "rooms"], "threshold": "mean"},
]
CUSTOM_STEPS = [{"use": "custom.own.Doubler", "columns": ["size"]}]


def make_table(row_count, seed):
    frame, random = make_sales(row_count, seed), np.random.default_rng(seed)
    return frame.assign(
        age=np.where(random.random(row_count) < 0.1, np.nan, random.integers(1, 90, row_count)),
        zone=random.choice(["north", "south", "isle", None], row_count, p=[0.5, 0.35, 0.03, 0.12]),
        heating=random.choice(["gas", "oil", "wood", None], row_count),
    )


def make_localized_table(row_count, seed):
    """Return text with decimal commas, day-first dates, a unit, fractions and a sentinel."""
    frame, random = make_table(row_count, seed), np.random.default_rng(seed)
    sold = pd.to_datetime(frame["sold"])
    fractions = random.uniform(0.01, 0.3, row_count).round(2)
    frame["price"] += 300 * fractions
    frame["rate"] = fractions if seed == 0 else [f"{fraction:.0%}" for fraction in fractions]
    frame["size"] = frame["size"].astype(str) + " m²"
    frame["age"] = frame["age"].fillna(-999)
    frame = frame.astype("str").apply(lambda column: column.str.replace(".", ","))
    return frame.assign(
        id=[f"A{number:05}" for number in range(row_count)],
        sold=sold.dt.strftime("%d/%m/%Y"),
        listed=(sold - pd.Timedelta(days=30)).dt.strftime("%m/%d/%Y"),
    )


def make_projected_table(row_count, seed):
    frame = make_table(row_count, seed)
    return frame.assign(latitude=frame["latitude"] * 1e5, longitude=frame["longitude"] * 1e5)


def make_swapped_table(row_count, seed):
    """Return a table whose first coordinate is the longitude."""
    frame = make_table(row_count, seed)
    return frame.assign(latitude=frame["longitude"] + 130, longitude=frame["latitude"])


def make_hourly_table(row_count, seed):
    random, hours = np.random.default_rng(seed), np.arange(row_count) + 5 * seed
    days = np.datetime64("2022-03-01") + (hours // 24).astype("m8[D]")
    level = 40 * np.sin(hours / 30) + 30 * np.sin(hours / 24 * 2 * np.pi)
    price = np.round(level + random.normal(0, 5, row_count), 1)
    return pd.DataFrame({"day": days.astype(str), "hour": hours % 24, "price": price})


def make_capped_table(row_count, seed):
    frame = make_table(row_count, seed)
    return frame.assign(price=frame["price"].clip(300, 560))


def make_repetitive_table(row_count, seed):
    return make_table(row_count, seed)[["rooms", "kind", "price"]]


def make_case(make_frame=make_table, row_count=200, steps=(), learners=(TREES,), **changes):
    candidates = {f"member_{index}": dict(learner) for index, learner in enumerate(learners)}
    changes = {key.replace("__", "."): value for key, value in changes.items()}
    defaults = {"preprocess.steps": list(steps), "compare.candidates": candidates, "split.folds": 3}
    return make_frame, row_count, defaults | changes


COORDINATES = {"data__columns": {"coordinates": ["latitude", "longitude"]}}
CASES = {
    "localized": make_case(make_localized_table, learners=[{"learner": "linear"}]),
    "projected": make_case(make_projected_table, steps=[{"use": "place"}], **COORDINATES),
    "swapped": make_case(make_swapped_table, steps=[{"use": "place"}], **COORDINATES),
    "hourly": make_case(
        make_hourly_table,
        600,
        [{"use": "moment", "columns": ["day", "hour"], "clock": True}],
        preprocess__target="log",
    ),
    "capped": make_case(
        make_capped_table, 1400, learners=[TREES, NETWORK, {"learner": "ridge"}], train__level=0.8
    ),
    "repetitive": make_case(make_repetitive_table, 60, learners=[{"learner": "mean"}]),
    "labels": make_case(steps=LABEL_STEPS, learners=[{"learner": "ridge"}], compare__metric="mae"),
    "numbers": make_case(steps=NUMBER_STEPS, learners=[{"learner": "ridge"}]),
    "tree": make_case(learners=[{"learner": "tree", "max_depth": 4}], preprocess__target="root"),
    "forest": make_case(
        learners=[{"learner": "random_forest", "n_estimators": 3}],
        preprocess__target="standardised",
    ),
    "svr": make_case(learners=[{"learner": "svr", "kernel": "poly", "degree": 2, "coef0": 1}]),
    "code_imported": make_case(
        steps=[{"use": "sklearn.preprocessing.RobustScaler", "columns": ["size"]}],
        learners=[{"learner": "sklearn.linear_model.Ridge"}],
    ),
    "code_custom": make_case(
        steps=[{"use": "standardise", "columns": ["noise"]}, *CUSTOM_STEPS],
        learners=[{"learner": "custom.own.LeastSquares"}],
    ),
}


def store_case(directory, make_frame, row_count, changes):
    """Write `model.joblib`, `rows.csv` and the model's predictions of them, `expected.csv`."""
    directory.mkdir()
    make_frame(row_count, 0).to_csv(directory / "table.csv", index=False)
    new_rows = make_frame(20, 1)
    new_rows.iloc[0, 1], new_rows.iloc[1, 0] = new_rows.iloc[0, 1] * 1000, None
    if make_frame is make_localized_table:
        new_rows.iloc[0, 1] = "5000,5 m²"
    new_rows.to_csv(directory / "rows.csv", index=False)
    Project(directory).run("tabfit", "init", "project", "--data", "table.csv", "--target", "price")
    project = Project(directory / "project")
    project.set(changes)
    (directory / "project/custom/own.py").write_text(CUSTOM_CODE)
    project.run("tabfit", "run", "train")
    project.run("tabfit", "predict", "../rows.csv", "--explain", "-o", "../expected.csv")
    (directory / "project/models/model.joblib").move_into(directory)
    card = json.loads((directory / "project/models/model.json").read_text())
    shutil.rmtree(directory / "project")
    (directory / "table.csv").unlink()
    return card["format"]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        (format_number,) = {
            store_case(Path(temporary, name), *case) for name, case in CASES.items()
        }
        write_archive(Path(temporary), f"format_{format_number}_models")
