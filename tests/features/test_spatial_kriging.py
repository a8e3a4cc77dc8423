import numpy as np
import pandas as pd
import pytest

from tabfit.features.transformers.spatial_kriging import SpatialKriging
from tabfit.features.transformers.temporal_neighbors import TemporalNeighbors
from tabfit.learners.covariance import Covariance, compute_distances

RANDOM = np.random.default_rng(0)
COORDINATES = RANDOM.uniform([30, 100], [31, 101], (600, 2))
Y = np.sin(6 * COORDINATES[:, 0]) + np.cos(6 * COORDINATES[:, 1])


def compute_features(train_points, y, query_points):
    kriging = SpatialKriging().fit(train_points, y)
    return pd.DataFrame(
        kriging.transform(np.array(query_points)), columns=kriging.get_feature_names_out()
    )


def test_kriging_recovers_a_smooth_surface():
    kriged = compute_features(COORDINATES[:500], Y[:500], COORDINATES[500:])["place: kriged target"]
    assert np.abs(kriged - Y[500:]).mean() < 0.05


def test_neighbours_reach_across_the_date_line():
    east, west = COORDINATES[:300] + np.array([0, 78.99]), COORDINATES[300:] - np.array([0, 270])
    features = compute_features(np.vstack([east, west]), np.repeat([1, 0], 300), [[30.5, -179.99]])
    assert features["place: kriged target"].item() == pytest.approx(1)


def test_a_swapped_pair_gives_the_same_features():
    features = compute_features(COORDINATES, Y, [[30.5, 100.5], [100.5, 30.5]])
    pd.testing.assert_series_equal(features.iloc[0], features.iloc[1], check_names=False)


def test_swapped_columns_find_the_same_neighbours():
    straight = compute_features(COORDINATES, Y, COORDINATES[:9] + 0.01)["place: kriged target"]
    swapped = compute_features(COORDINATES[:, ::-1], Y, COORDINATES[:9, ::-1] + 0.01)[
        "place: kriged target"
    ]
    np.testing.assert_allclose(swapped, straight)


def test_a_row_without_coordinates_has_no_neighbours_and_is_no_neighbour():
    train_points, y = np.vstack([[np.nan, 100.5], COORDINATES]), np.append(1e6, Y)
    features = compute_features(train_points, y, [[np.nan, 100.5], [0, 100.5]])
    assert features.iloc[0].isna().all()
    assert abs(features["place: kriged target"][1]) < 3


def test_more_rows_at_one_point_than_neighbours_still_leave_each_row_out():
    y = np.append(1000, np.zeros(199))
    kriging = SpatialKriging()
    features = kriging.fit_transform(np.full((200, 2), 45.5), y)
    of_targets = ["target" in name for name in kriging.get_feature_names_out()]
    assert np.isfinite(features).all()
    assert not features[0, of_targets].any()


def test_a_date_long_after_training_gets_no_residual():
    days = np.arange(500.0)[:, None]
    moment = TemporalNeighbors().fit(days, RANDOM.normal(size=500).cumsum())
    assert np.abs(moment.transform([[250]])).min() > 0
    assert not np.nan_to_num(moment.transform([[900]])).any()


def test_the_covariance_finds_the_axis_that_matters_and_the_noise():
    random = np.random.default_rng(0)

    def draw_blocks():
        points = random.normal(size=(20, 30, 2))
        root = np.linalg.cholesky(
            np.exp(-compute_distances(points[..., :1], points[..., :1])) + 0.3 * np.eye(30)
        )
        return points, (root @ random.normal(size=(20, 30, 1)))[..., 0]

    fitted = Covariance.fit(draw_blocks, np.full(2, 0.3), step_count=80)
    assert fitted.scales[0] == pytest.approx(1, rel=0.3)
    assert fitted.scales[1] < 0.1
    assert fitted.noise == pytest.approx(0.3, rel=0.3)
