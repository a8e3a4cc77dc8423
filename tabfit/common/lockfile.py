"""The hashes that dvc.lock records."""

import hashlib
from pathlib import Path

lazy import yaml


def compute_md5(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "md5").hexdigest()


def read_output_hashes(lock_text: str) -> dict[str, str]:
    """Return the MD5 of each output by its path. A directory's hash ends in `.dir`."""
    # BaseLoader keeps a hash that looks like a number as text.
    stages = yaml.load(lock_text, yaml.BaseLoader)["stages"].values()
    return {output["path"]: output["md5"] for stage in stages for output in stage.get("outs", [])}
