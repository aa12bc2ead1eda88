"""The scripts and parameter files that each release exported still give that release's labels."""

import json
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import trimwidget as tw
from trimwidget.tables import Scaling, prepare

PARAMETER_FILES = sorted(Path(__file__).parent.glob("released/*/*.json"))
pytestmark = pytest.mark.parametrize(
    "path", PARAMETER_FILES, ids=lambda path: f"{path.parent.name}-{path.stem}"
)


def read_expected_labels(path):
    return pd.read_csv(path.with_name("labels.csv"))[path.stem].tolist()


def test_script_reproduces_labels(path):
    variables = runpy.run_path(str(path.with_name(f"{path.stem}_script.py")))
    assert variables["result"]["cluster"].tolist() == read_expected_labels(path)


def test_parameters_serve_as_init(path):
    stored = json.loads(path.read_text(encoding="utf-8"))
    name, centres, spreads = stored["scaling"].values()
    scaling = Scaling(name, np.array(centres), np.array(spreads))
    prepared = prepare(tw.datasets.ais(), stored["columns"], scaling)
    model = getattr(tw, stored["estimator"])(**stored["settings"], init=stored["parameters"])
    assert model.fit(prepared.values).labels_.tolist() == read_expected_labels(path)
    assert model.objective_ == pytest.approx(stored["objective"]["value"])
