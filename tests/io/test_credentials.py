import stat
from pathlib import Path
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tabfit.common.errors import TabfitError
from tabfit.io.credentials import URLS_VARIABLE, mask_secrets, restore_secrets, store_secrets
from tests.support.projects import Project

URL = "https://reader:p%40ss,word@example.com/sales.csv?table=a&token=abc"
MASKED_URL = "https://***@example.com/sales.csv?table=a&token=***"


@pytest.fixture(autouse=True)
def project_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        (URL, MASKED_URL),
        ("https://a-token@example.com:8443/a.csv", "https://***@example.com:8443/a.csv"),
        ("https://reader:a/b#c@d@example.com/a.csv", "https://***@example.com/a.csv"),
        ("postgresql+psycopg://reader:pw@db/sales", "postgresql+psycopg://***@db/sales"),
        (
            "postgresql://db/sales?password=pw&sslmode=require",
            "postgresql://db/sales?password=***&sslmode=require",
        ),
        ("https://example.com/a?X-Amz-Date=1&X-Amz-Signature=f&b=1", "https://example.com/a?***"),
        ("https://example.com/a?sv=2024&sig=a%2Bb", "https://example.com/a?***"),
        (
            "https://example.com/a?apiKey=x&k=9f8e7d6c5b4a39281706",
            "https://example.com/a?apiKey=***&k=***",
        ),
        ("https://example.com/a?9f8e7d6c5b4a39281706", "https://example.com/a?***"),
    ],
)
def test_secrets_are_masked(url, expected):
    assert mask_secrets(url) == mask_secrets(expected) == expected


@pytest.mark.parametrize(
    "source",
    [
        "data/raw/what?key=1.csv",
        "https://example.com/export?format=csv&gid=0&zipcode=98001&author=x&design=b",
        "https://example.com:8443/package@1.2/sales.csv?contact=a@example.com",
        "https://[::1]:8443/package@1.2/sales.csv",
        "sqlite:///data/raw/sales.db",
    ],
)
def test_a_source_without_secrets_is_unchanged(source):
    assert store_secrets(source) == restore_secrets(source) == source
    assert not Path(".dvc").exists()


@given(st.text(min_size=1), st.text(min_size=1))
def test_any_encoded_password_and_token_give_the_same_mask(password, token):
    password, token = quote(password, safe=""), quote(token, safe="")
    url = f"https://reader:{password}@example.com/sales.csv?table=a&token={token}"
    assert mask_secrets(url) == MASKED_URL


def test_stored_secrets_are_private_and_the_environment_overrides_them(monkeypatch):
    assert restore_secrets(store_secrets(URL)) == URL
    assert stat.S_IMODE(Path(".dvc/config.local").stat().st_mode) == 0o600
    renewed_url = URL.replace("abc", "renewed")
    monkeypatch.setenv(URLS_VARIABLE, f"{URL.replace('table=a', 'table=b')} {renewed_url}")
    assert restore_secrets(MASKED_URL) == renewed_url


def test_secrets_are_never_used_for_another_host():
    store_secrets(URL)
    with pytest.raises(TabfitError, match="are not set"):
        restore_secrets(MASKED_URL.replace("example.com", "example.org"))


def test_the_remedy_for_missing_secrets_works(tmp_path):
    Path(".dvc").mkdir()
    with pytest.raises(TabfitError, match=URLS_VARIABLE) as raised:
        restore_secrets(MASKED_URL)
    command = str(raised.value).partition("or run: ")[2]
    Project(tmp_path).run("sh", "-c", command.replace("FULL_URL", URL))
    assert restore_secrets(MASKED_URL) == URL
