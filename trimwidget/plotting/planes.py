"""The planes in which rows are drawn: two columns, or a linear projection of all."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import erf

from .._utils.typing import Array
from ..data import Data
from ..inputs import sample_rows
from ..tables import Scaling
from .fitted_rows import FittedRows

PROJECTIONS = {
    "auto": "Best view",
    "columns": "Two columns",
    "principal": "Principal components",
    "discriminant": "Discriminant coordinates",
}
_MAX_SAMPLE_SIZE = 5_000  # a larger sample does not visibly change the plane
_MIN_EIGENVALUE = 1e-12  # of a correlation matrix
_MAX_ARROWS = 6
_MIN_ARROW_LENGTH = 0.4  # a column's multiple correlation with the two coordinates
_MAX_ARROW_COSINE = 0.97  # of the angle between two arrows


class ColumnArrow(NamedTuple):
    """A column's correlations with the two coordinates of a projection."""

    name: str
    x: float
    y: float


@dataclass(frozen=True, eq=False)
class Plane:
    """Rows are drawn at `values @ basis`, and `scaling.undo` gives the numbers on the axes."""

    basis: Array  # (p, 2)
    labels: tuple[str, str]
    scaling: Scaling  # of the two axes
    columns: tuple[int, int] | None = None  # set when the axes are columns
    arrows: tuple[ColumnArrow, ...] = ()

    @property
    def shares_units(self) -> bool:
        """Whether the fit takes one unit on the x axis to equal one on the y axis."""
        spreads, is_linear = self.scaling.spreads, self.scaling.is_linear
        return bool(spreads[0] == spreads[1] and is_linear[0] == is_linear[1])

    def project_rows(self, rows: FittedRows) -> Array:
        """(n, 2) positions, with missing cells at their expected values.

        Column axes show a trimmed cell as observed. A projection uses its expected value.
        """
        if self.columns is None:
            points = rows.impute_rows() @ self.basis
        else:
            points = rows.data.values[:, self.columns]
            if (incomplete := np.flatnonzero(np.isnan(points).any(axis=1))).size:
                expected = rows.impute_rows(incomplete)[:, self.columns]
                observed = points[incomplete]
                points[incomplete] = np.where(np.isnan(observed), expected, observed)
        points[rows.data.empty_rows] = np.nan
        return points

    def project_unfitted_rows(self, data: Data) -> Array:
        """(n, 2) positions before any fit, with missing cells at their columns' medians."""
        used = self.basis.any(axis=1)
        values = data.values[:, used]
        if data.has_missing_cells:
            values = np.where(np.isnan(values), np.nanmedian(values, axis=0), values)
        return values @ self.basis[used]


class KeptSample:
    """A sample of the kept rows, with imputed cells, from which planes are computed."""

    def __init__(self, rows: FittedRows) -> None:
        fit = rows.fit
        kept = np.flatnonzero(fit.kept > 0)
        self.rows, self.indices = rows, kept[sample_rows(len(kept), _MAX_SAMPLE_SIZE)]
        self.values = rows.impute_rows(self.indices)
        self.fractions = fit.kept[self.indices] / fit.kept[self.indices].sum()
        self.labels = np.unique(fit.get_nearest(self.indices), return_inverse=True)[1]
        self.mean = self.fractions @ self.values
        centred = self.values - self.mean
        # (clusters, rows): each row's weight fraction in its cluster's line
        self.membership = (
            self.labels == np.arange(self.labels.max() + 1)[:, None]
        ) * self.fractions
        sums = self.membership @ centred
        self.total = centred.T * self.fractions @ centred
        self.between = sums.T / self.membership.sum(axis=1) @ sums
        variances = np.diag(self.total)
        self.deviations = np.sqrt(np.where(variances > 0, variances, np.inf))


def make_column_plane(names: tuple[str, ...], scaling: Scaling, columns: tuple[int, int]) -> Plane:
    """The plane of two columns, given by their indices in `names`."""
    x, y = columns
    basis = np.zeros((len(names), 2))
    basis[x, 0] = basis[y, 1] = 1.0
    return Plane(basis, (names[x], names[y]), scaling.take(columns), (x, y))


