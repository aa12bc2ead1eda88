import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import trimwidget as tw
from trimwidget.explorer.export.archive import container
from trimwidget.explorer.export.archive.analysis import decode_analysis, encode_analysis
from trimwidget.explorer.panels.classroom.editor import Editor
from trimwidget.explorer.panels.data import DataPanel
from trimwidget.explorer.plots.scatter import PointerEvent
from trimwidget.search import Search
from trimwidget.tables import Scaling, limits

TESTS_DIRECTORY = Path(__file__).parents[3]
SAMPLE_FILE = Path(__file__).with_name("version-1.trimwidget")
COLUMNS = ["BMI", "Bfat", "LBM", "Ht"]


@pytest.fixture
def load(monkeypatch):
    """`tw.load`, which fails if it starts a search."""
    explorers = []

    def load_without_search(*args):
        with monkeypatch.context() as patch:
            patch.delattr(Search, "run")
            explorers.append(tw.load(*args))
            assert not explorers[-1].busy
        return explorers[-1]

    yield load_without_search
    for explorer in explorers:
        assert not explorer.error
        explorer.close()


@pytest.fixture
def reopen(load, tmp_path):
    return lambda explorer: load(explorer.save(tmp_path / "work.trimwidget"))


@pytest.fixture
def typed_file(tmp_path):
    """A CSV file whose cells pandas would write differently."""
    lines = [
        f"{i:04};secret-{i};{x:.2f};{y:.1f}0".replace(".", ",")
        for i, (x, y) in enumerate(tw.datasets.geyser2().to_numpy()[:60])
    ]
    path = tmp_path / "typed.csv"
    path.write_text("\n".join(["id;name;x;y", *lines]))
    return path


