import io

import numpy as np
import pandas as pd
import pytest

from tabfit import TabfitError
from tabfit.modeling.comparables import Comparables
from tabfit.modeling.members import predict_ensemble
from tests.support.fitting import fit_test_model
from tests.support.tables import make_sales, parse_frame

TABLE = make_sales(1200)
TABLE["price"] = TABLE["price"].clip(upper=650)
STEPS = [
    {"use": use} for use in ("date_parts", "target_encoding", "found_ratios", "place", "moment")
]


@pytest.fixture(scope="module")
def ensemble():
    return fit_test_model(TABLE, "xgboost", "lightgbm", "network", "kernel", steps=STEPS)


@pytest.fixture
def new():
    return make_sales(700, seed=1).drop(columns="price")


def test_one_row_alone_predicts_what_it_does_in_a_batch(ensemble, new):
    new.loc[::3, "rooms"], new.loc[::4, "kind"], new.loc[::9, "latitude"] = np.nan, "castle", np.nan
    together = ensemble.predict_details(new)
    lines = new[new.columns[::-1]].assign(extra="x").to_csv(index=False).splitlines()
    for row in range(0, 700, 7):
        alone = ensemble.predict_details(pd.read_csv(io.StringIO(f"{lines[0]}\n{lines[row + 1]}")))
        pd.testing.assert_series_equal(
            alone.iloc[0], together.iloc[row], check_names=False, rtol=1e-9
        )


def test_records_text_and_frames_agree(ensemble, new):
    expected = ensemble.predict(new)
    np.testing.assert_array_equal(ensemble.predict(new.to_dict("records")), expected)
    np.testing.assert_array_equal(ensemble.predict(new.astype(str)), expected)
    assert ensemble.predict([]).shape == (0,)


@pytest.mark.parametrize(
    ("change", "warning"),
    [
        ({}, "^$"),
        ({"kind": "castle"}, 'kind: "castle" was not seen'),
        ({"rooms": None}, "rooms is blank"),
        ({"noise": 50}, "noise is far above"),
        ({"sold": "1990-01-01"}, "sold is far below"),
        ({"latitude": 52.5}, "place is far"),
        ({"size": 220, "rooms": 9, "kind": "villa"}, "near the target's cap"),
    ],
)
def test_a_row_outside_the_domain_gets_its_warning(ensemble, change, warning):
    details = ensemble.predict_details([ensemble.typical | change])
    assert details["warnings"].str.contains(warning).item()
    assert details["lower"].item() <= details["prediction"].item() <= details["upper"].item() <= 650


def test_an_invalid_value_stops_predict_but_only_its_own_row_of_the_details(ensemble):
    rows = [ensemble.typical, ensemble.typical | {"size": "large"}]
    with pytest.raises(TabfitError, match='Row 2, size: "large" is not a number'):
        ensemble.predict(rows)
    assert ensemble.predict_details(rows)["prediction"].isna().tolist() == [False, True]


def test_explanations_add_up_and_find_the_true_causes(ensemble, new):
    new = new[new["size"] < 130]  # Clear of the cap.
    details = ensemble.predict_details(new, explain=True)
    effects = details.filter(like="effect_").rename(columns=lambda name: name[7:])
    np.testing.assert_allclose(details["base"] + effects.sum(axis=1), details["prediction"])
    assert np.polyfit(new["size"], effects["size"], 1)[0] == pytest.approx(3, rel=0.2)
    by_kind = effects["kind"].groupby(new["kind"]).mean()
    assert by_kind["villa"] - by_kind["flat"] == pytest.approx(80, rel=0.2)
    place = 40 * np.sin(6 * new["latitude"]) * np.cos(6 * new["longitude"])
    assert np.corrcoef(place, effects["latitude"] + effects["longitude"])[0, 1] > 0.85
    assert effects["noise"].abs().mean() < 0.02 * effects["size"].abs().mean()
    assert max(ensemble.importance, key=ensemble.importance.get) == "size"
    assert ensemble.importance["noise"] < 0.02


def test_comparables_are_alike_in_what_matters(ensemble):
    rows, _ = parse_frame(TABLE)
    comparables = Comparables(ensemble, rows).find(TABLE.iloc[[5]].assign(noise=3))[0]
    assert comparables.index[0] == 5
    assert set(comparables["kind"]) == {TABLE["kind"][5]}
    assert (comparables["price"] - TABLE["price"][5]).abs().mean() < 0.4 * TABLE["price"].std()


def test_the_base_value_is_the_mean_prediction():
    table = make_sales(300)
    details = fit_test_model(table, "xgboost", target="log").predict_details(table, explain=True)
    assert details["base"][0] == pytest.approx(details["prediction"].mean(), rel=1e-3)


def test_tree_effects_reach_the_prediction_without_any_remainder(new):
    model = fit_test_model(make_sales(300), "xgboost", "lightgbm", target="log")
    X = model.pipeline.transform(model.schema.read(new)[0])
    predictions = predict_ensemble(model.members, X)
    # Given a wrong total, the remainder is exactly its offset if the SHAP values are right.
    _, effects = model.explainer.compute_effects(model.members, X, predictions)
    _, shifted = model.explainer.compute_effects(model.members, X, predictions + 1)
    magnitudes = np.abs(effects + model.explainer.mean_effects)
    magnitudes /= magnitudes.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(shifted - effects, magnitudes, atol=1e-4)
