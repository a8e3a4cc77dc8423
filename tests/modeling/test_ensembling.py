from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from tabfit.features.preparation import prepare_features
from tabfit.features.settings import PreprocessSettings
from tabfit.metrics.objectives import get_objective
from tabfit.modeling.ensembling import (
    PredictionCosts,
    cross_fit_ensemble,
    fit_ensemble_weights,
    limit_influence,
    prune_members,
)
from tabfit.modeling.training import _find_preferred
from tests.support.tables import make_random_splitter, make_sales, parse_frame

RANDOM = np.random.default_rng(0)
Y = RANDOM.normal(0, 10, 3000)
NO_COSTS = PredictionCosts(np.zeros(2), 0)


@pytest.mark.parametrize("metric", ["rmse", "mae"])
def test_members_weigh_by_their_precision_and_a_useless_one_is_dropped(metric):
    predictions = (Y[:, None] * [1, 1, 0] + RANDOM.normal(0, [1, 2, 10], (3000, 3))).T
    weights = fit_ensemble_weights(predictions, Y, np.ones(3000), get_objective(metric))
    assert weights[:2] == pytest.approx([0.8, 0.2], abs=0.05)
    assert weights[2] < 0.01


@pytest.mark.parametrize(("cost", "expected"), [(1, [0.8, 0.2]), (100, [1, 0])])
def test_a_member_stays_only_if_it_gains_enough_for_its_time(cost, expected):
    predictions = (Y[:, None] + RANDOM.normal(0, [1, 2], (3000, 2))).T
    rows = predictions, Y, np.ones(3000), get_objective("rmse")
    costs = PredictionCosts(np.array([1, cost]), doubling_penalty=0.05)
    assert prune_members(np.array([0.8, 0.2]), costs, *rows).tolist() == expected


def test_one_gross_error_does_not_decide_the_weights():
    predictions = Y + np.random.default_rng(1).normal(size=(2, 3000))
    predictions[:, 0] += [40, 80]
    row_weights = limit_influence(predictions, Y, np.ones(3000))
    assert (row_weights[1:] == 1).all()
    objective = get_objective("rmse")
    assert fit_ensemble_weights(predictions, Y, np.ones(3000), objective)[0] > 0.8
    assert fit_ensemble_weights(predictions, Y, row_weights, objective)[0] < 0.56


def test_weights_cannot_stand_in_for_a_trend():
    predictions = (0.8 * (Y + 100)[:, None] + RANDOM.normal(size=(3000, 2))).T
    weights = fit_ensemble_weights(predictions, Y + 100, np.ones(3000), get_objective("rmse"))
    assert weights.sum() == pytest.approx(1)


@pytest.mark.parametrize(("noise", "is_kept"), [(0.02, False), (0.5, True)])
def test_other_members_join_the_preferred_one_only_for_a_clear_gain(noise, is_kept):
    frame, schema = parse_frame(make_sales(600))
    features = prepare_features(
        frame, schema, PreprocessSettings(steps=[]), make_random_splitter(frame)
    )
    shared, own = np.random.default_rng(0).normal(size=(2, 600))
    predictions = features.y + shared + noise * np.array([own, -own])
    weights, _ = cross_fit_ensemble(
        predictions, features, get_objective("rmse"), True, NO_COSTS, np.array([True, False])
    )
    assert (weights[1] > 0) == is_kept


def test_a_folds_own_targets_do_not_shape_its_weights():
    frame, schema = parse_frame(make_sales(600))
    features = prepare_features(
        frame, schema, PreprocessSettings(steps=[]), make_random_splitter(frame)
    )
    predictions, objective = features.y + RANDOM.normal(size=(2, 600)), get_objective("rmse")
    own, other = features.folds[0].valid, features.folds[1].valid
    _, before = cross_fit_ensemble(predictions, features, objective, True, NO_COSTS)
    features.y[own] = predictions[0, own]
    _, after = cross_fit_ensemble(predictions, features, objective, True, NO_COSTS)
    np.testing.assert_array_equal(before[own], after[own])
    assert not np.allclose(before[other], after[other])


@pytest.mark.parametrize(("copy_count", "expected"), [(20, [True, False]), (2, [False, False])])
def test_candidates_that_recall_are_preferred_only_where_rows_often_repeat(copy_count, expected):
    table = make_sales(100)
    frame, schema = parse_frame(pd.concat([table, table[:copy_count]], ignore_index=True))
    results = [SimpleNamespace(error=1, training_error=error) for error in (0.01, 0.8)]
    assert _find_preferred(results, frame, schema).tolist() == expected
