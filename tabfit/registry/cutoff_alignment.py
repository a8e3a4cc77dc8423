"""Giving a candidate the training cutoff of production, for a fair comparison under a time split.

A candidate's first model has later training rows than production's, which would hide a worse
plan. Production's refit has trained on some of the candidate's test rows, which would hide a
better one. So the candidate's plan is fitted again on the period of production's first model.
"""

import numpy as np

from tabfit.common.parallel import use_serial_blas
from tabfit.modeling.model import Model
from tabfit.registry.artifacts import ModelArtifacts
lazy from tabfit.modeling.training import refit_model
lazy from tabfit.splitting.validation import make_splitter

# A table that keeps only recent rows may have less than this fraction of that period left.
MIN_ROW_FRACTION = 0.75


def align_cutoff(
    candidate: ModelArtifacts, production: ModelArtifacts, is_compared: np.ndarray
) -> Model:
    """Return the model to compare with production on the test rows that `is_compared` marks."""
    name, table = candidate.time_column, candidate.table
    if name not in production.train or table[name].dtype != production.train[name].dtype:
        return candidate.model
    is_usable = np.append(np.ones(len(candidate.train), bool), ~is_compared)
    is_in_period = (table[name] <= production.train[name].max()).to_numpy()
    is_included = is_usable & is_in_period & table[candidate.target].notna().to_numpy()
    is_aligned = np.array_equal(np.flatnonzero(is_included), np.arange(len(candidate.train)))
    if is_aligned or is_included.sum() < MIN_ROW_FRACTION * len(production.train):
        return candidate.model
    frame = table[is_included].reset_index(drop=True)
    splitter = make_splitter(frame, candidate.model.schema, candidate.split)
    with use_serial_blas():
        # In-sample predictions miscalibrate the intervals, which the comparison does not use.
        return refit_model(candidate.model, frame, splitter, candidate.model.predict(frame))
