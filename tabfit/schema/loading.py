"""Reading the schema that the download stage wrote."""

from tabfit.common import paths
from tabfit.common.files import read_json
from tabfit.schema.columns import Schema


def read_schema() -> Schema:
    return Schema.from_json(read_json(paths.SCHEMA))
