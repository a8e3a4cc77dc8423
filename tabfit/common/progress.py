"""Progress messages of long jobs, through the standard `logging` module."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

logger = logging.getLogger("tabfit")


@contextmanager
def show_progress(min_interval_seconds: float) -> Iterator[None]:
    """Print `logger`'s messages to standard error, so that a shorter job prints none."""
    start_time = last_time = time.monotonic()

    def is_due(record: logging.LogRecord) -> bool:
        nonlocal last_time
        if (now := time.monotonic()) - last_time < min_interval_seconds:
            return False
        last_time, record.elapsed = now, now - start_time
        return True

    handler, previous_level = logging.StreamHandler(), logger.level
    handler.setFormatter(logging.Formatter("%(elapsed)5.0f s  %(message)s"))
    handler.addFilter(is_due)
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(previous_level)
