import re
import shutil
from contextlib import contextmanager

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from tabfit.common.formatting import format_number
from tabfit.modeling.serialization.model_file import save_model
from tabfit.serving.app import ServerOptions
from tabfit.serving.reloading import ModelReloader
from tabfit.serving.request_log import RequestLog
from tests.support.accessibility import list_serious_violations
from tests.support.fitting import fit_test_model
from tests.support.servers import request_predictions, serve_in_thread
from tests.support.tables import make_sales, make_zoned_sales

MARKUP = '</option><img src=x onerror="document.title=1"><b>villa</b>'
VIEWPORTS = {"desktop": {"width": 1280, "height": 800}, "phone": {"width": 375, "height": 667}}
# Whether the focused control is wholly in the viewport, and clear of the sticky bar.
IS_FOCUS_UNCOVERED = """() => {
    const box = document.activeElement.getBoundingClientRect();
    return box.top >= 0 && box.bottom <= document.querySelector(".actions").getBoundingClientRect().top;
}"""  # noqa: E501
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not installed.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def model_path(finished):
    return str(finished.directory / "models/model.joblib")


@pytest.fixture(scope="module")
def wide_model_path(tmp_path_factory):
    """A model with 46 inputs, which lacks `noise` and has its important ones last."""
    random, table = np.random.default_rng(1), make_sales(200).drop(columns="noise")
    for index in range(40):
        table.insert(index, f"Extra_{index}", random.normal(size=200).round(2))
    path = tmp_path_factory.mktemp("wide") / "wide.joblib"
    save_model(fit_test_model(table, {"learner": "xgboost", "n_estimators": 30}), path, {})
    return str(path)


