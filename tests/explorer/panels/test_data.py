"""The Data panel without a browser: the test plays the page's part."""

import io

import numpy as np
import pandas as pd
import pytest

import trimwidget as tw
from trimwidget import datasets
from trimwidget.explorer import METHODS
from trimwidget.tables import limits


@pytest.fixture
def explorer():
    explorer = tw.explore(k=2)
    yield explorer
    explorer.close()


@pytest.fixture
def panel(explorer):
    return explorer.tabs.select("Data")


def upload(panel, name, content, size=None):
    replies = []
    panel.upload.send = replies.append
    size = len(content) if size is None else size
    panel.upload._handle_custom_msg({"type": "begin", "id": 1, "name": name, "size": size}, [])
    while (reply := replies.pop())["type"] == "next":
        chunk = content[reply["start"] : reply["end"]]
        panel.upload._handle_custom_msg({"type": "chunk", "id": 1}, [chunk])


def toggle_column(panel, position, chosen):
    panel.picker._handle_custom_msg({"positions": [position], "chosen": chosen}, [])


def set_column_type(panel, position, column_type):
    panel.picker._handle_custom_msg({"positions": [position], "type": column_type}, [])


def get_column_states(panel):
    return {column["name"]: column["chosen"] or column["reason"] for column in panel.picker.columns}


@pytest.mark.parametrize("method", METHODS)
def test_missing_rows_and_a_constant_column_are_left_out_with_reasons(explorer, panel, method):
    frame = datasets.faithful().assign(site=7)
    frame.loc[[3, 9], "eruptions"] = [np.nan, np.inf]
    explorer.method = method
    upload(panel, "<b>.csv", ("My title\n" + frame.to_csv(index=False)).encode())
    assert explorer.to_frame().cluster.count() == 272
    panel.missing.value = "drop"
    table = explorer.to_frame()
    assert get_column_states(panel) == {"eruptions": True, "waiting": True, "site": "constant"}
    assert "&lt;b&gt;.csv</b>: clustering 270 of 272 rows on 2 of 3" in panel.report.value
    summary = explorer.view.summary.html.value
    assert all(text in summary for text in ("Left out 2 of 272", "My title", "scaled robustly"))
    assert table.loc[[3, 9], "cluster"].isna().all()
    assert table.cluster.count() == 270


@pytest.mark.parametrize(
    ("content", "size", "message"),
    [
        (b"", None, "empty"),
        (b"name\nann\nbob\n", None, "no column of numbers"),
        (b"x,y\n1,1\n1,1\n", None, "constant"),
        (b"PK\x03\x04 broken", None, "damaged"),
        (b"", limits.UPLOAD_BYTES + 10**6, "101.0 MB, and the limit is 100 MB"),
    ],
)
def test_a_bad_upload_leaves_data_and_fit_in_place(explorer, panel, content, size, message):
    before = explorer.state.wait()
    upload(panel, "bad.csv", content, size)
    assert message in panel.message.value
    assert explorer.state.settled_picture is before
    assert explorer.prepared is before.prepared
    upload(panel, "good.csv", datasets.geyser2().to_csv().encode())
    assert (panel.message.value, len(explorer.to_frame())) == ("", 271)


def make_workbook():
    with pd.ExcelWriter(book := io.BytesIO()) as writer:
        datasets.swissbank().assign(n=[1, 2] * 100).to_excel(writer, sheet_name="A", index=False)
        datasets.faithful().to_excel(writer, sheet_name="B", index=False)
    return book.getvalue()


def test_a_file_that_cannot_be_fitted_leaves_the_sheet_list_in_place(explorer, panel, tmp_path):
    upload(panel, "book.xlsx", make_workbook())
    explorer.k = 3
    before, options = explorer.state.wait(), panel.sheet.options
    prose = b"Dear all,\nwe met on 3 May, at noon.\nOf 12 people, 5 left.\nThanks,\nAnn\n"
    for content in (prose, b"x,y\n1.5,2\n3,4.5\n", explorer.save(tmp_path / "a.json").read_bytes()):
        upload(panel, "bad.csv", content)
        assert "bad.csv was not loaded" in panel.message.value
        assert explorer.state.settled_picture is before
        assert panel.sheet.options == options
    panel.sheet.value = "B"
    assert explorer.prepared.names == ("eruptions", "waiting")


def test_changing_the_decimal_mark_keeps_columns_weights_and_scaling(explorer, panel):
    upload(panel, "book.xlsx", make_workbook())
    toggle_column(panel, 0, False)
    panel.weight.value, panel.scale.value = "n", "standard"
    before = explorer.prepared
    panel.decimal.value = ","
    after = explorer.prepared
    assert after is not before
    assert (after.names, after.weight, after.scale) == (before.names, "n", "standard")


