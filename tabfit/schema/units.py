"""Currencies, magnitudes and units of measurement: their spellings and conversion factors."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

CURRENCY_SYMBOLS = "$€£¥₹₩₽₺₪₫₱₦₴₸฿¢"
# Each entry lists the spellings of one currency, with the canonical one first.
CURRENCIES = (
    "$ USD US$ usd, € EUR eur, £ GBP gbp, ¥ JPY 円, ₩ KRW, ₹ INR Rs RS rs, ₺ TRY TL, C$ CAD CA$, "
    "A$ AUD AU$, R$ BRL, CHF Fr, CNY RMB 元, ZAR R, zł PLN, Kč CZK, Ft HUF, Rp IDR, RM MYR, "
    "lei RON, KES Ksh KSh, BDT Tk, S/ PEN, kr, SEK, NOK, DKK, ISK, NZD, SGD, HKD, TWD, MXN, ARS, "
    "CLP, COP, AED, SAR, QAR, ILS, EGP, MAD, NGN, PKR, LKR, THB, VND, PHP, UAH, BGN, "
    "₽ RUB руб"  # noqa: RUF001
)
CANONICAL_CURRENCIES = {
    spelling: entry.split()[0] for entry in CURRENCIES.split(",") for spelling in entry.split()
}
_SPELLINGS = [spelling for spelling in CANONICAL_CURRENCIES if spelling != "R"]
# "R" needs a space after it, since R120 is more often a code.
CURRENCY_PATTERN = (
    rf"[A-Z]{{0,3}}[{re.escape(CURRENCY_SYMBOLS)}]"
    rf"|(?:{'|'.join(map(re.escape, _SPELLINGS))})(?![^\W\d_])\.?|R(?= \d)"
)

MAGNITUDES = {
    **dict.fromkeys(["k", "K", "thousand", "Tsd"], 1e3),
    **dict.fromkeys(["M", "mn", "Mn", "mln", "Mio", "million", "Million"], 1e6),
    **dict.fromkeys(["bn", "Bn", "Mrd", "billion", "Billion"], 1e9),
}
# These are magnitudes in an amount of money, but also metres, minutes or bytes.
AMBIGUOUS_MAGNITUDES = {"m": 1e6, "b": 1e9}

# Each dimension's units with their sizes, in order of preference. The first spelling is canonical.
DIMENSIONS: dict[str, dict[str, float]] = {
    "count": {"lakh lac": 1e5, "crore cr": 1e7},
    "time": {
        "years year yr y": 365.25 * 24,
        "months mo mth": 365.25 * 2,
        "weeks wk": 168,
        "days day d": 24,
        "h hr hour": 1,
        "min minute": 1 / 60,
        "s sec second": 1 / 3600,
        "ms": 1 / 3.6e6,
    },
    "length": {
        "km kms kilometer kilometre": 1000,
        "m meter metre": 1,
        "cm": 0.01,
        "mm": 0.001,
        "miles mi": 1609.344,
        "yd yard": 0.9144,
        "ft feet foot '": 0.3048,
        "in inch inches \" ''": 0.0254,
    },
    "area": {
        "m² m2 sqm qm sqmeter sqmetre squaremeter squaremetre": 1,
        "sqft ft2 sf sqfeet squarefeet": 0.09290304,
        "sqyd yd2 sqyard": 0.83612736,
        "ha hectare": 1e4,
        "acres ac": 4046.8564224,
        "km² km2 sqkm": 1e6,
    },
    "mass": {
        "kg kilogram": 1,
        "g gram gm": 1e-3,
        "mg": 1e-6,
        "tonnes": 1e3,
        "lb": 0.45359237,
        "oz ounce": 0.028349523125,
    },
    "volume": {"l liter litre ltr": 1, "ml": 1e-3, "cc cm3": 1e-3, "cl": 1e-2, "m³ m3": 1e3},
    "speed": {"km/h kmh kph kmph": 1, "mph": 1.609344, "m/s": 3.6},
    "power": {"kW": 1, "hp": 0.7456998716, "bhp": 0.7456998716, "PS": 0.73549875},
    "storage": {"GB": 1, "TB": 1e3, "MB": 1e-3},
    "celsius": {"°C degC": 1},
    "fahrenheit": {"°F degF": 1},
    "percent": {"% pct percent": 1},
}


class Measure(NamedTuple):
    dimension: str
    size: float


MEASURES = {
    spellings.split()[0]: Measure(dimension, size)
    for dimension, sizes in DIMENSIONS.items()
    for spellings, size in sizes.items()
}


class Unit(NamedTuple):
    """What a number is written with, in canonical spelling. Both parts are empty for a bare one."""

    currency: str = ""
    suffix: str = ""

    def __str__(self) -> str:
        return f"{self.currency} {self.suffix}".strip()


NO_UNIT = Unit()


def _fold_suffix(text: str) -> str:
    folded = re.sub(r"[\s.^]", "", unicodedata.normalize("NFKC", text).casefold())
    return folded.removesuffix("s") if len(folded) > 2 and folded[-2] != "/" else folded


_CANONICAL_SUFFIXES = {
    _fold_suffix(spelling): spellings.split()[0]
    for sizes in DIMENSIONS.values()
    for spellings in sizes
    for spelling in spellings.split()
}


@lru_cache(maxsize=1024)
def normalize_suffix(text: str) -> str:
    """Return one spelling per unit: m² for "m2" and "sq. m". Unknown units are case-folded."""
    folded = _fold_suffix(text)
    return _CANONICAL_SUFFIXES.get(folded, folded)


def normalize_currency(text: str) -> str:
    text = text.removesuffix(".")
    return CANONICAL_CURRENCIES.get(text, text)


def get_dimension(suffix: str) -> str:
    """Return the dimension of a known unit. An unknown unit is a dimension of its own."""
    return MEASURES[suffix].dimension if suffix in MEASURES else suffix


def compute_conversion_factor(source: Unit, target: Unit) -> float | None:
    """Return the size of `source` in `target`, or None. An omitted part is that of `target`."""
    if source.currency not in ("", target.currency):
        return None
    if source.suffix in ("", target.suffix):
        return 1.0
    if source.suffix not in MEASURES:
        return None
    measure = MEASURES[source.suffix]
    target_measure = MEASURES.get(target.suffix) if target.suffix else Measure("count", 1)
    if target_measure is None or target_measure.dimension != measure.dimension:
        return None
    return measure.size / target_measure.size
