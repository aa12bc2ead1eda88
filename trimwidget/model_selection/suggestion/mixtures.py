"""Mixtures with a background of outliers, and the criterion that compares them."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.stats import t as student_t

from ..._utils.typing import Array
from ...data import Data
from ...estimators import TrimmedGaussianMixture, TrimmedSkewNormalMixture
from ...models import Family
from ...models.family import Parameters
from ...models.gaussian.family import CELL_ERROR_PROBABILITY
from ...models.likelihood import compute_bic
from ...search.runner import EMRunner
from ...tables import Scaling
from .columns import compute_centres_and_spreads

SKEW_NORMAL = "skew-normal"  # a model's name; the others are covariance structures

# The criterion. No real group is exactly normal, so splitting one gains log-likelihood in
# proportion to the number of cells, which outgrows any penalty in log n. Each further cluster must
# therefore gain this much per cell. That cost falls to 0 with the cluster's overlap, since a gap is
# no misfit.
_COST_PER_CELL, _FULL_COST_OVERLAP = 0.015, 0.03
# In a smaller table the penalty on parameters covers that gain.
_FREE_CELLS = 1000
# One split changes the distribution in a limited number of directions, however wide the table is.
_MAX_COST_COLUMNS = 25
# With that term, half of BIC's penalty is enough against chance, and finds groups in small tables.
_BIC_PENALTY_FRACTION = 0.5
# A new cluster can sit anywhere, which lets it gain more by chance than its parameter count
# implies.
_PARAMETERS_PER_CLUSTER = 1.5

# A cluster may be five times as wide as another, and a hundred times as long as it is wide.
_MAX_VOLUME_RATIO, _MAX_SHAPE_RATIO = 25.0, 1e4
# A smaller group counts as outliers.
_MIN_CLUSTER_FRACTION, MIN_CLUSTER_ROWS = 0.02, 4

# The background's tails are heavy enough that one wild row does not decide between models.
_BACKGROUND_DEGREES_OF_FREEDOM = 4
_BACKGROUND_SCALE_PER_SD = 0.84  # gives it the deciles of a normal distribution
# Without enough known outliers, it is this many times as wide as the table.
_DEFAULT_BACKGROUND_WIDTH, _MIN_BACKGROUND_ROWS = 2.5, 10

# EM alternates between the clusters and the background, until a round gains less than this.
_ITERATIONS_PER_ROUND, _MAX_ROUNDS, _MIN_GAIN_PER_ROW = 6, 8, 2e-3


def compute_background(values: Array, outliers: Array) -> Array:
    """(n, p) log densities of independent t distributions; 0 for missing cells.

    They are fitted to the outlying rows, but no narrower than the table, lest they replace a
    cluster.
    """
    centres, spreads = compute_centres_and_spreads(values)
    widths = _DEFAULT_BACKGROUND_WIDTH * spreads
    if (~np.isnan(outliers)).sum(axis=0).min() >= _MIN_BACKGROUND_ROWS:
        centres, widths = compute_centres_and_spreads(outliers)
        widths = np.maximum(_BACKGROUND_SCALE_PER_SD * widths, spreads)
    z = np.clip((values - centres) / widths, -1e100, 1e100)
    return np.nan_to_num(student_t.logpdf(z, _BACKGROUND_DEGREES_OF_FREEDOM) - np.log(widths))


def get_constraint_options(p: int, max_volume_ratio: float = _MAX_VOLUME_RATIO) -> dict[str, Any]:
    c = max_volume_ratio ** min(p, 200)
    return {"constraint": "determinant", "c": c, "c_shape": _MAX_SHAPE_RATIO}


@dataclass(frozen=True, eq=False)
class Mixture:
    model: str
    family: Family
    scaling: Scaling
    parameters: Parameters  # in scaled units
    log_likelihood: float  # of all rows, in the original units
    posteriors: Array  # (n, k), given that the row is no outlier
    inlier_probabilities: Array

    @property
    def k(self) -> int:
        return self.posteriors.shape[1]

    @cached_property
    def labels(self) -> Array:
        return self.posteriors.argmax(axis=1)

    @property
    def contamination(self) -> float:
        return float(np.mean(self.inlier_probabilities < 0.5))

    @cached_property
    def overlaps(self) -> Array:
        """(k,): the probability that a draw from its posterior takes a row out of its cluster."""
        weights = self.inlier_probabilities
        return (
            weights
            @ (self.posteriors * (1 - self.posteriors))
            / (weights @ self.posteriors + 1e-300)
        )

    @property
    def parameter_count(self) -> float:
        """With the small-sample factor of Bedrick and Tsai (1994) for full covariances."""
        p, sizes = len(self.scaling.centres), self.inlier_probabilities @ self.posteriors
        count = self.family.count_parameters(self.k, p) or 0
        if self.model.endswith("I"):
            return count
        sizes = sizes if self.model == "VVV" else sizes.sum() - self.k + 1
        return count * float(np.mean(sizes / np.maximum(sizes - p - 2, 1)))

    @property
    def bic(self) -> float:
        return compute_bic(self.log_likelihood, self.parameter_count, len(self.posteriors))

    @cached_property
    def criterion(self) -> float:
        """−2·(log-likelihood − cost of splitting) + penalty on parameters. Lower is better."""
        n, p = len(self.posteriors), len(self.scaling.centres)
        overlap = np.minimum(self.overlaps / _FULL_COST_OVERLAP, 1).mean()
        cell_count = max(0, n * min(p, _MAX_COST_COLUMNS) - _FREE_CELLS)
        splitting_cost = _COST_PER_CELL * cell_count * (self.k - 1) * overlap
        parameter_count = (
            _BIC_PENALTY_FRACTION * self.parameter_count + _PARAMETERS_PER_CLUSTER * self.k
        )
        return compute_bic(self.log_likelihood - float(splitting_cost), parameter_count, n)


class MixtureFitter:
    """Fits `values`, in the original units, under one scaling and without the `is_wrong` cells."""

    def __init__(self, values: Array, scaling: Scaling, is_wrong: Array, background: Array) -> None:
        self.scaling, self._background = scaling, background.sum(axis=1)
        self._data = Data(np.where(is_wrong, np.nan, scaled := scaling.apply(values)))
        standardized, is_missing = self._data.standardize(), np.isnan(self._data.values)
        self._standardizer = standardized.standardizer
        self._order = is_missing.sum(axis=1).argsort(kind="stable")
        self._tiled = standardized.original.take(self._order, None)
        jacobians = scaling.compute_log_jacobian(scaled) - np.log(self._standardizer.scale)
        prices = math.log(CELL_ERROR_PROBABILITY) + background
        self._row_offsets = np.where(is_wrong, prices, jacobians * ~is_missing).sum(axis=1)

    def _make_family(self, model: str) -> Family:
        if model == SKEW_NORMAL:
            return (
                TrimmedSkewNormalMixture(c=_MAX_SHAPE_RATIO).check_settings().adapt_to(self._data)
            )
        options = get_constraint_options(self._data.p)
        estimator = TrimmedGaussianMixture(covariance_type=model, **options)
        return estimator.check_settings().adapt_to(self._data)

    def fit(
        self, model: str, start: Parameters, contamination: float, max_rounds: int = _MAX_ROUNDS
    ) -> Mixture:
        """EM from Gaussian parameters. A cluster that becomes too small is dropped."""
        family, standardizer = self._make_family(model), self._standardizer
        params = family.pack(family.from_moments(*start.values()), standardizer)
        params = family.complete_start(params[params[:, 0] > 0], self._tiled)
        min_size = max(MIN_CLUSTER_ROWS, _MIN_CLUSTER_FRACTION * self._data.n)
        while True:
            log_likelihood, posteriors, inliers = self._run_em(
                family, params, contamination, max_rounds
            )
            sizes = inliers @ posteriors
            is_large = sizes >= min(min_size, sizes.max())
            if is_large.all():
                parameters = family.unpack(params, standardizer)
                return Mixture(
                    model, family, self.scaling, parameters, log_likelihood, posteriors, inliers
                )
            params, contamination = params[is_large], 1 - sizes[is_large].sum() / self._data.n

    def _run_em(
        self, family: Family, params: Array, contamination: float, max_rounds: int
    ) -> tuple[float, Array, Array]:
        """Update `params`. Returns the log-likelihood, posteriors and inlier probabilities."""
        n, log_likelihood = self._data.n, -math.inf
        runner = EMRunner(family, self._standardizer, self._tiled, len(params), 0.0)
        runner.run(params[None], max_iter=0, project=True)
        scores, posteriors = np.empty(n), np.empty((n, len(params)))
        for round_index in range(max_rounds + 1):
            scores[self._order] = runner.workspace.scores[:n]
            for _ in range(3):
                contamination = (n * contamination + 0.5) / (n + 1)
                inlier_scores = scores + self._row_offsets + math.log1p(-contamination)
                totals = np.logaddexp(inlier_scores, self._background + math.log(contamination))
                inliers = np.exp(inlier_scores - totals)
                contamination = 1 - inliers.mean()
            previous, log_likelihood = log_likelihood, float(totals.sum())
            has_converged = log_likelihood - previous < _MIN_GAIN_PER_ROW * n
            if round_index == max_rounds or has_converged or inliers.sum() < 1:
                break
            runner.workspace.kept_weights[:n] = inliers[self._order]
            runner.run(
                params[None],
                max_iter=_ITERATIONS_PER_ROUND,
                tol=_MIN_GAIN_PER_ROW / 10,
                accelerate=True,
            )
        posteriors[self._order] = runner.workspace.responsibilities.mT.reshape(-1, len(params))[:n]
        return log_likelihood, posteriors, inliers
