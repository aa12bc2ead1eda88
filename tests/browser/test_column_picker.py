"""The Data tab's columns and types on a wide table, in JupyterLab and Voila."""

from playwright.sync_api import expect

WIDE_TABLE = """
import numpy as np, pandas as pd, trimwidget as tw
rng = np.random.default_rng(0)
groups = rng.integers(2, size=400)
columns = {"customer_id": rng.permutation(400) + 1, "joined": pd.date_range("2024", periods=400)}
columns["comment"] = [f"text {i}" for i in range(400)]
columns["spending on flights in the last twelve months"] = rng.lognormal(5, 1, 400) * groups
columns |= {f"owns_{i}": rng.choice(["Yes", "No"], 400) for i in range(16)}
columns |= {f"item_{i}": rng.integers(1, 5, 400) + groups for i in range(30)}
columns |= {f"sensor_{i}": rng.normal(groups) for i in range(150)}
ex = tw.explore(pd.DataFrame(columns), method="trimmed_kmeans", k=2)
ex"""


def test_choose_columns_and_types_among_200(open_cell):
    app = open_cell(WIDE_TABLE)
    app.open_tab("Data")
    picker, report = app.page.locator(".tw-column-picker"), app.page.locator(".tw-report")
    expect(report).to_contain_text("on 181 of 200 columns")
    expect(picker.get_by_role("checkbox", name="joined")).to_be_disabled()
    expect(picker.get_by_label("Type of spending")).to_have_value("zero_inflated")
    assert picker.evaluate("el => el.offsetHeight < 300 && el.scrollWidth <= el.clientWidth")

    picker.get_by_role("button", name="Add 16 categorical columns").click()
    expect(report).to_contain_text("on 197 of 200 columns")
    picker.get_by_role("button", name="Remove 16 categorical columns").click()
    expect(report).to_contain_text("on 181 of 200 columns")

    sensor_type = picker.get_by_label("Type of sensor_149", exact=True)
    sensor_type.select_option("categorical")
    expect(picker.get_by_role("alert")).to_contain_text("'sensor_149' has 400 levels")
    expect(picker.get_by_role("alert")).to_be_in_viewport()
    expect(sensor_type).to_have_value("continuous")

    picker.get_by_role("searchbox").fill("sensor")
    picker.get_by_role("checkbox", name="150 matching columns").uncheck()
    expect(report).to_contain_text("on 31 of 200 columns")
    expect(picker.get_by_role("alert")).to_be_hidden()
    picker.get_by_role("searchbox").fill("item")
    picker.get_by_label("Type of the matching columns").select_option("categorical")
    expect(app.page.locator(".tw-summary")).to_contain_text("(30 categorical, 1 zero-inflated)")
    expect(picker.get_by_label("Type of item_0")).to_have_value("categorical")
