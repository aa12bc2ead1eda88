"""Kernels check no bounds, so each model's declared workspace sizes must be enough."""

import numpy as np
import pytest
from support import blobs

from trimwidget import Data, TClust, TrimmedGaussianMixture, TrimmedKMeans, TrimmedSkewNormalMixture
from trimwidget._native import workspace
from trimwidget.models.covariance.structure import CODES

GUARD_SIZE, GUARD_VALUE = 50_000, -1234.5
ESTIMATORS = [
    *(TrimmedKMeans(penalty=penalty) for penalty in ("squared", "absolute", "max")),
    *(TrimmedGaussianMixture(covariance_type=code, c=3) for code in CODES),
    *(TClust(covariance_type=name, cell_alpha=0.2) for name in ("full", "diag")),
    *(TrimmedSkewNormalMixture(q=q) for q in (1, 2, 3)),
]


@pytest.fixture
def guards(monkeypatch):
    """The memory that follows each aligned allocation."""
    allocate, guards = workspace.allocate_aligned, []

    def allocate_with_guard(size):
        memory = allocate(size + GUARD_SIZE)
        memory[size:] = GUARD_VALUE
        guards.append(memory[size:])
        return memory[:size]

    monkeypatch.setattr(workspace, "allocate_aligned", allocate_with_guard)
    return guards


@pytest.mark.parametrize(("p", "k"), [(1, 1), (2, 12), (17, 1), (33, 3), (65, 2)])
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_no_kernel_writes_past_its_workspace(guards, estimator, p, k):
    X = blobs(48, p)
    estimator.set_params(n_clusters=k, random_state=0)
    estimator.preview(Data(X))
    X[0, 1:] = np.nan
    fit = estimator.preview(Data(X))
    assert np.isfinite(fit.impute(X)).all()
    assert guards and all((guard == GUARD_VALUE).all() for guard in guards)
