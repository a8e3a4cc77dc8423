"""The secrets in a source's URL, of any scheme.

Only the masked URL, such as `https://***@example.com/sales.csv?token=***`, is written or printed.
The full URL comes from the environment or from DVC's local configuration, and is used only for
the source that equals its masked form.
"""

import hashlib
import os
import re
from pathlib import Path

from tabfit.common.errors import TabfitError
from tabfit.io.dvc_config import LOCAL_CONFIG, edit_dvc_config, read_dvc_config

MASK = "***"
URLS_VARIABLE = "TABFIT_SOURCE_URLS"

# The first alternative is a password with an unescaped slash. A port is no password.
USER_INFO = re.compile(r"(?<=://)(?:[^/?#\s:\[]*:(?!\d+[/?#])\S*|[^/?#\s]+)@")
# A signature covers all parameters, and they change whenever it is renewed.
SIGNED_QUERY = re.compile(r"\?(?:[^\s#]*&)?(?:[\w-]+-)?sig(?:nature)?=[^\s#]*", re.I)
QUERY_PARAMETER = re.compile(r"(?<=[?&;])(?P<name>[^\s=&#;?]+=)?(?P<value>[^\s&#;]+)")
SECRET_NAME = re.compile(
    r"(token|key|secret|password|passwd|pwd|credentials?|jwt|hmac|odbc_connect|session_?(id)?"
    r"|(\b|_)(auth|authorization|pass|pw|code|sas))=",
    re.I,
)
RANDOM_VALUE = re.compile(r"(?=.*\d)(?=.*[a-z]).*[a-z\d]{16}|(?=.*\d)[\w%+/=-]{32,}$", re.I)


def mask_secrets(url: str) -> str:
    """Mask the user information, a signed query, and query values that may be secrets."""
    if "://" not in url:
        return url
    url = USER_INFO.sub(f"{MASK}@", url)
    url = SIGNED_QUERY.sub(f"?{MASK}", url)
    return QUERY_PARAMETER.sub(_mask_parameter, url)


def store_secrets(url: str, project_directory: Path = Path()) -> str:
    """Keep a URL that has secrets in DVC's local configuration, and return its masked form."""
    masked_url = mask_secrets(url)
    if masked_url != url:
        with edit_dvc_config(project_directory / LOCAL_CONFIG) as config:
            config[f'db "{_name_entry(masked_url)}"'] = {"url": url}
    return masked_url


def restore_secrets(masked_url: str) -> str:
    """Return the full URL of a source in params.yaml."""
    if MASK not in masked_url:
        return masked_url
    # DVC_ROOT names the real workspace, whose ignored files a queued experiment lacks.
    config = read_dvc_config(Path(os.environ.get("DVC_ROOT", ".")) / LOCAL_CONFIG)
    stored_url = config.get(f'db "{_name_entry(masked_url)}"', {}).get("url", "")
    for url in [*os.environ.get(URLS_VARIABLE, "").split(), stored_url]:
        if url != masked_url and mask_secrets(url) == masked_url:
            return url
    raise TabfitError(f"The secrets of {masked_url} are not set. {format_remedy(masked_url)}")


def format_remedy(masked_url: str) -> str:
    return (
        f"Put the full URL in the environment variable {URLS_VARIABLE}, or run: "
        f"dvc config --local db.{_name_entry(masked_url)}.url 'FULL_URL'"
    )


def require_masked(url: str) -> None:
    """Stop a stage before DVC copies a secret from params.yaml to dvc.lock."""
    if (masked_url := mask_secrets(url)) != url:
        raise TabfitError(
            f"params.yaml holds the secrets of {masked_url}, which must stay out of Git. "
            f"Run `tabfit run`, which moves them to {LOCAL_CONFIG}."
        )


def _mask_parameter(match: re.Match[str]) -> str:
    name = match["name"] or ""
    is_secret = SECRET_NAME.search(name) or RANDOM_VALUE.match(match["value"])
    return name + MASK if is_secret else match[0]


def _name_entry(masked_url: str) -> str:
    return "source-" + hashlib.sha256(masked_url.encode()).hexdigest()[:8]
