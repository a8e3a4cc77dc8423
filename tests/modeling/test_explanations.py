"""Permutation Shapley values, and when a model uses them."""

import itertools

import numpy as np
import pandas as pd
import pytest

from tabfit import load
from tabfit.modeling.explanations import MIN_FIDELITY
from tabfit.modeling.permutation_shapley import estimate_shapley_values
from tabfit.modeling.serialization.model_file import save_model
from tests.support.fitting import fit_test_model
from tests.support.tables import make_sales

NOISE_NAMES = [f"x{index}" for index in range(12)]


def make_table(row_count, seed):
    """Many small linear effects, which the trees of a surrogate cannot learn from few rows."""
    table = make_sales(row_count, seed)
    table[NOISE_NAMES] = np.random.default_rng(seed).normal(size=(row_count, 12)).round(3)
    return table.assign(price=table["price"] + 1000 + 60 * table[NOISE_NAMES].sum(axis=1))


@pytest.fixture(scope="module")
def linear_model(tmp_path_factory):
    path = tmp_path_factory.mktemp("linear") / "model.joblib"
    save_model(fit_test_model(make_table(300, 0), "ridge"), path, {})
    return load(path)


def test_interactions_of_two_inputs_get_their_exact_shapley_values():
    def predict(columns):
        a, b, c = columns.values()
        return a * b + np.sin(b * np.nan_to_num(c, nan=2))

    rows = np.array([[1, 2, 3], [0.5, -1, np.nan], [0, 0, np.nan]])
    references = np.array([[0, 0, np.nan], [0.5, 1, 1]])
    expected = np.zeros((3, 3))
    for reference, order in itertools.product(references, itertools.permutations(range(3))):
        mixed = np.tile(reference, (3, 1))
        for index in order:
            before = predict(dict(enumerate(mixed.T)))
            mixed[:, index] = rows[:, index]
            expected[:, index] += (predict(dict(enumerate(mixed.T))) - before) / 12
    columns, reference_columns = (dict(zip("abc", X.T, strict=True)) for X in (rows, references))
    groups = [["a"], ["b"], ["c"]]
    base, effects = estimate_shapley_values(predict, columns, reference_columns, groups)
    assert base == predict(reference_columns).mean()
    np.testing.assert_allclose(effects, expected, atol=1e-12)


def test_only_an_inaccurate_surrogate_is_replaced(linear_model):
    assert linear_model.explainer.fidelity < MIN_FIDELITY
    assert linear_model.explainer.method == "permutation"
    table = make_sales(300)[["size", "price"]]
    assert fit_test_model(table, "ridge").explainer.method == "surrogate"


def test_effects_are_the_models_own_and_add_up(linear_model):
    frame = make_table(40, 1)
    details = linear_model.predict_details(frame, explain=True)
    total = details["base"] + details.filter(like="effect_").sum(axis=1)
    np.testing.assert_allclose(total, details["prediction"], rtol=1e-6)
    expected = linear_model.predict(frame) - linear_model.predict(frame.assign(x0=0))
    assert np.corrcoef(details["effect_x0"], expected)[0, 1] > 0.999
    assert details["effect_x0"].std() == pytest.approx(expected.std(ddof=1), rel=0.02)
    assert details["effect_latitude"].equals(details["effect_longitude"])


def test_a_rows_effects_do_not_depend_on_its_batch(linear_model):
    frame = make_table(40, 1)
    frame.loc[1, ["size", "sold"]], frame.loc[39, "kind"] = np.nan, "castle"
    together = linear_model.predict_details(frame, explain=True)
    for index in (0, 1, 39):
        alone = linear_model.predict_details(frame.loc[[index]], explain=True)
        pd.testing.assert_frame_equal(alone, together.loc[[index]], atol=1e-3)


def test_no_reference_row_discloses_a_training_row(linear_model):
    training_values = make_table(300, 0)[NOISE_NAMES].to_numpy()
    for row in linear_model.explainer.reference_rows:
        assert (training_values == [row[name] for name in NOISE_NAMES]).sum(axis=1).max() <= 3
