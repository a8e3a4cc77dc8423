"""A source's password and token reach only DVC's ignored local configuration."""

import zlib
from pathlib import Path

import pytest

from tabfit.common import paths
from tabfit.common.errors import TabfitError
from tabfit.io.credentials import restore_secrets
from tabfit.io.download import fetch_source, get_cached_path
from tabfit.project.source_secrets import move_source_secrets, store_source_secrets
from tests.support.downloads import serve_file
from tests.support.lifecycle import NO_FEATURE_SEARCH
from tests.support.projects import QUICK, Project
from tests.support.tables import make_sales

PASSWORD, TOKEN = "made-up-password", "made-up-token"


@pytest.fixture
def server():
    content = make_sales(200).to_csv(index=False).encode()
    with serve_file(content, f"reader:{PASSWORD}", f"token={TOKEN}") as server:
        yield server


def has_secret(text):
    return PASSWORD in text or TOKEN in text


def test_no_secret_reaches_git_the_reports_the_model_or_the_terminal(server, tmp_path):
    arguments = ["project", "--data", server.url, "--target", "price"]
    output = Project(tmp_path).run("tabfit", "init", *arguments)
    project = Project(tmp_path / "project")
    project.set(QUICK | NO_FEATURE_SEARCH)
    for command in ("run", "promote", "retrain"):
        output += project.run("tabfit", command)
    assert server.requests == 2
    server.query = "token=renewed"
    output += project.run("tabfit", "retrain", status=2)
    assert "HTTP 401" in output
    assert not has_secret(output)

    git_objects = project.run("git", "cat-file", "--batch", "--batch-all-objects", errors="ignore")
    assert "sales.csv?token=***" in git_objects
    assert not has_secret(git_objects)
    assert not has_secret(str(zlib.decompress((project.directory / paths.MODEL).read_bytes())))
    assert (project.directory / paths.REPORT).exists()
    files = [path for path in project.directory.rglob("*") if path.is_file()]
    secret_files = [path for path in files if has_secret(f"{path}{path.read_bytes()}")]
    assert secret_files == [project.directory / ".dvc/config.local"]


def test_secrets_in_params_are_moved_and_committed_ones_are_reported(
    server, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    project, files = Project(tmp_path), [paths.PARAMS, paths.LOCK, Path("README.md")]
    for path in files:
        path.write_text(f"data:\n  # A comment.\n  source: {server.url}\n")
    project.run("git", "init", "--quiet")
    project.commit()
    cached_path = get_cached_path(server.url, paths.DOWNLOADS)
    cached_path.parent.mkdir(parents=True)
    cached_path.write_text("cached")
    with pytest.raises(TabfitError, match="Run `tabfit run`") as raised:
        fetch_source(server.url, None, paths.DOWNLOADS)

    move_source_secrets()
    output = capsys.readouterr().err
    assert "Earlier commits still hold these secrets. Revoke them" in output
    assert not has_secret("".join([output, str(raised.value), *map(Path.read_text, files)]))
    assert "# A comment." in paths.PARAMS.read_text()
    masked_url = paths.PARAMS.read_text().split()[-1]
    assert fetch_source(masked_url, None, paths.DOWNLOADS).read_text() == "cached"
    refreshed_path = fetch_source(masked_url, None, paths.DOWNLOADS, refresh=True)
    assert refreshed_path.read_bytes() == server.content


def test_sources_that_differ_only_in_their_secrets_stay_apart(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    urls = [f"https://example.com/export?file={name}&sig=x" for name in ("train", "test")]
    masked_urls = store_source_secrets({"source": urls[0], "test_source": urls[1]})
    assert [restore_secrets(masked_urls[url]).partition("#")[0] for url in urls] == urls
