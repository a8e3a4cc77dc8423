"""The grammar of a written quantity: 1,234.5, ($300), 1.2M €, 85 m², 10 to 12, 2h 50m, 18:30."""

import re
import unicodedata
from functools import lru_cache
from typing import Literal, NamedTuple

from tabfit.schema.units import (
    AMBIGUOUS_MAGNITUDES,
    CURRENCY_PATTERN,
    MAGNITUDES,
    MEASURES,
    NO_UNIT,
    Unit,
    get_dimension,
    normalize_currency,
    normalize_suffix,
)

type DecimalMark = Literal[".", ","]
# `dash` is an accounting zero, `clock` has hours and seconds or am/pm, and `short_clock` is 38:22.
type Notation = Literal["plain", "magnitude", "range", "compound", "dash", "clock", "short_clock"]

MAX_LENGTH = 80
OTHER_MARK: dict[DecimalMark, DecimalMark] = {".": ",", ",": "."}
NUMBER_PATTERNS = {
    mark: re.compile(
        rf"(?=[{mark}]?\d)(?:[1-9]\d{{0,2}}(?:[{group}]\d{{2,3}})*[{group}]\d{{3}}|\d*)"
        rf"(?:[{mark}]\d*)?(?:[eE][-+]?\d+)?",
        re.ASCII,
    )
    for mark, group in OTHER_MARK.items()
}
LETTER = r"[^\W\d_]"
DIGITS = r"[.,]?\d[\d.,]*+(?:[eE][-+]?\d+)?"
QUANTITY = re.compile(
    rf"(?P<sign>[-+(]?) ?(?P<currency>{CURRENCY_PATTERN})? ?(?P<inner_sign>[-+(]?) ?"
    rf"(?P<digits>{DIGITS}|(?<=[^-+(])-) ?(?P<suffix>.*?) ?(?P<closing>[-)]?)"
)
# A digit follows at most signs and a currency. This rejects most labels quickly.
QUANTITY_START = re.compile(rf"\W*(?:(?:{CURRENCY_PATTERN}|PT?)\W*)?(?:\d|$)")
SUFFIX = re.compile(
    rf"(?:(?P<magnitude>{'|'.join(MAGNITUDES)})(?![\w^])\.? ?)?"
    rf"(?P<currency>{CURRENCY_PATTERN})? ?"
    rf"(?P<unit>(?:{LETTER}|[°/%'\"])(?:{LETTER}|[°/.%'\"^ ]|(?<=/)100){{0,19}}[23]?)?"
)
GROUP_SEPARATOR = re.compile(r"(?<=\d)[ '\N{RIGHT SINGLE QUOTATION MARK}](?=\d{3}(?!\d))")
ZERO_CENTS = re.compile(r"(?<=\d)[.,]--?(?!\d)|(?<=\d)/-$")  # As in 1.200,- and 500/-.
SUPERSCRIPT_AFTER_DIGIT = re.compile(r"\d[¹²³⁰⁴-⁹]")  # NFKC would turn 10² into 102.
DASHES = str.maketrans("\N{MINUS SIGN}\N{EN DASH}\N{EM DASH}", "---")
RANGE = re.compile(r"(.*?\d.*?) ?(?:-|~|(?<![a-z])to(?![a-z])) ?(.*\d.*)", re.I)
COMPOUND_PART = re.compile(rf"({DIGITS}) ?({LETTER}+\.?|['\"]+),? ?")
HOURS_AND_MINUTES = re.compile(r"\d+ ?h ?[0-5]\d")
ISO_DURATION = re.compile(r"P(\d+D)?T((?:[\d.]+[HMS])+)")
CLOCK = re.compile(
    r"(?:(?P<days>\d+) days?,? )?(?P<first>\d{1,3})"
    r"(?::(?P<second>[0-5]\d)|\.(?P<dotted>[0-5]\d)(?=\.[0-5]\d$))"
    r"(?:(?(dotted)\.|:)(?P<third>[0-5]\d))?(?P<fraction>[.,]\d+)? ?(?P<period>[ap]m)?",
    re.I,
)


class Quantity(NamedTuple):
    value: float
    unit: Unit = NO_UNIT
    notation: Notation = "plain"


def parse_quantity(text: str, mark: DecimalMark) -> Quantity | None:
    """Return None unless `text` is a quantity whose numbers are valid with the decimal `mark`."""
    if (value := _parse_digits(text, mark)) is not None:
        return Quantity(value)
    is_candidate = len(text) <= MAX_LENGTH and QUANTITY_START.match(text)
    return _parse_notation(text, mark) if is_candidate else None


@lru_cache(maxsize=2048)  # Inference parses a column's sample several times.
def _parse_notation(text: str, mark: DecimalMark) -> Quantity | None:
    if SUPERSCRIPT_AFTER_DIGIT.search(text):
        return None
    text = " ".join(unicodedata.normalize("NFKC", text).translate(DASHES).split())
    text = ZERO_CENTS.sub("", GROUP_SEPARATOR.sub("", text))
    return (
        _parse_clock(text)
        or _parse_compound(text, mark)
        or _parse_single(text, mark)
        or _parse_range(text, mark)
    )


