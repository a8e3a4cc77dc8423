"""Ensemble the candidates, calibrate the intervals, and store one model that takes raw rows."""

from tabfit.common import paths
from tabfit.common.files import (
    compute_sha256,
    write_csv,
    write_json,
    write_parquet,
)
from tabfit.common.settings import read_settings
from tabfit.common.terminal import print_table
from tabfit.distributed.partitions import compute_combined_sha256, count_rows, list_partitions
from tabfit.modeling.candidates import CompareSettings
from tabfit.modeling.intermediates import read_features, read_results
from tabfit.modeling.member_cache import MemberCache
from tabfit.modeling.plan import TrainSettings
from tabfit.modeling.serialization.card import hash_plan
from tabfit.modeling.serialization.model_file import save_model
from tabfit.modeling.training import summarize_folds, train_ensemble
from tabfit.project.installation import get_installed_versions
from tabfit.project.stage import run_stage
from tabfit.schema.loading import read_schema
from tabfit.splitting.loading import read_train
lazy from tabfit.distributed.training import train_on_partitions


def main() -> None:
    compare_settings = read_settings("compare", CompareSettings)
    settings = read_settings("train", TrainSettings)
    frame, features = read_train(), read_features()
    results = read_results(
        [*map(paths.get_candidate_path, compare_settings.candidates), paths.TUNED]
    )
    fingerprint = [compute_sha256(paths.FEATURES), get_installed_versions()]
    cache = MemberCache(paths.get_shared_path(paths.MEMBER_CACHE), fingerprint)
    result = train_ensemble(
        frame, read_schema(), features, results, compare_settings, settings, cache
    )
    if partitions := list_partitions(paths.TRAIN_PARTITIONS):
        result = train_on_partitions(result, frame, features, partitions)
    metrics = summarize_folds(result.out_of_fold, features, compare_settings.objective)
    hashes = {
        "data": compute_combined_sha256([paths.TRAIN, *partitions]),
        "parameters": hash_plan(result.model),
    }
    facts = {"rows": len(frame) + count_rows(partitions), "cv": metrics, "sha256": hashes}
    save_model(result.model, paths.MODEL, facts)
    write_parquet(result.out_of_fold, paths.OUT_OF_FOLD)
    write_csv(result.leaderboard, paths.LEADERBOARD)
    write_json(metrics, paths.CV_METRICS)
    print_table(list(result.leaderboard), result.leaderboard.to_numpy().tolist())


if __name__ == "__main__":
    run_stage(main)
