"""The constrained M-step against a reference implementation."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from support import naive_clip, quick, seeds

from trimwidget.data import Standardizer, TiledData
from trimwidget.models.covariance.structure import CovarianceStructure
from trimwidget.models.gaussian.family import Gaussian
from trimwidget.search.runner import EMRunner


def make_scatters(rng, k, p, rank):
    roots = rng.standard_normal((k, p, rank)) * rng.lognormal(size=(k, 1, 1))
    return roots @ roots.transpose(0, 2, 1)


def apply_constraint(scatters, sizes, c, c_shape=None):
    k, p, _ = scatters.shape
    family = Gaussian(structure=CovarianceStructure("VVV", c, c_shape is not None, c_shape))
    standardizer = Standardizer(np.zeros(p), np.ones(p), np.ones(p))
    workspace = EMRunner(family, standardizer, TiledData(1, p, None), k, 0.0).workspace
    layout = family.get_layout(p)
    params = layout.pack(weight=sizes, location=np.zeros((k, p)), scatter=scatters)
    workspace.statistics[:] = params
    layout.get(workspace.statistics, "scatter")[:] *= sizes[:, None, None]
    hyperparameters, result = family.make_hyperparameters(standardizer), np.empty_like(params)
    binds = family.steps.m_step(hyperparameters, workspace, params, result, False)
    return layout.get(result, "scatter"), binds


@quick
@given(seeds, st.integers(1, 5), st.integers(1, 12), st.integers(1, 15), st.floats(1, 1e4))
def test_eigenvalue_constraint_is_the_exact_optimum(seed, k, p, rank, c):
    rng = np.random.default_rng(seed)
    scatters, sizes = make_scatters(rng, k, p, rank), rng.uniform(1, 50, k)
    values, vectors = np.linalg.eigh(scatters)
    clipped = naive_clip(np.maximum(values, 0), sizes, c)
    result, binds = apply_constraint(scatters, sizes, c)
    expected = (vectors * clipped[:, None, :]) @ vectors.transpose(0, 2, 1)
    np.testing.assert_allclose(result, expected, atol=1e-9 * values.max())
    assert binds == (values.max() > c * values.min())


@quick
@given(seeds, st.integers(1, 5), st.integers(1, 6), st.floats(1, 100), st.floats(1, 100))
def test_determinant_constraint_clips_volumes_and_shapes(seed, k, p, c, c_shape):
    rng = np.random.default_rng(seed)
    scatters, sizes = make_scatters(rng, k, p, p + 2), rng.uniform(1, 50, k)
    values = np.linalg.eigvalsh(scatters)
    shapes = np.concatenate(
        [naive_clip(cluster_values[None], np.ones(1), c_shape) for cluster_values in values]
    )
    shapes /= shapes.prod(axis=1, keepdims=True) ** (1 / p)
    volumes = naive_clip((values / shapes).mean(axis=1, keepdims=True), sizes, c ** (1 / p))
    result, _ = apply_constraint(scatters, sizes, c, c_shape)
    np.testing.assert_allclose(np.linalg.eigvalsh(result), volumes * shapes, rtol=1e-7)
