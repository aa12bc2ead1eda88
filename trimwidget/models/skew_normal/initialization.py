"""Initial values of the skewness. EM cannot leave Δ = 0, and seldom reverses Δ's direction.

Each function changes (count, width) clusters in place. All but the regression start keep each
cluster's mean and covariance.
"""

import math

import numpy as np

from ..._utils.typing import Array
from ...data import TiledData
from ..layout import ParameterLayout
from .hyperparameters import HALF_NORMAL_MEAN, HALF_NORMAL_VARIANCE

_HALF_NORMAL_THIRD_MOMENT = HALF_NORMAL_MEAN * (4 / math.pi - 1)
# Lengths of Δ in the cluster's standard deviations. At 1.66, Σ would be singular.
_MIN_LENGTH, _MAX_LENGTH = 0.8, 1.6
_MAX_MOMENT_ROWS = 1500


def compute_covariances(scales: Array, skewness: Array) -> Array:
    return scales + HALF_NORMAL_VARIANCE * skewness @ skewness.mT


def _get_covariances(clusters: Array, layout: ParameterLayout) -> Array:
    return compute_covariances(layout.get(clusters, "scatter"), layout.get(clusters, "skewness"))


def _compute_roots(clusters: Array, layout: ParameterLayout) -> tuple[Array, Array]:
    """The covariances' principal axes, scaled by the standard deviations, and their inverse."""
    variances, axes = np.linalg.eigh(_get_covariances(clusters, layout))
    deviations = np.sqrt(np.maximum(variances, 1e-14 * variances[:, -1:] + 1e-200))[:, None, :]
    return axes * deviations, (axes / deviations).mT


def _set_skewness(
    clusters: Array, layout: ParameterLayout, skewness: Array, inverse_roots: Array
) -> None:
    """Set Δ, shortened to `_MAX_LENGTH` if necessary, and adjust Σ to keep the covariance."""
    whitened = inverse_roots @ skewness
    length = np.sqrt(np.linalg.eigvalsh(whitened.mT @ whitened)[:, -1])
    skewness = skewness * (_MAX_LENGTH / np.maximum(length, _MAX_LENGTH))[:, None, None]
    scales = _get_covariances(clusters, layout) - compute_covariances(np.zeros(1), skewness)
    layout.get(clusters, "scatter")[:], layout.get(clusters, "skewness")[:] = scales, skewness


def initialize_at_random(
    clusters: Array, layout: ParameterLayout, is_diagonal: bool, rng: np.random.Generator
) -> None:
    """Random directions, half of them close to a principal axis."""
    roots, inverse_roots = _compute_roots(clusters, layout)
    count, (p, q) = len(clusters), layout.shapes["skewness"]
    directions = rng.standard_normal((count, p, q))
    lengths = rng.uniform(_MIN_LENGTH, _MAX_LENGTH, (count, 1, q))
    if is_diagonal:
        deviations = np.sqrt(np.abs(_get_covariances(clusters, layout)) * np.eye(p))
        skewness = np.sign(directions) * deviations * lengths
    else:
        directions[rng.random(count) < 0.5] **= 5
        skewness = roots @ (directions * lengths / np.linalg.norm(directions, axis=1)[:, None])
    _set_skewness(clusters, layout, skewness, inverse_roots)


def initialize_by_regression(
    clusters: Array,
    layout: ParameterLayout,
    data: TiledData,
    is_diagonal: bool,
    rng: np.random.Generator,
) -> None:
    """The start of the CLADAG 2015 paper: regress a few random rows on half-normal draws."""
    count, (p, q) = len(clusters), layout.shapes["skewness"]
    rows = data.get_rows(rng.choice(data.sampling_indices, (count, p + q + 2)))
    latent = np.abs(rng.standard_normal((count, p + q + 2, q)))
    means = rows.mean(axis=1, keepdims=True)
    rows, latent = rows - means, latent - latent.mean(axis=1, keepdims=True)
    slopes = np.linalg.solve(latent.mT @ latent, latent.mT @ rows)
    slopes *= np.eye(p) if is_diagonal else 1.0
    residuals = rows - latent @ slopes
    scales = residuals.mT @ residuals / (p + q + 2)
    clusters[:] = layout.pack(
        weight=clusters[:, 0], location=means, scatter=scales, skewness=slopes.mT
    )


def initialize_by_moments(
    clusters: Array, layout: ParameterLayout, data: TiledData, is_diagonal: bool
) -> None:
    """Match the third moments of each cluster's rows."""
    p, q = layout.shapes["skewness"]
    roots, inverse_roots = _compute_roots(clusters, layout)
    indices = data.sampling_indices
    rows = data.get_rows(indices[:: 1 + len(indices) // _MAX_MOMENT_ROWS])
    residuals = rows - layout.get(clusters, "location")[:, None]
    whitened = np.clip(residuals @ inverse_roots.mT, -1e6, 1e6)
    distances_sq = np.einsum("jia,jia->ji", whitened, whitened)
    log_peaks = np.log(clusters[:, 0] + 1e-300) - np.linalg.slogdet(roots)[1]
    costs = distances_sq - 2 * log_peaks[:, None]
    is_member = (costs == costs.min(axis=0)) & (distances_sq < (math.sqrt(p) + 2.5) ** 2)
    weights = (is_member / np.maximum(is_member.sum(axis=1, keepdims=True), 1))[:, None, :]
    whitened -= weights @ whitened
    if is_diagonal:
        axes = (roots / np.linalg.norm(roots, axis=2, keepdims=True)).mT
    else:
        # The third moments, contracted with one vector, have the skew directions as eigenvectors.
        contraction = (weights * distances_sq[:, None, :]) @ whitened
        contracted = weights * (contraction @ whitened.mT)
        eigenvalues, axes = np.linalg.eigh((whitened.mT * contracted) @ whitened)
        order = np.argsort(-np.abs(eigenvalues), axis=1)[:, None, np.arange(q) % p]
        axes = np.take_along_axis(axes, order, axis=2)
    projected = whitened @ axes
    lengths = np.cbrt(weights @ (projected * projected * projected) / _HALF_NORMAL_THIRD_MOMENT)
    lengths = np.copysign(np.clip(np.abs(lengths), _MIN_LENGTH / 2, _MAX_LENGTH), lengths)
    if is_diagonal:
        skewness = np.eye(p) * np.linalg.norm(roots, axis=2, keepdims=True) * lengths
    else:  # EM keeps equal columns of Δ equal, so repeated axes get other lengths
        skewness = roots @ axes * lengths * 0.6 ** (np.arange(q) // p)
    _set_skewness(clusters, layout, skewness, inverse_roots)
