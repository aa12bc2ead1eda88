"""Linear functions of a row's numbers and level indicators, evaluated without the indicators."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from .._utils.typing import Array
from ..fit import Fit
from ..preprocessing.encoding import Encoding

# The fraction by which level probabilities are shrunk to the table's frequencies. Without it, a
# column that is constant within clusters would determine the plane and collapse each to a point.
LEVEL_SHRINKAGE = 0.1
_CHUNK_ROWS = 8_192  # so that the temporary arrays stay in cache
_PRINCIPAL_DIRECTIONS = 6
_SUBSPACE_ITERATIONS = 8
_MIN_SINGULAR_VALUE = 1e-6  # of directions that have unit length
_MIN_VARIANCE = 1e-12


@dataclass(frozen=True, eq=False)
class LinearMap:
    """`values @ basis`, plus the score of the row's level in each coded column."""

    basis: Array  # (p, d), with zeros for a categorical column
    level_scores: Array | None = None  # (levels, d), in the order of `Encoding.level_slices`

    def __matmul__(self, matrix: Array) -> LinearMap:
        scores = self.level_scores
        return LinearMap(self.basis @ matrix, None if scores is None else scores @ matrix)

    def apply(self, values: Array, encoding: Encoding | None) -> Array:
        """(n, d), for (n, p) values without missing cells."""
        result = values @ self.basis
        if self.level_scores is not None and encoding is not None:
            scores = np.pad(self.level_scores, ((0, 1), (0, 0)))  # a missing cell adds nothing
            for start in range(0, len(values), _CHUNK_ROWS):
                chunk = result[start : start + _CHUNK_ROWS]
                for codes in encoding.get_codes(values[start : start + _CHUNK_ROWS]).T:
                    chunk += scores.take(codes, axis=0)
        return result

    def compute_moments(self, fit: Fit, probabilities: Array | None = None) -> tuple[Array, Array]:
        """The clusters' (k, d) means and (k, d, d) covariances under the model.

        (k, levels) `probabilities` replace the fit's.
        """
        means, covariances, _ = self._compute_moments(fit, probabilities)
        return means, covariances

    def compute_largest_column_fraction(self, fit: Fit) -> float:
        """The largest fraction of a coordinate's pooled variance that one column's levels give."""
        _, covariances, column_variances = self._compute_moments(fit, None)
        variances = fit.weights @ covariances.diagonal(axis1=1, axis2=2)
        fractions = np.tensordot(fit.weights, column_variances, 1) / variances.clip(_MIN_VARIANCE)
        return float(fractions.max(initial=0))

    def _compute_moments(self, fit: Fit, probabilities: Array | None) -> tuple[Array, Array, Array]:
        """The third array is (k, coded columns, d): the variance that each one's levels give."""
        encoding = fit.standardizer.encoding
        if self.level_scores is None or encoding is None:
            covariances = self.basis.T @ fit.covariances @ self.basis
            return fit.centres @ self.basis, covariances, np.zeros((fit.k, 0, self.basis.shape[1]))
        if probabilities is None:
            probabilities = fit.parameters["category_probabilities"]
        starts = encoding.level_counts.cumsum() - encoding.level_counts
        is_inflated = ~np.isnan(encoding.zeros[encoding.coded_columns])
        inflated, zero_levels = encoding.coded_columns[is_inflated], starts[is_inflated]
        # The two levels of a zero-inflated column absorb its zero and its cluster's other mean.
        scores = np.repeat(self.level_scores[None], fit.k, axis=0)
        scores[:, zero_levels] += encoding.zeros[inflated, None] * self.basis[inflated]
        scores[:, zero_levels + 1] += fit.centres[:, inflated, None] * self.basis[inflated]
        centres, presence = fit.centres.copy(), np.ones((fit.k, fit.p))
        centres[:, inflated], presence[:, inflated] = 0.0, probabilities[:, zero_levels + 1]
        factors = presence[:, :, None] * presence[:, None]
        factors[:, inflated, inflated] = presence[:, inflated]
        column_means = np.add.reduceat(probabilities[..., None] * scores, starts, axis=1)
        scores -= np.repeat(column_means, encoding.level_counts, axis=1)
        weighted = probabilities[..., None] * scores
        return (
            centres @ self.basis + column_means.sum(axis=1),
            self.basis.T @ (factors * fit.covariances) @ self.basis + weighted.mT @ scores,
            np.add.reduceat(weighted * scores, starts, axis=1),
        )


