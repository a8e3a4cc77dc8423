"""No feature tells a row its own target, its group's, or a later one."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score

from tabfit import AutoRegressor
from tabfit.features.preparation import prepare_features
from tabfit.features.settings import PreprocessSettings
from tabfit.features.transformers.spatial_kriging import SpatialKriging
from tabfit.features.transformers.target_encoding import TargetEncoder
from tabfit.features.transformers.temporal_neighbors import TemporalNeighbors
from tabfit.features.transformers.text import TextRegressor
from tabfit.splitting.folds import FoldSplitter
from tests.support.tables import make_random_splitter, make_sales, parse_frame

ROWS = 1500
RANDOM = np.random.default_rng(0)
COORDINATES = RANDOM.uniform(40, 41, (ROWS // 3, 2)).repeat(3, axis=0)
LABELS = np.array([[f"street{row // 3}"] for row in range(ROWS)], object)
INPUTS = {
    SpatialKriging: np.column_stack([COORDINATES, RANDOM.normal(size=ROWS)]),
    TemporalNeighbors: np.column_stack([np.arange(ROWS) // 3, RANDOM.normal(size=ROWS)]),
    TargetEncoder: LABELS,
    TextRegressor: LABELS,
}
Y = RANDOM.normal(size=ROWS // 3).repeat(3) + RANDOM.normal(0, 0.3, ROWS)
SPLITTERS = {
    "own": (FoldSplitter(ROWS), [750]),
    "group": (FoldSplitter(ROWS, groups=np.arange(ROWS) // 3), [750, 751, 752]),
    "large group": (FoldSplitter(ROWS, groups=np.arange(ROWS) // 50), [750, 751, 752]),
    "later": (FoldSplitter(ROWS, times=np.arange(ROWS)), [750, 751, 752]),
}


@pytest.mark.parametrize("splitter", SPLITTERS)
@pytest.mark.parametrize("make", INPUTS)
def test_a_forbidden_target_hardly_moves_a_rows_features(make, splitter):
    splitter, changed = SPLITTERS[splitter]
    other = Y + 2 * np.isin(np.arange(ROWS), changed)
    before, after = (make().fit(INPUTS[make], y, splitter) for y in (Y, other))
    trained = [make().fit_transform(INPUTS[make], y, splitter)[750] for y in (Y, other)]
    own_shift = np.nan_to_num(np.abs(trained[1] - trained[0])).max()
    # A new row in the same spot may read those targets, which shows what a leak would look like.
    new_row = INPUTS[make][750:751]
    open_shift = np.nanmax(np.abs(after.transform(new_row) - before.transform(new_row)))
    assert own_shift < 0.15 * open_shift


def test_no_fold_sees_its_own_validation_targets():
    rows, schema = parse_frame(make_sales(300))
    uses = ["target_encoding", "found_ratios", "place", "moment"]
    settings = PreprocessSettings(target="none", steps=[{"use": use} for use in uses])
    fold = prepare_features(rows, schema, settings, make_random_splitter(rows)).folds[0]
    rows.loc[rows.index[fold.valid], "price"] = 1e6
    again = prepare_features(rows, schema, settings, make_random_splitter(rows)).folds[0]
    np.testing.assert_array_equal(fold.X_train, again.X_train)
    np.testing.assert_array_equal(fold.X_valid, again.X_valid)


def test_pure_noise_is_not_predicted():
    random = np.random.default_rng(1)
    house = random.integers(0, 900, 2500)
    table = pd.DataFrame(random.uniform(40, 41, (900, 2))[house], columns=["latitude", "longitude"])
    table["house_id"] = house
    table["street"] = [f"street{number}" for number in house // 3]
    table["sold"] = np.datetime64("2020-01-01") + random.integers(0, 300, 2500).astype("m8[D]")
    table["size"] = random.lognormal(size=len(house))
    y = random.normal(size=len(house))
    fitted = AutoRegressor("fast").fit(table[:1500], y[:1500])
    errors = fitted.leaderboard_.set_index("candidate")["validation"]
    assert 1 - (errors.min() / errors["(mean)"]) ** 2 < 0.02
    assert -0.05 < r2_score(y[1500:], fitted.predict(table[1500:])) < 0.02
