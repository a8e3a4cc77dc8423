"""Other losses for learners that can only minimise squared error."""

from dataclasses import replace

import numpy as np

from tabfit.learners.proxy import fit_proxy_model
from tabfit.learners.task import Dataset, Task
from tabfit.metrics.losses import SquaredLoss


def reweight_for_loss(task: Task) -> Dataset:
    """Return rows whose weighted least-squares fit approximates a fit under `task.loss`.

    This is one step of iteratively reweighted least squares, from a proxy model with that loss.
    """
    train = task.train
    if task.loss == SquaredLoss():
        return train
    proxy_model = fit_proxy_model(train.X, train.y, weights=train.weights, loss=task.loss)
    _, weights = task.loss.compute_gradients(train.y, proxy_model.predict(train.X))
    if train.weights is not None:
        weights = weights * train.weights
    return replace(train, weights=weights / np.mean(weights))
