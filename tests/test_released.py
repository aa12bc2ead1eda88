"""The scripts and files that each release wrote still give that release's labels."""

import json
import runpy
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

import trimwidget as tw
from trimwidget.search import Search
from trimwidget.tables import Scaling, prepare

DIRECTORY = Path(__file__).with_name("released")
TABLE_BY_NAME = {
    "hawks_suggested": tw.datasets.hawks,
    "stamps_kmeans": tw.datasets.hidalgo_stamps,
    "wholesale_log": tw.datasets.wholesale,
}


def parametrize_paths(*patterns):
    paths = sorted(path for pattern in patterns for path in DIRECTORY.glob(f"*/{pattern}"))
    return pytest.mark.parametrize("path", paths, ids=lambda p: f"{p.parent.name}-{p.name}")


def load_table(path):
    return TABLE_BY_NAME.get(path.stem, tw.datasets.ais)()


def read_expected_labels(path):
    """The columns of labels.csv differ in length, and end in empty cells."""
    labels = pd.read_csv(path.with_name("labels.csv"))[path.stem.removesuffix("_script")]
    return labels.dropna().tolist()


@parametrize_paths("*_script.py")
def test_script_reproduces_labels(path):
    variables = runpy.run_path(str(path))
    assert variables["result"]["cluster"].tolist() == read_expected_labels(path)


@parametrize_paths("*.json", "*.trimwidget")
def test_load_reproduces_labels_without_a_search(path, monkeypatch):
    monkeypatch.delattr(Search, "run")
    with closing(tw.load(path, load_table(path) if path.suffix == ".json" else None)) as explorer:
        assert explorer.to_frame()["cluster"].tolist() == read_expected_labels(path)
        assert not explorer.error


@parametrize_paths("*.json")
def test_load_model_reproduces_labels_and_states_the_upgrade(path, tmp_path):
    with pytest.warns(tw.FitWarning, match="no trimming threshold"):
        model = tw.load_model(path)
    table, expected = load_table(path), read_expected_labels(path)
    assert model.predict(table).tolist() == expected
    assert tw.label_rows(model, table)["cluster"].tolist() == expected
    with closing(tw.load(path, table)) as explorer:
        upgraded = tw.load_model(explorer.save(tmp_path / "model.json"))
    is_tied = explorer.model.fit_.scores == explorer.model.fit_.threshold
    assert ((upgraded.predict(table) == expected) | is_tied).all()


@parametrize_paths("*.json")
def test_parameters_serve_as_init(path):
    stored = json.loads(path.read_text(encoding="utf-8"))
    scaling, missing = Scaling(**stored["scaling"]), stored.get("missing", "drop")
    prepared = prepare(load_table(path), stored["columns"], scaling, missing=missing)
    model = getattr(tw, stored["estimator"])(**stored["settings"] | {"init": stored["parameters"]})
    assert model.fit(prepared.values).labels_.tolist() == read_expected_labels(path)
    assert model.objective_ == pytest.approx(stored["objective"]["value"])
