import json

import pytest

from tabfit import TabfitError
from tabfit.features import preparation
from tabfit.modeling import search as search_module
from tests.support.fitting import fit_training_result
from tests.support.tables import make_sales

TABLE = make_sales(600)
ALPHAS = [1, 300, 1000, 2000, 3000, 5000, 10_000, 30_000, 100_000]
RANGE = {"low": 0.1, "high": 100_000, "log": True}


@pytest.mark.parametrize(
    ("method", "values", "trials"),
    [
        ("grid", ALPHAS, 9),
        ("random", ALPHAS, 9),
        ("random", RANGE, 9),
        ("halving_grid", ALPHAS, 12),
        ("halving_random", RANGE, 12),
        ("tpe", RANGE, 9),
    ],
)
def test_each_method_corrects_a_bad_setting_and_writes_every_trial(method, values, trials):
    search = {"method": method, "trials": 9, "spaces": {"ridge": {"alpha": values}}}
    training, table = fit_training_result(
        TABLE, {"learner": "ridge", "alpha": 1e5}, search=search, blend=False
    )
    assert len(table) == trials
    assert training.model.plan["members"]["ridge_tuned"]["candidate"]["alpha"] < 100


def test_preprocessing_is_searched_with_the_learner_and_fitted_once_per_setting(monkeypatch):
    calls, real = [], preparation.prepare_features
    monkeypatch.setattr(
        search_module, "prepare_features", lambda *given: calls.append(1) or real(*given)
    )
    space = {"alpha": [0.1, 1, 10], "preprocess.clusters.n_clusters": [2, 20]}
    steps = [{"use": "clusters", "n_clusters": 1, "gamma": 20}]
    search = {"method": "grid", "spaces": {"ridge": space}}
    training, trials = fit_training_result(TABLE, "ridge", steps=steps, search=search)
    best = json.loads(trials.sort_values("error")["settings"].iloc[0])
    assert best["preprocess.clusters.n_clusters"] == 20
    assert sum("near centre" in name for name in training.model.pipeline.feature_names) == 20
    assert len(calls) == 3  # Two recipes, and the winner again for the stored model.


def test_without_spaces_the_shortlist_gets_its_usual_ones():
    search = {"method": "random", "trials": 2, "shortlist": 1}
    assert (
        list(fit_training_result(TABLE, "tree", "ridge", "mean", search=search)[1]["candidate"])
        == ["ridge"] * 2
    )


@pytest.mark.parametrize(
    ("spaces", "message"),
    [
        ({"rigde": {"alpha": [1]}}, 'Did you mean "ridge"'),
        ({"ridge": {"alpha": RANGE}}, "a grid needs a list"),
        ({"ridge": {"preprocess.log.keep": [True]}}, 'must have the name "log"'),
    ],
)
def test_a_bad_space_is_named_with_its_remedy(spaces, message):
    with pytest.raises(TabfitError, match=message):
        fit_training_result(TABLE, "ridge", search={"method": "grid", "spaces": spaces})
