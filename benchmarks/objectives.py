"""What training for a metric gains on that metric, and what monotonic constraints cost."""

from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from sklearn.linear_model import PoissonRegressor
from sklearn.metrics import mean_poisson_deviance
from sklearn.preprocessing import StandardScaler

from benchmarks.process import run_cli
from benchmarks.summary import append_geometric_mean, format_markdown_table
from benchmarks.tables import TABLES, read_train_test
from tabfit import AutoRegressor
from tabfit.metrics.objectives import get_objective

METRICS = ("mape", "rmsle", "mae")
CONSTRAINTS = {"king_county": ["sqft_living", "grade"]}


def compare_objectives(name: str, data: Path, preset: str) -> dict[str, float]:
    """Return each test error over that of the model that was trained for RMSE."""
    train, test = read_train_test(name, data)
    y, actual = train.pop(TABLES[name].target), test.pop(TABLES[name].target).to_numpy()

    def predict_test(metric: str, increasing: list[str] | None = None) -> np.ndarray:
        estimator = AutoRegressor(preset, metric=metric, increasing=increasing, split="random")
        return estimator.fit(train, y).predict(test)

    def compute_ratio(metric: str, predictions: np.ndarray) -> float:
        compute_error = get_objective(metric).compute_error
        return compute_error(actual, predictions) / compute_error(actual, reference)

    reference = predict_test("rmse")
    ratios = {metric: compute_ratio(metric, predict_test(metric)) for metric in METRICS}
    if name in CONSTRAINTS:
        ratios["constrained rmse"] = compute_ratio("rmse", predict_test("rmse", CONSTRAINTS[name]))
    print(name, ratios, flush=True)
    return ratios


def compare_poisson_deviances(data: Path, preset: str) -> dict[str, float]:
    """Model claims per unit of exposure, weighted by the exposure."""
    train, test = read_train_test("claims", data)
    X, count = pd.concat([train, test]), len(train)
    exposures = X.pop("exposure").to_numpy()
    rates = X.pop(TABLES["claims"].target).to_numpy() / exposures
    one_hot = pd.get_dummies(X)
    categorical = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    models = {
        "tabfit": (AutoRegressor(preset, metric="poisson"), X),
        "PoissonRegressor": (PoissonRegressor(alpha=1e-4), StandardScaler().fit_transform(one_hot)),
        "LightGBM": (lightgbm.LGBMRegressor(objective="poisson", verbose=-1), categorical),
    }
    deviances = {}
    for name, (model, inputs) in models.items():
        model.fit(inputs[:count], rates[:count], sample_weight=exposures[:count])
        deviances[name] = mean_poisson_deviance(
            rates[count:], model.predict(inputs[count:]), sample_weight=exposures[count:]
        )
    return deviances


def main(
    data: Path,
    *,
    tables: tuple[str, ...] = ("king_county", "ames", "diamonds", "hdb"),
    preset: str = "default",
) -> None:
    """Compare objectives on a seeded fifth of each table in the directory `data`."""
    print("Poisson deviance:", compare_poisson_deviances(data, preset), flush=True)
    ratios = pd.DataFrame({name: compare_objectives(name, data, preset) for name in tables}).T
    print(format_markdown_table(append_geometric_mean(ratios)))


if __name__ == "__main__":
    run_cli(main)