def make_projected_plane(
    basis: Array, labels: tuple[str, str], origin: Array, arrows: tuple[ColumnArrow, ...]
) -> Plane:
    """A plane whose axes read 0 at the point `origin` of `values @ basis`."""
    return Plane(basis, labels, Scaling("none", -origin, np.ones(2)), arrows=arrows)


def compute_fitted_plane(
    projection: str, sample: KeptSample, previous: Plane | None = None
) -> Plane:
    """Centred principal or discriminant coordinates, oriented like `previous`."""
    total, importances = sample.total, None
    if projection == "principal":
        variances, vectors = np.linalg.eigh(total)
        basis, fractions = vectors[:, :-3:-1], variances[:-3:-1] / (variances.sum() or 1.0)
        first, second = (f"Principal component {j + 1} ({fractions[j]:.0%})" for j in range(2))
    else:
        count = min(len(sample.rows.clusters) - 1, 2)
        basis = _compute_discriminant_basis(sample, count)
        first, second = (
            f"Discriminant coordinate {j + 1}" if j < count else "Widest remaining direction"
            for j in range(2)
        )
        importances = np.diag(sample.between) / sample.deviations**2 if count else None
    covariances = total @ basis
    variances = np.diag(basis.T @ covariances)
    correlations = covariances / sample.deviations[:, None]
    correlations /= np.sqrt(np.where(variances > 0, variances, np.inf))
    if previous is None:
        orientation = correlations[np.abs(correlations).argmax(axis=0), [0, 1]]
    else:
        orientation = np.diag(covariances.T @ previous.basis)
    signs = np.where(orientation < 0, -1.0, 1.0)
    arrows = _select_arrows(sample.rows.names, correlations * signs, importances)
    return make_projected_plane(basis * signs, (first, second), sample.mean @ basis * signs, arrows)


def _compute_discriminant_basis(sample: KeptSample, count: int) -> Array:
    """`count` of Fisher's directions, completed to two with those of the largest variance.

    The within-cluster covariance is the model's, so its constraint regularizes the directions.
    """
    fit, clusters = sample.rows.fit, sample.rows.clusters
    weights = fit.weights[clusters] / fit.weights.sum()
    within = np.tensordot(weights, fit.covariances[clusters], 1)
    deviations = np.sqrt(np.diag(within))
    eigenvalues, vectors = np.linalg.eigh(within / deviations / deviations[:, None])
    whitening = vectors / np.sqrt(eigenvalues.clip(_MIN_EIGENVALUE)) / deviations[:, None]
    centres = (fit.centres[clusters] - weights @ fit.centres[clusters]) @ whitening

    # Weighting each pair of clusters by its accuracy (Loog, Duin and Haeb-Umbach 2001) keeps one
    # distant cluster from determining the plane.
    first, second = np.triu_indices(len(clusters), 1)
    differences = centres[first] - centres[second]
    distances = np.linalg.norm(differences, axis=1).clip(1e-150)
    factors = np.sqrt(weights[first] * weights[second] * erf(distances / 8**0.5)) / distances
    directions = np.linalg.svd(differences * factors[:, None])[2].T
    leading, complement = directions[:, :count], whitening @ directions[:, count:]
    if count == 2:
        rotation = np.linalg.svd(np.sqrt(weights)[:, None] * centres @ leading)[2].T
        return whitening @ leading @ rotation
    loadings = sample.total @ complement
    complement = complement @ np.linalg.eigh(loadings.T @ loadings)[1][:, ::-1]
    return np.hstack([whitening @ leading, complement])[:, :2]


def _select_arrows(
    names: tuple[str, ...], correlations: Array, importances: Array | None
) -> tuple[ColumnArrow, ...]:
    """The most important columns that correlate with the plane, in distinct directions."""
    lengths = np.hypot(*correlations.T)
    order = np.argsort(-(lengths if importances is None else importances), kind="stable")
    chosen: list[int] = []
    for j in order[lengths[order] >= min(_MIN_ARROW_LENGTH, lengths.max() / 2 or 1.0)]:
        cosines = correlations[chosen] @ correlations[j] / (lengths[chosen] * lengths[j])
        if len(chosen) < _MAX_ARROWS and (cosines < _MAX_ARROW_COSINE).all():
            chosen.append(j)
    return tuple(ColumnArrow(names[j], *correlations[j].tolist()) for j in chosen)
