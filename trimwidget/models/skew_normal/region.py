"""A contour of a skew-normal mixture's marginal density in a plane."""

import math
from copy import replace
from functools import cache

import numpy as np

from ..._utils.typing import Array
from ...data import Standardizer, TiledData
from ..family import Family, Parameters
from ..regions import Arrow, Outline, Region, ScalarField, trace_level_set
from ..scoring import run_e_step
from .hyperparameters import HALF_NORMAL_VARIANCE

MARGINAL_CAPTION = (
    "The outline is a contour of the marginal density: trimmed rows can appear inside it."
)
_QUANTILE_POINT_COUNT = 1024
_CLUSTER_RESOLUTION = 32


def compute_skew_normal_region(
    family: Family, parameters: Parameters, threshold: float, basis: Array
) -> Region:
    """The projection of a skew-normal mixture is a skew-normal mixture too."""
    clusters = np.flatnonzero(parameters["weights"])
    full = {name: value[clusters] for name, value in parameters.items()}
    marginal = _project_parameters(full, basis)
    arrows = _get_arrows(clusters, marginal)
    if np.linalg.matrix_rank(basis) < 2:  # one column on both axes has no density
        return Region([], arrows=arrows)
    # The level excludes the peak density of the directions that are not shown.
    hidden = _compute_log_peaks(full, HALF_NORMAL_VARIANCE)
    hidden -= _compute_log_peaks(marginal, HALF_NORMAL_VARIANCE)
    level = threshold - np.average(hidden, weights=full["weights"])
    caption = MARGINAL_CAPTION if len(basis) > 2 else None
    bounds = _bound_level_set(marginal, level)
    outlines = trace_level_set(_make_log_density(family, marginal), level, *bounds)
    return Region(outlines, caption, arrows)


def compute_skew_normal_contours(
    family: Family, parameters: Parameters, probability: float, basis: Array
) -> tuple[list[Outline], list[Arrow]]:
    """Each cluster's marginal contour that encloses `probability`, and the skewness arrows."""
    clusters = np.flatnonzero(parameters["weights"])
    marginal = _project_parameters(
        {name: value[clusters] for name, value in parameters.items()}, basis
    )
    normals = _get_normal_points(2 + marginal["skewness"].shape[2])
    outlines = []
    for index, j in enumerate(clusters.tolist()):
        cluster = {name: value[index : index + 1] for name, value in marginal.items()}
        cluster["weights"] = np.ones(1)
        variances, axes = np.linalg.eigh(cluster["scales"][0])
        points = cluster["locations"] + normals[:, :2] @ (axes * np.sqrt(variances.clip(0))).T
        points += np.abs(normals[:, 2:]) @ cluster["skewness"][0].T
        log_density = _make_log_density(family, cluster)
        level = float(np.quantile(log_density(points), 1 - probability))
        bounds = _bound_level_set(cluster, level)
        lines = trace_level_set(log_density, level, *bounds, resolution=_CLUSTER_RESOLUTION)
        outlines += [(j, line) for _, line in lines]
    return outlines, _get_arrows(clusters, marginal)


@cache
def _get_normal_points(dimension: int) -> Array:
    """Fixed quasi-random standard normal points, so that a contour varies smoothly with the fit."""
    from scipy.stats.qmc import MultivariateNormalQMC  # slow to import

    return MultivariateNormalQMC(np.zeros(dimension), rng=0).random(_QUANTILE_POINT_COUNT)


def _project_parameters(parameters: Parameters, basis: Array) -> Parameters:
    return {
        "weights": parameters["weights"],
        "locations": parameters["locations"] @ basis,
        "scales": basis.T @ parameters["scales"] @ basis,
        "skewness": basis.T @ parameters["skewness"],
    }


def _get_arrows(clusters: Array, marginal: Parameters) -> list[Arrow]:
    return [
        (int(j), tail, tail + column)
        for j, tail, delta in zip(
            clusters, marginal["locations"], marginal["skewness"], strict=True
        )
        for column in delta.T
        if column.any()
    ]


def _bound_level_set(marginal: Parameters, level: float) -> tuple[Array, Array]:
    """The lower and upper corners of boxes outside which the log density is below `level`."""
    weights, locations, scales, skewness = marginal.values()
    # Inside, some cluster has at least 1/k of the level's density, and so has its envelope.
    peaks = np.log(weights * 2 ** skewness.shape[2]) + _compute_log_peaks(marginal, 1.0)
    radii_sq = 2.1 * (peaks - level + math.log(len(weights)))[:, None]
    variances, is_visible = scales.diagonal(axis1=1, axis2=2), radii_sq[:, 0] > 0
    below, above = (
        np.sqrt((variances + (side**2).sum(axis=2))[is_visible] * radii_sq[is_visible])
        for side in (np.minimum(skewness, 0), np.maximum(skewness, 0))
    )
    return locations[is_visible] - below, locations[is_visible] + above


def _make_log_density(family: Family, marginal: Parameters) -> ScalarField:
    family = replace(family, has_missing_cells=False)
    unit = np.sqrt(marginal["scales"].diagonal(axis1=1, axis2=2).max(axis=0))
    standardizer = Standardizer(marginal["locations"][0], unit, unit)
    params = family.pack(marginal, standardizer)

    def compute_log_density(points: Array) -> Array:
        rows = TiledData.from_values(points, standardizer).rows
        scores = run_e_step(family, standardizer, params, rows).scores[: len(points)]
        return family.to_row_scores(scores, standardizer)

    return compute_log_density


def _compute_log_peaks(parameters: Parameters, factor: float) -> Array:
    """The log peak densities of normals with covariances Σ + factor·ΔΔ', stable for large Δ."""
    variances, axes = np.linalg.eigh(parameters["scales"])
    variances = np.maximum(variances, 1e-16 * variances[:, -1:])
    whitened = axes.mT @ parameters["skewness"] / np.sqrt(variances)[:, :, None]
    log_factors = np.log1p(factor * np.linalg.svd(whitened, compute_uv=False) ** 2)
    return -(np.log(2 * np.pi * variances).sum(axis=1) + log_factors.sum(axis=1)) / 2
