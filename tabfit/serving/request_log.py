"""The rows that a server has predicted, as JSON Lines that `tabfit monitor` reads."""

import logging
import os
from dataclasses import dataclass
from datetime import UTC, datetime
from io import FileIO
from pathlib import Path
from typing import Any

from tabfit.io.writers.json_lines import encode_json_lines

logger = logging.getLogger("uvicorn.error")


@dataclass(frozen=True)
class RequestLog:
    path: Path

    def create_file(self) -> None:
        """Create the file, so that an unwritable path stops the server at its start."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._open_file().close()

    def append_rows(self, rows: list[dict[str, Any]], predictions: list[float], model: str) -> None:
        """A failed write loses these lines, but never fails the request."""
        metadata = {"tabfit_model": model, "tabfit_time": datetime.now(UTC).isoformat()}
        lines = encode_json_lines(
            {**row, "tabfit_prediction": prediction, **metadata}
            for row, prediction in zip(rows, predictions, strict=True)
        )
        try:
            with self._open_file() as file:
                # One write in append mode, so that the lines of several workers never interleave.
                if (byte_count := file.write(lines)) < len(lines):
                    file.truncate(file.tell() - byte_count)  # A partial line is invalid.
                    raise OSError("the disk is full")
        except OSError as error:
            logger.error("%d rows are missing from %s: %s", len(rows), self.path, error)

    def _open_file(self) -> FileIO:
        """Open the file for each request, so that it can be rotated. Only its owner may read it."""
        return FileIO(self.path, "a", opener=lambda path, flags: os.open(path, flags, 0o600))
