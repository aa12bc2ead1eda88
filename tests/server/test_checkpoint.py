import json

import pytest
from mixed_support import get_arguments, make_table

from trimwidget import datasets
from trimwidget.explorer import State
from trimwidget.explorer.export.archive.analysis import decode_analysis, encode_analysis
from trimwidget.server.checkpoint import CheckpointWidget
from trimwidget.server.input_file import InputFile
from trimwidget.tables import Scaling
from trimwidget.tables.provenance import get_unchanged_source


def make_file(name, frame):
    return InputFile(name, {}, frame.to_csv(index=False).encode())


GEYSER = make_file("geyser.csv", datasets.faithful())
BANK = make_file("bank.csv", datasets.swissbank())


def open_state(input_file=GEYSER):
    state = State(input_file.read_table())
    return state, CheckpointWidget(state, input_file)


def get_checkpoint(state, widget):
    state.wait()
    return widget.checkpoint.encode()


@pytest.mark.parametrize(
    ("load_frame", "upload"),
    [(GEYSER.read_table, b""), (BANK.read_table, BANK.content), (datasets.swissbank, b"")],
    ids=["input file", "upload", "example"],
)
def test_restored_state_gives_the_same_table(load_frame, upload):
    state, widget = open_state()
    frame = load_frame()
    columns = list(frame.columns[:2])
    state.load(frame, columns=columns, scale=Scaling("custom", [0, 1], [1, 2], None, [0, None]))
    state.update(k=2, alpha=0.1, c=50, equal_weights=True)
    checkpoint = get_checkpoint(state, widget)
    assert (widget.upload is not None) == bool(upload)

    restored, restored_widget = open_state()
    assert restored_widget.restore_checkpoint(checkpoint, upload)
    assert restored.settings == state.settings
    assert restored.to_frame().equals(state.to_frame())


def test_restored_state_keeps_a_scale_dictionary():
    state, widget = open_state(BANK)
    state.load(columns=["Length", "IF_Upper"], scale={"IF_Upper": "asinh", "Diagonal": "log"})
    restored, restored_widget = open_state(BANK)
    assert restored_widget.restore_checkpoint(get_checkpoint(state, widget), b"")
    assert (restored.scale, restored.table.scaling_key) == (state.scale, state.table.scaling_key)


@pytest.mark.parametrize("is_changed", [False, True])
def test_uploaded_analysis_is_restored(is_changed):
    saved = State(datasets.swissbank().iloc[::2], k=2)
    saved.show_fit(next(saved.make_estimator().steps(saved.data)))  # no search gives this fit
    content = encode_analysis(saved)
    state, widget = open_state()
    decode_analysis("work.trimwidget", content).apply_to(state)
    if is_changed:
        state.scale, state.k = "standard", 3
    restored, restored_widget = open_state()
    assert restored_widget.restore_checkpoint(get_checkpoint(state, widget), content)
    assert restored.to_frame().equals(state.to_frame())


def test_checkpoint_for_another_input_file_is_ignored():
    state, widget = open_state()
    state.k = 2
    restored, restored_widget = open_state(BANK)
    assert not restored_widget.restore_checkpoint(get_checkpoint(state, widget), b"")
    assert (restored.k, len(restored.prepared.frame)) == (3, 200)


def test_checkpoint_cannot_name_a_path(tmp_path):
    fields = json.loads(get_checkpoint(*open_state()))
    fields["table"]["read_options"]["path"] = str(tmp_path / "private.csv")
    restored, restored_widget = open_state()
    assert restored_widget.restore_checkpoint(json.dumps(fields).encode(), b"")
    assert get_unchanged_source(restored.prepared.frame).path is None


def test_column_types_are_restored():
    input_file = make_file("mixed.csv", table := make_table())
    state, widget = open_state(input_file)
    arguments = get_arguments(table)
    arguments["column_types"]["rating"] = "categorical"
    state.load(**arguments)
    restored, restored_widget = open_state(input_file)
    assert restored_widget.restore_checkpoint(get_checkpoint(state, widget), b"")
    assert restored.prepared.schema == state.prepared.schema
    assert restored.to_frame().equals(state.to_frame())
    restored.load(columns=["x", "rating"])
    assert restored.prepared.schema.types == ("continuous", "categorical")
