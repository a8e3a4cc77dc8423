import numpy as np
import pytest
from scipy.spatial import KDTree

from tabfit.learners.compiled.neighbors import NeighborIndex


@pytest.mark.parametrize("point_count", [0, 1, 16, 17, 700])
@pytest.mark.parametrize(("axis_count", "count"), [(1, 24), (2, 1), (3, 41)])
def test_it_finds_the_neighbors_that_scipy_does(point_count, axis_count, count):
    """The points lie on a grid, so the jitter decides many ties."""
    random = np.random.default_rng(point_count)
    points = random.integers(8, size=(point_count, axis_count)) + 6000.0
    queries = 6000 + random.integers(-4, 12, size=(200, axis_count)) * 0.9
    jitter = np.random.default_rng(0).uniform(-1e-7, 1e-7, points.shape)
    expected_distances, expected = KDTree(points + jitter).query(queries, range(1, count + 1))
    distances, neighbors = NeighborIndex(points).query(queries, count)
    np.testing.assert_allclose(distances, expected_distances, rtol=1e-6)
    np.testing.assert_array_equal(neighbors, np.where(expected == point_count, 0, expected))


def test_it_searches_only_the_given_indices_and_a_missing_point_has_no_neighbor():
    index = NeighborIndex(np.arange(10.0)[:, None], np.array([2, 9]))
    distances, neighbors = index.query(np.array([[7], [np.nan], [np.inf]]), 1)
    assert distances[:, 0].tolist() == pytest.approx([2, np.inf, np.inf])
    assert neighbors[:, 0].tolist() == [9, 0, 0]
