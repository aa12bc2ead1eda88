"""Each cluster's probability contour in a plane."""

import numpy as np

from .._utils.typing import Array
from .family import Family, Parameters
from .regions import Outline, Region, trace_ellipses
from .skew_normal.region import compute_skew_normal_contours

CONTOUR_PROBABILITY = 0.95
CONTOUR_CAPTION = f"Outlines are the fitted clusters' {CONTOUR_PROBABILITY:.0%} contours."
_NORMAL_CAPTION = f"Outlines are normal approximations to the {CONTOUR_PROBABILITY:.0%} contours."


def compute_contours(
    family: Family, parameters: Parameters, covariances: Array, basis: Array
) -> Region:
    """The clusters' marginal highest-density regions, in the coordinates `values @ basis`."""
    if family.has_skewness:
        outlines, arrows = compute_skew_normal_contours(
            family.continuous, parameters, CONTOUR_PROBABILITY, basis
        )
        return Region(outlines, CONTOUR_CAPTION, arrows)
    centres = family.compute_moments(parameters, 0.0)[0]
    outlines = _trace_contours(
        parameters["weights"], centres @ basis, basis.T @ covariances @ basis
    )
    return Region(outlines, CONTOUR_CAPTION)


def compute_normal_contours(weights: Array, means: Array, covariances: Array) -> Region:
    """The contours of normal densities with the clusters' (k, 2) means and covariances."""
    return Region(_trace_contours(weights, means, covariances), _NORMAL_CAPTION)


def _trace_contours(weights: Array, means: Array, covariances: Array) -> list[Outline]:
    radii_sq = np.where(weights > 0, -2 * np.log1p(-CONTOUR_PROBABILITY), -1)
    return trace_ellipses(means, covariances, radii_sq)
