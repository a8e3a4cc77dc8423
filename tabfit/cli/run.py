"""Running a project's pipeline."""

lazy from tabfit.common import paths
lazy from tabfit.common.files import read_json, write_text
lazy from tabfit.common.settings import load_params
lazy from tabfit.project.dvc import reproduce_pipeline
lazy from tabfit.project.migration import upgrade_project
lazy from tabfit.project.source_secrets import move_source_secrets
lazy from tabfit.project.sources import take_missing_snapshot
lazy from tabfit.project.validation import check_params
lazy from tabfit.registry.local_remote import protect_local_remote
lazy from tabfit.registry.location import find_project
lazy from tabfit.reporting.terminal import print_evaluation


def run(stage: str | None = None, /) -> None:
    """Bring the project in this directory up to date, as `dvc repro` does.

    Args:
        stage: Stop after this stage, such as explore or evaluate.
    """
    move_source_secrets()
    upgrade_project()
    if project := find_project():
        protect_local_remote(project)
    params_text, checked_path = paths.PARAMS.read_text(), paths.CHECKED_PARAMS
    if not checked_path.exists() or checked_path.read_text() != params_text:
        check_params(load_params())
        write_text(params_text, checked_path)
    take_missing_snapshot()
    reproduce_pipeline(*([stage] if stage else []))
    if stage is None:
        _print_summary()


def check() -> None:
    """Check all of params.yaml without running anything."""
    check_params(load_params())
    print(f"{paths.PARAMS} is in order.")


def _print_summary() -> None:
    print()
    print_evaluation(read_json(paths.EVALUATION))
    print()
    outputs = {
        "Report": paths.REPORT,
        "Audit": paths.AUDIT,
        "Model": paths.MODEL,
        "Model on all rows": paths.REFIT,
        "Test predictions": paths.PREDICTIONS,
    }
    for label, path in outputs.items():
        if path.exists():
            print(f"{label + ':':19}{path}")