@lru_cache(maxsize=1024)
def parse_suffix(text: str) -> tuple[float, Unit] | None:
    """Return the magnitude and the unit of the text after a number, such as "k €/m²"."""
    if not (match := SUFFIX.fullmatch(unicodedata.normalize("NFKC", text))):
        return None
    currency, suffix = match["currency"] or "", match["unit"] or ""
    unit = Unit(normalize_currency(currency), normalize_suffix(suffix))
    return MAGNITUDES.get(match["magnitude"], 1.0), unit


def _parse_digits(digits: str, mark: DecimalMark) -> float | None:
    if not NUMBER_PATTERNS[mark].fullmatch(digits):
        return None
    return float(digits.replace(OTHER_MARK[mark], "").replace(",", "."))


def _parse_single(text: str, mark: DecimalMark) -> Quantity | None:
    if not (match := QUANTITY.fullmatch(text)):
        return None
    signs = match["sign"] + match["inner_sign"] + match["closing"]
    if not (parsed_suffix := parse_suffix(match["suffix"])) or signs not in ("", "+", "-", "()"):
        return None
    magnitude, (currency, suffix) = parsed_suffix
    prefix = normalize_currency(match["currency"] or "")
    if prefix and currency not in ("", prefix):
        return None
    if (currency := prefix or currency) and suffix in AMBIGUOUS_MAGNITUDES:
        magnitude, suffix = AMBIGUOUS_MAGNITUDES[suffix], ""
    notation: Notation = "plain" if magnitude == 1 else "magnitude"
    if match["digits"] == "-":
        return Quantity(0.0, Unit(currency, suffix), "dash") if currency else None
    if (value := _parse_digits(match["digits"], mark)) is None:
        return None
    if currency == "¢":
        magnitude, currency = magnitude / 100, "$"
    value = scale_value(value, magnitude)
    return Quantity(value if signs in ("", "+") else -value, Unit(currency, suffix), notation)


def scale_value(value: float, factor: float) -> float:
    """Multiply without the rounding error in the last digit, so that 1.11M is 1,110,000."""
    return value if factor == 1 else float(f"{value * factor:.15g}")


def _parse_range(text: str, mark: DecimalMark) -> Quantity | None:
    """Return the midpoint. Codes such as 555-9234 and 02139-4307 are no ranges."""
    if not (match := RANGE.fullmatch(text)):
        return None
    low, high = _parse_single(match[1], mark), _parse_single(match[2], mark)
    if not (low and high) or re.match(r"0\d\d", text):
        return None
    if (low.notation, high.notation) == ("plain", "magnitude"):  # 300-350k has one magnitude.
        scaled = (low.value * factor for factor in (1e9, 1e6, 1e3, 1))
        low = low._replace(value=next((v for v in scaled if v <= high.value), low.value))
    parts = list(zip(low.unit, high.unit, strict=True))
    if any(left and right and left != right for left, right in parts):
        return None
    if not low.value < high.value or (low.value > 10 and high.value > 10 * low.value):
        return None
    unit = Unit(*(left or right for left, right in parts))
    return Quantity((low.value + high.value) / 2, unit, "range")


def _parse_compound(text: str, mark: DecimalMark) -> Quantity | None:
    """Return the sum of parts such as 2h 50m or 5ft 10in, in the unit of the first part."""
    if iso_match := ISO_DURATION.fullmatch(text):
        text = (iso_match[1] or "") + iso_match[2].replace("M", "min")
    text += "min" if HOURS_AND_MINUTES.fullmatch(text) else ""
    parts = COMPOUND_PART.findall(text)
    if len(parts) < (1 if iso_match else 2) or COMPOUND_PART.sub("", text):
        return None
    suffixes = [normalize_suffix(suffix) for _, suffix in parts]
    if "time" in map(get_dimension, suffixes):
        minutes_or_months = "months" if "years" in suffixes else "min"
        suffixes = [minutes_or_months if suffix == "m" else suffix for suffix in suffixes]
    if not MEASURES.keys() >= set(suffixes) or len(set(map(get_dimension, suffixes))) > 1:
        return None
    sizes = [MEASURES[suffix].size for suffix in suffixes]
    values = [value for digits, _ in parts if (value := _parse_digits(digits, mark)) is not None]
    if len(values) < len(parts) or sizes != sorted(set(sizes), reverse=True):
        return None
    total = sum(value * size / sizes[0] for value, size in zip(values, sizes, strict=True))
    return Quantity(total, Unit(suffix=suffixes[0]), "compound")


def _parse_clock(text: str) -> Quantity | None:
    """Return the value in the unit of the first field: hours, or minutes for some short clocks."""
    if not (match := CLOCK.fullmatch(text)):
        return None
    first = int(match["first"])
    if period := match["period"]:
        first = first % 12 + 12 * (period.lower() == "pm")
    fraction = float((match["fraction"] or "0").replace(",", "."))
    value = 24 * int(match["days"] or 0) + first + int(match["second"] or match["dotted"]) / 60
    if match["third"] or period or match["days"]:
        return Quantity(value + (int(match["third"] or 0) + fraction) / 3600, notation="clock")
    return Quantity(value + fraction / 60, notation="short_clock")
