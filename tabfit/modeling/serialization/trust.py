"""Whether a model file belongs to the project in the working directory."""

import hashlib
import json
from pathlib import Path

from tabfit.common import paths
from tabfit.common.lockfile import compute_md5, read_output_hashes


def is_own_output(path: Path) -> bool:
    """Return whether the enclosing project's dvc.lock records this very file as an output.

    The location alone proves nothing, since anyone's model can be copied into models/.
    """
    directory = Path.cwd()
    root = next((d for d in (directory, *directory.parents) if (d / paths.LOCK).is_file()), None)
    path = path.parent.resolve() / path.name  # The file itself may be a link into DVC's cache.
    if root is None or not path.is_relative_to(root):
        return False
    hashes = read_output_hashes((root / paths.LOCK).read_text())
    relative_path = path.relative_to(root)
    if directory_hash := hashes.get(relative_path.parent.as_posix()):
        return directory_hash == _hash_directory(path.parent)
    return hashes.get(relative_path.as_posix()) == compute_md5(path)


def _hash_directory(directory: Path) -> str:
    """Hash a directory of files as DVC does: the MD5 of its sorted listing."""
    files = sorted(path for path in directory.iterdir() if path.is_file())
    listing = [{"md5": compute_md5(path), "relpath": path.name} for path in files]
    return hashlib.md5(json.dumps(listing).encode()).hexdigest() + ".dir"