def read_members(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write_members(members, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def edit_manifest(path, value):
    """The sample file with one value of its manifest replaced."""
    members = read_members(SAMPLE_FILE.read_bytes())
    parent = manifest = json.loads(members["manifest.json"])
    *parents, key = path.split("/")
    for name in parents:
        parent = parent[name]
    parent[key] = value
    return write_members(members | {"manifest.json": json.dumps(manifest)})


@pytest.mark.parametrize(
    "settings",
    [
        {"method": "trimmed_kmeans", "scale": "standard", "penalty": "huber"},
        {"method": "tclust", "cell_alpha": 0.05, "c": 50},
        {"method": "gaussian_mixture", "covariance_type": "tied", "missing": "drop"},
        {"method": "skew_normal", "scale": "log", "weight": "count"},
        {"scale": Scaling("custom", [3, 9, 60, 180], [0.1, 6, 13, 9], None, [0.5, *[None] * 3])},
    ],
    ids=["kmeans", "cell_alpha", "drop", "skew", "custom_scaling"],
)
def test_reopens_to_same_fit_with_missing_cells(explore_settled, reopen, settings):
    table = tw.datasets.ais().assign(count=np.arange(202) % 3 + 1).set_index("sport")
    table[COLUMNS] = table[COLUMNS].mask(np.random.default_rng(0).random((202, 4)) < 0.05)
    saved = explore_settled(table, columns=COLUMNS, k=2, effort="quick", **settings)
    loaded = reopen(saved)
    pd.testing.assert_frame_equal(loaded.to_frame(), saved.to_frame(), check_exact=True)
    np.testing.assert_array_equal(loaded.model.predict(table), saved.model.predict(table))
    assert loaded.model.objective_ == pytest.approx(saved.model.objective_)
    assert loaded.state.parameters == saved.state.parameters
    assert loaded.prepared.skipped == saved.prepared.skipped
    assert loaded.to_code("table") == saved.to_code("table")


def test_unconverged_fit_is_not_iterated(explore_settled, reopen):
    saved = explore_settled(k=3)
    saved.state.show_fit(next(saved.state.make_estimator().steps(saved.state.data)))
    loaded = reopen(saved)
    np.testing.assert_allclose(loaded.model.means_, saved.model.means_)
    assert not loaded.model.converged_


def test_keeps_edits_undo_pin_colours_and_view(explore_settled, reopen):
    saved = explore_settled(tw.datasets.ais(), columns=COLUMNS, k=3, effort="quick")
    saved.pinned_picture = saved.picture
    editor = Editor(saved.state)
    editor.add_row(PointerEvent("up", None, np.array([1.0, 2.0])))
    editor.delete_row(PointerEvent("up", 7, np.zeros(2)))
    saved.k = 2
    saved.wait()
    saved.axes, saved.colour_column, saved.selection, saved.picked_row = (3, 1), "sex", [2, 5], 9
    loaded = reopen(saved)
    pd.testing.assert_frame_equal(loaded.to_frame(), saved.to_frame(), atol=1e-9)
    for name in ("axes", "projection", "colour_column", "selection", "picked_row", "scale"):
        assert getattr(loaded, name) == getattr(saved, name)
    assert loaded.picture.colours == saved.picture.colours
    assert loaded.pinned_picture.settings["k"] == 3
    np.testing.assert_array_equal(loaded.pinned_picture.fit.labels, saved.pinned_picture.fit.labels)
    Editor(loaded.state).undo()
    assert len(loaded.to_frame()) == 203
    Editor(loaded.state).restore()
    pd.testing.assert_frame_equal(loaded.prepared.frame, tw.datasets.ais())


@pytest.mark.parametrize("projection", ["auto", "principal"])
def test_keeps_fitted_plane_and_zoom(explore_settled, reopen, projection):
    saved = explore_settled(tw.datasets.swissbank(), k=2)
    saved.projection, saved.viewport = projection, (-1.0, 2.0, -3.0, 4.0)
    loaded = reopen(saved)
    np.testing.assert_array_equal(loaded.plane.basis, saved.plane.basis)
    assert (loaded.projection, loaded.viewport) == (projection, saved.viewport)


def test_upload_replaces_the_analysis_unless_it_is_invalid(explore_settled):
    explorer = explore_settled(k=4, covariance_type="tied")
    panel, picture = DataPanel(explorer.state), explorer.picture
    with pytest.raises(ValueError, match="damaged"):
        panel._open_upload("work.trimwidget", edit_manifest("view/axes", [0, 9]))
    assert explorer.picture is picture
    panel._open_upload("renamed.zip", SAMPLE_FILE.read_bytes())
    assert (explorer.k, explorer.covariance_type, explorer.busy) == (2, "full", False)
    assert explorer.pinned_picture.settings["k"] == 3
    panel.close()


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
@pytest.mark.parametrize("is_derived", [False, True])
def test_cells_stay_as_typed(explore_settled, reopen, typed_file, tmp_path, is_derived, suffix):
    if suffix == "xlsx":
        typed_file = explore_settled(typed_file).save(tmp_path / "typed.xlsx")
    table = tw.read_table(typed_file)
    table = table.drop(columns="name").iloc[::-2] if is_derived else table
    saved = explore_settled(table, columns=["x", "y"], k=2)
    expected = saved.save(tmp_path / "expected.csv").read_bytes()
    typed_file.unlink()
    assert reopen(reopen(saved)).save(tmp_path / "actual.csv").read_bytes() == expected


@pytest.mark.parametrize("name", ["r_row_names.txt", "spellings_kept.csv"])
def test_filtered_table_keeps_unusual_spellings(explore_settled, reopen, tmp_path, name):
    saved = explore_settled(tw.read_table(TESTS_DIRECTORY / "tables/cases" / name).iloc[:0:-1], k=1)
    expected = saved.save(tmp_path / "expected.csv").read_bytes()
    assert reopen(saved).save(tmp_path / "actual.csv").read_bytes() == expected


def test_holds_no_path_and_nothing_that_was_removed(explore_settled, typed_file):
    table = tw.read_table(typed_file).drop(columns="name").iloc[:50]
    members = read_members(encode_analysis(explore_settled(table).state))
    assert b"0049;" in members["source"]
    for text in ("secret", "0050;", typed_file.parent.name):
        assert not any(text.encode() in content for content in members.values())


def test_holds_no_other_sheet(explore_settled, tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx", engine="xlsxwriter") as book:
        tw.datasets.geyser2().to_excel(book, sheet_name="public", index=False)
        pd.DataFrame({"secret": range(9)}).to_excel(book, sheet_name="secret", index=False)
    members = read_members(encode_analysis(explore_settled(path).state))
    members |= read_members(members["source"])
    assert not any(b"secret" in content for content in members.values())


def test_reopened_analysis_does_not_overwrite_its_source(explore_settled, reopen, typed_file):
    with pytest.raises(ValueError, match="overwrite=True"):
        reopen(explore_settled(typed_file)).save(typed_file)


def test_failed_save_keeps_previous_file(explore_settled, tmp_path, monkeypatch):
    def fail(*args):
        raise OSError("No space left on device")

    explorer = explore_settled(k=2)
    previous = explorer.save(path := tmp_path / "work.trimwidget").read_bytes()
    explorer.k = 3
    monkeypatch.setattr("os.fsync", fail)
    with pytest.raises(OSError, match="No space"):
        explorer.save(path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [previous]


def test_function_setting_is_refused(explore_settled, tmp_path):
    explorer = explore_settled(method="trimmed_kmeans", penalty=lambda d: d**2, effort="quick")
    with pytest.raises(ValueError, match="penalty is a Python function"):
        explorer.save(tmp_path / "work.trimwidget")


def test_format_version_1_opens_whole(load, tmp_path):
    """The sample file is never regenerated. A new format version adds a sample of its own."""
    explorer = load(SAMPLE_FILE)
    expected = pd.read_csv(SAMPLE_FILE.with_suffix(".csv"), sep=";", dtype=str)
    actual = pd.read_csv(explorer.save(tmp_path / "labels.csv"), sep=";", dtype=str)
    pd.testing.assert_frame_equal(actual[expected.columns], expected)
    assert (explorer.k, explorer.alpha, explorer.cell_alpha) == (2, 0.1, 0.05)
    assert explorer.prepared.scaling.is_log.tolist() == [False, True, False]
    assert explorer.pinned_picture.settings["k"] == 3
    assert (explorer.axes, explorer.selection, explorer.colour_column) == ((2, 1), [1, 4], "sex")
    assert len(explorer.table.undo_stack) == 2
    # The parameters are read correctly too, and not only the labels.
    np.testing.assert_array_equal(explorer.model.predict(explorer.data), explorer.model.labels_)


def test_format_version_2_opens_whole(load):
    explorer = load(SAMPLE_FILE.with_stem("version-2"))
    assert explorer.prepared.schema.types[3:] == ("categorical", "ordinal", "zero_inflated")
    assert explorer.prepared.schema.levels[3:5] == (("female", "male"), ("short", "medium", "tall"))
    assert explorer.scale == {"BMI": "log", "Bfat": "asinh", "Fe": "log"}
    assert explorer.prepared.scaling.is_asinh.tolist() == [False, True, *[False] * 4]
    np.testing.assert_array_equal(explorer.model.predict(explorer.data), explorer.model.labels_)


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        ("version", 3, "format version 3, from a newer trimwidget"),
        ("version", "1", "damaged"),
        ("format", "other", "does not describe an analysis"),
        ("revisions", [], "damaged"),
        ("table/revision", 99, "damaged"),
        ("table/columns", ["absent"], "one per column"),
        ("table/weight_column", "absent", "no column 'absent'"),
        ("table/requested_scale", {"sex": "cubic"}, "cubic"),
        ("table/levels", [[]], "column_types and levels"),
        ("fit/settings/k", 10**9, "k="),
        ("fit/labels", "pin/labels.npy", "labels do not match"),
        ("fit/labels", "../labels.npy", "missing"),
        ("fit/colour_indices", [0], "colour_indices"),
        ("fit/parameters", {}, "init must be"),
        ("view/colour_column", "absent", "not a column"),
    ],
)
def test_invalid_manifest_is_refused(path, value, message):
    with pytest.raises(ValueError, match=f"^work.trimwidget .*{message}"):
        decode_analysis("work.trimwidget", edit_manifest(path, value))


def test_truncated_or_corrupted_file_never_gives_other_labels():
    content, rng = SAMPLE_FILE.read_bytes(), np.random.default_rng(0)
    expected = decode_analysis("work", content).picture.fit.labels
    for offset in [0, *rng.integers(len(content), size=40)]:
        with pytest.raises(ValueError, match=r"^work is damaged"):
            decode_analysis("work", content[:offset])
        corrupted = bytearray(content)
        corrupted[offset] ^= 0x55
        try:
            labels = decode_analysis("work", bytes(corrupted)).picture.fit.labels
        except ValueError as error:
            assert str(error).startswith("work ")
        else:  # the byte was in a redundant header
            np.testing.assert_array_equal(labels, expected)


def test_pickled_array_is_refused():
    np.save(buffer := io.BytesIO(), np.array([{}]), allow_pickle=True)
    members = read_members(SAMPLE_FILE.read_bytes()) | {"fit/labels.npy": buffer.getvalue()}
    with pytest.raises(ValueError, match=r"damaged.*pickle"):
        decode_analysis("work", write_members(members))


def test_unbounded_compression_method_is_refused():
    content = write_members(read_members(SAMPLE_FILE.read_bytes()), zipfile.ZIP_BZIP2)
    with pytest.raises(ValueError, match="compression method"):
        decode_analysis("work", content)


@pytest.mark.parametrize(
    ("module", "limit"),
    [(limits, "FILE_BYTES"), (limits, "UNPACKED_BYTES"), (container, "MAX_TOTAL_BYTES")],
)
def test_size_limits_apply_to_saving_and_loading(
    explore_settled, tmp_path, monkeypatch, module, limit
):
    explorer = explore_settled()
    monkeypatch.setattr(module, limit, 1000)
    with pytest.raises(ValueError, match="the limit is"):
        tw.load(SAMPLE_FILE)
    with pytest.raises(ValueError, match="the limit is"):
        explorer.save(tmp_path / "work.trimwidget")


def test_analysis_file_keeps_a_scale_dictionary(explore_settled, reopen):
    scale = {"BMI": "log", "Bfat": "asinh", "LBM": "none", "Fe": "log"}
    saved = explore_settled(tw.datasets.ais(), columns=COLUMNS, k=2, scale=scale)
    loaded = reopen(saved)
    assert (loaded.scale, loaded.table.scaling_key) == (scale, saved.table.scaling_key)
    pd.testing.assert_frame_equal(loaded.to_frame(), saved.to_frame(), check_exact=True)


def test_parameters_file_keeps_a_scale_dictionary(explore_settled, load, tmp_path):
    scale = {"BMI": "log", "Bfat": "asinh"}
    saved = explore_settled(tw.datasets.ais(), columns=COLUMNS, k=2, scale=scale)
    loaded = load(path := saved.save(tmp_path / "model.json"), tw.datasets.ais())
    assert (loaded.scale, loaded.table.scaling_key) == (scale, saved.table.scaling_key)
    cofactor = saved.prepared.scaling.asinh_cofactors[1]
    expected = ["log(BMI)", f"asinh(Bfat / {cofactor:g})", "LBM", "Ht"]
    assert json.loads(path.read_bytes())["transforms"] == expected


def test_current_parameters_file_gives_its_labels(explore_settled, load, tmp_path):
    table = tw.datasets.ais()[COLUMNS].mask(np.random.default_rng(0).random((202, 4)) < 0.05)
    saved = explore_settled(table, k=2, scale="log", cell_alpha=0.05, effort="quick")
    loaded = load(saved.save(tmp_path / "model.json"), table)
    pd.testing.assert_frame_equal(loaded.to_frame(), saved.to_frame(), atol=1e-9)


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("released/34c8cc0/tclust.json", None, "Pass the table"),
        ("released/34c8cc0/tclust.json", {"x": [1.0, 2.0]}, "no column 'BMI'"),
        ("released/34c8cc0/labels.csv", None, "Open a table with explore"),
        ("reference/mclust.json", {"x": [1.0, 2.0]}, "not a parameters file"),
        (SAMPLE_FILE, {"x": [1.0, 2.0]}, "Omit data"),
    ],
)
def test_load_explains_wrong_arguments(name, data, message):
    with pytest.raises(ValueError, match=message):
        tw.load(TESTS_DIRECTORY / name, data)
