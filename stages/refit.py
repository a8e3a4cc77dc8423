"""Fit the chosen settings on all rows, as a second model that no test metric scores."""

lazy import numpy as np
lazy import pandas as pd

from tabfit.common import paths
from tabfit.common.files import compute_sha256, write_text
from tabfit.common.settings import read_settings
from tabfit.modeling.refit_settings import RefitSettings
from tabfit.project.stage import run_stage
from tabfit.splitting.settings import SplitSettings
lazy from tabfit.modeling.serialization.model_file import load_model, save_model
lazy from tabfit.modeling.training import refit_model
lazy from tabfit.schema.loading import read_schema
lazy from tabfit.splitting.loading import read_test, read_train, read_unused
lazy from tabfit.splitting.validation import make_splitter

PLACEHOLDER = "With `refit.enabled: true`, the model of all rows is stored here.\n"


def main() -> None:
    split = read_settings("split", SplitSettings)
    if not read_settings("refit", RefitSettings).is_enabled(split.method):
        # DVC warns of an empty output directory.
        write_text(PLACEHOLDER, paths.REFIT.with_name("README.md"))
        return
    schema, model = read_schema(), load_model(paths.MODEL, trust_code=True)
    test, unused = read_test().dropna(subset=schema.target), read_unused()
    test = test[schema.read_weights(test) > 0]
    frame = pd.concat([read_train(), test, unused], ignore_index=True)
    oof_predictions = pd.read_parquet(paths.OUT_OF_FOLD)["prediction"]
    predictions = np.concatenate(
        [oof_predictions, model.predict(test), np.full(len(unused), np.nan)]
    )
    refitted = refit_model(model, frame, make_splitter(frame, schema, split), predictions)
    hashes = model.card["sha256"] | {"data": compute_sha256(paths.TABLE)}
    facts = {"rows": len(frame), "refit": True, "cv": model.card["cv"], "sha256": hashes}
    save_model(refitted, paths.REFIT, facts)
    print(f"Refitted on all {len(frame):,} rows: {paths.REFIT}")


if __name__ == "__main__":
    run_stage(main)
