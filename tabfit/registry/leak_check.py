"""Refusing a model whose audit has an open leak finding."""

from tabfit.common import paths
from tabfit.common.files import read_json
from tabfit.evaluation.audit import AuditFinding
from tabfit.registry.check import Check
from tabfit.registry.tags import Registry

CODE = "leak"


def check_leaks(registry: Registry) -> list[Check]:
    """Check the workspace's audit. A finding that production was forced past is accepted."""
    items = read_json(paths.AUDIT) if paths.AUDIT.exists() else []
    findings = [AuditFinding.from_json(item) for item in items if item["code"] == CODE]
    accepted_columns = _list_accepted_columns(registry)
    return [
        _check_finding(finding, sorted(finding.columns) in accepted_columns)
        for finding in findings
        if not finding.is_resolved
    ]


def _check_finding(finding: AuditFinding, is_accepted: bool) -> Check:
    remedy = "Production was promoted in spite of it." if is_accepted else finding.fix
    message = f"The audit has an open leak finding: {finding.message} {remedy}"
    return Check(CODE, is_accepted, message, {"columns": sorted(finding.columns)})


def _list_accepted_columns(registry: Registry) -> list[list[str]]:
    production = registry.production
    return [
        check["figures"]["columns"]
        for change in registry.changes
        if production and change.commit == production.commit
        for check in change.record.get("checks", [])
        if check["code"] == CODE
    ]
