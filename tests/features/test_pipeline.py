import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.metrics import root_mean_squared_error

from tabfit import TabfitError
from tabfit.common.settings import load_params, parse_settings
from tabfit.features.preparation import prepare_features
from tabfit.features.settings import PreprocessSettings
from tabfit.schema.columns import convert_to_columns
from tests.support.projects import ROOT
from tests.support.tables import make_random_splitter, make_sales, parse_frame

RAW_FRAME = make_sales(240).assign(constant=1.0)
RAW_FRAME.loc[::8, "size"] = np.nan
ROWS, SCHEMA = parse_frame(RAW_FRAME, columns={"number": ["constant"]})
SIZE, IS_MISSING = ROWS["size"], ROWS["size"].isna()


def run_preparation(*steps, rows=ROWS, schema=SCHEMA, **settings):
    raw_settings = {"target": "none", "steps": steps, **settings}
    settings = parse_settings("preprocess", raw_settings, PreprocessSettings)
    return prepare_features(rows, schema, settings, make_random_splitter(rows))


def transform_rows(*steps, new=ROWS):
    pipeline = run_preparation(*steps).pipeline
    return pd.DataFrame(pipeline.transform(convert_to_columns(new)), columns=pipeline.feature_names)


@pytest.mark.parametrize(
    ("step", "feature", "expected"),
    [
        ({"use": "impute"}, "size", SIZE.fillna(SIZE.median())),
        ({"use": "impute", "strategy": "mean"}, "size", SIZE.fillna(SIZE.mean())),
        ({"use": "impute", "strategy": "most_frequent"}, "size", SIZE.fillna(SIZE.mode()[0])),
        ({"use": "impute", "strategy": "constant", "fill_value": -1}, "size", SIZE.fillna(-1)),
        ({"use": "blank_indicator"}, "missingindicator_size", IS_MISSING),
        ({"use": "one_hot"}, "kind_villa", ROWS["kind"] == "villa"),
        (
            {"use": "ordinal", "order": ["villa", "flat", "terrace"]},
            "kind",
            ROWS["kind"].map({"villa": 0, "flat": 1, "terrace": 2}),
        ),
        (
            {"use": "frequency"},
            "kind: frequency",
            ROWS.groupby("kind")["kind"].transform("size") / 240,
        ),
        ({"use": "standardise"}, "size", (SIZE - SIZE.mean()) / SIZE.std(ddof=0)),
        ({"use": "min_max"}, "size", (SIZE - SIZE.min()) / (SIZE.max() - SIZE.min())),
        ({"use": "log", "columns": ["size"]}, "size", np.log(SIZE)),
        ({"use": "root", "columns": ["size"]}, "size", SIZE**0.5),
        ({"use": "power", "columns": ["size"], "exponent": 2}, "size", SIZE**2),
        ({"use": "buckets", "edges": [80]}, "size", (SIZE >= 80).astype(float).mask(IS_MISSING)),
        ({"use": "ratio", "columns": ["size", "rooms"]}, "size / rooms", SIZE / ROWS["rooms"]),
        (
            {"use": "similarity", "columns": ["size"], "value": 80, "gamma": 0.01},
            "size near 80",
            np.exp(-0.01 * (SIZE - 80) ** 2),
        ),
        ({"use": "date_parts", "parts": ["month"]}, "sold: month", ROWS["sold"].dt.month),
        (
            {"use": "sklearn.preprocessing.Binarizer", "columns": ["noise"]},
            "noise",
            ROWS["noise"] > 0,
        ),
    ],
    ids=lambda value: value["use"] if isinstance(value, dict) else "",
)
def test_a_step_makes_its_named_feature(step, feature, expected):
    np.testing.assert_allclose(
        transform_rows(step)[feature], expected.astype(float), rtol=1e-5, atol=1e-6
    )


def test_quantiles_are_ranks():
    ranks = transform_rows({"use": "quantile"})["noise"]
    np.testing.assert_allclose(ranks, ROWS["noise"].rank(pct=True), atol=0.02)


def test_neighbours_fill_a_missing_value_better_than_the_median():
    filled = transform_rows({"use": "impute_neighbours", "columns": ["size", "rooms"]})["size"][
        IS_MISSING
    ]
    true = make_sales(240)["size"][IS_MISSING]
    assert (filled - true).abs().mean() < 0.7 * (SIZE.median() - true).abs().mean()


