"""How often `tabfit experiments` names a winner by chance, and how often it finds a real one."""

from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.process import run_cli
from benchmarks.tables import read_table
from tabfit.features.preparation import prepare_features
from tabfit.features.prepared import PreparedFeatures
from tabfit.features.settings import PreprocessSettings
from tabfit.metrics.objectives import get_objective
from tabfit.modeling.candidates import CompareSettings
from tabfit.modeling.cross_validation import evaluate_candidate
from tabfit.registry.experiments.verdicts import measure_difference
from tabfit.schema.settings import DataSettings
from tabfit.schema.table import parse_table
from tabfit.splitting.folds import FoldSplitter

EXPERIMENT_COUNT = 5
SAMPLE_COUNT, SEED_COUNT, SWEEPS_PER_SAMPLE = 20, 10, 10
POWER_TRIALS = 40
RMSE = get_objective("rmse")


def prepare_table(frame: pd.DataFrame) -> PreparedFeatures:
    table = parse_table(frame, DataSettings(source="table", target="price"))
    splitter = FoldSplitter(len(frame), fold_count=4)
    return prepare_features(table.frame, table.schema, PreprocessSettings(steps=[]), splitter)


def predict_out_of_fold(features: PreparedFeatures, seed: int) -> pd.DataFrame:
    result = evaluate_candidate("xgboost", features, CompareSettings(preset="fast", seed=seed))
    assert result
    return pd.DataFrame({"actual": features.y, "prediction": result.oof_predictions})


def is_better(run: pd.DataFrame, baseline: pd.DataFrame) -> bool:
    return measure_difference(run, baseline, RMSE, EXPERIMENT_COUNT).verdict == "better"


def count_false_winners(data: Path, random: np.random.Generator) -> int:
    """Each sweep draws a baseline and five experiments from runs that differ only by seed."""
    diamonds, count = read_table("diamonds", data), 0
    for _ in range(SAMPLE_COUNT):
        features = prepare_table(diamonds.sample(2000, random_state=random))
        runs = [predict_out_of_fold(features, seed) for seed in range(SEED_COUNT)]
        for _ in range(SWEEPS_PER_SAMPLE):
            baseline, *others = random.choice(SEED_COUNT, EXPERIMENT_COUNT + 1, replace=False)
            count += any(is_better(runs[other], runs[baseline]) for other in others)
    return count


def measure_power(random: np.random.Generator) -> tuple[int, float]:
    """The experiment adds a weak input. Return the detections, and the mean change of error."""
    count, changes = 0, []
    for trial in range(POWER_TRIALS):
        frame = pd.DataFrame(random.normal(size=(5000, 4)), columns=["a", "b", "c", "weak"])
        signal = np.sin(2 * frame["a"]) + frame["b"] + 0.27 * frame["weak"]
        frame["price"] = signal + random.normal(size=len(frame))
        baseline = predict_out_of_fold(prepare_table(frame.drop(columns="weak")), 2 * trial)
        run = predict_out_of_fold(prepare_table(frame), 2 * trial + 1)
        count += is_better(run, baseline)
        changes.append(measure_difference(run, baseline, RMSE, EXPERIMENT_COUNT).change)
    return count, float(np.mean(changes))


def main(data: Path) -> None:
    """Use samples of the diamonds in the directory `data`, and generated tables."""
    random = np.random.default_rng(0)
    sweep_count = SAMPLE_COUNT * SWEEPS_PER_SAMPLE
    print(f"{count_false_winners(data, random)} of {sweep_count} seed sweeps name a winner.")
    count, change = measure_power(random)
    print(f"{count} of {POWER_TRIALS} changes of {change:.1%} are called better.")


if __name__ == "__main__":
    run_cli(main)
