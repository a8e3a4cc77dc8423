"""Extracting one table from a tar, zip or gzip file. Member paths are never used for writing."""

import gzip
import re
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PureWindowsPath
from typing import IO, cast

from tabfit.common.errors import TabfitError, suggest_choice
from tabfit.common.formatting import format_names
from tabfit.io import limits

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xls", ".parquet", ".jsonl", ".ndjson")
NON_TABLE_NAME = re.compile(r"\.|readme|licen[cs]e", re.I)
CORRUPTION_ERRORS = (tarfile.TarError, zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError)


@contextmanager
def extract_table(path: Path, member: str | None = None) -> Iterator[Path]:
    """Yield `path` itself or, if it is an archive, a temporary copy of its table."""
    with ExitStack() as stack:
        try:
            if opened := _open_member(path, member, stack):
                name, source = opened
                table_path = Path(
                    stack.enter_context(tempfile.TemporaryDirectory()), get_base_name(name)
                )
                with table_path.open("wb") as output:
                    while block := source.read(1 << 22):
                        limits.check_unpacked_size(output.tell() + len(block), path)
                        output.write(block)
                path = table_path
        except CORRUPTION_ERRORS as error:
            raise TabfitError(
                f"{path.name} is corrupt or truncated ({error}). Download or create it again."
            ) from None
        except RuntimeError:  # zipfile raises this for encryption and for unsupported methods.
            raise TabfitError(
                f"{path.name} is encrypted or uses an unsupported compression. Extract it first."
            ) from None
        yield path


def get_base_name(name: str) -> str:
    """Return the base name of a POSIX or Windows path, which cannot leave its directory."""
    return PureWindowsPath(name).name.strip(". ") or "table"


def _open_member(path: Path, member: str | None, stack: ExitStack) -> tuple[str, IO[bytes]] | None:
    with path.open("rb") as file:
        signature = file.read(4)
    if signature == b"PK\x03\x04":
        archive = stack.enter_context(zipfile.ZipFile(path))
        sizes = {item.filename: item.file_size for item in archive.infolist() if not item.is_dir()}
        if "[Content_Types].xml" in sizes or "mimetype" in sizes:  # A workbook is a zip file too.
            limits.check_unpacked_size(sum(sizes.values()), path)
            return None
        name = _choose_member(sizes, member, path)
        limits.check_unpacked_size(sizes[name], path)
        return name, archive.open(name)
    if signature.strip(b"\0") and tarfile.is_tarfile(path):
        tar = stack.enter_context(tarfile.open(path))  # noqa: SIM115
        files = {}
        for item in tar:  # Links are skipped, since they can point anywhere.
            limits.check_unpacked_size(item.offset_data + item.size, path)
            if item.isfile():
                files[item.name.removeprefix("./")] = item
        name = _choose_member(files, member and member.removeprefix("./"), path)
        return name, cast(IO[bytes], tar.extractfile(files[name]))
    if signature.startswith(b"\x1f\x8b"):
        return path.stem, cast(IO[bytes], stack.enter_context(gzip.open(path)))
    return None


def _choose_member(names: Collection[str], member: str | None, archive: Path) -> str:
    if member is not None:
        if member not in names:
            raise TabfitError(
                f'{archive.name} has no member "{member}". {suggest_choice(member, names)}'
            )
        return member
    files = [name for name in names if not NON_TABLE_NAME.match(PureWindowsPath(name).name)]
    tables = [name for name in files if name.lower().endswith(TABLE_SUFFIXES)] or files
    if len(tables) != 1:
        raise TabfitError(
            f"{archive.name} holds {format_names(tables) or 'no table'}. "
            "Name the table with data.member in params.yaml, or --member."
        )
    return tables[0]
