"""Rendering templates. A page is one file that works offline, with the user's text escaped."""

import base64
import hashlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape
from markupsafe import Markup

from tabfit.common.formatting import format_names, format_number
from tabfit.reporting import filters

FILTERS = (
    format_names,
    format_number,
    filters.escape_markdown,
    filters.format_count,
    filters.format_fixed,
    filters.format_metric,
    filters.format_percent,
    filters.format_signed,
    filters.format_value,
)


@dataclass(frozen=True)
class InlineScript:
    source: Markup
    digest: str  # The SHA-256 by which the Content-Security-Policy allows it.


def load_script(name: str) -> InlineScript:
    source = Path(__file__).with_name("templates").joinpath(name).read_text()
    digest = base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
    return InlineScript(Markup(source), digest)


def render_template(template: str, /, **context: Any) -> str:
    """Render a file of templates/. A page extends base.html, and imports from macros.html."""
    return _get_environment().get_template(template).render(context)


@cache
def _get_environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("tabfit.reporting"),
        autoescape=select_autoescape(disabled_extensions=["md"], default=True),
        undefined=StrictUndefined,
        optimized=False,  # Each template is rendered once, so constant folding only costs time.
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {function.__name__: function for function in FILTERS}
    environment.tests["defined_number"] = filters.is_number
    return environment
