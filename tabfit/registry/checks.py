"""The checks that a candidate model must pass to replace production."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tabfit.common.errors import TabfitError
from tabfit.common.formatting import format_names, format_number
from tabfit.io.readers.header import normalize_name
from tabfit.metrics.bootstrap import PairedComparison
from tabfit.metrics.objectives import Objective
from tabfit.registry.artifacts import ModelArtifacts, count_changed_targets, count_new_rows
from tabfit.registry.check import (
    MIN_GROUPS,
    MIN_ROWS,
    SIGNIFICANCE_LEVEL,
    STRICT_SIGNIFICANCE_LEVEL,
    Check,
    has_enough_rows,
)
from tabfit.registry.cutoff_alignment import align_cutoff
from tabfit.registry.period_check import check_new_periods
from tabfit.registry.slice_check import check_slices

UPPER_BOUND_TOLERANCE = 0.08  # How far past the margin the change's upper bound may lie.
MAX_CHANGED_TARGET_FRACTION = 0.1


def run_checks(
    candidate: ModelArtifacts, production: ModelArtifacts | None, margin: float
) -> list[Check]:
    """Run the checks on the first models of both versions. The candidate must pass them all."""
    checks = [_check_baseline(candidate)]
    if production:
        try:
            checks += _compare_with_production(candidate, production, margin)
        except TabfitError as error:
            message = f"It cannot be compared with {production.label}. {error}"
            checks.append(Check("comparable", False, message))
        checks += _check_inputs(candidate, production)
    if candidate.serves_refit:
        checks += check_new_periods(candidate, production)
    return checks


def _check_baseline(candidate: ModelArtifacts) -> Check:
    objective, frame = candidate.model.objective, candidate.test.dropna(subset=candidate.target)
    if has_enough_rows(len(frame), candidate.get_groups(frame)):
        prediction, row_kind = candidate.model.predict(frame), "test"
    else:
        oof_predictions = candidate.out_of_fold["prediction"].dropna()
        frame = candidate.train.loc[oof_predictions.index]
        prediction, row_kind = oof_predictions.to_numpy(), "out-of-fold"
    train_weights = candidate.model.schema.read_weights(candidate.train)
    constant = objective.fit_constant(candidate.train[candidate.target].to_numpy(), train_weights)
    comparison = candidate.compare_predictions(frame, prediction, np.full(len(frame), constant))
    passed = comparison.compute_upper_bound(1 - SIGNIFICANCE_LEVEL) < 0
    message = (
        f"It {'beats' if passed else 'does not beat'} always predicting the "
        f"{objective.constant_name}: {_format_comparison(comparison, objective)} on "
        f"{len(frame):,} {row_kind} rows."
    )
    figures = _summarize_comparison(comparison, SIGNIFICANCE_LEVEL) | {"rows": len(frame)}
    return Check("baseline", passed, message, figures)


def _check_inputs(candidate: ModelArtifacts, production: ModelArtifacts) -> Iterator[Check]:
    old_names = set(map(normalize_name, production.model.schema.input_names))
    names = candidate.model.schema.input_names
    if new_names := [name for name in names if normalize_name(name) not in old_names]:
        message = (
            f"It needs {format_names(new_names)}, which {production.label} does not, so existing "
            "clients would lack an input. Add that to data.columns.ignored, or update the clients "
            "and force the promotion."
        )
        yield Check("inputs", False, message, {"columns": new_names})


def _compare_with_production(
    candidate: ModelArtifacts, production: ModelArtifacts, margin: float
) -> Iterator[Check]:
    has_target = candidate.test[candidate.target].notna().to_numpy()
    is_trained_on = production.mask_trained_rows(candidate) | candidate.mask_trained_rows(candidate)
    changed_count, train_count = count_changed_targets(candidate, production), len(production.train)
    if changed_count > MAX_CHANGED_TARGET_FRACTION * train_count:
        message = (
            f"{changed_count:,} of the {train_count:,} rows that {production.label} trained on now "
            "have another target, so the two models do not predict the same thing. Check the new "
            "table."
        )
        yield Check("targets", False, message, {"changed": changed_count, "rows": train_count})
        return
    is_compared = has_target & ~is_trained_on
    frame, excluded_count = candidate.test[is_compared], int((has_target & is_trained_on).sum())
    groups, counts = candidate.get_groups(frame), {"rows": len(frame), "left_out": excluded_count}
    if not has_enough_rows(len(frame), groups):
        group_clause = "" if groups is None else f", in {MIN_GROUPS} groups"
        message = (
            f"Only {len(frame):,} test rows have a target and are new to both models "
            f"({excluded_count:,} were trained on). A fair comparison needs "
            f"{MIN_ROWS}{group_clause}. Add rows, and keep the split's settings from one version "
            "to the next."
        )
        yield Check("fair_rows", False, message, counts)
        return

    production_prediction = production.model.predict(frame)
    model = align_cutoff(candidate, production, is_compared)
    prediction, objective = model.predict(frame), candidate.model.objective
    comparison = candidate.compare_predictions(frame, prediction, production_prediction)
    new_row_count = count_new_rows(candidate, production)
    if candidate.serves_refit and not production.serves_refit:
        new_row_count = max(new_row_count, len(candidate.test))  # Production never learned these.
    passed, level, rule = _apply_rule(comparison, new_row_count, margin, candidate.serves_refit)
    alignment = "" if model is candidate.model else ", when fitted up to the same time"
    message = (
        f"Against {production.label}{alignment}: {_format_comparison(comparison, objective)} on "
        f"{len(frame):,} rows that neither trained on ({excluded_count:,} left out). {rule}."
    )
    figures = _summarize_comparison(comparison, level) | counts | {"new_rows": new_row_count}
    yield Check("no_worse" if new_row_count else "better", passed, message, figures)
    if new_row_count:
        yield check_slices(candidate, frame, prediction, production_prediction)


def _apply_rule(
    comparison: PairedComparison, new_row_count: int, margin: float, serves_refit: bool
) -> tuple[bool, float, str]:
    """Return whether the change in error is acceptable, the level of the test, and the rule."""
    if not new_row_count:  # The level is strict, since one could try seeds until one passes.
        level = STRICT_SIGNIFICANCE_LEVEL
        bound = comparison.compute_upper_bound(1 - level)
        rule = f"With no new rows it must be better at the {level:.0%} level"
        return bound < 0, level, f"{rule}; the upper bound is {bound:+z.1%}"
    rule = f"With {new_row_count:,} new rows it may be {margin:.1%} worse"
    if serves_refit:
        # The comparison gives the newest rows no credit, and a refusal leaves production without
        # them, so here the evidence must be against the candidate.
        level = STRICT_SIGNIFICANCE_LEVEL
        bound = comparison.compute_upper_bound(level)
        rule += f", or more unless that is significant at the {level:.0%} level"
        return bound <= margin, level, f"{rule}; the lower bound is {bound:+z.1%}"
    level, max_bound = SIGNIFICANCE_LEVEL, margin + UPPER_BOUND_TOLERANCE
    bound = comparison.compute_upper_bound(1 - level)
    rule += f", and with {1 - level:.0%} confidence no more than {max_bound:.1%}"
    passed = comparison.change <= margin and bound <= max_bound
    return passed, level, f"{rule}; the upper bound is {bound:+z.1%}"


def _format_comparison(comparison: PairedComparison, objective: Objective) -> str:
    error, other_error = format_number(comparison.error), format_number(comparison.baseline_error)
    return f"{objective.label} {error} against {other_error} ({comparison.change:+z.1%})"


def _summarize_comparison(comparison: PairedComparison, level: float) -> dict[str, Any]:
    return {
        "error": comparison.error,
        "other_error": comparison.baseline_error,
        "change": comparison.change,
        "upper_bound": comparison.compute_upper_bound(1 - level),
        "level": level,
    }
