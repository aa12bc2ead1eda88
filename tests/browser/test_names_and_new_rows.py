"""Naming clusters in the legend and labelling another file, in JupyterLab and Voila."""

import pandas as pd
from playwright.sync_api import expect

from trimwidget import datasets

EXPLORER = "import trimwidget as tw\nex = tw.explore(tw.datasets.swissbank(), k=2)\nex"
NAME = "<img src=x> & dd"  # in command mode, "dd" deletes a notebook's cell


def test_name_clusters_and_label_another_file(open_cell, tmp_path):
    app = open_cell(EXPLORER)
    page, names = app.page, app.page.locator(".tw-name")
    app.wait_until_painted()
    names.first.click()
    page.keyboard.type(NAME)
    names.last.click()  # commits the first name
    page.keyboard.type("discarded")
    page.keyboard.press("Escape")
    expect(names).to_have_text([f"0 {NAME}", "Cluster 1"])
    page.keyboard.press("Enter")
    page.keyboard.type("Genu")
    app.evaluate_in_kernel("ex.alpha = 0.1\nex.wait().k")  # a refit does not end the edit
    page.keyboard.type("ine\n")
    expect(names).to_have_text([f"0 {NAME}", "1 Genuine"])

    def upload(table):
        table.to_csv(tmp_path / "new.csv", sep=";", decimal=",", index=False)
        with page.expect_file_chooser() as chooser:
            page.get_by_role("button", name="Label another file").click()
        chooser.value.set_files(tmp_path / "new.csv")

    app.open_tab("Export")
    panel, table = page.locator(".tw-new-rows"), datasets.swissbank()
    upload(table.drop(columns="Diagonal"))
    expect(panel.locator(".tw-error")).to_contain_text("lacks 1 of the model's 6 columns")
    upload(table.assign(Length=table["Length"] / 10))
    expect(panel.locator(".tw-warning")).to_contain_text("200 of 200 rows are trimmed")
    upload(table.iloc[:, ::-1])
    expect(panel).to_contain_text("Trimmed: 20")
    app.set_slider("alpha", 0.05)
    expect(panel).to_contain_text("Trimmed: 10")
    with page.expect_download() as download:
        page.locator(".tw-new-rows-csv button").click()
    assert download.value.suggested_filename == "new-labelled.csv"
    result = pd.read_csv(download.value.path(), sep=";", decimal=",")
    expected = app.evaluate_in_kernel("ex.to_frame()['cluster_name'].tolist()")
    assert result["cluster_name"].tolist() == expected and NAME in expected
