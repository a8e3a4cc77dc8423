"""Small generated tables whose causes are known."""

import numpy as np
import pandas as pd

from tabfit.schema.settings import DataSettings
from tabfit.schema.table import parse_table
from tabfit.splitting.folds import FoldSplitter

KIND_EFFECTS = {"flat": 0, "terrace": 30, "villa": 80}


def make_sales(rows=300, seed=0):
    """Price follows size, kind and place. `noise` has no effect, and `rooms` next to none."""
    random = np.random.default_rng(seed)
    size = random.lognormal(4.4, 0.35, rows).round(1)
    kind = random.choice(list(KIND_EFFECTS), rows)
    latitude, longitude = random.uniform(47, 48, rows), random.uniform(8, 9, rows)
    place = 40 * np.sin(6 * latitude) * np.cos(6 * longitude)
    price = 100 + 3 * size + pd.Series(kind).map(KIND_EFFECTS) + place
    days = np.sort(random.integers(0, 1000, rows))
    return pd.DataFrame(
        {
            "sold": (np.datetime64("2021-01-01") + days.astype("m8[D]")).astype(str),
            "size": size,
            "rooms": np.clip(size // 25 + random.integers(0, 2, rows), 1, None).astype(int),
            "kind": kind,
            "latitude": latitude.round(5),
            "longitude": longitude.round(5),
            "noise": random.normal(size=rows).round(4),
            "price": (price + random.normal(0, 0.1 * size)).round(2),
        }
    )


def make_zoned_sales(row_count, seed=0):
    """Return sales with a `zipcode`, from 98000 to 98044, for each square of a 5 by 5 grid."""
    table = make_sales(row_count, seed)
    north, east = (5 * table[["latitude", "longitude"]].to_numpy().T % 5).astype(int)
    return table.assign(zipcode=(98000 + 10 * north + east).astype(str))


def parse_frame(cells, target="price", **settings):
    """The rows and schema that the download stage would make of these cells."""
    table = parse_table(cells, DataSettings(source="cells", target=target, **settings))
    return table.frame.copy(), table.schema


def make_random_splitter(rows, folds=3):
    return FoldSplitter(len(rows), folds)
