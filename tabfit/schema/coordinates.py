"""Finding pairs of coordinates among the numeric columns."""

from collections.abc import Callable, Iterator, Mapping

import numpy as np

from tabfit.schema.roles import split_words

LATITUDE_WORDS = {"lat", "latitude", "breitengrad", "latitud"}
LONGITUDE_WORDS = {"lon", "long", "lng", "longitude", "längengrad", "longitud"}
NORTHING_WORDS = {"y", "northing", "ycoord", "hochwert"}
EASTING_WORDS = {"x", "easting", "xcoord", "rechtswert"}
MAX_DEGREES = 360
MIN_PROJECTED_SIZE = 10_000  # In metres or feet from the projection's origin.
MAX_AXIS_CORRELATION = 0.9  # Above it, x and y are more likely a length and a width.


def find_coordinate_pairs(columns: Mapping[str, np.ndarray]) -> list[tuple[str, str]]:
    """Return each latitude with its longitude, and then each northing with its easting."""
    return [
        *_match_columns(columns, LATITUDE_WORDS, LONGITUDE_WORDS, _are_degrees),
        *_match_columns(columns, NORTHING_WORDS, EASTING_WORDS, _are_projected),
    ]


def _match_columns(
    columns: Mapping[str, np.ndarray],
    first_words: set[str],
    second_words: set[str],
    is_plausible: Callable[[np.ndarray], bool],
) -> Iterator[tuple[str, str]]:
    """A column's partner is the one that shares the most other words with it."""
    words = {name: split_words(name) for name in columns}
    partners = [n for n in columns if words[n] & second_words and not words[n] & first_words]
    for name in (name for name in columns if words[name] & first_words):
        shared_counts = {other: len(words[other] & words[name]) for other in partners}
        for other in sorted(partners, key=shared_counts.__getitem__, reverse=True):
            pairs = np.array([columns[name], columns[other]], float)
            pairs = pairs[:, ~np.isnan(pairs).any(axis=0)]
            if pairs.size and is_plausible(pairs):
                partners.remove(other)
                yield name, other
                break


def _are_degrees(pairs: np.ndarray) -> bool:
    is_in_range = np.mean(np.abs(pairs) > MAX_DEGREES, axis=1) < 0.05
    return bool(np.all(is_in_range & np.any(pairs % 1 > 0, axis=1)))


def _are_projected(pairs: np.ndarray) -> bool:
    is_large = np.median(np.abs(pairs), axis=1) >= MIN_PROJECTED_SIZE
    if not np.all(is_large & (np.ptp(pairs, axis=1) > 0)):
        return False
    return bool(abs(np.corrcoef(pairs)[0, 1]) <= MAX_AXIS_CORRELATION)
