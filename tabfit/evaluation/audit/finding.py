"""A finding of the audit, and the edits of params.yaml that resolve it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Self

RESOLVED_PREFIX = "Dealt with"


@dataclass(frozen=True)
class ParamsEdit:
    """`set` replaces the setting at the dotted `key`. `add` appends a list's items to it."""

    operation: Literal["set", "add"]
    key: str
    value: Any

    def __str__(self) -> str:
        if self.operation == "add":
            return f"add {', '.join(map(format_setting, self.value))} to {self.key}"
        if self.value is None:
            return f"empty {self.key}"
        return f"set {self.key} to {format_setting(self.value)}"


@dataclass(frozen=True)
class AuditFinding:
    """`fix` describes `edits` or, once they are made, how to undo them."""

    code: str
    columns: list[str]
    message: str
    fix: str
    edits: list[ParamsEdit] = field(default_factory=list)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        """Read an entry of audit.json. Those of format 1 have no `edits`."""
        return cls(**{**stored, "edits": [ParamsEdit(**edit) for edit in stored.get("edits", ())]})

    @property
    def is_resolved(self) -> bool:
        return self.fix.startswith(RESOLVED_PREFIX)

    def suggest_edits(
        self, *edits: ParamsEdit, condition: str = "", remark: str = ""
    ) -> AuditFinding:
        """Return the finding as open, with a `fix` that is generated from `edits`."""
        text = ", ".join(filter(None, [condition, " and ".join(map(str, edits))]))
        fix = f"{text[0].upper()}{text[1:]}. {remark}".strip()
        return AuditFinding(self.code, self.columns, self.message, fix, list(edits))

    def mark_resolved(self, state: str, undo: str) -> AuditFinding:
        fix = f"{RESOLVED_PREFIX}: {state}. To undo, {undo}."
        return AuditFinding(self.code, self.columns, self.message, fix)


def make_finding(code: str, columns: list[str], message: str) -> AuditFinding:
    """Return a finding on which to call `suggest_edits` or `mark_resolved`."""
    return AuditFinding(code, columns, message, fix="")


def format_setting(value: Any) -> str:
    """Format as flow-style YAML. Floats keep every digit, so that `equals` matches."""
    match value:
        case dict():
            items = (f"{key}: {format_setting(item)}" for key, item in value.items())
            return f"{{{', '.join(items)}}}"
        case list():
            return f"[{', '.join(map(format_setting, value))}]"
        case float():
            return str(float(value)).removesuffix(".0")
    return json.dumps(value, ensure_ascii=False)
