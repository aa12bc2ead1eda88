"""Nothing of the rows that were removed from a frame reaches a saved file or the script."""

import base64
import gzip
import io
import re
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import trimwidget as tw

NAMES = [f"kept{i}" for i in range(20)] + [f"secret{i}" for i in range(10)]


def unpack(content):
    """The bytes of a file, and of everything that is compressed in it."""
    parts = []
    if content.startswith(b"PK"):
        archive = zipfile.ZipFile(io.BytesIO(content))
        parts = [unpack(archive.read(name)) for name in archive.namelist()]
    elif content.startswith(b"PAR1"):
        table = pq.read_table(io.BytesIO(content))
        with pa.ipc.new_stream(stream := io.BytesIO(), table.schema) as writer:
            writer.write_table(table)
        parts = [stream.getvalue()]
    elif content.startswith(b"<!doctype"):
        parts = [gzip.decompress(base64.b64decode(re.search(rb"H4sI[\w+/=]+", content)[0]))]
    return b"".join([content, *parts])


def make_frame():
    values = np.random.default_rng(0).normal(size=(len(NAMES), 2))
    return pd.DataFrame(values, columns=["x", "y"]).assign(name=pd.Categorical(NAMES))


def make_frame_of_every_dtype():
    dictionary = pa.array(NAMES).dictionary_encode()
    arrays = {
        "dictionary": dictionary,
        "nested": pa.ListArray.from_arrays(range(len(NAMES) + 1), dictionary),
        "struct": pa.StructArray.from_arrays([dictionary], ["name"]),
        "buffer": pa.array(NAMES),
    }
    frame = make_frame().assign(
        text=NAMES, **{name: pd.arrays.ArrowExtensionArray(array) for name, array in arrays.items()}
    )
    frame.attrs["excluded"] = "secret0"
    return frame


def make_pivoted_frame():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 30)))
    return frame.set_axis(pd.CategoricalIndex(NAMES), axis=1).iloc[:, :2]


FRAMES = {
    "columns": make_frame_of_every_dtype,
    "index": lambda: make_frame().set_index("name"),
    "levels": lambda: make_frame().assign(text=NAMES).set_index(["name", "text"]),
    "column labels": make_pivoted_frame,
}


def assert_no_secret(explorer, directory, suffixes=("trimwidget", "csv", "xlsx", "json")):
    assert "secret" not in explorer.to_code()
    for suffix in suffixes:
        content = unpack(explorer.save(directory / f"saved.{suffix}").read_bytes())
        assert b"secret" not in content, suffix
        assert b"kept1" in content or suffix == "json", suffix


@pytest.mark.parametrize("name", FRAMES)
def test_sliced_frame(explore_settled, tmp_path, name):
    explorer = explore_settled(frame := FRAMES[name]()[:20], k=1)
    assert_no_secret(explorer, tmp_path)
    reopened = tw.load(tmp_path / "saved.trimwidget")
    reopened.close()
    assert reopened.prepared.frame.to_dict() == frame.to_dict()


def test_page(explore_settled, tmp_path):
    explorer = explore_settled(make_frame()[:20], k=1, method="trimmed_kmeans", effort="quick")
    content = unpack(explorer.save(tmp_path / "a.html", tooltip_columns=["name"]).read_bytes())
    assert b"kept1" in content and b"secret" not in content


def test_skipped_lines_and_notes_of_a_sliced_file(explore_settled, tmp_path):
    lines = make_frame().to_csv(index=False)
    (path := tmp_path / "a.csv").write_text(f"# secret title\n{lines}secret word,1.5,secret\n")
    assert_no_secret(explore_settled(tw.read_table(path)[:20], k=1), tmp_path)


def test_parquet_file_of_a_sliced_frame(explore_settled, tmp_path):
    make_frame()[:20].to_parquet(path := tmp_path / "a.parquet")
    assert_no_secret(explore_settled(path, k=1), tmp_path)
