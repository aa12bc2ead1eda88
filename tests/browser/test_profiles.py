from playwright.sync_api import expect

WIDE = """
import numpy as np, pandas as pd, trimwidget as tw
values = np.random.default_rng(0).normal(size=(300, 40))
values[:150, 7] += 12
table = pd.DataFrame(values).add_prefix("<img src=x> ")
ex = tw.explore(table, method="trimmed_kmeans", k=2, scale="none")
ex
"""


def test_profiles_follow_the_fit_and_the_report_downloads(open_cell):
    app = open_cell(WIDE)
    app.wait_until_painted()
    app.open_tab("Views", "Profiles")
    panel = app.page.locator(".tw-profiles")
    expect(panel.locator("tbody b").first).to_have_text("<img src=x> 7")
    app.set_slider("k", 3)
    expect(panel.locator(".tw-group")).to_have_count(4)
    expect(panel.locator("tbody").first.locator("svg")).to_have_count(4)

    table = panel.locator(".tw-table[tabindex]")
    table.evaluate("table => table.scrollTop = 300")
    panel.get_by_role("button", name="Next").click()
    expect(panel).to_contain_text("Columns 13 to 24 of 40")
    assert table.evaluate("table => table.scrollTop") == 0
    panel.get_by_placeholder("Find a column").fill("39")
    expect(panel.locator("tbody b")).to_have_text(["<img src=x> 39"])

    app.open_tab("Export")
    with app.page.expect_download() as download:
        app.page.locator(".tw-report-html button, button.tw-report-html").click()
    assert download.value.suggested_filename == "trimwidget-report.html"
    report = app.page.context.browser.new_page(viewport={"width": 700, "height": 900})
    report.set_content(download.value.path().read_text())
    expect(report.locator(".tw-group")).to_have_count(4)
    assert report.locator("img").evaluate("image => image.naturalWidth") > 1000
    assert report.evaluate("document.documentElement.scrollWidth <= innerWidth")
    report.close()
