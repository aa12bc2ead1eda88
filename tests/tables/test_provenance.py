import pickle

import pandas as pd
import pytest

from trimwidget.tables.provenance import get_origin, get_unchanged_source
from trimwidget.tables.reading import read_content

CONTENT = b"name,x,n,ok\nAnn,1.5,1,true\nBob,lost,,false\nSue,2.5,3,true\nJo,4,4,true\n"


@pytest.mark.parametrize("column", ["name", "x", "n", "ok"])
def test_an_edit_of_any_column_detaches_the_source_but_not_the_origin(column):
    frame = read_content(CONTENT, "a.csv").copy()
    assert get_unchanged_source(frame).content == CONTENT
    frame.loc[0, column] = frame.loc[1, column]
    assert get_unchanged_source(frame) is None
    assert get_origin(frame).name == "a.csv"


def test_a_filter_or_a_new_index_detaches_the_source():
    frame = read_content(CONTENT, "a.csv")
    assert get_unchanged_source(frame[:2]) is None
    assert get_unchanged_source(frame.set_axis(list("abcd"))) is None


def test_a_stored_frame_excludes_the_file_content():
    frame = read_content(CONTENT, "a.csv")[["n"]]
    assert b"Ann" not in pickle.dumps(frame) + frame.to_parquet()
    assert len(pd.concat([frame, frame])) == 8
