"""The options of `init` that concern the model and not the file."""

from dataclasses import dataclass, field, replace
from typing import Self

from tabfit.common.errors import TabfitError, suggest_choice
from tabfit.common.imports import is_custom_path, is_import_path
from tabfit.io.readers.header import normalize_name
from tabfit.metrics.objectives import OBJECTIVE_NAMES, get_objective
from tabfit.schema.table import TypedTable


@dataclass(frozen=True)
class ModelOptions:
    preset: str = "default"
    split: str | None = None
    time: str | None = None
    metric: str = "rmse"
    increasing: list[str] = field(default_factory=list)
    decreasing: list[str] = field(default_factory=list)

    def resolve_names(self, table: TypedTable) -> Self:
        """Check the options against `table`, and spell each column as its header does."""
        if not (self.metric in OBJECTIVE_NAMES or is_import_path(self.metric)):
            suggestion = suggest_choice(self.metric, OBJECTIVE_NAMES)
            raise TabfitError(f'--metric is "{self.metric}", which is unknown. {suggestion}')
        if not is_custom_path(self.metric):  # The project's custom/ does not exist yet.
            get_objective(self.metric).check_targets(table.frame[table.schema.target].to_numpy())
        ordered = [
            column.name for column in table.schema.columns if column.kind in ("number", "date")
        ]
        inputs = [name for name in ordered if name in table.schema.input_names]
        resolved = replace(
            self,
            time=self.time and _resolve_name(self.time, "--time", ordered),
            increasing=[_resolve_name(name, "--increasing", inputs) for name in self.increasing],
            decreasing=[_resolve_name(name, "--decreasing", inputs) for name in self.decreasing],
        )
        if both := sorted({*resolved.increasing} & {*resolved.decreasing}):
            raise TabfitError(f'--increasing and --decreasing both name "{both[0]}". Keep one.')
        return resolved


def _resolve_name(name: str, option: str, choices: list[str]) -> str:
    matches = [choice for choice in choices if normalize_name(choice) == normalize_name(name)]
    if not matches:
        raise TabfitError(
            f'{option} is "{name}", which is no input column of numbers or dates. '
            + suggest_choice(name, choices)
        )
    return name if name in matches else matches[0]
