"""Distances to normal clusters, and conditional moments of missing cells, by the EM kernels."""

import numpy as np

from .._native.workspace import Rows, Workspace
from .._utils.typing import Array
from ..data import Standardizer, TiledData
from ..models.gaussian.family import Gaussian
from ..models.scoring import run_e_step

_FAMILY = Gaussian(has_missing_cells=True)


class NormalCluster:
    """(n, p) rows under one normal distribution, in coordinates that standardize it."""

    def __init__(
        self, values: Array, centre: Array, covariance: Array, weights: Array | None = None
    ) -> None:
        self._sd = sd = np.sqrt(covariance.diagonal())
        self._standardizer, self._n = Standardizer(centre, sd, sd), len(values)
        parameters = _FAMILY.from_moments(np.ones(1), centre[None], covariance[None])
        self._params = _FAMILY.pack(parameters, self._standardizer)
        self._rows = TiledData.from_values(values, self._standardizer, weights, True).rows

    def _run_e_step(self, rows: Rows) -> Workspace:
        return run_e_step(_FAMILY, self._standardizer, self._params, rows)

    def compute_squared_distances(self) -> Array:
        """(n,), over the observed cells: twice the log density's drop from the centre."""
        log_peaks = self._run_e_step(self._rows._replace(tiles=0 * self._rows.tiles)).scores
        return 2 * (log_peaks - self._run_e_step(self._rows).scores)[: self._n].clip(min=0)

    def complete_residuals(self) -> tuple[Array, Array]:
        """(n, p) residuals with conditional means for NaN, and the conditional covariances' sum."""
        workspace, p, weights = self._run_e_step(self._rows), len(self._sd), self._rows.weights
        tiles = _FAMILY.impute_from_cluster(self._standardizer, workspace, self._params, 0)
        residuals = tiles.mT.reshape(-1, p)
        hyperparameters = _FAMILY.make_hyperparameters(self._standardizer)
        _FAMILY.steps.accumulate_statistics(
            hyperparameters, workspace, weights, self._params, 0, workspace.tile_count
        )
        products = workspace.statistics[0, 1 + p :].reshape(p, p)  # of which the lower triangle
        lower = np.tril(products - residuals.T * weights @ residuals) * self._sd * self._sd[:, None]
        return residuals[: self._n] * self._sd, lower + np.tril(lower, -1).T


def _is_diagonal(covariance: Array) -> bool:
    return bool(np.count_nonzero(covariance) == len(covariance))


def complete_residuals(
    values: Array, centre: Array, covariance: Array, weights: Array
) -> tuple[Array, Array]:
    """As `NormalCluster.complete_residuals`, without its O(p³) steps for a diagonal covariance."""
    if _is_diagonal(covariance):
        return np.nan_to_num(values - centre), covariance * (weights @ np.isnan(values))
    return NormalCluster(values, centre, covariance, weights).complete_residuals()


def compute_squared_distances(values: Array, centres: Array, covariances: Array) -> Array:
    """The (k, n) squared distances of (n, p) rows, over their observed cells; NaN with none."""
    distances, is_missing = np.empty((len(centres), len(values))), np.isnan(values)
    has_missing_cells = is_missing.any()
    for out, centre, covariance in zip(distances, centres, covariances, strict=True):
        if _is_diagonal(covariance):
            squares = np.square(values - centre)
            squares[is_missing] = 0.0
            out[:] = squares @ (1 / covariance.diagonal())
        elif has_missing_cells:
            out[:] = NormalCluster(values, centre, covariance).compute_squared_distances()
        else:
            whitened = np.linalg.inv(np.linalg.cholesky(covariance)) @ (values - centre).T
            np.einsum("ij,ij->j", whitened, whitened, out=out)
    if has_missing_cells:
        distances[:, is_missing.all(axis=1)] = np.nan
    return distances
