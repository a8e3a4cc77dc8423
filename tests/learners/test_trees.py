import numpy as np
import pytest
import xgboost

from tabfit.learners import trees
from tabfit.learners.proxy import fit_proxy_model
from tabfit.learners.trees import TreeEnsemble
from tabfit.learners.ubjson import find_typed_arrays


def make_rows(seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(6000, 5)).round(1).astype(np.float32)
    y = X[:, 0] * X[:, 1] + random.normal(size=6000)
    X[::9, 0] = np.nan
    return X, y


@pytest.mark.parametrize("min_binned_work", [0, np.inf], ids=["binned", "traversed"])
@pytest.mark.parametrize(("max_depth", "row_count"), [(1, 1), (3, 257), (6, 1000), (12, 301)])
def test_predictions_equal_xgboost_bit_for_bit(max_depth, row_count, min_binned_work, monkeypatch):
    monkeypatch.setattr(trees, "MIN_BINNED_WORK", min_binned_work)
    X, y = make_rows(max_depth)
    ensemble = fit_proxy_model(X, y, 20, max_depth)
    X[1, 1], X[2, 1], X[::5, 2] = 3e38, -3e38, np.nan
    for tree_count in (0, 7):
        expected = ensemble.booster.inplace_predict(X[:row_count], iteration_range=(0, tree_count))
        np.testing.assert_array_equal(ensemble.predict(X[:row_count], tree_count), expected)
    assert (ensemble._binned is None) == (max_depth > 8)


@pytest.mark.parametrize("min_binned_work", [0, np.inf], ids=["binned", "traversed"])
@pytest.mark.parametrize("gamma", [0, 1e9], ids=["splits", "leaves"])
@pytest.mark.parametrize("objective", ["reg:gamma", "reg:absoluteerror"])
def test_other_objectives_keep_their_link(objective, gamma, min_binned_work, monkeypatch):
    monkeypatch.setattr(trees, "MIN_BINNED_WORK", min_binned_work)
    X, y = make_rows(0)
    parameters = {"objective": objective, "gamma": gamma, "max_bin": 64}
    booster = xgboost.train(parameters, xgboost.DMatrix(X, np.exp(y / 3)), 5)
    predictions = TreeEnsemble.from_booster(booster).predict(X)
    np.testing.assert_allclose(predictions, booster.inplace_predict(X), rtol=1e-6)


@pytest.mark.parametrize("key", ["left_children", "right_children", "split_indices"])
@pytest.mark.parametrize("index", [2**30, -(2**30)])
def test_a_damaged_tree_is_an_error(key, index):
    X, y = make_rows(0)
    document = bytearray(fit_proxy_model(X, y, 2).model_bytes)
    find_typed_arrays(document, key)[1][0] = index
    with pytest.raises(ValueError, match="a tree"):
        TreeEnsemble(bytes(document)).predict(X)


def test_rows_of_another_width_are_an_error():
    X, y = make_rows(0)
    with pytest.raises(ValueError, match="take 5 features, not 4"):
        fit_proxy_model(X, y, 2).predict(X[:, :4])
