"""Opening a project's static pages in a real browser."""

import re
import shutil

import pytest
from playwright.sync_api import sync_playwright

LIST_LAYOUT_FAULTS = """() => {
    const selectAll = selector => [...document.querySelectorAll(selector)];
    const faults = {
        "the page is too wide": document.documentElement.scrollWidth > innerWidth,
        "an image is broken": selectAll("img").some(image => !image.naturalWidth),
        "a table is empty": selectAll("table").some(table => !table.querySelector("td")),
        "a heading has no content": selectAll("h2, h3").some(heading =>
            !heading.nextElementSibling || heading.nextElementSibling.tagName == heading.tagName),
    };
    return Object.keys(faults).filter(fault => faults[fault]);
}"""


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


def open_page(browser, project, name="report.html"):
    """Return the page with every section expanded, after the checks that apply to all pages."""
    page, request_urls, problems = browser.new_page(), [], []
    page.on("request", lambda request: request_urls.append(request.url))
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda problem: problems.append(problem))
    page_url = (project.directory / "reports" / name).as_uri()
    page.goto(page_url)
    page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
    for width in (375, 1200):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate(LIST_LAYOUT_FAULTS) == []
    assert [url for url in request_urls if not url.startswith("data:")] == [page_url]
    assert problems == []
    assert not re.findall(r"\b(?:nan|NaT|None)\b", page.inner_text("body"))
    return page


def read_table_rows(page, header):
    """Return the first line of each value in the first table that has the column `header`."""
    table = page.locator("table", has=page.get_by_role("columnheader", name=header)).first
    return table.locator("tbody tr:visible").evaluate_all(
        "rows => rows.map(row => [...row.cells].map(cell => cell.innerText.split('\\n')[0]))"
    )
