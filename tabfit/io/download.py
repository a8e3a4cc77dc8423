"""Locating a source's file: a local file where it is, a URL through the download cache."""

import gzip
import hashlib
import os
import shutil
import sys
import time
import zlib
from http import HTTPStatus
from pathlib import Path
from urllib.parse import unquote, urlsplit

lazy import requests
lazy import urllib3
lazy from tqdm import tqdm

from tabfit.common import paths
from tabfit.common.errors import TabfitError
from tabfit.common.files import compute_sha256, replace_atomically
from tabfit.io import credentials, limits
from tabfit.io.archives import get_base_name

MAX_ATTEMPTS = 3
RETRY_DELAY_SECONDS = 1
TIMEOUT_SECONDS = 60
CHUNK_BYTES = 1 << 16


def is_url(source: str) -> bool:
    return source.lower().startswith(("http://", "https://"))


def fetch_source(
    source: str, checksum: str | None, cache_directory: Path, *, refresh: bool = False
) -> Path:
    """Return the verified file of a source in params.yaml. `refresh` bypasses the cache."""
    credentials.require_masked(source)
    if not is_url(source):
        return _verify_local_source(source, checksum)
    path = get_cached_path(source, cache_directory)
    if refresh or not path.exists() or not _matches_checksum(path, checksum):
        download_url(credentials.restore_secrets(source), path, checksum)
    return path


def download_url(url: str, path: Path, checksum: str | None = None) -> None:
    """Download a URL, which may hold secrets. A failure leaves `path` unchanged."""
    masked_url = credentials.mask_secrets(url)
    print(f"Downloading {masked_url}", file=sys.stderr)
    with replace_atomically(path) as temporary_path:
        is_encoded = _download_with_retries(url, temporary_path)
        # Servers label both a stored .gz file and a body that they compressed as gzip-encoded.
        if is_encoded and compute_sha256(temporary_path) != (checksum or "").lower():
            _decompress_file(temporary_path, masked_url)
        _verify_checksum(temporary_path, checksum, masked_url)


def get_download_cache() -> Path:
    """Return the cache directory, which queued experiments share."""
    return paths.get_shared_path(paths.DOWNLOADS)


def get_cached_path(url: str, cache_directory: Path) -> Path:
    try:
        name = get_base_name(unquote(urlsplit(url).path))
    except ValueError:
        raise TabfitError(f"{credentials.mask_secrets(url)} is not a valid URL.") from None
    return cache_directory / hashlib.sha256(url.encode()).hexdigest()[:16] / name


def _verify_local_source(source: str, checksum: str | None) -> Path:
    path = Path(source)
    if not path.is_file():
        raise TabfitError(
            f'params.yaml names "{source}", but there is no such file. Put it in {paths.RAW}/, '
            "or run `dvc pull`. A queued experiment sees only files that Git or DVC tracks."
        )
    _verify_checksum(path, checksum, source)
    is_tracked = Path(os.path.normpath(path.absolute())).is_relative_to(paths.RAW.absolute())
    if not checksum and not is_tracked:
        raise TabfitError(
            f'params.yaml names "{source}", where DVC would not see it change. '
            f"Copy it to {paths.RAW / path.name} and name that."
        )
    return path


def _matches_checksum(path: Path, checksum: str | None) -> bool:
    return not checksum or compute_sha256(path) == checksum.lower()


def _verify_checksum(path: Path, checksum: str | None, source: str) -> None:
    if not _matches_checksum(path, checksum):
        raise TabfitError(
            f"params.yaml: data.sha256 is {checksum}, but {source} has the checksum "
            f"{compute_sha256(path)}. If you trust the file, put its checksum there, or null to "
            "pin none."
        )


def _download_with_retries(url: str, path: Path) -> bool:
    for attempt in range(MAX_ATTEMPTS):
        time.sleep(attempt * RETRY_DELAY_SECONDS)
        try:
            return _download_body(url, path)
        except (requests.RequestException, urllib3.exceptions.HTTPError, ValueError) as error:
            last_error = error
    masked_url = credentials.mask_secrets(url)
    remedy = f"Check the URL and try again, or save the file in {paths.RAW}/ and name that."
    if masked_url != url:
        remedy += f" Have its secrets changed? {credentials.format_remedy(masked_url)}"
    raise TabfitError(
        f"Could not download {masked_url} in {MAX_ATTEMPTS} attempts: "
        f"{_describe_failure(last_error)}. {remedy}"
    )


def _download_body(url: str, path: Path) -> bool:
    """Write the response's body as it was sent, and return whether it is gzip-encoded."""
    headers = {"Accept-Encoding": "gzip"}
    with requests.get(url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS) as response:
        response.raise_for_status()
        size = response.raw.length_remaining
        progress = tqdm.wrapattr(response.raw, "read", size, leave=False, disable=None)
        with progress as body, path.open("wb") as file:
            shutil.copyfileobj(body, file, CHUNK_BYTES)
        return "gzip" in response.headers.get("Content-Encoding", "").lower()


def _decompress_file(path: Path, masked_url: str) -> None:
    decoded_path = path.with_suffix(".decoded.partial")
    try:
        with gzip.open(path) as source, decoded_path.open("wb") as target:
            while chunk := source.read(CHUNK_BYTES):
                limits.check_unpacked_size(target.tell() + len(chunk), path)
                target.write(chunk)
        decoded_path.replace(path)
    except gzip.BadGzipFile, zlib.error, EOFError:
        raise TabfitError(f"{masked_url} sent a damaged gzip encoding. Try again.") from None
    finally:
        decoded_path.unlink(missing_ok=True)


def _describe_failure(error: Exception) -> str:
    """Name the cause without the exception's own message, which quotes the URL."""
    match error:
        case requests.HTTPError(response=response) if response is not None:
            phrases = {status.value: status.phrase for status in HTTPStatus}
            return f"HTTP {response.status_code} {phrases.get(response.status_code, '')}".strip()
        case requests.exceptions.SSLError():
            return f"TLS failed ({getattr(error.args[0], 'reason', 'no reason given')})"
        case requests.ConnectionError() | requests.Timeout():
            return "the server did not respond"
        case urllib3.exceptions.HTTPError():
            return "the download was interrupted"
        case requests.TooManyRedirects():
            return "too many redirects"
    return "the URL is not valid (percent-encode special characters in a password)"
