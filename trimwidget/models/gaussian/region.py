"""The kept region of Gaussian clusters, projected on a plane."""

import numpy as np

from ..._utils.typing import Array
from ..family import Parameters
from ..regions import PROJECTION_CAPTION, Region, trace_ellipses, trace_level_set


def compute_gaussian_region(
    parameters: Parameters, threshold: float, basis: Array, is_mixture: bool
) -> Region:
    covariances = parameters["covariances"]
    with np.errstate(divide="ignore"):
        peaks = np.log(parameters["weights"]) - np.linalg.slogdet(2 * np.pi * covariances)[1] / 2
    centres, shapes = parameters["means"] @ basis, basis.T @ covariances @ basis
    caption = PROJECTION_CAPTION if len(basis) > 2 else None
    if not is_mixture:
        return Region(
            trace_ellipses(centres, shapes, 2 * np.maximum(peaks - threshold, -1)), caption
        )

    # With p > 2, each component is maximized over the other directions. That is the projection of
    # the region where components are separated, and slightly more where they overlap.
    is_active = peaks > -np.inf
    centres, peaks = centres[is_active], peaks[is_active]
    shapes = shapes[is_active] * (1 + 1e-12 * np.eye(2))  # both axes may be the same column
    precisions = np.linalg.inv(shapes)

    def compute_log_density(points: Array) -> Array:
        x, y = points[:, 0] - centres[:, :1], points[:, 1] - centres[:, 1:]
        xx, xy, yy = precisions[:, 0, :1], precisions[:, 0, 1:], precisions[:, 1, 1:]
        logs = peaks[:, None] - (xx * x * x + yy * y * y) / 2 - xy * x * y
        best = logs.max(axis=0)
        return best + np.log(np.exp(np.maximum(logs - best, -50)).sum(axis=0))

    # Inside the region, some component has at least 1/k of the threshold's density.
    radii_sq = 2.1 * (peaks - threshold + np.log(len(peaks)))
    is_visible = radii_sq > 0
    extents = np.sqrt(shapes[is_visible].diagonal(axis1=1, axis2=2) * radii_sq[is_visible, None])
    lows, highs = centres[is_visible] - extents, centres[is_visible] + extents
    return Region(trace_level_set(compute_log_density, threshold, lows, highs), caption)