def test_buckets_can_be_categories():
    steps = (
        {"use": "buckets", "columns": ["noise"], "count": 3, "as_categories": True},
        {"use": "one_hot"},
    )
    assert transform_rows(*steps).filter(like="noise_").sum().tolist() == [80, 80, 80]


def test_weighted_centres_move_towards_high_targets():
    step = {"use": "clusters", "columns": ["size"], "n_clusters": 1}
    plain, weighted = (
        run_preparation({**step, "weighted": w}).pipeline.steps[0].transformer for w in (0, 1)
    )
    assert weighted.centers_[0, 0] > plain.centers_[0, 0] + 0.5


def test_new_values_are_safe():
    new = ROWS.iloc[:1].assign(kind="castle", size=1e6)
    features = transform_rows({"use": "min_max"}, {"use": "one_hot"}, new=new).iloc[0]
    assert features["size"] == 1
    assert features.filter(like="kind_").tolist() == [0, 0, 0]


def test_columns_can_be_dropped_by_name_for_being_constant_or_for_being_useless():
    assert "noise" not in transform_rows({"use": "drop", "columns": ["noise"]})
    assert set(transform_rows()) - set(transform_rows({"use": "drop_constant"})) == {"constant"}
    useful = transform_rows({"use": "drop_unimportant", "threshold": "mean"})
    assert "size" in useful
    assert "noise" not in useful


@pytest.mark.parametrize(
    ("rule", "dropped"),
    [
        ({"column": "price", "above": 450}, ROWS["price"] > 450),
        ({"column": "size", "blank": True}, IS_MISSING),
        ({"column": "kind", "equals": "villa"}, ROWS["kind"] == "villa"),
    ],
)
def test_a_row_rule_drops_training_rows_but_never_validation_rows(rule, dropped):
    features = run_preparation(drop_rows=[rule])
    assert list(features.full_train.train) == list(np.flatnonzero(~dropped))
    assert not any(dropped.iloc[fold.train].any() for fold in features.folds)
    assert sum(len(fold.valid) for fold in features.folds) == len(ROWS)


def test_auto_keeps_what_helps_and_says_so():
    random = np.random.default_rng(0)
    raw_frame = pd.DataFrame(random.lognormal(size=(1500, 3)), columns=["rooms", "homes", "other"])
    raw_frame["note"] = [
        f"{a} plot number {n}" for n, a in enumerate(random.choice(["dry", "wet"], 1500))
    ]
    raw_frame["price"] = np.sin(3 * np.log(raw_frame["rooms"] / raw_frame["homes"])) + raw_frame[
        "note"
    ].str.contains("dry")
    rows, schema = parse_frame(raw_frame)
    features = run_preparation({"use": "auto"}, rows=rows, schema=schema)
    assert {"rooms / homes", "note: words"} <= set(features.pipeline.feature_names)
    assert {trial["tried"] for trial in features.trials if trial["kept"]} >= {
        "text",
        "found_ratios",
    }


def test_the_books_steps_give_its_24_features_and_its_linear_error():
    rows, schema = parse_frame(pd.read_csv(ROOT / "data/raw/housing.csv.gz"), "median_house_value")
    settings = PreprocessSettings(**load_params(ROOT / "examples/book.yaml")["preprocess"])
    features = prepare_features(
        rows, schema, settings, make_random_splitter(rows), with_folds=False
    )
    X, y = features.full_train.X_train.astype(float), features.full_train.train_targets.actual
    assert X.shape[1] == 24
    error = root_mean_squared_error(y, LinearRegression().fit(X, y).predict(X))
    assert error == pytest.approx(68_688, rel=0.025)  # The book's figure is for 80% of these rows.


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ({"use": "lgo"}, 'no step "lgo". Did you mean "log"'),
        ({"use": "log", "columns": ["szie"]}, 'Did you mean "size"'),
        ({"use": "log", "columns": ["kind"]}, '"kind" holds labels'),
        ({"use": "buckets", "cuont": 3}, 'Did you mean "count"'),
        ({"use": "ordinal", "order": ["flat"]}, 'leaves out "terrace", "villa"'),
        ({"use": "custom.nothing.Here"}, "cannot be imported"),
    ],
)
def test_a_bad_step_is_named_with_its_remedy(step, message):
    with pytest.raises(TabfitError, match=message):
        run_preparation(step)
