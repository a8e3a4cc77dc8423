"""Commands that monitor, replace and restore the production model."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any

from cyclopts import Parameter, validators
lazy import pydantic_core

from tabfit.cli.options import Flag
from tabfit.common.errors import REFUSAL_EXIT_STATUS, TabfitError
lazy from tabfit.cli import lifecycle_output as output
lazy from tabfit.common.settings import load_params
lazy from tabfit.io.credentials import mask_secrets
lazy from tabfit.monitoring.monitor import run_monitor
lazy from tabfit.project.sources import open_source, resolve_source
lazy from tabfit.project.validation import check_params
lazy from tabfit.registry.loading import read_registry
lazy from tabfit.registry.promotion import PromotionDecision, promote_model
lazy from tabfit.registry.publishing import has_unpublished_tags, publish_registry
lazy from tabfit.registry.resolution import resolve_model
lazy from tabfit.registry.retraining import retrain_model
lazy from tabfit.registry.rollback import roll_back_model
lazy from tabfit.registry.versions import describe_versions, score_versions

DEFAULT_MARGIN = 0.02
Margin = Annotated[float, Parameter(validator=validators.Number(gte=0, lt=1))]


def promote(
    reason: str | None = None,
    *,
    force: Flag = False,
    margin: Margin = DEFAULT_MARGIN,
    json: Flag = False,
) -> None:
    """Register the current model, and put it in production if it passes the checks.

    Exits 3 if it does not.

    Args:
        reason: Why a failed check is overridden. It is kept in the history.
        force: Promote even if a check fails. Needs a reason.
        margin: With new rows, the fraction by which the error may exceed production's.
        json: Print the outcome as JSON.
    """
    if force != bool(reason and reason.strip()):
        raise TabfitError(
            '--force and a reason go together: --force --reason "prices now in euros"'
        )
    with _redirect_progress(json):
        decision = promote_model(margin, reason)
    _report_decision(decision, json)


def rollback(
    version: str | None = None, /, *, reason: str | None = None, json: Flag = False
) -> None:
    """Put an earlier model back in production, with no training.

    Args:
        version: Such as v2. By default, the one that production replaced.
        reason: Why. It is kept in the history.
        json: Print the outcome as JSON.
    """
    with _redirect_progress(json):
        decision = roll_back_model(version, reason)
    _report_decision(decision, json)


def publish(*, json: Flag = False) -> None:
    """Share the versions, promotions and rollbacks with other clones, or stop at a conflict.

    Args:
        json: Print the outcome as JSON.
    """
    with _redirect_progress(json):
        publication = publish_registry()
    _print_result(publication, json, output.print_publication)


def models(*versions: str, on: str | None = None, json: Flag = False) -> None:
    """List the registered versions, with their errors, data and history.

    Args:
        versions: Only these. By default, all.
        on: Score them on this version's test rows, without the rows that each trained on.
        json: Print JSON.
    """
    registry = read_registry()
    selected_versions = [registry.find_version(name) for name in versions] or registry.versions
    if on:
        with _redirect_progress(json):
            scores = score_versions(registry.find_version(on), selected_versions)
        _print_result(scores, json, output.print_scores)
    else:
        _print_result(describe_versions(registry, selected_versions), json, output.print_versions)
    _remind_to_publish()


def monitor(
    source: str | None = None,
    /,
    *,
    query: str | None = None,
    model: str | None = None,
    trust_code: Flag = False,
    days: float | None = None,
    ignore: Annotated[list[str] | None, Parameter(negative=())] = None,
    json: Flag = False,
) -> None:
    """Compare new rows, or the server's log, with the model's own. Exits 3 on an alarm.

    Args:
        source: A table of new rows, or a database URL. With their targets, errors are tested too.
        query: The SQL that selects the rows. Without a source, it runs on the project's database.
        model: A version or a path. By default production, or else the pipeline's model.
        trust_code: Run the code in a model file that another project made.
        days: Use only the last so many days of the server's log.
        ignore: A column whose drift is expected. May be repeated.
        json: Print the result as JSON.
    """
    source = resolve_source(source, query)
    with _redirect_progress(json):
        resolved = resolve_model(model, trust_code)
        with open_source(source, query) as path:
            source_name = f"a query on {mask_secrets(source)}" if query else None
            result = run_monitor(resolved, path, days, ignore or [], source_name)
    _print_result(result, json, output.print_monitor_result)
    if result["alarm"]:
        raise SystemExit(REFUSAL_EXIT_STATUS)


def retrain(*, margin: Margin = DEFAULT_MARGIN, json: Flag = False) -> None:
    """Fetch the source again, rerun what changed, and try to promote. Suitable for cron.

    Args:
        margin: With new rows, the fraction by which the error may exceed production's.
        json: Print the outcome as JSON.
    """
    check_params(load_params())
    with _redirect_progress(json):
        decision = retrain_model(margin)
    _report_decision(decision, json)


def _report_decision(decision: PromotionDecision, json: bool) -> None:
    _print_result(decision, json, output.print_decision)
    _remind_to_publish()
    if decision.action == "refused":
        raise SystemExit(REFUSAL_EXIT_STATUS)


def _remind_to_publish() -> None:
    if has_unpublished_tags(read_registry()):
        print("Other clones lack some of these tags. Run `tabfit publish`.", file=sys.stderr)


def _print_result(result: Any, json: bool, print_text: Callable[[Any], None]) -> None:
    if json:
        print(pydantic_core.to_json(result, indent=2, inf_nan_mode="null").decode())
    else:
        print_text(result)


@contextmanager
def _redirect_progress(json: bool) -> Iterator[None]:
    """Keep standard output for the JSON alone. DVC's processes write to the descriptor itself."""
    if not json:
        yield
        return
    stdout_descriptor = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(stdout_descriptor, 1)
        os.close(stdout_descriptor)


COMMANDS = [promote, rollback, publish, models, monitor, retrain]
