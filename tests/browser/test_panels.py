"""The model selection and diagnostics panels."""

from playwright.sync_api import expect

from browser.hosts import TIMEOUT_MILLISECONDS

GEYSER = "import trimwidget as tw\nex = tw.explore(tw.datasets.geyser2(), c=4)\nex"
LARGE_TABLE = """import numpy as np, trimwidget as tw
X = np.random.default_rng(0).uniform(size=(20_000, 8))
ex = tw.explore(X, method="gaussian_mixture", k=1)
ex"""


def click_button(app, name):
    app.page.locator(".tw-panel").get_by_role("button", name=name).first.click()


def wait_for_result(app, view, text):
    expect(app.page.locator(f".tw-{view}")).to_contain_text(text, timeout=TIMEOUT_MILLISECONDS)
    expect(app.page.locator(f".tw-{view} .tw-cancel").first).to_be_hidden(
        timeout=TIMEOUT_MILLISECONDS
    )


def test_model_selection_panels(open_cell):
    app = open_cell(GEYSER)
    app.wait_until_painted()
    app.open_tab("Choose", "Curves")
    wait_for_result(app, "curves", "k = 5")
    points = app.page.locator(".tw-curves .object_grp:not(:only-of-type) .dot")
    expect(points).to_have_count(45)
    points.nth(13).click()
    expect(app.page.locator(".tw-k input")).to_have_value("2")
    expect(app.page.locator(".tw-alpha input")).to_have_value("0.1")
    assert app.evaluate_in_kernel(
        "ex.model.objective_ == ex.tabs.select('Choose', 'Curves').job.result['objective'][13]"
    )

    app.enter_number("alpha", 0.05)
    app.open_tab("Choose", "Criteria")
    wait_for_result(app, "criteria", "911.96")
    click_button(app, "k = 3, c = 4: CLA")
    expect(app.page.locator(".tw-status")).to_contain_text("−412.3")
    expect(app.page.locator(".tw-criteria .tw-heatmap [aria-pressed=true]")).to_have_text("best")

    app.open_tab("Choose", "Monitor")
    wait_for_result(app, "monitor", "The first rows to go")
    app.enter_number("alpha", 0.25)
    app.open_tab("Choose", "Reweight")
    wait_for_result(app, "reweighting", "Of the 68 rows trimmed")
    click_button(app, "Set alpha to")
    app.wait_until_painted()
    assert 0.04 < app.evaluate_in_kernel("ex.alpha") < 0.08


def test_suggest_is_on_the_first_screen_and_a_proposal_opens_its_fit(open_cell):
    app = open_cell("import trimwidget as tw\nex = tw.explore(tw.datasets.swissbank(), k=7)\nex")
    app.wait_until_painted()
    app.page.locator(".tw-controls").get_by_role("button", name="Suggest").click()
    proposal = app.page.locator(".tw-proposals > button").first
    proposal.click()
    expect(proposal).to_have_attribute("aria-pressed", "true")
    expect(app.page.locator(".tw-controls")).to_contain_text("Showing proposal 1")
    app.wait_until_painted()
    assert app.evaluate_in_kernel("ex.model.fit_ is ex.suggestion.proposals[0].fit")
    expect(app.page.locator(".tw-k input")).to_have_value(str(app.evaluate_in_kernel("ex.k")))


def test_the_cell_slider_fills_the_list_and_the_map_of_trimmed_cells(open_cell):
    app = open_cell(
        "import trimwidget as tw\nex = tw.explore(tw.datasets.hawks(), scale='log', alpha=0)\nex"
    )
    app.wait_until_painted()
    app.open_tab("Trust", "Trimmed cells")
    app.page.locator(".tw-cell-alpha .noUi-target").evaluate("el => el.noUiSlider.set(10)")
    expect(app.page.locator(".tw-cells tbody")).to_contain_text(
        "37.2", timeout=TIMEOUT_MILLISECONDS
    )
    app.select_option("display-mode", "Map")
    expect(app.page.locator(".tw-cell.tw-low").first).to_contain_text("37.2")
    controls, box = (
        app.page.locator(selector).first.bounding_box()
        for selector in (".tw-controls", ".tw-cell-alpha input")
    )
    assert box["x"] + box["width"] <= controls["x"] + controls["width"]


def test_number_boxes_take_arrow_keys_and_refuse_a_fractional_k(open_cell):
    app = open_cell(GEYSER)
    app.wait_until_painted()
    alpha, k = (app.page.locator(f".tw-{name} input").first for name in ("alpha", "k"))
    alpha.press("ArrowUp")
    app.wait_until_painted()
    assert app.evaluate_in_kernel("[ex.alpha, ex.error]") == [0.055, ""]
    k.clear()
    k.press_sequentially("2.5")
    k.press("Enter")
    expect(app.page.locator(".tw-error")).to_contain_text("k=2.5")
    expect(k).to_have_value("3")
    app.enter_number("k", 2)
    expect(app.page.locator(".tw-error")).to_have_count(0)


def test_diagnostics_panels(open_cell):
    app = open_cell(GEYSER)
    app.wait_until_painted()
    app.open_tab("Trust", "Reliability")
    wait_for_result(app, "reliability", "Reliable")
    click_button(app, "Search harder")
    wait_for_result(app, "reliability", "no better fit")

    app.open_tab("Trust", "Doubtful rows")
    wait_for_result(app, "doubt", "6 rows of 271")
    app.open_tab("Trust", "Why this row?")
    worst = app.evaluate_in_kernel("int(ex.model.fit_.scores.argmin())")
    app.page.mouse.click(*app.get_row_position(worst))
    expect(app.page.locator(".tw-why")).to_contain_text(f"Row {worst}: × Trimmed")

    app.open_tab("Trust", "Stability")
    app.page.locator(".tw-stability .tw-start").click()
    wait_for_result(app, "stability", "From 100 resamples")

    app.open_tab("Trust", "Pin")
    click_button(app, "Pin this fit")
    app.enter_number("alpha", 0.1)
    expect(app.page.locator(".tw-pin")).to_contain_text("14 newly trimmed")
    click_button(app, "Go back to it")
    expect(app.page.locator(".tw-alpha input")).to_have_value("0.05")


def test_a_slow_grid_fills_in_while_the_sliders_stay_live_and_can_be_cancelled(open_cell):
    app = open_cell(LARGE_TABLE)
    app.wait_until_painted()
    app.open_tab("Choose", "Curves")
    app.select_option("k-limit", "20")
    cells, cancel = (
        app.page.locator(f".tw-curves {part}") for part in (".tw-heatmap button", ".tw-cancel")
    )
    cells.first.wait_for()
    app.enter_number("alpha", 0.1)
    expect(app.page.locator(".tw-status")).to_contain_text(
        "Trimmed 2,000 of", timeout=TIMEOUT_MILLISECONDS
    )
    cancel.click()
    expect(app.page.locator(".tw-curves")).to_contain_text("Cancelled")
    assert 0 < cells.count() < 180
