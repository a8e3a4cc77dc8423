"""From Arrow data, such as a Parquet file's or a polars frame's, to a DataFrame."""

import re
from typing import Protocol, TypeIs

import pandas as pd
import pyarrow as pa

INDEX_NAME = re.compile(r"__index_level_\d+__|__null_dask_index__")
# Types that lack compute kernels, each with a type that holds the same values.
WIDER_TYPES = {
    pa.string_view().id: pa.large_string(),
    pa.binary_view().id: pa.large_binary(),
    pa.float16().id: pa.float32(),
}


class ArrowStream(Protocol):
    """Arrow's PyCapsule interface, which polars, PyArrow and DuckDB implement."""

    def __arrow_c_stream__(self, requested_schema: object = None) -> object: ...


def is_arrow_stream(value: object) -> TypeIs[ArrowStream]:
    return hasattr(value, "__arrow_c_stream__")


def convert_arrow_stream(stream: ArrowStream) -> pd.DataFrame:
    return convert_arrow_batch(pa.table(stream))


def convert_arrow_batch(batch: pa.RecordBatch | pa.Table) -> pd.DataFrame:
    names, columns = [], []
    for name, column in zip(batch.column_names, batch.columns, strict=True):
        if not INDEX_NAME.fullmatch(name):
            wider_type = _widen_type(column.type)
            names.append(name)
            columns.append(column if wider_type == column.type else column.cast(wider_type))
    # Arrow's dtypes keep a large integer exact in a column with nulls.
    return pa.table(columns, names).to_pandas(types_mapper=pd.ArrowDtype)


def _widen_type(data_type: pa.DataType) -> pa.DataType:
    fields = [data_type.field(index) for index in range(data_type.num_fields)]
    fields = [field.with_type(_widen_type(field.type)) for field in fields]
    if pa.types.is_struct(data_type):
        return pa.struct(fields)
    if pa.types.is_list(data_type):
        return pa.list_(fields[0])
    if pa.types.is_large_list(data_type):
        return pa.large_list(fields[0])
    return WIDER_TYPES.get(data_type.id, data_type)
