"""The standalone page, opened from disk with no network."""

import numpy as np
import pytest
from playwright.sync_api import expect

import trimwidget as tw

MARKUP = "</script><img src=x onerror=alert(1)> $title"
GET_ROW_POSITION = """(row) => {
  const { canvas, painter } = document.querySelector(".tw-canvas").plot;
  const [{ left, top }, [x, y]] = [canvas.getBoundingClientRect(), painter.getRowPosition(row)];
  return [left + x, top + y];
}"""
GET_PIXEL = """([x, y]) => {
  const canvas = document.querySelector("canvas");
  const { left, top } = canvas.getBoundingClientRect();
  return [...canvas.getContext("2d").getImageData(x - left, y - top, 1, 1).data];
}"""
# Moves a slider, and gives the number of animation frames until its fit is painted.
COUNT_FRAMES = """async ([name, value]) => {
  let [isPainted, count] = [false, 0];
  addEventListener("tw-painted", () => (isPainted = true), { once: true });
  const input = Object.assign(document.querySelector(`[name=${name}]`), { value });
  input.dispatchEvent(new Event("input", { bubbles: true }));
  for (; !isPainted && count < 10; count++) await new Promise(requestAnimationFrame);
  return count;
}"""


@pytest.fixture
def open_page(browser, tmp_path):
    """Saves an explorer's page and opens it. Any error, dialog or request fails the test."""
    problems = []
    with browser.new_context(offline=True, viewport={"width": 1366, "height": 768}) as context:

        def save_and_open(explorer, **options):
            url = explorer.save(tmp_path / "page.html", **options).as_uri()
            explorer.close()
            page = context.new_page()
            for event in ("pageerror", "dialog", "console"):
                page.on(event, lambda problem: problems.append(problem))
            page.on("request", lambda request: request.url == url or problems.append(request))
            page.goto(url)
            return page

        yield save_and_open
    assert not problems


def test_cluster_name_is_text_at_every_stop(open_page):
    explorer = tw.explore(k=3)
    explorer.cluster_names = {2: MARKUP}
    row = int(np.where(explorer.model.labels_ == 2, explorer.picture.fit.scores, -np.inf).argmax())
    page = open_page(explorer)
    expect(page.locator("#legend")).to_contain_text(f"2 {MARKUP}")
    page.locator("[name=alpha]").press("ArrowRight")
    expect(page.locator("#status")).to_contain_text("Trimmed 28")
    page.mouse.move(*page.evaluate(GET_ROW_POSITION, row))
    expect(page.locator(".tw-tooltip")).to_contain_text(f"Posterior of {MARKUP}")


def test_scatter_shows_the_fit_of_each_stop(open_page):
    table = tw.datasets.geyser2().set_axis([MARKUP, "y"], axis=1).assign(remark=MARKUP)
    explorer = tw.explore(table, scale="none", method="gaussian_mixture")
    page = open_page(explorer, tooltip_columns=["remark"])
    expect(page.locator("#status")).to_contain_text("Trimmed 14 of 271 rows")
    expect(page.locator("h1")).to_have_text(f"Gaussian mixture: y against {MARKUP}")
    expect(page.locator(".tw-axis-label").first).to_have_text(MARKUP)
    page.wait_for_function("document.querySelector('.tw-canvas').plot.painter.codes")

    assert page.evaluate(COUNT_FRAMES, ["alpha", 3]) <= 2
    page.locator("[name=c]").press("Home")
    values = table.iloc[:, :2].to_numpy()
    model = tw.TrimmedGaussianMixture(3, alpha=0.1, c=1, random_state=0).fit(values)
    objective = f"{model.objective_:.1f}".replace("-", "−")
    expect(page.locator("#status")).to_contain_text(f"28 of 271 rows · log-likelihood {objective}")
    posteriors = model.predict_proba(values)
    for row in (posteriors.max(axis=1).argmin(), model.labels_.argmax()):
        position = page.evaluate(GET_ROW_POSITION, int(row))
        page.mouse.move(*position)
        label, best = model.labels_[row], posteriors[row].argmax()
        tooltip = page.locator(".tw-tooltip")
        expect(tooltip).to_contain_text(
            f"Row {row}{'trimmed' if label < 0 else f'cluster {label}'}"
        )
        expect(tooltip).to_contain_text(f"cluster {best}{posteriors[row, best]:.2f}")
        expect(tooltip).to_contain_text(f"remark{MARKUP}")
    colour = page.locator("#legend .tw-swatch").nth(2).get_attribute("style")[-6:]
    np.testing.assert_allclose(
        page.evaluate(GET_PIXEL, position)[:3], [*bytes.fromhex(colour)], atol=3
    )
    assert page.locator("img").count() == 0

    # The axes agree with the canvas, also after a zoom.
    page.get_by_role("button", name="−").click()
    page.wait_for_timeout(100)
    ticks = [
        page.locator("text[text-anchor=middle]").get_by_text(text, exact=True).bounding_box()
        for text in "24"
    ]
    x = page.evaluate(GET_ROW_POSITION, 0)[0]
    first, second = (box["x"] + box["width"] / 2 for box in ticks)
    assert 2 + 2 * (x - first) / (second - first) == pytest.approx(values[0, 0], abs=0.02)


@pytest.mark.parametrize("scale", ["log", {"thickness": "asinh"}])
def test_one_column_gives_the_histogram(open_page, scale):
    explorer = tw.explore(tw.datasets.hidalgo_stamps(), method="gaussian_mixture", k=2, scale=scale)
    page = open_page(explorer)
    expect(page.locator("path.tw-bars")).to_have_count(3)
    assert page.evaluate(COUNT_FRAMES, ["k", 2]) <= 2
    expect(page.locator("path.tw-bars")).to_have_count(4)
    expect(page.locator("#status")).to_contain_text("Trimmed 25 of 485 rows")
    tick = page.locator("text").get_by_text("0.1", exact=True).bounding_box()
    page.mouse.move(tick["x"] + tick["width"] / 2, 300)
    expect(page.locator(".tw-tooltip")).to_contain_text("Posterior of cluster 2")
    value = page.locator(".tw-tooltip span").nth(1).inner_text()
    assert float(value) == pytest.approx(0.1, abs=0.001)
