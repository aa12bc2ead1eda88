"""Each scene behaves as its description states, for the default seed and others."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from trimwidget import Data
from trimwidget.datasets import SCENES
from trimwidget.explorer.state.settings import make_estimator

pytestmark = pytest.mark.parametrize("seed", [0, 1, 2])


def fit_scene(title, seed, moved=None):
    scene = SCENES[title]
    frame = scene.data(seed)
    if moved:
        frame.loc[20, ["x", "y"]] = moved
    data, settings = Data(frame[["x", "y"]]), scene.settings | {"random_state": 0}
    robust, contrast = (
        make_estimator(s).solve(data) for s in (settings, settings | scene.contrast)
    )
    return data.values, frame["group"].to_numpy(int), robust, contrast


def compute_agreement(groups, fit):
    return adjusted_rand_score(groups[groups >= 0], fit.nearest[groups >= 0])


def merges_groups(groups, fit):
    majority_labels = [
        np.bincount(fit.nearest[groups == j]).argmax() for j in range(groups.max() + 1)
    ]
    return len(set(majority_labels)) < len(majority_labels)


def test_dragging_an_outlier(seed):
    _, groups, before, contrast = fit_scene("Drag an outlier", seed)
    assert compute_agreement(groups, before) == compute_agreement(groups, contrast) == 1
    _, groups, after, contrast = fit_scene("Drag an outlier", seed, moved=(3.8, 3.8))
    assert merges_groups(groups, contrast) and sorted(contrast.sizes) == [1, 21]
    np.testing.assert_allclose(after.centres, before.centres)


def test_scattered_noise(seed):
    _, groups, robust, contrast = fit_scene("Scattered noise", seed)
    assert (robust.labels[groups < 0] < 0).all() and compute_agreement(groups, robust) > 0.98
    assert merges_groups(groups, contrast) and np.linalg.norm(contrast.centres, axis=1).max() > 12


def test_bridge(seed):
    _, groups, robust, contrast = fit_scene("A bridge", seed)
    assert (robust.labels[groups < 0] < 0).mean() > 0.9
    assert np.ptp(robust.centres[:, 0]) == pytest.approx(16, abs=0.4)
    assert np.ptp(contrast.centres[:, 0]) < 14.2


def test_point_mass(seed):
    _, groups, robust, contrast = fit_scene("A point mass", seed)
    assert ((robust.labels < 0) == (groups < 0)).all() and (groups < 0).sum() == 20
    assert compute_agreement(groups, robust) == 1
    assert (
        merges_groups(groups, contrast)
        and np.abs(contrast.centres - [0, 18]).max(axis=1).min() < 1e-9
    )


def test_unequal_spreads(seed):
    _, groups, robust, contrast = fit_scene("Unequal spreads", seed)
    assert (contrast.labels[groups == 1] == 0).sum() >= 8
    assert (robust.labels[groups == 1] == 0).sum() <= 1
    assert robust.covariances[1].trace() > 15 * robust.covariances[0].trace()


def test_spurious_thin_cluster(seed):
    _, groups, robust, contrast = fit_scene("A spurious thin cluster", seed)
    assert merges_groups(groups, contrast) and set(contrast.labels[groups < 0]) == {
        contrast.sizes.argmin()
    }
    assert compute_agreement(groups, robust) > 0.95 and (robust.labels[groups < 0] < 0).sum() >= 11


def test_skewed_groups(seed):
    rows, groups, robust, contrast = fit_scene("Skewed groups", seed)
    tails = np.argsort(rows.sum(axis=1) - 4 * groups)[-10:]
    assert (contrast.labels[tails] < 0).sum() >= (robust.labels[tails] < 0).sum() + 3
    points_outside_support = [[-1.5, -0.45], [-1.0, 2.7]]
    assert (robust.predict(points_outside_support) < 0).all()
    assert (contrast.predict(points_outside_support) >= 0).any()
