"""Fit the feature pipeline on each fold's training rows, and on all training rows."""

from tabfit.common import paths
from tabfit.common.files import (
    write_json,
)
from tabfit.common.settings import read_settings
from tabfit.features.preparation import prepare_features
from tabfit.features.settings import PreprocessSettings
from tabfit.modeling.candidates import CompareSettings
from tabfit.modeling.intermediates import write_features
from tabfit.project.stage import run_stage
from tabfit.schema.loading import read_schema
from tabfit.splitting.loading import read_train
from tabfit.splitting.settings import SplitSettings
from tabfit.splitting.validation import make_splitter


def main() -> None:
    frame, schema = read_train(), read_schema()
    splitter = make_splitter(frame, schema, read_settings("split", SplitSettings))
    settings = read_settings("preprocess", PreprocessSettings)
    objective = read_settings("compare", CompareSettings).objective
    features = prepare_features(frame, schema, settings, splitter, objective)
    write_features(features)
    names = features.pipeline.feature_names
    choices = {
        "trials": features.trials,
        "preprocess": features.settings.model_dump(exclude_none=True),
        "dropped_rows": len(features.full_train.valid),
        "outlier_rows": frame.index[features.outlier_indices].tolist(),
        "time_columns": features.time_proxies,
        "features": names,
    }
    write_json(choices, paths.FEATURE_CHOICES)
    steps = ", ".join(step.label for step in features.settings.steps) or "none"
    print(f"{len(names)} features. Steps: {steps}. Target: {features.target_method}.")
    if len(outliers := frame[schema.target].iloc[features.outlier_indices]):
        examples = ", ".join(f"row {row + 1}: {value:g}" for row, value in outliers[:5].items())
        print(f"Training leaves out {len(outliers):,} grossly wrong targets, such as {examples}.")


if __name__ == "__main__":
    run_stage(main)
