"""What in a table would make a model's test metrics mislead, and the edit that resolves each."""

import shutil
import textwrap

import pandas as pd

from tabfit.evaluation.audit import (
    distributions,
    leaks,
    overlap,
    scale_errors,
    sentinels,
    transactions,
)
from tabfit.evaluation.audit.finding import AuditFinding
from tabfit.features.settings import PreprocessSettings
from tabfit.schema.columns import Schema
from tabfit.splitting.settings import SplitSettings

__all__ = ["AuditFinding", "print_findings", "run_audit"]


def run_audit(
    train: pd.DataFrame,
    test: pd.DataFrame,
    schema: Schema,
    split: SplitSettings,
    preprocess: PreprocessSettings | None = None,
    metric: str = "rmse",
) -> list[AuditFinding]:
    """Return the findings, the most severe first. Of the test rows, only ids and inputs are read.

    `split`, `preprocess` and `metric` are the current settings, which show what is resolved.
    """
    test, preprocess = test.drop(columns=schema.target), preprocess or PreprocessSettings()
    findings = [
        *leaks.check_leaks(train, schema),
        *transactions.check_transactions(train, schema),
        *overlap.check_repeated_entities(train, test, schema, split),
        *overlap.check_duplicates(train, test, schema, split),
        *overlap.check_trends(train, schema, split),
        *scale_errors.check_scale_errors(train, schema, preprocess),
        *sentinels.check_sentinels(train, schema),
        *distributions.check_id_features(train, schema),
        *distributions.check_target_point_masses(train, schema, preprocess),
        *sentinels.check_input_point_masses(train, schema),
        *distributions.check_target_tail(train, schema, metric),
        *distributions.check_input_tails(train, schema, preprocess),
        *distributions.check_constants(train, schema),
    ]
    return sorted(findings, key=lambda finding: finding.is_resolved)


def print_findings(findings: list[AuditFinding]) -> None:
    resolved_count = sum(finding.is_resolved for finding in findings)
    summary = f"{len(findings) - resolved_count} to consider, {resolved_count} dealt with"
    print(f"Audit: {summary if findings else 'nothing found'}.")
    width = min(100, shutil.get_terminal_size().columns)
    for finding in findings:
        for text, indent in ((f"[{finding.code}] {finding.message}", "  "), (finding.fix, "    ")):
            print(textwrap.fill(text, width, initial_indent=indent, subsequent_indent="    "))
