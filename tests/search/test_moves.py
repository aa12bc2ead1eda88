"""Starts and moves."""

import numpy as np
import pytest
from support import blobs

from trimwidget import TClust, TrimmedKMeans
from trimwidget.models.proposal_kinds import (
    COPY,
    DISTANT_START,
    RELOCATE,
    RELOCATE_TO_WORST,
    SPLIT,
    SUBSET_START,
)

each_layout = pytest.mark.parametrize(
    "estimator",
    [TrimmedKMeans(3, alpha=0), TClust(3, alpha=0), TClust(3, alpha=0, covariance_type="diag")],
    ids=["no scatter", "matrix", "diagonal"],
)
CENTRES = [[0, 0], [12, 6], [24, 12]]


def is_sample_row(stage, locations):
    rows = stage.sample.get_rows(np.arange(stage.sample.n))
    return (locations[..., None, :] == rows).all(axis=-1).any(axis=-1)


def propose(stage, kind):
    parent = stage.elite_set.best.params
    return parent, stage.make_proposals(np.full(40, kind), parent)


@each_layout
@pytest.mark.parametrize("kind", [DISTANT_START, SUBSET_START])
def test_starts_have_equal_weights_and_lie_on_rows(make_stage, estimator, kind):
    stage = make_stage(estimator, blobs())
    starts = stage.make_proposals(np.full(40, kind))
    assert (starts[..., 0] == 1 / 3).all()
    assert is_sample_row(stage, stage.layout.get(starts, "location")).all()
    assert len(np.unique(starts[:, 0, 1])) > 30


@each_layout
def test_a_copy_equals_its_parent(make_stage, estimator):
    parent, copies = propose(make_stage(estimator, blobs(), CENTRES), COPY)
    assert (copies == parent).all()


@each_layout
def test_a_relocation_moves_one_cluster_to_a_row(make_stage, estimator):
    stage = make_stage(estimator, blobs(), CENTRES)
    parent, moves = propose(stage, RELOCATE)
    is_moved = (moves[..., 1:3] != parent[:, 1:3]).any(axis=2)
    assert (is_moved.sum(axis=1) == 1).all()
    assert is_sample_row(stage, moves[is_moved][:, 1:3]).all()


@each_layout
def test_a_split_keeps_the_weight_and_mean_of_a_cluster(make_stage, estimator):
    parent, moves = propose(make_stage(estimator, blobs(), CENTRES), SPLIT)
    for move in moves:
        first, second = move[(move != parent).any(axis=1), :3]
        merged = np.append(first[0] + second[0], (first[1:] + second[1:]) / 2)
        assert np.isclose(merged, parent[:, :3]).all(axis=1).any()


def test_a_relocation_to_the_worst_rows_ignores_trimmed_ones(make_stage):
    X = np.vstack([blobs(294), np.tile([0.0, 60.0], (3, 1)), np.tile([0.0, -900.0], (3, 1))])
    stage = make_stage(TrimmedKMeans(3, alpha=0.01), X, CENTRES)
    _, moves = propose(stage, RELOCATE_TO_WORST)
    locations = stage.runner.standardizer.inverse_transform(moves[..., 1:])
    assert np.isclose(locations, [0, 60]).all(axis=2).any(axis=1).all()
