from playwright.sync_api import expect

ATHLETES = """
import trimwidget as tw
ex = tw.explore(tw.datasets.ais(), columns=["BMI", "Bfat"], k=2, alpha=0, scale="none")
ex
"""


def test_skewed_groups(open_cell):
    app = open_cell(ATHLETES)
    page, status = app.page, app.page.locator(".tw-grid > .tw-main .tw-status")
    arrow_count_source = "len(ex.view.plot.canvas.frame['arrows'])"
    app.wait_until_painted()
    app.select_option("method", "Skew-normal mixture")
    app.wait_until_painted()
    expect(status).to_contain_text("−1,086.2")
    assert app.evaluate_in_kernel(arrow_count_source) == 2

    page.get_by_role("button", name="Compare with Gaussian").click()
    expect(page.locator(".tw-verdict")).to_contain_text("BIC favours")
    expect(page.locator(".tw-verdict tbody tr").first).to_contain_text("−1,086.2")
    app.set_slider("alpha", 0.05)
    app.select_option("q", "2")
    app.wait_until_painted()
    expect(page.locator(".tw-gaussian-comparison .tw-status")).to_contain_text("Trimmed 11 of 202")
    expect(page.locator(".tw-verdict.tw-stale")).to_have_count(0)
    assert app.evaluate_in_kernel(arrow_count_source) == 4

    app.evaluate_in_kernel("ex.state.load(columns=['Fe'])")
    app.select_option("q", "1")
    app.wait_until_painted()
    expect(page.locator(".tw-histogram")).to_have_count(2)

    app.evaluate_in_kernel("ex.state.load(columns=['BMI', 'Bfat', 'LBM', 'Fe'])")
    app.open_tab("Views", "Skewness")
    app.wait_until_painted()
    expect(page.locator(".tw-plot-caption").first).to_contain_text("95% contours")
    expect(page.locator(".tw-skewness tbody tr")).to_have_count(8)
    app.select_option("q", "Diagonal")
    expect(page.locator(".tw-error").first).to_contain_text("q is at most 3")
