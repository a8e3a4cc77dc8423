import gzip
import hashlib
from pathlib import Path

import pytest

from tabfit.common.errors import TabfitError
from tabfit.io.download import fetch_source
from tests.support.downloads import serve_file

CONTENT = b"size,price\n1,10\n2,20\n"
CHECKSUM = hashlib.sha256(CONTENT).hexdigest()


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("tabfit.io.download.RETRY_DELAY_SECONDS", 0)
    with serve_file(CONTENT) as server:
        yield server


def list_files(directory):
    return [path for path in directory.rglob("*") if path.is_file()]


@pytest.mark.parametrize("checksum", [None, CHECKSUM, CHECKSUM.upper()])
def test_a_file_is_fetched_once(server, tmp_path, checksum):
    for _ in range(2):
        assert fetch_source(server.url, checksum, tmp_path).read_bytes() == CONTENT
    assert server.requests == 1


def test_transient_faults_are_retried(server, tmp_path):
    server.faults = ["truncate", 503]
    assert fetch_source(server.url, CHECKSUM, tmp_path).read_bytes() == CONTENT


@pytest.mark.parametrize(("fault", "cause"), [("truncate", "was interrupted"), (404, "404")])
def test_a_persistent_fault_is_named_and_leaves_nothing(server, tmp_path, fault, cause):
    server.faults = [fault] * 3
    with pytest.raises(TabfitError, match=f"{cause}.*try again"):
        fetch_source(server.url, None, tmp_path)
    assert not list_files(tmp_path)


def test_a_wrong_checksum_names_both_and_leaves_nothing(server, tmp_path):
    with pytest.raises(TabfitError, match=f"data.sha256 is abc.*{CHECKSUM}.*put its checksum"):
        fetch_source(server.url, "abc", tmp_path)
    assert not list_files(tmp_path)


def test_a_changed_file_replaces_the_cached_one_only_if_no_checksum_forbids(server, tmp_path):
    cached = fetch_source(server.url, CHECKSUM, tmp_path)
    server.content = b"newer"
    with pytest.raises(TabfitError, match="checksum"):
        fetch_source(server.url, CHECKSUM, tmp_path, refresh=True)
    assert cached.read_bytes() == CONTENT
    assert fetch_source(server.url, None, tmp_path, refresh=True).read_bytes() == b"newer"


def test_a_damaged_cache_is_fetched_again(server, tmp_path):
    fetch_source(server.url, CHECKSUM, tmp_path).write_bytes(b"damaged")
    assert fetch_source(server.url, CHECKSUM, tmp_path).read_bytes() == CONTENT


def test_a_local_file_must_be_pinned_or_lie_where_dvc_sees_it_change(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("data/raw").mkdir(parents=True)
    for name in ("a.csv", "data/raw/a.csv"):
        Path(name).write_bytes(CONTENT)
    assert fetch_source("data/raw/a.csv", None, tmp_path) == Path("data/raw/a.csv")
    assert fetch_source("a.csv", CHECKSUM, tmp_path) == Path("a.csv")
    for source, checksum, message in [
        ("a.csv", None, "would not see it change"),
        ("data/raw/../../a.csv", None, "would not see it change"),
        ("data/raw/a.csv", "abc", "has the checksum"),
        ("data/raw/b.csv", None, "no such file"),
    ]:
        with pytest.raises(TabfitError, match=message):
            fetch_source(source, checksum, tmp_path)


@pytest.mark.parametrize("is_checksum_of_archive", [True, False])
def test_a_gzip_encoded_body_passes_the_checksum_of_either_form(
    server, tmp_path, is_checksum_of_archive
):
    server.content, server.headers = gzip.compress(CONTENT), {"Content-Encoding": "gzip"}
    expected = server.content if is_checksum_of_archive else CONTENT
    checksum = hashlib.sha256(expected).hexdigest()
    assert fetch_source(f"{server.url}.gz", checksum, tmp_path).read_bytes() == expected
    with pytest.raises(TabfitError, match="has the checksum"):
        fetch_source(f"{server.url}.gz", "abc", tmp_path)
    assert len(list_files(tmp_path)) == 1
