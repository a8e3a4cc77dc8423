"""Splitting partitions by hash, under which a row's side depends on no other row."""

from pathlib import Path

import pandas as pd

from tabfit.common.cluster import map_on_cluster
from tabfit.distributed.partitions import write_index, write_partition
from tabfit.schema.columns import Schema
from tabfit.splitting.holdout import SPLIT_METHODS
from tabfit.splitting.settings import SplitSettings


def split_partitions(
    partition_paths: list[Path], schema: Schema, settings: SplitSettings, train: Path, test: Path
) -> dict[str, int]:
    """Write each side's partitions to its directory, and return the row count of each side."""
    directories = {"train_rows": train.absolute(), "test_rows": test.absolute()}

    def split_partition(path: Path) -> dict[str, int]:
        frame = pd.read_parquet(path)
        sides = dict(zip(directories, SPLIT_METHODS["hash"](frame, schema, settings), strict=True))
        for side, indices in sides.items():
            write_partition(frame.iloc[indices], directories[side] / path.name)
        return {side: len(indices) for side, indices in sides.items()}

    counts = map_on_cluster(split_partition, partition_paths)
    for side, directory in directories.items():
        write_index(
            (path for path, sizes in zip(partition_paths, counts, strict=True) if sizes[side]),
            directory,
        )
    return {side: sum(sizes[side] for sizes in counts) for side in directories}
