"""Reading a Parquet file, whichever tool wrote it."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa
lazy import pyarrow.parquet as pq

from tabfit.common.errors import TabfitError
from tabfit.io import limits
from tabfit.io.arrow import convert_arrow_batch

BATCH_ROWS = 65_536


def read_parquet(path: Path, check_rows: bool) -> Iterator[pd.DataFrame]:
    # In nanoseconds, Spark's INT96 timestamps overflow after the year 2262.
    options = {"pre_buffer": False, "buffer_size": 1 << 16, "coerce_int96_timestamp_unit": "us"}
    try:
        with pq.ParquetFile(path, **options) as file:
            if check_rows:
                limits.check_row_count(file.metadata.num_rows, path.name)
            limits.check_column_count(len(file.schema_arrow), path.name)
            batches = file.iter_batches(BATCH_ROWS)
            for batch in itertools.chain([next(batches, file.schema_arrow.empty_table())], batches):
                yield convert_arrow_batch(batch)
    except (pa.ArrowException, OSError) as error:
        raise TabfitError(
            f"{path.name} is corrupt or truncated ({error}). Save it again."
        ) from None
