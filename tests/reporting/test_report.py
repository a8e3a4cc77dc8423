"""The report in a real browser, for ordinary tables and edge cases."""

import base64
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest

from tabfit.common.formatting import format_number
from tests.support.accessibility import list_serious_violations
from tests.support.pages import open_page
from tests.support.stages import run_stage, run_stages
from tests.support.tables import make_sales

MARKUP_NAMES = {
    "size": "<script>alert(1)</script>",
    "kind": "{{x}}",
    "sold": "$a_b$",
    "rooms": "部屋の数",
    "noise": "2020",
    "price": "<b>цена</b> $\\x$",
}
MARKUP_LABEL = "<img src=x onerror=alert(1)>"


def read_plot_texts(page):
    sources = page.evaluate("[...document.images].map(image => image.src)")
    plots = [ElementTree.fromstring(base64.b64decode(src.partition(",")[2])) for src in sources]
    return {text.text for plot in plots for text in plot.findall(".//{*}text")}


def test_the_report_opens_with_the_verdict_and_loads_nothing(browser, finished):
    page, evaluation = open_page(browser, finished), finished.json("reports/evaluation.json")
    for side in ("model", "baseline"):
        assert format_number(evaluation[side]["mae"]["value"]) in page.inner_text(".lead")
    assert page.locator("#verdict .notice").count() == 3
    assert page.locator("h2").all_inner_texts() == page.locator("nav a").all_inner_texts()
    assert finished.json("models/model.json")["sha256"]["data"] in page.inner_text("#record")
    assert "Ratio study" not in page.inner_text("body")
    assert "The target by location" in open_page(browser, finished, "explore.html").inner_text(
        "body"
    )


@pytest.mark.parametrize("name", ["report.html", "explore.html"])
def test_a_page_has_no_serious_accessibility_violation(browser, finished, name):
    page = open_page(browser, finished, name)
    page.set_viewport_size({"width": 375, "height": 800})  # Tables scroll at this width.
    assert list_serious_violations(page) == []


def test_printing_includes_collapsed_sections(browser, finished):
    page = browser.new_page()
    page.goto((finished.directory / "reports/report.html").as_uri())
    assert "split:" not in page.inner_text("#record")
    page.emulate_media(media="print")
    assert "split:" in page.inner_text("#record")


@pytest.mark.slow
def test_the_same_run_gives_the_same_report(finished, tmp_path):
    copy = finished.copy(tmp_path / "copy")
    # dvc.yaml does not list these keys for the analyze stage, so it must not depend on them.
    copy.set({"compare.preset": "best", "compare.candidates.xgboost.max_depth": 2})
    run_stage(copy, "analyze")
    shutil.copy(finished.directory / "params.yaml", copy.directory)
    for stage in ("explore", "evaluate", "report"):
        run_stage(copy, stage)
    for name in ("report.html", "summary.md", "analysis.json", "evaluation.json"):
        path = f"reports/{name}"
        assert (copy.directory / path).read_bytes() == (finished.directory / path).read_bytes()


def test_the_credentials_and_query_of_a_url_stay_out_of_the_report(finished, tmp_path):
    project = finished.copy(tmp_path / "project")
    project.set({"data.source": "https://me:hunter2@example.com/sales.csv?token=hunter2"})
    run_stage(project, "report")
    page = (project.directory / "reports/report.html").read_text()
    assert "https://example.com/sales.csv" in page
    assert "hunter2" not in page


def test_markup_in_names_and_values_shows_as_text(browser, tmp_path):
    table = make_sales(200).drop(columns=["latitude", "longitude"]).replace("villa", MARKUP_LABEL)
    changes = {"split.method": "stratified", "split.stratify": MARKUP_NAMES["kind"]}
    project = run_stages(
        tmp_path, table.rename(columns=MARKUP_NAMES), MARKUP_NAMES["price"], changes
    )
    page = open_page(browser, project)
    assert all(text in page.inner_text("body") for text in [*MARKUP_NAMES.values(), MARKUP_LABEL])
    assert page.locator("script, h1 b, img[onerror]").count() == 0
    assert {"$a_b$", "部屋の数", MARKUP_NAMES["price"]} <= read_plot_texts(page)
    assert r"\<b\>цена\</b\> \$\\x\$" in (tmp_path / "reports/summary.md").read_text()


