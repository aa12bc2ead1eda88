"""`suggest` and `select_model`, from tables to fitted estimators."""

import pickle

import numpy as np
import pandas as pd
import pytest
from selection_support import make_contaminated_blobs
from sklearn.datasets import load_wine
from sklearn.metrics import adjusted_rand_score
from support import blobs, same_partition

import trimwidget as tw
from trimwidget import datasets
from trimwidget.model_selection import find_proposals
from trimwidget.tables import prepare


@pytest.mark.parametrize(
    ("p", "k", "fraction", "one_sided"),
    [
        (2, 1, 0.0, False),
        (1, 2, 0.0, False),
        (2, 3, 0.15, False),
        (5, 4, 0.2, True),
        (3, 5, 0.05, True),
    ],
)
def test_k_and_contamination_are_recovered(p, k, fraction, one_sided):
    X = make_contaminated_blobs(800, p, k, fraction, seed=k, one_sided=one_sided)
    best = tw.suggest(X).iloc[0]
    assert best["k"] == k
    assert best["contamination"] == pytest.approx(fraction, abs=0.015)
    labels = best["proposal"].fit.labels
    kept = np.flatnonzero(labels >= 0)
    assert kept.max() < 800 * (1 - fraction) and same_partition(labels[kept], kept % k)


def test_the_banknotes_have_two_classes():
    best = tw.suggest(datasets.swissbank()).iloc[0]
    assert best["k"] == 2 and 0.08 <= best["alpha"] <= 0.12


@pytest.mark.parametrize("fault", ["none", "missing cells", "misplaced decimal points"])
def test_the_selected_model_finds_the_wine_cultivars_from_original_units(fault):
    table, classes = load_wine(return_X_y=True, as_frame=True)
    draws = np.random.default_rng(0).random(table.shape)
    if fault != "none":
        table = (
            table.mask(draws < 0.1)
            if fault == "missing cells"
            else table.mask(draws < 0.03, 10 * table)
        )
    model = pickle.loads(pickle.dumps(tw.select_model(table)))
    assert adjusted_rand_score(classes, model.predict_proba(table).argmax(axis=1)) > 0.8
    assert (model.predict(table) == model.labels_).all()
    assert fault != "misplaced decimal points" or model.cell_mask_[draws < 0.03].mean() > 0.9


def test_few_rows_in_many_columns_show_their_groups():
    classes = np.arange(150) % 3
    X = np.random.default_rng(0).standard_normal((150, 15)) + 8.5 * np.eye(15)[classes]
    assert same_partition(tw.select_model(X).fit_.nearest, classes)


def test_the_range_of_k_grows_to_the_number_of_groups():
    centres = 15 * np.array([(x, y) for x in range(4) for y in range(3)])
    X = np.random.default_rng(0).standard_normal((960, 2)) + np.tile(centres, (80, 1))
    table = tw.suggest(X)
    assert table["k"][0] == 12 and table["criterion"].is_monotonic_increasing


@pytest.mark.parametrize("kind", ["normal", "lognormal", "shifted gamma", "skew-normal"])
@pytest.mark.parametrize("shape", [(300, 1), (1000, 4)])
def test_one_group_is_not_split(kind, shape):
    rng = np.random.default_rng(1)
    X = {
        "normal": rng.standard_normal(shape),
        "lognormal": rng.lognormal(size=shape),
        "shifted gamma": rng.gamma(2, size=shape) - 3,
        "skew-normal": rng.standard_normal(shape) - 3 * np.abs(rng.standard_normal((shape[0], 1))),
    }[kind]
    suggestion = find_proposals(prepare(X))
    assert not suggestion.has_groups and "no clear evidence" in suggestion.verdict
    assert suggestion.proposals[0].fit.k == 1


