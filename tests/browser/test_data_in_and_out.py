"""From a file on the visitor's computer to a labelled one, in JupyterLab and Voila."""

import base64
import io

import matplotlib.image
import nbformat
import numpy as np
import pandas as pd
from playwright.sync_api import expect

import trimwidget as tw
from trimwidget import datasets
from trimwidget.tables import limits

EXPLORER = "import trimwidget as tw\nex = tw.explore()\nex"


def upload(app, path):
    app.open_tab("Data")
    with app.page.expect_file_chooser() as chooser:
        app.page.get_by_role("button", name="Upload a file").click()
    chooser.value.set_files(path)


def download(app, name):
    app.open_tab("Export")
    with app.page.expect_download() as started:
        app.page.locator(f".tw-{name} button").click()
    return started.value


def report(app):
    return app.page.locator(".tw-report")


def test_upload_choose_columns_slide_and_download(open_cell, tmp_path, monkeypatch):
    notes = datasets.swissbank().rename(columns={"Length": "Länge $x$ <img src=x>"})
    notes["remark"] = "=1+1"
    text = "Banknoten\n\n" + notes.to_csv(sep=";", decimal=",", index=False)
    (tmp_path / "noten.csv").write_bytes(text.encode("cp1252"))
    app = open_cell(EXPLORER)
    page = app.page

    upload(app, tmp_path / "noten.csv")
    expect(report(app)).to_contain_text("noten.csv: clustering 200 of 200 rows on 6 of 7 columns")
    expect(page.locator(".tw-summary")).to_contain_text("Left out line 1, 'Banknoten'")
    expect(page.get_by_role("checkbox", name="remark constant")).not_to_be_checked()
    for name in ("Länge $x$ <img src=x>", "Ht_Left"):
        page.get_by_role("checkbox", name=name).uncheck()
    expect(report(app)).to_contain_text("on 4 of 7 columns")
    app.select_option("scale", "Standard (mean, SD)")
    app.set_slider("k", 2)
    app.set_slider("alpha", 0.1)
    app.wait_until_painted()

    chosen = notes[["Ht_Right", "IF_Lower", "IF_Upper", "Diagonal"]]
    model = tw.TClust(2, alpha=0.1, random_state=0).fit(
        (chosen - chosen.mean()) / chosen.std(ddof=0)
    )
    saved = download(app, "table-csv")
    assert saved.suggested_filename == "noten-labelled.csv"
    table = pd.read_csv(saved.path(), sep=";", decimal=",", encoding="cp1252")
    pd.testing.assert_frame_equal(table.iloc[:, :6], notes.iloc[:, :6])
    assert table.cluster.tolist() == model.labels_.tolist()
    assert table.trimmed.sum() == 20
    sheet = pd.read_excel(download(app, "table-xlsx").path(), engine="openpyxl")
    assert sheet.cluster.tolist() == model.labels_.tolist()
    assert set(sheet.remark) == {"=1+1"}
    assert matplotlib.image.imread(download(app, "figure-png").path()).shape[1] == 1600

    page.context.grant_permissions(["clipboard-read"])
    page.get_by_role("button", name="Copy code").click()
    monkeypatch.chdir(tmp_path)
    exec(page.evaluate("navigator.clipboard.readText()"), script := {})
    assert script["result"].cluster.tolist() == model.labels_.tolist()


def test_large_and_bad_uploads_are_never_dropped_in_silence(open_cell, tmp_path):
    random = np.random.default_rng(0)
    large = pd.DataFrame(random.normal(size=(20_000, 2)), columns=["x", "y"])
    large["remark"] = [f"{row} " + "-" * 2500 for row in range(len(large))]
    large.to_csv(tmp_path / "large.csv", index=False)
    assert (tmp_path / "large.csv").stat().st_size > 50 * limits.MEGABYTE
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(10 * limits.UPLOAD_BYTES)
    (tmp_path / "empty.csv").touch()
    app = open_cell(EXPLORER)

    upload(app, tmp_path / "large.csv")
    expect(report(app)).to_contain_text("20,000 of 20,000 rows", timeout=120_000)
    app.wait_until_painted()
    status = app.page.locator(".tw-status").inner_text()
    for name, message in [("huge.csv", "the limit is 100 MB"), ("empty.csv", "is empty")]:
        upload(app, tmp_path / name)
        expect(app.page.locator(".tw-data .tw-error:visible")).to_contain_text(message)
        expect(app.page.locator(".tw-status")).to_have_text(status)
    back = pd.read_csv(download(app, "table-csv").path(), engine="pyarrow")
    pd.testing.assert_frame_equal(back.iloc[:, :3], large, check_exact=True)


def test_a_saved_notebook_holds_a_picture_of_the_latest_fit(browser, servers):
    server = servers("lab")
    app = server.open(browser, EXPLORER)
    app.set_slider("k", 5)
    app.wait_until_painted()
    app.page.wait_for_function(
        "jupyterapp.shell.currentWidget.model.toJSON().cells[0].outputs.at(-1).data['image/png']"
    )
    app.page.evaluate("jupyterapp.shell.currentWidget.context.save()")
    path = app.page.evaluate("jupyterapp.shell.currentWidget.context.path")
    expect(app.page.locator(".jp-OutputArea img")).to_have_count(0)
    colours = app.evaluate_in_kernel("ex.state.picture.colours")
    assert not app.close()

    outputs = nbformat.read(server.directory / path, 4).cells[0].outputs
    image = matplotlib.image.imread(io.BytesIO(base64.b64decode(outputs[-1].data["image/png"])))
    pixels = {
        bytes(pixel).hex() for pixel in (image[..., :3] * 255).round().astype("u1").reshape(-1, 3)
    }
    assert len(colours) == 5
    assert {colour[1:] for colour in colours} <= pixels