@contextmanager
def open_form(browser, options, token="", viewport="desktop"):
    """Yield the page, which must request nothing from another site and raise no error."""
    urls, errors = [], []
    with (
        serve_in_thread(options, token) as client,
        browser.new_page(viewport=VIEWPORTS[viewport]) as page,
    ):
        page.on("request", lambda request: urls.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.clock.install()
        page.goto(str(client.base_url))
        expect(page.locator("#token" if token else "#prediction")).to_be_visible()
        yield page, client
    assert all(url.startswith(str(client.base_url)) for url in urls)
    assert not errors


def get_field(page, name):
    return page.locator(".field", has=page.get_by_label(name, exact=True))


def get_control(page, name):
    return page.get_by_label(name, exact=True)


def press_predict(page):
    page.get_by_role("button", name="Predict").click()


@pytest.mark.parametrize("viewport", VIEWPORTS)
def test_the_form_shows_what_the_api_returns(browser, model_path, model, viewport):
    options = ServerOptions(model_path, comparables=True)
    with open_form(browser, options, viewport=viewport) as (page, client):
        [typical] = request_predictions(client, [model.typical])
        expect(page.locator("#prediction")).to_have_text(format_number(typical["prediction"]))
        expect(get_field(page, "sold")).to_contain_text("YYYY-MM-DD")
        expect(get_field(page, "rooms")).to_contain_text(re.compile(r"Usually [12] to [789]"))

        get_control(page, "size").fill("2,000.5")
        get_control(page, "sold").fill("2022-03-04")
        get_control(page, "kind").select_option("villa")
        expect(page.locator("#stale")).to_contain_text("An input has changed")
        expect(page.get_by_role("button", name="Print")).to_be_disabled()
        press_predict(page)
        row = model.typical | {"size": 2000.5, "sold": "2022-03-04", "kind": "villa"}
        [expected] = request_predictions(client, [row], explain=True, comparables=True)
        expect(page.locator("#prediction")).to_have_text(format_number(expected["prediction"]))
        expect(page.locator("#prediction")).to_be_in_viewport()
        expect(page.locator("#stale")).to_be_hidden()
        lower, upper = format_number(expected["lower"]), format_number(expected["upper"])
        expect(page.locator("#interval")).to_have_text(f"90% interval: {lower} to {upper}")
        expect(page.locator("#version")).to_contain_text(model_path)
        expect(page.locator("#warnings")).to_contain_text("size is far above the training range")
        expect(get_field(page, "size")).to_contain_text("Read as 2000.5")
        expect(get_field(page, "sold")).to_contain_text("Read as 4 Mar 2022")

        effects, drivers = expected["effects"], page.locator("#drivers")
        expect(drivers.locator("tr").nth(1)).to_contain_text("size")
        expect(drivers).not_to_contain_text("latitude")
        expect(page.locator("#method")).to_contain_text("the model's own trees")
        location_effect = drivers.locator("tr", has_text="Location").locator("span").inner_text()
        expected_effect = effects["latitude"] + effects["longitude"]
        assert float(location_effect) == pytest.approx(expected_effect, rel=1e-3)
        nearest = page.locator("#comparables tr").nth(2).locator("td").all_inner_texts()
        distances = expected["comparable_distances"][0]
        assert nearest[1:4] == [
            format_number(expected["comparables"][0]["price"]),
            f"{distances['distance']:.2f}",
            f"{distances['map_distance']:.1f}",
        ]
        assert list_serious_violations(page) == []
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

        page.emulate_media(media="print")
        expect(page.locator("#row")).to_be_hidden()
        expect(page.locator("#inputs")).to_contain_text("size2000.5")
        for name in ("inputs", "prediction", "interval", "version", "drivers", "comparables"):
            expect(page.locator(f"#{name}")).to_be_visible()


@pytest.mark.parametrize("viewport", VIEWPORTS)
def test_many_inputs_are_ranked_searched_and_corrected_by_keyboard_alone(
    browser, wide_model_path, viewport
):
    with open_form(browser, ServerOptions(wide_model_path), viewport=viewport) as (page, _):
        expect(page.locator(".field label").first).to_have_text("size")
        page.keyboard.press("Tab")
        expect(page.get_by_label("Find an input")).to_be_focused()
        for _ in range(47):  # Each field, and the summary that unfolds the later ones.
            page.keyboard.press("Tab")
            assert page.evaluate(IS_FOCUS_UNCOVERED)
            if page.evaluate("document.activeElement.tagName") == "SUMMARY":
                page.keyboard.press("Enter")
        last_name = page.locator(".field label").last.inner_text()
        expect(get_control(page, last_name)).to_be_focused()

        page.reload()
        expect(page.locator("#prediction")).to_be_visible()
        page.keyboard.press("Tab")
        page.keyboard.type(last_name.replace("_", " ").lower())
        expect(get_control(page, "size")).to_be_hidden()
        expect(get_control(page, last_name)).to_be_visible()
        page.keyboard.press("Enter")
        page.keyboard.press("ControlOrMeta+a")
        page.keyboard.type("<i>big</i>")
        page.keyboard.press("Enter")
        error = page.locator(".field .alert", has_text='"<i>big</i>" is not a number')
        expect(error).to_be_in_viewport(ratio=1)
        expect(page.locator(":focus")).to_have_attribute("aria-invalid", "true")
        assert page.evaluate(IS_FOCUS_UNCOVERED)
        assert list_serious_violations(page) == []


def test_an_unlisted_label_survives_a_reload_and_only_entered_rows_are_logged(
    browser, model_path, tmp_path
):
    log_path = tmp_path / "requests.jsonl"
    with open_form(browser, ServerOptions(model_path, log=RequestLog(log_path))) as (page, _):
        get_control(page, "kind").press("End")
        page.keyboard.press("Tab")
        page.keyboard.type("castle")
        page.reload()
        expect(page.get_by_label("Other kind")).to_have_value("castle")
        assert not log_path.exists()
        press_predict(page)
        expect(page.locator("#warnings")).to_contain_text('"castle" was not seen in training')
        page.get_by_role("button", name="Typical row").click()
        expect(page.locator("#result-title")).to_contain_text("typical row")
    [line] = log_path.read_text().splitlines()
    assert "castle" in line


def test_a_contradicting_zip_code_is_warned_of_and_a_derived_unit_is_no_field(browser, tmp_path):
    table = make_zoned_sales(500)
    table["mileage"] = [f"{index / 4} {'kmpl' if index % 50 else 'km/kg'}" for index in range(500)]
    model = fit_test_model(table, {"learner": "xgboost", "n_estimators": 20})
    assert "mileage::unit" in model.importance
    save_model(model, tmp_path / "model.joblib", {})
    with open_form(browser, ServerOptions(str(tmp_path / "model.joblib"))) as (page, _):
        expect(page.locator("#warnings")).to_be_empty()
        get_control(page, "zipcode").select_option("98000")
        get_control(page, "mileage").fill("3 km/kg")
        press_predict(page)
        expect(page.locator("#warnings")).to_have_text("zipcode contradicts the coordinates")
        expect(get_field(page, "mileage")).to_contain_text("Read as 3 km/kg")
        expect(page.locator("#workspace")).not_to_contain_text("::unit")


def test_a_slow_server_shows_as_busy_and_then_times_out(browser, model_path):
    with open_form(browser, ServerOptions(model_path)) as (page, _):
        held_requests = []
        page.route("**/predict", lambda route: held_requests.append(route))
        get_control(page, "size").fill("90")
        press_predict(page)
        expect(page.locator("#row")).to_have_attribute("aria-busy", "true")
        expect(page.get_by_role("status")).to_have_text("Predicting…")
        page.clock.fast_forward(31_000)
        expect(page.locator("#error")).to_contain_text("did not respond within 30 s")
        expect(page.locator("#row")).not_to_have_attribute("aria-busy", "true")
        held_requests[0].abort()


@pytest.mark.parametrize("trigger", ["poll", "predict"])
def test_a_promotion_and_its_changed_inputs_are_announced(
    browser, model_path, wide_model_path, monkeypatch, trigger
):
    reloader = ModelReloader(wide_model_path, with_comparables=False)
    monkeypatch.setattr("tabfit.serving.app.ModelReloader", lambda *_: reloader)
    with open_form(browser, ServerOptions()) as (page, _):
        get_control(page, "size").fill("90")
        reloader.served = ModelReloader(model_path, with_comparables=False).served
        page.clock.fast_forward(16_000) if trigger == "poll" else press_predict(page)
        notice = re.compile(r"changed from .*wide.* New inputs: noise\. No longer used: Extra_0")
        expect(page.get_by_role("status")).to_have_text(notice)
        expect(page.locator("#stale")).to_contain_text(model_path)
        expect(get_field(page, "noise")).to_contain_text("New in this model")
        expect(get_control(page, "size")).to_have_value("90")
        press_predict(page)
        expect(page.locator("#version")).to_contain_text(model_path)


def test_markup_stays_text_on_a_page_that_only_the_right_token_opens(browser, tmp_path):
    table = make_sales(100)[["size", "kind", "price"]].replace("villa", MARKUP)
    table["size"] = [f"{size + 0.05:.2f} m²".replace(".", ",") for size in table["size"]]
    model = fit_test_model(table.rename(columns={"kind": "<b>kind</b>"}), "xgboost")
    save_model(model, tmp_path / "model.joblib", {})
    with open_form(browser, ServerOptions(str(tmp_path / "model.joblib")), "secret") as (page, _):
        page.get_by_label("token").fill("секрет")
        page.keyboard.press("Enter")
        expect(page.locator("#load-error")).to_have_text("That is not this server's token.")
        assert list_serious_violations(page) == []
        page.get_by_label("token").fill("secret")
        page.keyboard.press("Enter")
        expect(page.locator("#prediction")).to_be_visible()
        get_control(page, "<b>kind</b>").select_option(label=MARKUP)
        press_predict(page)
        expect(page.locator("#drivers")).to_contain_text(f"<b>kind</b>{MARKUP}")
        [expected] = model.predict([model.typical | {"<b>kind</b>": MARKUP}])
        expect(page.locator("#prediction")).to_have_text(format_number(expected))
        assert "," in get_control(page, "size").input_value()  # As the training table wrote it.
        expect(get_field(page, "size")).to_contain_text("In m². Decimal comma")
        expect(page.locator("main img, main b:not(#prediction)")).to_have_count(0)
