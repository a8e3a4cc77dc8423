import numpy as np
import pandas as pd
import pytest

from tabfit import AutoRegressor
from tabfit.schema.coordinates import find_coordinate_pairs

RANDOM = np.random.default_rng(0)
FIRST, SECOND = RANDOM.uniform(0, 1, (2, 300))


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"x": 5e5 + 9e3 * FIRST, "y": 2e5 + 9e3 * SECOND}, [("y", "x")]),
        ({"Easting": 5e5 * FIRST, "Northing": 4e6 + 9e3 * SECOND}, [("Northing", "Easting")]),
        ({"x": 9 * FIRST, "y": 9 * SECOND}, []),
        ({"x": 9e4 * FIRST, "y": 9e4 * FIRST + 900 * SECOND}, []),
        (
            {"from_lat": FIRST, "to_lon": SECOND, "from_lon": SECOND, "to_lat": FIRST},
            [("from_lat", "from_lon"), ("to_lat", "to_lon")],
        ),
    ],
)
def test_pairs_are_found_by_their_names_and_values(columns, expected):
    assert find_coordinate_pairs(columns) == expected


def test_the_distance_between_two_pairs_is_found():
    origins = RANDOM.uniform([10, 70], [30, 90], (400, 2))
    offsets = RANDOM.normal(0, 0.05, (400, 2))
    names = ["pickup_lat", "pickup_lon", "dropoff_lat", "dropoff_lon"]
    X, y = (
        pd.DataFrame(np.hstack([origins, origins + offsets]), columns=names),
        np.hypot(*offsets.T),
    )
    assert AutoRegressor("fast").fit(X[:300], y[:300]).score(X[300:], y[300:]) > 0.95
