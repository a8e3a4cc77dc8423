"""The text encoding of a file."""

import codecs
import re
from pathlib import Path

lazy import chardet

from tabfit.common.errors import TabfitError

# With more code pages, chardet takes "£120" and "Café" in a table of numbers for Cyrillic.
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
SAMPLE_BYTES = 1 << 17
# In Windows-1252, a word of another alphabet is a run of accented letters, and UTF-8 is "Ã¼".
MOJIBAKE = re.compile(rb"[\xb0-\xff]{4,}|[\xc2\xc3][\x80-\xbf]|\xe2[\x80-\xbf]{2}")


def detect_encoding(path: Path) -> str:
    """Return the codec of the file's first block that is not plain ASCII."""
    with path.open("rb") as file:
        blocks = iter(lambda: file.read(SAMPLE_BYTES) + file.readline(SAMPLE_BYTES), b"")
        sample = next((block for block in blocks if not block.isascii() or b"\0" in block), None)
    if sample is None:
        return "utf-8"
    result = chardet.detect(sample, include_encodings=ENCODINGS, max_bytes=len(sample))
    encoding = result["encoding"] and codecs.lookup(result["encoding"]).name
    if not encoding or (encoding == "cp1252" and _is_mojibake(sample)):
        raise make_encoding_error(path)
    return encoding


def _is_mojibake(sample: bytes) -> bool:
    non_ascii_count = len(sample) - len(sample.decode("ascii", errors="ignore"))
    return 2 * sum(map(len, MOJIBAKE.findall(sample))) > non_ascii_count


def make_encoding_error(path: Path) -> TabfitError:
    with path.open("rb") as file:
        lines = enumerate(file.read(SAMPLE_BYTES).splitlines(), 1)
    examples = (f": line {number} is {line[:40]!r}" for number, line in lines if not line.isascii())
    return TabfitError(
        f"{path.name} is binary, or text in an encoding other than UTF-8, UTF-16 and Windows-1252"
        f"{next(examples, '')}. Save it as CSV in UTF-8, or name its encoding, such as cp1251 or "
        "shift_jis, with --encoding or with data.encoding in params.yaml."
    )
