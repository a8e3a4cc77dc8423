"""Predicting a directory of Parquet files, one file per job."""

import os
import shutil
from dataclasses import replace
from pathlib import Path

from tabfit.common import paths
from tabfit.common.cluster import map_on_cluster, require_shared_path, use_scheduler
from tabfit.common.errors import TabfitError
from tabfit.common.settings import ComputeSettings, read_settings
from tabfit.distributed.dataset import DatasetFile, list_dataset_files, list_relative_paths
from tabfit.modeling.model import Model
from tabfit.prediction.batch import PIPE, BatchOptions, predict_file
from tabfit.prediction.summary import BatchSummary


def predict_directory(
    model: Model, source: Path, output: Path, options: BatchOptions, scheduler: str | None = None
) -> BatchSummary:
    """Write the same tree of files under `output`: all of them, or none."""
    if scheduler is None and paths.PARAMS.exists():
        scheduler = read_settings("compute", ComputeSettings).scheduler
    _check_output(source, output, options)
    staging_directory = output.absolute() / f".{os.getpid()}.partial"

    def predict_dataset_file(file: DatasetFile) -> BatchSummary:
        file_options = replace(options, format="parquet", partition_values=file.partition_values)
        try:
            return predict_file(
                model, file.path, staging_directory / file.relative_path, file_options
            )
        except TabfitError as error:
            raise TabfitError(f"{source / file.relative_path}: {error}") from None

    try:
        with use_scheduler(scheduler):
            files = list_dataset_files(source)
            staging_directory.mkdir(parents=True)
            require_shared_path(staging_directory)
            summaries = map_on_cluster(predict_dataset_file, files)
        for file in files:
            _move_file(staging_directory / file.relative_path, output / file.relative_path)
    finally:
        shutil.rmtree(staging_directory, ignore_errors=True)
    return sum(summaries, BatchSummary())


def _check_output(source: Path, output: Path, options: BatchOptions) -> None:
    if output == PIPE or output.is_file() or options.format not in (None, "parquet"):
        raise TabfitError(
            f"{source} is a directory, so the output is one too, of Parquet files. Name it with -o."
        )
    if output.resolve().is_relative_to(source.resolve()):
        raise TabfitError(f"{output} lies in the input, {source}. Name a directory outside it.")
    # A reader of the directory would take such a file for part of the table.
    if extra_paths := sorted({*list_relative_paths(output)} - {*list_relative_paths(source)}):
        raise TabfitError(
            f"{output} holds {extra_paths[0]}, which {source} does not. "
            "Remove it, or name a new directory."
        )


def _move_file(path: Path, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    if destination.exists():
        shutil.copymode(destination, path)  # A private file stays private.
    path.replace(destination)
