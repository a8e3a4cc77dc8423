"""A cache of members' final fits, so that an experiment refits only the learner that it changed."""

import hashlib
import json
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tabfit.common.imports import is_import_path
from tabfit.modeling.members import Member
from tabfit.modeling.plan import TrainingPlan
from tabfit.modeling.serialization.codec import decode_value, encode_value
from tabfit.modeling.serialization.container import read_container, write_container

MAX_FILES = 32


@dataclass(frozen=True)
class MemberCache:
    directory: Path
    fingerprint: Any  # JSON that identifies the prepared features and the installed code.

    def get_or_fit(self, name: str, plan: TrainingPlan, fit: Callable[[], Member]) -> Member:
        planned = plan.members[name]
        if is_import_path(planned.candidate.learner) or is_import_path(plan.compare.metric):
            return fit()  # The fingerprint does not cover their code.
        key = [
            self.fingerprint,
            name,
            planned.model_dump(mode="json", exclude={"weight"}),
            plan.preprocess.model_dump(mode="json"),
            plan.compare.model_dump(mode="json", exclude={"candidates"}),
        ]
        path = self.directory / hashlib.sha256(json.dumps(key).encode()).hexdigest()
        with suppress(OSError):  # Another experiment may have just evicted the file.
            if stored := read_container(path):
                path.touch()
                return decode_value(stored, trust_code=False)
        member = fit()
        write_container(encode_value(member), path)
        with suppress(OSError):
            for old_path in sorted(self.directory.glob("[!.]*"), key=os.path.getmtime)[:-MAX_FILES]:
                old_path.unlink()
        return member