def make_indicators(values: Array, encoding: Encoding) -> csr_array:
    """The sparse (n, levels) indicators of rows. A missing cell has none."""
    codes, level_count = encoding.get_codes(values), int(encoding.level_counts.sum())
    is_observed = codes.ravel() < level_count
    indices = np.minimum(codes, level_count - 1).ravel()
    row_starts = np.arange(len(codes) + 1) * codes.shape[1]
    return csr_array((is_observed * 1.0, indices, row_starts), (len(codes), level_count))


def make_feature_map(
    fit: Fit, probabilities: Array, values: Array, indicators: csr_array, fractions: Array
) -> LinearMap:
    """The numeric columns, and then a few scores that summarize the levels of a sample of rows.

    The scores span the discriminant directions and the leading principal directions. They are
    orthonormal if each column's indicators are weighted to a total variance of 1.
    """
    encoding = fit.standardizer.encoding
    assert encoding is not None
    numbers = _make_number_map(fit, encoding)
    starts, counts = encoding.level_counts.cumsum() - encoding.level_counts, encoding.level_counts
    cluster_weights = fit.weights / fit.weights.sum()
    frequencies = (cluster_weights @ probabilities).clip(_MIN_VARIANCE)
    variances = 1 - np.add.reduceat(frequencies**2, starts)
    weights = np.repeat(np.where(variances > 1e-6, variances, np.inf) ** -0.5, counts)[:, None]

    # The within-cluster covariance of the indicators is block diagonal.
    differences = (probabilities - frequencies).T[:, cluster_weights > 0]
    weighted_differences = differences * cluster_weights[cluster_weights > 0]
    discriminants = np.empty_like(differences)
    for levels in encoding.level_slices:
        between = weighted_differences[levels] @ differences[levels].T
        within = np.diag(frequencies[levels] + _MIN_VARIANCE) - between
        discriminants[levels] = np.linalg.solve(within, differences[levels])
    discriminants /= np.where(weights > 0, weights, np.inf)

    principal = _find_principal_directions(
        numbers.apply(values, encoding), indicators, weights, fractions
    )
    directions = np.hstack([discriminants, principal])
    directions /= np.linalg.norm(directions, axis=0).clip(1e-9)
    # A constant that is added to all levels of a column moves every row alike.
    directions -= np.repeat(np.add.reduceat(directions, starts) / counts[:, None], counts, axis=0)
    vectors, singular_values, _ = np.linalg.svd(directions, full_matrices=False)
    scores = weights * vectors[:, singular_values > _MIN_SINGULAR_VALUE]
    assert numbers.level_scores is not None
    padding = max(0, 2 - numbers.basis.shape[1] - scores.shape[1])  # a plane needs two features
    return LinearMap(
        np.pad(numbers.basis, ((0, 0), (0, scores.shape[1] + padding))),
        np.hstack([numbers.level_scores, scores, np.zeros((len(scores), padding))]),
    )


def _make_number_map(fit: Fit, encoding: Encoding) -> LinearMap:
    """The numeric columns, with a zero-inflated column's 0 at the mean of its other values."""
    basis = np.eye(fit.p)[:, encoding.numeric_columns]
    scores = np.zeros((encoding.level_counts.sum(), basis.shape[1]))
    for (j, probabilities), levels in zip(
        fit.level_probabilities.items(), encoding.level_slices, strict=True
    ):
        if not np.isnan(encoding.zeros[j]):
            mean = np.average(fit.centres[:, j], weights=fit.weights * probabilities[:, 1] + 1e-300)
            scores[levels.start] = (mean - encoding.zeros[j]) * basis[j]
    return LinearMap(basis, scores)


def _find_principal_directions(
    numbers: Array, indicators: csr_array, weights: Array, fractions: Array
) -> Array:
    """The levels' part of the leading principal directions, by subspace iteration."""
    size = numbers.shape[1] + len(weights)
    directions = np.random.default_rng(0).normal(size=(size, min(size, _PRINCIPAL_DIRECTIONS)))
    for _ in range(_SUBSPACE_ITERATIONS):
        number_part, level_part = np.split(directions, [numbers.shape[1]])
        points = numbers @ number_part + indicators @ (weights * level_part)
        points = fractions[:, None] * (points - fractions @ points)
        products = np.vstack([numbers.T @ points, weights * (indicators.T @ points)])
        directions = np.linalg.qr(products)[0]
    return directions[numbers.shape[1] :]
