"""Cross-validate one candidate on the prepared folds."""

import sys

from tabfit.common import paths
from tabfit.common.formatting import format_number
from tabfit.common.settings import read_settings
from tabfit.modeling.candidates import CompareSettings, find_skip_reason
from tabfit.modeling.cross_validation import evaluate_candidate
from tabfit.modeling.intermediates import read_folds, write_results
from tabfit.project.stage import run_stage


def main() -> None:
    name, settings = sys.argv[1], read_settings("compare", CompareSettings)
    features = read_folds()
    result = evaluate_candidate(name, features, settings)
    write_results([result] if result else [], paths.get_candidate_path(name))
    if result:
        print(f"{name}: {settings.metric} {format_number(result.error)}.")
    else:
        reason = find_skip_reason(settings.candidates[name], features.full_train)
        print(f"{name}: skipped: {reason}.")


if __name__ == "__main__":
    run_stage(main)
