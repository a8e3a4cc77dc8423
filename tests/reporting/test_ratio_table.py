"""The ratio study's table of slices, its CSV file and its map."""

import numpy as np
import pandas as pd
import pytest

from tabfit.reporting.maps import compute_cell_ratios
from tests.support.accessibility import list_serious_violations
from tests.support.pages import open_page, read_table_rows
from tests.support.stages import run_stages
from tests.support.tables import make_sales

AREAS = [*(f"area {index}" for index in range(110)), "=1+1"]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    table = make_sales(12 * len(AREAS))[["size", "latitude", "longitude", "price"]]
    changes = {"preprocess.steps": [], "preprocess.target": "none", "evaluate.ratio_study": True}
    table = table.assign(area=AREAS * 12)
    return run_stages(tmp_path_factory.mktemp("areas"), table, changes=changes)


@pytest.fixture(scope="module")
def page(browser, project):
    return open_page(browser, project)


def test_the_table_and_the_csv_file_list_every_area(project, page):
    counts = pd.read_parquet(project.directory / "data/split/train.parquet")["area"].value_counts()
    assert counts.min() >= 5
    page.locator("#ratio-table input").fill("area")
    rows = page.locator("#ratio-table tbody tr:visible td:first-child").all_inner_texts()
    assert sorted(rows) == sorted(f"area {area}" for area in AREAS)

    with page.expect_download() as download:
        page.get_by_role("link", name="Download as CSV").click()
    path = project.directory / "reports/ratios.csv"
    assert download.value.path().read_bytes() == path.read_bytes()
    row_counts = pd.read_csv(path).query("column == 'area'").set_index("label")["rows"]
    assert row_counts.to_dict() == counts.rename({"=1+1": "'=1+1"}).to_dict()


def test_the_table_is_searched_and_sorted_by_keyboard(page):
    page.locator("#ratio-table input").fill("AREA 10")
    assert page.get_by_role("status").inner_text() == "11 of 121 slices"
    page.locator("#ratio-table input").fill("")
    for is_descending in (False, True):
        page.get_by_role("button", name="PRB").press("Enter")
        texts = page.locator("#ratio-table td:nth-child(6)").all_inner_texts()
        assert texts[-10:] == ["-"] * 10  # The slices by prediction have no PRB.
        values = list(map(float, texts[:-10]))
        assert values == sorted(values, reverse=is_descending)


def test_the_section_is_linked_accessible_and_spells_out_its_terms(page):
    assert page.locator("h2").all_inner_texts() == page.locator("nav a").all_inner_texts()
    assert page.get_by_alt_text("Median ratio by location").count() == 1
    assert read_table_rows(page, "Predictions")[0][0] == "IAAO range"
    text = page.inner_text("main")
    for acronym in ("IAAO", "COD", "PRD", "PRB"):
        assert text.index(f"({acronym})") + 1 == text.index(acronym)
    assert list_serious_violations(page) == []


def test_the_map_shows_a_local_bias():
    random = np.random.default_rng(0)
    locations = pd.DataFrame(random.uniform(size=(3000, 2)), columns=["north", "east"])
    ratios = np.where(locations["east"] > 0.5, 1.2, 1.0) + random.normal(0, 0.03, 3000)
    cells = compute_cell_ratios(locations, ratios)
    assert cells.query("east > 0.55")["ratio"].between(1.14, 1.26).all()
    assert cells.query("east < 0.45")["ratio"].between(0.94, 1.06).all()
    assert cells["row_count"].sum() > 2000