def test_a_missing_value_code_can_be_used_as_a_value(explorer, panel):
    frame = datasets.faithful()
    frame.loc[:9, "waiting"] = -999
    upload(panel, "a.csv", frame.to_csv(index=False).encode())
    assert np.nanmin(explorer.prepared.original) > 0
    panel.missing_codes.value = ""
    assert explorer.prepared.original.min() == -999


def test_an_uploads_name_is_never_opened_as_a_path(explorer, panel, tmp_path):
    datasets.swissbank().to_csv(private := tmp_path / "private.csv")
    upload(panel, str(private), datasets.geyser2().to_csv().encode())
    panel.decimal.value = "."
    assert len(explorer.prepared.frame) == 271


def test_an_ambiguous_file_loads_once_the_mark_is_chosen(explorer, panel):
    upload(panel, "a.csv", b"a;b\n1,234;7\n2,500;9\n3,750;4\n")
    assert "decimal mark" in panel.message.value
    panel.decimal.value = ","
    assert explorer.prepared.frame.a.tolist() == [1.234, 2.5, 3.75]


def test_sheets_can_be_chosen_even_when_the_first_is_unreadable(explorer, panel):
    with pd.ExcelWriter(book := io.BytesIO()) as writer:
        pd.DataFrame({"x": ["1,5", "2.5"]}).to_excel(writer, sheet_name="Mixed", index=False)
        datasets.swissbank().to_excel(writer, sheet_name="Notes", index=False)
    upload(panel, "book.xlsx", book.getvalue())
    assert "mixes" in panel.message.value
    panel.sheet.value = "Notes"
    assert explorer.prepared.values.shape == (200, 6)


def test_examples_columns_weights_and_scaling(explorer, panel):
    panel.example.value = "Wholesale customers"
    assert "Cardoso" in panel.report.value
    toggle_column(panel, 2, False)
    toggle_column(panel, 7, True)
    panel.weight.value, panel.scale.value = "Fresh", "log"
    prepared = explorer.prepared
    assert prepared.names == ("Grocery", "Frozen", "Detergent", "Delicatessen", "Channel")
    assert (prepared.weight, prepared.scale) == ("Fresh", "log")
    assert get_column_states(panel)["Fresh"] == "the weights"


def test_a_refused_choice_puts_the_control_back(explorer, panel):
    explorer.state.load(datasets.faithful() - 3)
    panel.scale.value = "log"
    assert (panel.scale.value, explorer.prepared.scale) == ("auto", "robust")
    assert "positive values" in panel.message.value
    toggle_column(panel, 0, False)
    toggle_column(panel, 1, False)
    assert "at least one" in panel.picker.error
    assert explorer.prepared.names == ("waiting",)


def test_a_type_is_kept_while_its_column_is_unticked(explorer, panel):
    panel.example.value = "Wholesale customers"
    set_column_type(panel, 7, "ordinal")
    assert "Channel" not in explorer.prepared.names
    assert panel.picker.columns[7]["type"] == "ordinal"
    toggle_column(panel, 7, True)
    assert explorer.prepared.schema.types[-1] == "ordinal"


@pytest.mark.parametrize(
    ("name", "column_type", "message"),
    [
        ("Species", "zero_inflated", "'Species' holds categories, not numbers"),
        ("Wing", "categorical", "'Wing' has 184 levels"),
    ],
)
def test_a_refused_type_changes_nothing(explorer, panel, name, column_type, message):
    panel.example.value = "Hawks"
    prepared, columns = explorer.prepared, panel.picker.columns
    set_column_type(panel, prepared.frame.columns.get_loc(name), column_type)
    assert message in panel.picker.error
    assert explorer.prepared is prepared
    assert panel.picker.columns == columns
    toggle_column(panel, prepared.positions[0], False)
    assert not panel.picker.error


def test_text_columns_and_types_survive_another_encoding(explorer, panel):
    frame = datasets.faithful().assign(side=["east", "west"] * 136, species=["a", "b"] * 136)
    upload(panel, "a.csv", frame.rename(columns={"waiting": "durée"}).to_csv(index=False).encode())
    assert [column["isCategorical"] for column in panel.picker.columns] == [0, 0, 1, 0]
    toggle_column(panel, 2, True)
    set_column_type(panel, 1, "ordinal")
    panel.encoding.value = "cp1252"
    assert explorer.prepared.names == ("eruptions", "durÃ©e", "side")
    assert explorer.prepared.schema.types == ("continuous", "ordinal", "categorical")
