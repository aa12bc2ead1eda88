import base64
import gzip
import json
import re

import numpy as np
import pandas as pd
import pytest

import trimwidget as tw
from trimwidget.explorer.export.page import stops
from trimwidget.explorer.export.page.content import MAX_DRAWN_ROWS
from trimwidget.explorer.export.page.document import encode_page


def unpack_payload(page):
    return gzip.decompress(base64.b64decode(re.search(rb'octet-stream">(.*?)<', page)[1]))


def read_data(page):
    text, _, buffer = unpack_payload(page).partition(b"\n")

    def resolve_bytes(value):
        offset, size = value.get("$bytes", (None, None))
        return value if offset is None else buffer[offset : offset + size]

    return json.loads(text, object_hook=resolve_bytes)


@pytest.fixture
def few_stops(monkeypatch):
    monkeypatch.setattr(stops, "_ALPHAS", (0.0,))
    monkeypatch.setattr(stops, "_CS", (1.0,))
    monkeypatch.setattr(stops, "_MIN_LAST_K", 1)


def test_every_stop_is_a_fit_with_its_settings(explore_settled):
    explorer = explore_settled(k=3, alpha=0.07, c=30)
    all_stops = stops.choose_stops(explorer.picture)
    fractions = []
    pictures = dict(stops.fit_stops(explorer.picture, all_stops, fractions.append))
    assert len(pictures) == np.prod([*map(len, all_stops.values())]) > 100
    assert pictures[stops.get_stop_index(all_stops, explorer.picture)] is explorer.picture
    assert fractions == sorted(fractions) and fractions[-1] == pytest.approx(1)
    for index, picture in pictures.items():
        alpha, k, c = (values[i] for i, values in zip(index, all_stops.values(), strict=True))
        model = tw.TClust(k, alpha=alpha, c=c, init=picture.fit.parameters)
        np.testing.assert_array_equal(model.solve(explorer.data).labels, picture.fit.labels)
        if k == 3 and 0.05 <= alpha <= 0.1:
            expected = model.set_params(init=None, random_state=0).solve(explorer.data)
            assert picture.fit.objective == pytest.approx(expected.objective, abs=0.5)
            is_kept = (picture.fit.labels >= 0) & (explorer.picture.fit.labels >= 0)
            first, second = (
                np.take(p.colour_indices, p.fit.labels[is_kept])
                for p in (picture, explorer.picture)
            )
            assert np.mean(first == second) > 0.95


@pytest.mark.parametrize("k", [1, 7, 50])
def test_stops_include_the_settings_and_bound_the_size(explore_settled, k):
    picture = explore_settled(k=k, alpha=0.45, c=2, effort="quick").picture
    alphas, ks, cs = stops.choose_stops(picture).values()
    assert 0.45 in alphas and k in ks and 2 in cs
    assert min(map(len, (alphas, ks, cs))) > 1
    assert len(alphas) * sum(ks) * len(cs) <= 800


def test_page_states_each_transform(explore_settled, few_stops):
    explorer = explore_settled(tw.datasets.faithful(), scale={"waiting": "log"})
    assert b"Fitted as log(waiting), with the other" in encode_page(explorer.state)


def test_page_holds_only_drawn_and_requested_columns(explore_settled, few_stops):
    table = tw.datasets.ais().assign(secret_column="secret_cell")
    table.index = [f"secret_label_{i}" for i in range(len(table))]
    explorer = explore_settled(table, columns=["BMI", "Bfat", "LBM"], k=2)
    explorer.axes, explorer.colour_column = (2, 0), "secret_column"
    page = encode_page(explorer.state)
    assert b"secret" not in page + unpack_payload(page)
    assert [name for name, _ in read_data(page)["plot"]["cells"]] == ["LBM", "BMI"]
    cells = dict(read_data(encode_page(explorer.state, "sport"))["plot"]["cells"])
    assert cells["sport"] == table["sport"].tolist()


def test_large_table_is_a_labelled_sample_of_fits_to_all_rows(explore_settled, few_stops):
    values = np.random.default_rng(0).normal(size=(5000, 3))
    values[::50, 0], values[7] = np.nan, np.nan
    values[1::200, 1] = 9.0
    explorer = explore_settled(values, k=1, alpha=0, cell_alpha=0.01, effort="quick")
    data = read_data(page := encode_page(explorer.state))
    fit = data["fits"][",".join(map(str, data["initialIndex"]))]
    expected = explorer.to_frame().iloc[data["plot"]["rowPositions"]]
    assert len(expected) == MAX_DRAWN_ROWS
    assert np.frombuffer(fit["labels"], np.int8).tolist() == expected["cluster"].tolist()
    marked_rows = np.flatnonzero(expected["trimmed_columns"].fillna("") != "")
    assert marked_rows.size
    assert np.frombuffer(fit["cellTrimmedRows"], np.int32).tolist() == marked_rows.tolist()
    assert b"sample of 2,000 of the 4,999 rows" in page
    assert "of 4,999 rows" in fit["status"]


def test_page_of_2000_rows_is_under_5_megabytes(explore_settled):
    values = np.random.default_rng(0).uniform(size=(2000, 2))  # posteriors compress poorly
    assert len(encode_page(explore_settled(values, effort="quick").state)) < 5e6


def test_impossible_stop_holds_the_reason(explore_settled):
    explorer = explore_settled(pd.DataFrame({"x": [1.0, 2, 4, 8], "y": [0.0, 3, 1, 9]}), k=1)
    fits = read_data(encode_page(explorer.state))["fits"]
    assert "n_clusters=5 needs at least 5 distinct rows" in fits["0,4,0"]["error"]
    assert "error" not in fits["0,1,0"]


def test_progress_is_shown_in_the_status_line(explore_settled, few_stops, tmp_path):
    explorer, messages = explore_settled(), []
    explorer.observe(lambda change: messages.append(change.new), "activity")
    explorer.save(tmp_path / "page.html")
    assert messages[-2:] == ["Building the page… 100%", ""]