def test_units_and_an_extreme_row_change_nothing():
    X = datasets.swissbank().to_numpy()
    expected, rescaled = (tw.select_model(rows) for rows in (X, X * [1e-3, 1, 25.4, 1e6, 1, 0.3]))
    assert (rescaled.labels_ == expected.labels_).all()
    in_units = {"init": None, "scale": None}
    assert rescaled.get_params() | in_units == expected.get_params() | in_units
    X = make_contaminated_blobs(500, 2, 3, 0.1, seed=0)
    X[-1] = 1e12
    best = tw.suggest(X).iloc[0]
    assert best["k"] == 3 and best["contamination"] == pytest.approx(0.1, abs=0.01)


def test_rounded_values_and_zeros_do_not_become_clusters():
    best = tw.suggest(np.round(blobs(1000, p=1, k=2) * 1.5)).iloc[0]
    assert best["k"] == 2 and best["alpha"] < 0.03
    rng = np.random.default_rng(0)
    amounts = rng.lognormal(size=(600, 2)) * (rng.random((600, 2)) > 0.45)
    best = tw.suggest(np.column_stack([blobs(600, 3, k=2), amounts])).iloc[0]
    assert best["k"] == 2 and best["c"] < 1000


def test_the_logarithm_is_chosen_column_by_column():
    X = blobs(600, 3, k=2, spacing=4) + np.array([0, 0, 8])
    X[:, 0] = np.exp(X[:, 0])
    X[:, 1] -= 5
    assert tw.suggest(X)["proposal"][0].prepared.scaling.is_log.tolist() == [True, False, False]


@pytest.mark.parametrize("is_weighted", [False, True])
def test_a_subsample_preserves_the_contamination(is_weighted):
    X = make_contaminated_blobs(30_000, 2, 2, 0.05, seed=0)
    weights = np.where(np.arange(30_000) < 28_500, 0.5, 1.5) if is_weighted else None
    best = tw.suggest(X, ks=range(1, 4), sample_weight=weights).iloc[0]
    assert best["k"] == 2
    assert best["contamination"] == pytest.approx(3 / 22 if is_weighted else 0.05, abs=0.01)
    assert (best["proposal"].fit.labels[28_500:] == -1).all()


def test_c_is_for_the_given_constraint():
    X = blobs(600, k=2) @ [[1, 1], [0, 0.05]]
    assert tw.suggest(X)["c"][0] >= 100
    assert tw.suggest(X, constraint="determinant")["c"][0] <= 2


def test_files_and_data_objects_give_the_frames_result(tmp_path):
    table = datasets.faithful().assign(observer="A")
    table.to_csv(tmp_path / "eruptions.csv", index=False)
    expected = tw.suggest(table).drop(columns="proposal")
    for data in (tmp_path / "eruptions.csv", prepare(table, scale="robust").to_data()):
        result = tw.suggest(data).drop(columns="proposal")
        pd.testing.assert_frame_equal(
            result[["k", "alpha"]].head(1), expected[["k", "alpha"]].head(1)
        )


def test_proposals_differ_and_a_callback_can_cancel():
    proposals = find_proposals(prepare(datasets.geyser2())).proposals
    assert len(proposals) == 3
    assert adjusted_rand_score(proposals[0].fit.nearest, proposals[1].fit.nearest) <= 0.9

    def cancel(fraction, table):
        if fraction > 0.3:
            raise TimeoutError

    with pytest.raises(TimeoutError):
        tw.suggest(datasets.geyser2(), progress_callback=cancel)


@pytest.mark.parametrize(
    "X",
    [
        blobs(9, k=1),
        blobs(12, 40, k=2),
        np.tile([[0.0, 1], [2, 5]], (30, 1)),
        np.column_stack([blobs(80), np.ones(80), blobs(80).sum(axis=1)]),
        np.random.default_rng(0).integers(2, size=(200, 6)) * 1.0,
    ],
    ids=["nine rows", "wide", "two points", "constant and collinear", "binary"],
)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_degenerate_tables_give_a_fit(X):
    for proposal in find_proposals(prepare(X, range(X.shape[1]), missing="keep")).proposals:
        assert np.isfinite(proposal.fit.objective)


def test_invalid_input_raises():
    with pytest.raises(ValueError, match="too few"):
        tw.suggest(blobs(6))
    with pytest.raises(ValueError, match="constraint='trace'"):
        tw.suggest(blobs(), constraint="trace")
