"""A parameters file gives the explorer's model, with no training rows."""

import json
import pickle
import subprocess
import sys
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from mixed_support import get_arguments, make_table
from pandas.testing import assert_frame_equal

import trimwidget as tw
from trimwidget.explorer import METHODS


def make_numbers(missing_fraction=0.0):
    table = tw.datasets.wholesale().select_dtypes("number").drop(columns="Region", errors="ignore")
    return table.mask(np.random.default_rng(0).random(table.shape) < missing_fraction)


def fit_and_save(directory, table, **arguments):
    with closing(tw.explore(table, **{"k": 3, "effort": "quick"} | arguments)) as explorer:
        return explorer.model, explorer.to_frame(), explorer.save(directory / "model.json")


def assert_same_model(directory, table, new_rows, **arguments):
    fitted, expected, path = fit_and_save(directory, table, **arguments)
    json.loads(path.read_bytes(), parse_constant=pytest.fail)
    loaded = pickle.loads(pickle.dumps(tw.load_model(path)))
    assert type(loaded) is type(fitted) and not len(loaded.labels_)
    assert loaded.fit_.binds == fitted.fit_.binds
    result = tw.label_rows(loaded, table)
    if fitted.fit_.splits_ties:  # a rule for single rows keeps all rows on the threshold
        is_tied = fitted.fit_.scores == fitted.fit_.threshold
        assert not result["trimmed"][is_tied].any()
        result, expected = result[~is_tied], expected[~is_tied]
    assert_frame_equal(result, expected, atol=1e-9)
    assert_frame_equal(tw.label_rows(loaded, new_rows), tw.label_rows(fitted, new_rows), atol=1e-9)
    np.testing.assert_allclose(loaded.score_samples(new_rows), fitted.score_samples(new_rows))
    assert_frame_equal(loaded.impute(new_rows), fitted.impute(new_rows))
    if fitted.fit_.family.has_density:
        assert loaded.bic(table) == pytest.approx(fitted.bic(table))
        assert loaded.score(table) == pytest.approx(fitted.score(table))


@pytest.mark.filterwarnings("ignore::trimwidget.FitWarning")
@pytest.mark.parametrize("method", METHODS)
class TestRoundTrip:
    @pytest.mark.parametrize("kind", ["mixed", "categorical"])
    @pytest.mark.parametrize("missing_fraction", [0, 0.05])
    def test_column_types(self, tmp_path, method, kind, missing_fraction):
        table, new_rows = make_table(kind, 240, missing_fraction), make_table(kind, 90, 0.15)
        arguments = get_arguments(table) | {"method": method, "cell_alpha": 0.02}
        assert_same_model(tmp_path, table, new_rows, **arguments)

    @pytest.mark.parametrize(
        "arguments",
        [
            {"scale": "none", "alpha": 0},
            {"scale": "log", "missing": "drop"},
            {"scale": "standard", "covariance_type": "VVI", "constraint": "determinant"},
            {"scale": {"Milk": "asinh", "Fresh": "log"}, "cell_alpha": 0.02, "q": 2},
            {"weight": "Frozen", "penalty": "huber", "covariance_type": "tied"},
            {"columns": ["Milk"], "penalty": "max", "missing": "drop"},
        ],
        ids=str,
    )
    def test_settings(self, tmp_path, method, arguments):
        table = make_numbers(0 if "weight" in arguments else 0.03)
        assert_same_model(tmp_path, table, make_numbers(0.2), method=method, **arguments)


@pytest.fixture(scope="module")
def model_path(tmp_path_factory):
    return fit_and_save(tmp_path_factory.mktemp("model"), make_numbers())[2]


def test_label_does_not_depend_on_other_rows(model_path):
    model, table = tw.load_model(model_path), make_numbers(0.1)[:30]
    singles = pd.concat(tw.label_rows(model, table[i : i + 1]) for i in range(len(table)))
    assert_frame_equal(singles, tw.label_rows(model, table))


def test_loaded_model_has_no_training_labels(model_path):
    with pytest.raises(ValueError, match="call label_rows"):
        tw.tables.label_table(tw.load_model(model_path), make_numbers())
    with pytest.raises(ValueError, match="needs the training rows"):
        tw.discriminant_factors(tw.load_model(model_path), make_numbers())


def test_loaded_fit_counts_the_training_rows(model_path):
    fit = tw.load_model(model_path).fit_
    assert (fit.row_count, fit.n_trimmed, fit.sizes.sum()) == (440, 22, 418)


def test_labelling_imports_no_widget_library(model_path):
    code = f"""
import sys, trimwidget as tw
tw.label_rows(tw.load_model({str(model_path)!r}), tw.datasets.wholesale())
assert not {{"ipywidgets", "bqplot", "anywidget", "matplotlib"}} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("section", "key", "value", "cause"),
    [
        ("parameters", "means", [[0.0]], "means must hold"),
        ("parameters", "weights", [1, None, 0], "weights must hold"),
        ("parameters", "weights", [0, 0, 0], "weights"),
        ("settings", "n_clusters", 2, "weights must hold"),
        ("settings", "alpha", 5, "alpha=5"),
        ("scoring", "min_cell_gains", [], "min_cell_gains must hold"),
        ("scoring", "min_kept_score", None, "NoneType"),
        ("scoring", "min_kept_score", float("nan"), "min_kept_score must be finite"),
        ("scoring", "scale", [0] * 6, "scale must be positive"),
        ("scaling", "spreads", [1], "one per column"),
        ("scaling", "spreads", [0] * 6, "positive spreads"),
        ("scaling", "centres", [None] * 6, "finite centres"),
        ("columns", 0, None, "columns must hold strings"),
        (None, "missing", "x", "missing='x'"),
        ("cluster_names", "7", "a", "cluster_names"),
    ],
)
def test_damaged_file_is_reported(model_path, tmp_path, section, key, value, cause):
    stored = json.loads(model_path.read_bytes())
    stored.get(section, stored)[key] = value
    (path := tmp_path / "damaged.json").write_text(json.dumps(stored))
    with pytest.raises(ValueError, match=f"damaged.json is damaged.*{cause}"):
        tw.load_model(path)
