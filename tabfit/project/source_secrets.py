"""Moving the secrets of a project's source URLs out of the files that Git tracks."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tabfit.common import paths
from tabfit.common.files import write_text
from tabfit.common.settings import load_params
from tabfit.io.credentials import URLS_VARIABLE, mask_secrets, store_secrets
from tabfit.io.download import get_cached_path, is_url
from tabfit.io.dvc_config import LOCAL_CONFIG
from tabfit.project.git import find_repository, read_git

SOURCE_KEYS = ("source", "test_source")
# params.yaml comes last, so that an interrupted move is repeated.
FILES_WITH_URLS = (Path("README.md"), paths.LOCK, paths.CHECKED_PARAMS, paths.PARAMS)


def store_source_secrets(data: Mapping[str, Any], directory: Path = Path()) -> dict[str, str]:
    """Store the secrets of the `data` section, and return the masked form of each such URL."""
    masked_urls: dict[str, str] = {}
    for url in dict.fromkeys(str(data.get(key)) for key in SOURCE_KEYS):
        if mask_secrets(url) != url:
            # Two sources may differ only in their secrets. A fragment is never sent to a server.
            suffix = "#test" if mask_secrets(url) in masked_urls.values() else ""
            masked_urls[url] = store_secrets(url + suffix, directory)
    return masked_urls


def move_source_secrets() -> None:
    """Mask any secrets that params.yaml holds, there and wherever they were copied."""
    data = load_params().get("data")
    masked_urls = store_source_secrets(data if isinstance(data, dict) else {})
    for url in sorted(masked_urls, key=len, reverse=True):  # One may be a prefix of the other.
        masked_url = masked_urls[url]
        if is_url(url) and (cached_path := get_cached_path(url, paths.DOWNLOADS)).exists():
            new_path = get_cached_path(masked_url, paths.DOWNLOADS)
            new_path.parent.mkdir(exist_ok=True)
            cached_path.replace(new_path)  # A signed URL may have expired since the download.
        for path in filter(Path.exists, FILES_WITH_URLS):
            if url in (text := path.read_text()):
                write_text(text.replace(url, masked_url), path)
        _report_move(url, masked_url)


def _report_move(url: str, masked_url: str) -> None:
    print(
        f"Moved the secrets of {masked_url} from {paths.PARAMS} to {LOCAL_CONFIG}, which Git "
        f"ignores. Other clones need the full URL in {URLS_VARIABLE}.",
        file=sys.stderr,
    )
    if not find_repository():
        return
    patches = read_git("log", "--all", "--patch", "--format=", "--", str(paths.PARAMS))
    if url in patches:
        print(
            "warning: Earlier commits still hold these secrets. Revoke them, and put the new URL "
            f"in {paths.PARAMS}. Do not rewrite the history: the versions are tags on it.",
            file=sys.stderr,
        )
