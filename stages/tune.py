"""Search the settings of the shortlisted candidates, and of the preprocessing."""

from tabfit.common import paths
from tabfit.common.files import write_csv, write_object, write_text
from tabfit.common.settings import load_params, read_settings
from tabfit.modeling.spaces import TRIAL_COLUMNS, TuneSettings
from tabfit.project.stage import run_stage
lazy from tabfit.modeling.candidates import CompareSettings
lazy from tabfit.modeling.intermediates import read_features, read_results, write_results
lazy from tabfit.modeling.search import tune_candidates
lazy from tabfit.schema.loading import read_schema
lazy from tabfit.splitting.loading import read_train


def main() -> None:
    # DVC hashes the whole directory after this stage, and no clone has a removed candidate's file.
    candidate_paths = list(map(paths.get_candidate_path, load_params()["compare"]["candidates"]))
    for path in set(paths.CANDIDATES.iterdir()) - set(candidate_paths):
        path.unlink()
    settings = read_settings("tune", TuneSettings)
    if settings.method == "none":
        write_object([], paths.TUNED)
        write_text(",".join(TRIAL_COLUMNS) + "\n", paths.TRIALS)
        return
    compare_settings = read_settings("compare", CompareSettings)
    features, results = read_features(), read_results(candidate_paths)
    tuned, trials = tune_candidates(
        read_train(), read_schema(), features, results, compare_settings, settings
    )
    write_results(tuned, paths.TUNED)
    write_csv(trials, paths.TRIALS)
    print(f"{len(trials)} trials.")


if __name__ == "__main__":
    run_stage(main)
