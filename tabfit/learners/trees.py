"""A sum of trees from any library, held in XGBoost's format."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
lazy import xgboost

from tabfit.learners.compiled.tree_nodes import TreeNodes
from tabfit.learners.ubjson import find_string
lazy from tabfit.learners.compiled.binned_trees import BinnedTrees

# In rows times trees. For a smaller batch, preparing the binned form would cost more than it saves.
MIN_BINNED_WORK = 250_000


@dataclass(frozen=True)
class TreeEnsemble:
    model_bytes: bytes

    @classmethod
    def from_booster(cls, booster: xgboost.Booster) -> Self:
        return cls(bytes(booster.save_raw("ubj")))

    @cached_property
    def booster(self) -> xgboost.Booster:
        # One thread, since callers distribute folds and batches over the cores.
        return xgboost.Booster({"nthread": 1}, model_file=bytearray(self.model_bytes))

    @property
    def iteration_count(self) -> int:
        return len(self._nodes.roots) - 1

    @property
    def node_count(self) -> int:
        return int(self._nodes.roots[-1])

    def predict(self, X: np.ndarray, tree_count: int = 0) -> np.ndarray:
        """Return XGBoost's prediction from the first `tree_count` trees, or from all for 0."""
        base_score, feature_count, has_log_link = self._header
        X = X.astype(np.float32, copy=False)
        if X.shape[1] != feature_count:
            raise ValueError(f"the trees take {feature_count} features, not {X.shape[1]}")
        if not tree_count and len(X) * self.iteration_count > MIN_BINNED_WORK and self._binned:
            totals = self._binned.predict(X, base_score)
        else:
            totals = np.full(len(X), base_score, np.float32)
            self._nodes.add_outputs(X, totals, tree_count or self.iteration_count)
        return np.exp(totals, dtype=float) if has_log_link else totals.astype(float)

    @cached_property
    def _header(self) -> tuple[float, int, bool]:
        """The base score before the link, the number of features, and whether the link is a log."""
        base_score = float(find_string(self.model_bytes, "base_score").strip("[]"))
        feature_count = int(find_string(self.model_bytes, "num_feature"))
        if self._nodes.features.max() >= feature_count:
            raise ValueError("a tree splits on a feature that it does not have")
        has_log_link = find_string(self.model_bytes, "objective", "name") == "reg:gamma"
        return math.log(base_score) if has_log_link else base_score, feature_count, has_log_link

    @cached_property
    def _nodes(self) -> TreeNodes:
        return TreeNodes.from_model(self.model_bytes)

    @cached_property
    def _binned(self) -> BinnedTrees | None:
        return BinnedTrees.from_nodes(self._nodes)

    def __getstate__(self) -> dict[str, Any]:
        return {"model_bytes": self.model_bytes}
