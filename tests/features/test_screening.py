import numpy as np
import pandas as pd

from tabfit.features.preparation import prepare_features
from tabfit.features.screening import find_weak_columns
from tabfit.features.settings import PreprocessSettings
from tabfit.features.transformers.base import FitContext
from tabfit.splitting.folds import FoldSplitter
from tests.support.tables import parse_frame

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(600, 200))
NOISE = RANDOM.normal(size=600)


def screen_columns(X, y):
    columns = {f"x{index}": values for index, values in enumerate(X.T)}
    return find_weak_columns(columns, FitContext(y, np.ones(len(y)), FoldSplitter(len(y))))


def test_a_few_strong_columns_stay_and_most_others_are_hidden():
    weak = screen_columns(X, 2 * np.abs(X[:, 150]) + X[:, 7] + NOISE)
    assert len(weak) == 200 - 64
    assert not {"x150", "x7"} & set(weak)


def test_a_signal_that_is_spread_over_all_columns_keeps_them_all():
    assert screen_columns(X, X.sum(axis=1) + NOISE) == []


def test_binary_columns_are_cheap_enough_to_keep():
    assert screen_columns((X > 0).astype(float), X[:, 0] + NOISE) == []


def test_each_fold_screens_by_its_own_rows_and_a_constrained_column_stays():
    table = pd.DataFrame(X).add_prefix("x").assign(price=NOISE)
    frame, schema = parse_frame(table)
    settings = PreprocessSettings(increasing=["x3"])
    features = prepare_features(frame, schema, settings, FoldSplitter(600, 2))
    first, second = (set(fold.feature_names) for fold in features.folds)
    assert "x3" in first & second
    assert len(first) < 100 and len(first & second) < 50
    assert features.settings.steps[0].use == "screen"
