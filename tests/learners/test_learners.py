import lightgbm
import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor
from sklearn.metrics import r2_score

from tabfit import TabfitError
from tabfit.common.files import read_object, write_object
from tabfit.features.preparation import prepare_features
from tabfit.features.settings import PreprocessSettings
from tabfit.learners.catalog import LEARNERS
from tabfit.learners.mlp import MLP
from tabfit.learners.tree_conversion import convert_trees, read_lightgbm_trees, read_sklearn_trees
from tabfit.modeling.candidates import CompareSettings
from tabfit.modeling.cross_validation import evaluate_candidate
from tests.support.fitting import fit_test_model, fit_training_result
from tests.support.gradients import estimate_gradient
from tests.support.tables import make_random_splitter, make_sales, parse_frame

TABLE, NEW = make_sales(400), make_sales(200, seed=1)


@pytest.mark.parametrize(
    "learner", [*sorted(set(LEARNERS) - {"mean"}), "sklearn.linear_model.Lars"]
)
def test_each_learner_learns_from_rows_with_missing_values_and_labels(learner):
    with_missing = TABLE.assign(noise=TABLE["noise"].mask(TABLE.index % 5 == 0))
    assert r2_score(NEW["price"], fit_test_model(with_missing, learner).predict(NEW)) > 0.6


@pytest.mark.parametrize("target", ["none", "log", "root", "standardised"])
@pytest.mark.parametrize("shift", [0, -400])
def test_predictions_come_back_in_the_targets_units(target, shift):
    model = fit_test_model(TABLE.assign(price=TABLE["price"] + shift), "xgboost", target=target)
    assert r2_score(NEW["price"] + shift, model.predict(NEW)) > 0.8


@pytest.mark.parametrize("learner", ["xgboost", "lightgbm", "network"])
def test_minimising_mae_aims_at_the_median_and_rmse_at_the_mean(learner):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"size": random.uniform(0, 10, 1500)})
    table["price"] = table["size"] + 20 * (random.random(1500) < 0.2)
    offsets = {
        metric: np.median(
            fit_test_model(table, learner, metric=metric).predict(table) - table["size"]
        )
        for metric in ("mae", "rmse")
    }
    assert offsets == {"mae": pytest.approx(0, abs=1), "rmse": pytest.approx(4, abs=1)}


def test_the_leaderboard_shows_overfitting_beside_the_blend_and_the_mean():
    training, _ = fit_training_result(TABLE, "tree", "ridge", "xgboost")
    board = training.leaderboard.set_index("candidate")
    assert board.loc["tree", "training"] < 0.01 * board.loc["tree", "validation"]
    assert board.loc["ridge", "training"] > 0.8 * board.loc["ridge", "validation"]
    assert board.loc["(blend)", "validation"] < 1.01 * board["validation"].min()
    assert board.index[-1] == "(mean)"


def test_converted_trees_predict_what_the_originals_do():
    random = np.random.default_rng(0)
    X = random.normal(size=(1000, 4)).round(1).astype(np.float32)
    y = X[:500, 0] * X[:500, 1] + X[:500, 2]
    X[::7, 0] = X[500::5, 1] = np.nan  # The second column has missing values only in new rows.
    for make in (RandomForestRegressor, ExtraTreesRegressor):
        original = make(5, random_state=0).fit(X[:500], y)
        converted = convert_trees(read_sklearn_trees(original.estimators_), 4)
        np.testing.assert_allclose(converted.predict(X), original.predict(X), atol=1e-5)
    booster = lightgbm.train({"verbosity": -1, "num_threads": 1}, lightgbm.Dataset(X[:500], y), 30)
    converted = convert_trees(read_lightgbm_trees(booster.model_to_string()), 4)
    np.testing.assert_allclose(converted.predict(X), booster.predict(X), atol=1e-5)


@pytest.mark.parametrize(
    ("candidate", "message"),
    [
        ({"learner": "xgbost"}, 'Did you mean "xgboost"'),
        ({"learner": "xgboost", "max_dept": 3}, 'Did you mean "max_depth"'),
        ({"learner": "ridge", "alpah": 3}, 'Did you mean "alpha"'),
        ({"learner": "ridge", "alpha": -3}, "compare.candidates.ridge cannot be fitted.*alpha"),
        ({"learner": "sklearn.preprocessing.Binarizer"}, "no regressor"),
    ],
)
def test_a_bad_candidate_is_named_with_its_remedy(candidate, message):
    with pytest.raises(TabfitError, match=message):
        fit_training_result(TABLE, candidate)


def test_a_forest_fits_on_features_that_a_stage_left_on_disk(tmp_path):
    rows, schema = parse_frame(TABLE.assign(noise=TABLE["noise"].mask(TABLE.index % 5 == 0)))
    features = prepare_features(
        rows, schema, PreprocessSettings(steps=[]), make_random_splitter(rows)
    )
    write_object(features, tmp_path / "features")
    settings = CompareSettings(candidates={"forest": {"learner": "extra_trees"}})
    stored = evaluate_candidate("forest", read_object(tmp_path / "features"), settings)
    assert stored.error == evaluate_candidate("forest", features, settings).error


def test_backpropagation_agrees_with_finite_differences():
    random = np.random.default_rng(0)
    shapes = [(4, 6), (6, 5), (5, 1)]
    network = MLP(
        [random.normal(size=s) for s in shapes], [random.normal(size=s[1]) for s in shapes]
    )
    X, y = random.normal(size=(30, 4)), random.normal(size=(30, 1))

    def compute_loss():
        return np.sum((network.compute_activations(X)[-1] - y) ** 2) / 2

    *layer_inputs, output = network.compute_activations(X)
    gradients = network.compute_gradients(layer_inputs, output - y)
    for parameter, gradient in zip([*network.weights, *network.biases], gradients, strict=True):
        np.testing.assert_allclose(gradient, estimate_gradient(compute_loss, parameter), atol=1e-4)
