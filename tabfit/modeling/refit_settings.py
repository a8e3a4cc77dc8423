"""The `refit` section of params.yaml. It stands alone, since its stage seldom has any work."""

from typing import Literal

from tabfit.common.settings import Settings


class RefitSettings(Settings):
    enabled: bool | Literal["auto"] = "auto"

    def is_enabled(self, split_method: str) -> bool:
        return split_method == "time" if self.enabled == "auto" else self.enabled