def test_a_search_a_blend_estimates_and_a_ratio_study_each_show(browser, tmp_path):
    table = make_sales(200)[["size", "kind", "price"]]
    changes = {
        "data.columns": {"ignored": ["assessed"]},
        "compare.candidates.line": {"learner": "ridge"},
        "tune": {"method": "grid", "spaces": {"trees": {"max_depth": [1, 2, 3]}}},
        "evaluate": {"estimates": "assessed", "ratio_study": True},
    }
    project = run_stages(tmp_path, table.assign(assessed=table["price"] + 1), changes=changes)
    text = open_page(browser, project).inner_text("body")
    cod = project.json("reports/analysis.json")["overall"]["ratios"]["cod"]
    assert f"{cod:.1f}" in text.partition("Ratio study")[2]
    for expected_text in (
        "The best of 3 trials",
        "existing estimates are better",
        "through a surrogate model",
    ):
        assert expected_text in text


@pytest.fixture(scope="module")
def untested_project(tmp_path_factory):
    """Its test rows have no targets, and its training rows have two mistyped values."""
    table = make_sales(200)[["size", "kind", "price"]].astype({"size": object})
    table.loc[3, "price"] *= 1000
    table.loc[9, "size"] = "<i>big</i>"
    test = table[160:].drop(columns="price")
    return run_stages(tmp_path_factory.mktemp("untested"), table[:160], test=test)


def test_an_implausible_target_and_an_invalid_input_are_named_by_their_rows(untested_project):
    reports_directory = untested_project.directory / "reports"
    assert "trained on 159 rows" in (reports_directory / "summary.md").read_text()
    page = (reports_directory / "report.html").read_text()
    assert "such as row 4." in page
    assert "&lt;i&gt;big&lt;/i&gt;&#34; in row 10" in page


def test_without_test_targets_the_verdict_says_that_it_is_out_of_fold(browser, untested_project):
    verdict = open_page(browser, untested_project).inner_text("#verdict")
    assert "160 training rows" in verdict
    assert "No test metrics" in verdict
    assert format_number(untested_project.json("metrics/cv.json")["mae"]) in verdict


@pytest.mark.parametrize(
    ("table", "changes", "expected_texts"),
    [
        pytest.param(
            make_sales(30),
            {"compare.metric": "mape"},
            ["On 6 test rows", "MAPE"],
            id="30 rows and another objective",
        ),
        pytest.param(
            make_sales(80)[["noise", "price"]].eval("price = -price"),
            {"evaluate.ratio_study": True},
            ["reads 1 input column.", "adds little", "A ratio needs a positive target"],
            id="one column, no signal and negative targets",
        ),
        pytest.param(
            make_sales(80)[["kind", "price"]].assign(style=["loft"] + ["flat"] * 79),
            {"compare.metric": "tests.support.objectives.compute_normalized_error"},
            ["By kind", "Always the best constant"],
            id="only categories and a user's function",
        ),
        pytest.param(
            make_sales(80)[["size", "latitude", "longitude", "price"]].assign(
                latitude=lambda frame: frame["latitude"].mask(frame.index % 3 == 0),
                one=1,
                gap=np.nan,
            ),
            {"compare.metric": "mape"},
            ["Error by location", "Rise in MAPE when shuffled"],
            id="missing and constant columns",
        ),
    ],
)
def test_an_edge_case_gets_a_complete_report(browser, tmp_path, table, changes, expected_texts):
    text = open_page(browser, run_stages(tmp_path, table, changes=changes)).inner_text("body")
    assert [expected for expected in expected_texts if expected not in text] == []
