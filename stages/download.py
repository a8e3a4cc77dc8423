"""Fetch, verify, unpack and type the table."""

from pathlib import Path

from tabfit.common import paths
from tabfit.common.files import write_json, write_parquet
from tabfit.common.settings import read_settings
from tabfit.io.download import fetch_source, get_download_cache
from tabfit.io.readers.table import read_table
from tabfit.io.sql.urls import check_query
from tabfit.project.stage import run_stage
from tabfit.schema.new_files import parse_test_table
from tabfit.schema.settings import DataSettings
from tabfit.schema.table import parse_table
lazy from tabfit.distributed.source import parse_dataset
lazy from tabfit.io.sql.results import require_snapshot


def main() -> None:
    settings = read_settings("data", DataSettings)
    check_query(settings.source, settings.query)
    if Path(settings.source).is_dir():
        table = parse_dataset(Path(settings.source), settings, paths.TABLE_PARTITIONS)
    else:
        if settings.query:
            source = require_snapshot(settings.source, settings.query)
        else:
            source = fetch_source(settings.source, settings.sha256, get_download_cache())
        raw_frame = read_table(source, settings, settings.expected_names)
        table = parse_table(raw_frame, settings, source.name)
    write_parquet(table.frame, paths.TABLE)
    write_json(table.schema, paths.SCHEMA)
    write_json(table.counts, paths.READING)
    print(table)
    if settings.test_source:
        source = fetch_source(settings.test_source, None, get_download_cache())
        raw_frame = read_table(source, settings.test_file_settings, list(table.frame))
        test_table = parse_test_table(raw_frame, table.schema)
        write_parquet(test_table.frame, paths.EXTERNAL_TEST)
        print(f"Test file: {test_table}")


if __name__ == "__main__":
    run_stage(main)
