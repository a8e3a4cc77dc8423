"""Hold out the test rows before anything looks at the data."""

import pandas as pd

from tabfit.common import paths
from tabfit.common.files import write_json, write_parquet
from tabfit.common.settings import read_settings
from tabfit.distributed.partitions import list_partitions
from tabfit.distributed.splitting import split_partitions
from tabfit.project.stage import run_stage
from tabfit.schema.loading import read_schema
from tabfit.splitting.holdout import split_table
from tabfit.splitting.row_order import sort_training_rows
from tabfit.splitting.settings import SplitSettings


def main() -> None:
    schema, settings = read_schema(), read_settings("split", SplitSettings)
    external_test = pd.read_parquet(paths.EXTERNAL_TEST) if paths.EXTERNAL_TEST.exists() else None
    split = split_table(pd.read_parquet(paths.TABLE), schema, settings, external_test)
    partitions = list_partitions(paths.TABLE_PARTITIONS)
    partition_counts = split_partitions(
        partitions, schema, settings, paths.TRAIN_PARTITIONS, paths.TEST_PARTITIONS
    )
    counts = {side: split.summary[side] + count for side, count in partition_counts.items()}
    write_parquet(sort_training_rows(split.train, schema, settings), paths.TRAIN)
    write_parquet(split.test, paths.TEST)
    write_parquet(split.keys, paths.KEYS)
    write_json(split.summary | counts, paths.SPLIT)
    print(f"{counts['train_rows']:,} training rows and {counts['test_rows']:,} test rows.")
    if partitions:
        print(f"A sample of {len(split.train):,} training rows chooses the features and settings.")


if __name__ == "__main__":
    run_stage(main)
