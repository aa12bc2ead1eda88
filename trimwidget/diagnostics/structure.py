"""Imposes a covariance structure on covariance matrices that were estimated freely."""

import math

import numpy as np

from .._native.workspace import allocate_workspace
from .._utils.typing import Array
from ..data import Data
from ..models.covariance.structure import CovarianceStructure
from ..models.gaussian.family import Gaussian


def impose_structure(code: str, data: Data, sizes: Array, covariances: Array) -> Array:
    """The M-step of structure `code`, without a bound c, for clusters of `data` with `sizes`."""
    if code == "VVV":
        return covariances
    family, standardized = (
        Gaussian(structure=CovarianceStructure(code, math.inf)),
        data.standardize(),
    )
    standardizer, k = standardized.standardizer, len(sizes)
    params = family.pack(
        family.from_moments(sizes, np.zeros((k, data.p)), covariances), standardizer
    )
    rows = standardized.original.rows.slice_tiles(0, 1)  # the step reads no row
    workspace = allocate_workspace(rows, k, family.get_workspace_sizes(k, data.p))
    family.steps.project_parameters(family.make_hyperparameters(standardizer), workspace, params)
    return family.unpack(params, standardizer)["covariances"]
