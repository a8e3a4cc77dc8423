from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from tabfit.reporting.filters import escape_markdown, format_value


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (1990.0, "1990"),
        (500001.0, "500,001"),
        (-122.23, "-122.23"),
        (float("nan"), "(missing)"),
        (datetime(2021, 3, 4), "2021-03-04"),
        ("two\nlines", "two lines"),
        ("a" * 70 + "_2", "a" * 39 + "…" + "a" * 18 + "_2"),
    ],
)
def test_format_value_gives_one_readable_line(value, expected):
    assert format_value(value) == expected


@given(st.lists(st.sampled_from([*"ab*_`<>[]()!\\|~#&;$@ ", "&amp;", "http://"])).map("".join))
def test_escaped_text_parses_as_plain_text(text):
    [line] = MarkdownIt().enable("strikethrough").parseInline(escape_markdown(text))
    assert {token.type for token in line.children} <= {"text"}
    rendered = "".join(token.content for token in line.children)
    assert rendered.replace("\N{ZERO WIDTH SPACE}", "") == " ".join(text.split())
