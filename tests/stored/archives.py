"""Archives of what a release stored, which every later release must open."""

import socket
import sys
import tarfile
import zlib
from pathlib import Path

from tests.support.projects import ROOT

DIRECTORY = Path(__file__).parent


def write_archive(directory, name):
    require_anonymous(directory)
    with tarfile.open(DIRECTORY / f"{name}.tar.xz", "x:xz") as archive:
        archive.add(directory, ".", filter=remove_owner)


def extract_archive(name, directory):
    with tarfile.open(DIRECTORY / f"{name}.tar.xz") as archive:
        archive.extractall(directory)


def require_anonymous(directory):
    """Fail if a file, compressed or not, names a path or the host of this machine."""
    contents = [path.read_bytes() for path in directory.rglob("*") if path.is_file()]
    contents += [zlib.decompress(content) for content in contents if content[:2] == b"x\x01"]
    for name in {directory, ROOT, sys.prefix, socket.getfqdn()} - {"localhost"}:
        assert not any(str(name).encode() in content for content in contents), name


def remove_owner(member):
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)
