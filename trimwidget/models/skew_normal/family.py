"""The family of mixtures of canonical fundamental skew normals."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._native.em import Steps, make_steps
from ..._native.moments import get_block_size
from ..._native.simd import WIDTH
from ..._native.workspace import Workspace, WorkspaceSizes
from ..._utils.typing import Array
from ...data import Standardizer, TiledData
from ..covariance.structure import CovarianceStructure
from ..family import Family, IterationCost, Parameters
from ..gaussian.family import Gaussian
from ..gaussian.incomplete import get_factor_width as get_incomplete_factor_width
from ..layout import ParameterLayout
from ..missing.kernels import Completion, impute_from_cluster
from ..proposal_kinds import COPY, SUBSET_START
from ..regions import Region
from . import (
    e_step,
    incomplete,
    m_step,
    truncated_normal_1d,
    truncated_normal_2d,
    truncated_normal_3d,
)
from .hyperparameters import HALF_NORMAL_MEAN, SkewNormalHyperparameters
from .initialization import (
    compute_covariances,
    initialize_at_random,
    initialize_by_moments,
    initialize_by_regression,
)
from .region import compute_skew_normal_region

_INTEGRALS: dict[int, Any] = {
    1: truncated_normal_1d,
    2: truncated_normal_2d,
    3: truncated_normal_3d,
}
_FLOOR_FRACTION = 1e-4  # of the smallest robust variance of a column


@dataclass(frozen=True)
class SkewNormal(Family):
    c: float
    q: int = 1
    is_diagonal: bool = False  # needs q = p
    max_floor: float = math.inf  # in the data's units; lowers the floor for very tight clusters
    search_budget_factor: float = 1.0

    is_mixture = True
    has_skewness = True

    @property
    def _gaussian(self) -> Gaussian:
        return Gaussian(structure=CovarianceStructure(c=self.c))

    def get_floor(self, standardizer: Standardizer) -> float:
        """The smallest eigenvalue of any Σ, in the data's units. For q ≥ p, c alone is no bound."""
        spreads = standardizer.spread
        smallest_spread = float(spreads[spreads > 0].min(initial=standardizer.scale[0]))
        return min(_FLOOR_FRACTION * smallest_spread**2, self.max_floor)

    @property
    def steps(self) -> Steps:
        has_missing = self.has_missing_cells
        return make_steps(
            project_parameters=m_step.project_parameters,
            precompute_factors=(incomplete if has_missing else e_step).precompute_factors,
            e_step=(incomplete if has_missing else e_step).e_step,
            accumulate_statistics=(incomplete if has_missing else m_step).accumulate_statistics,
            m_step=m_step.m_step,
        )

    def make_hyperparameters(self, standardizer: Standardizer) -> SkewNormalHyperparameters:
        floor = self.get_floor(standardizer) / standardizer.scale[0] ** 2
        completion: Any = None
        if self.has_missing_cells:
            completion = Completion(
                size=standardizer.p + self.q,
                is_mixture=True,
                score_tile=incomplete.score_tile,
                complete_tile=incomplete.complete_tile,
            )
        return SkewNormalHyperparameters(
            completion=completion,
            table_size=_INTEGRALS[self.q].TABLE_SIZE,
            gaussian=self._gaussian.make_hyperparameters(standardizer, floor),
            q=self.q,
            is_diagonal=self.is_diagonal,
            prepare_table=_INTEGRALS[self.q].prepare_table,
            integrate=_INTEGRALS[self.q].integrate,
        )

    def get_layout(self, p: int) -> ParameterLayout:
        return ParameterLayout(p, scatter=(p, p), skewness=(p, self.q))

    def get_workspace_sizes(self, k: int, p: int) -> WorkspaceSizes:
        q, size, envelope = self.q, p + self.q, self._gaussian.get_workspace_sizes(k, p)
        moment_count, integral = e_step.count_moments.py_func(q), _INTEGRALS[q]
        sizes = WorkspaceSizes(
            parameter_width=envelope.parameter_width + p * q,
            factor_width=envelope.factor_width + q * (p + 1) + integral.TABLE_SIZE,
            statistics_width=1 + size + size * size,
            scratch_size=max(
                envelope.scratch_size,
                get_block_size.py_func(size),
                6 * size * size,
                (k * (q + 2) + 1 + moment_count) * WIDTH + integral.SCRATCH_SIZE,
            ),
            has_responsibilities=True,
            latent_count=k * moment_count,
        )
        if not self.has_missing_cells:
            return sizes
        scratch_size = incomplete.get_scratch_size(
            p, q, integral.TABLE_SIZE + integral.SCRATCH_SIZE
        )
        return sizes._replace(
            factor_width=get_incomplete_factor_width(size),
            scratch_size=max(sizes.scratch_size, scratch_size),
            latent_count=0,
        )

    def estimate_iteration_cost(self, k: int, p: int) -> IterationCost:
        joint = self._gaussian.estimate_iteration_cost(k, p + self.q)
        return IterationCost(
            per_row=(joint.per_row + k * _INTEGRALS[self.q].NANOSECONDS_PER_ROW)
            * (3 if self.has_missing_cells else 1),
            fixed=1.5 * self._gaussian.estimate_iteration_cost(k, p).fixed,
        )

    def pack(self, parameters: Mapping[str, Array], standardizer: Standardizer) -> Array:
        skewness, scale = parameters["skewness"], standardizer.scale
        means = parameters["locations"] + HALF_NORMAL_MEAN * skewness.sum(axis=2)
        return self.get_layout(standardizer.p).pack(
            weight=parameters["weights"],
            location=standardizer.transform(means),
            scatter=parameters["scales"] / scale / scale[:, None],
            skewness=skewness / scale[:, None],
        )

    def unpack(self, params: Array, standardizer: Standardizer) -> Parameters:
        normal = self._gaussian.unpack(params, standardizer)
        skewness = self.get_layout(standardizer.p).get(params, "skewness")
        skewness = skewness * standardizer.scale[:, None]
        if not self.is_diagonal:
            longest_first = np.argsort(-(skewness**2).sum(axis=1, keepdims=True), axis=2)
            skewness = np.take_along_axis(skewness, longest_first, axis=2)
        return {
            "weights": normal["weights"],
            "locations": normal["means"] - HALF_NORMAL_MEAN * skewness.sum(axis=2),
            "scales": normal["covariances"],
            "skewness": skewness,
        }

    def compute_moments(self, parameters: Parameters, variance: float) -> tuple[Array, Array]:
        skewness = parameters["skewness"]
        means = parameters["locations"] + HALF_NORMAL_MEAN * skewness.sum(axis=2)
        return means, compute_covariances(parameters["scales"], skewness)

    def count_parameters(self, k: int, p: int) -> float:
        return self._gaussian.count_parameters(k, p) + k * p * (1 if self.is_diagonal else self.q)

    def describe_problems(self, params: Array, standardizer: Standardizer) -> list[str]:
        estimator = self.make_hyperparameters(standardizer).gaussian.scatter_estimator
        floor = estimator.constraint.min_variance
        scales = self.get_layout(standardizer.p).get(params[params[:, 0] > 0], "scatter")
        if np.linalg.eigvalsh(scales).min() > 1.001 * floor:
            return []
        return [
            "The fit rests on the floor for the scale matrices, so its likelihood depends on that "
            "floor: a cluster has a sharp edge or very few values. Try fewer clusters or a lower q."
        ]

    def from_moments(self, weights: Array, means: Array, covariances: Array) -> Parameters:
        skewness = np.zeros((*means.shape, self.q))
        return {"weights": weights, "locations": means, "scales": covariances, "skewness": skewness}

    def complete_start(self, params: Array, data: TiledData) -> Array:
        initialize_by_moments(params, self.get_layout(data.p), data, self.is_diagonal)
        return params

    def randomize_proposals(
        self, candidates: Array, kinds: Array, rng: np.random.Generator, data: TiledData
    ) -> None:
        """Give starts a skewness, and copies of the parent new directions in some clusters."""
        (count, k, _), layout = candidates.shape, self.get_layout(data.p)
        uses_regression = (kinds == SUBSET_START) & (rng.random(count) < 0.5)
        is_drawn = np.arange(k) == rng.integers(k, size=(count, 1))
        is_drawn |= rng.random((count, k)) < 1 / k
        is_randomized = (kinds == COPY)[:, None] & is_drawn | (kinds <= SUBSET_START)[:, None]
        if is_randomized.any():
            clusters = candidates[is_randomized]
            initialize_at_random(clusters, layout, self.is_diagonal, rng)
            candidates[is_randomized] = clusters
        for index in np.flatnonzero(uses_regression):
            initialize_by_regression(candidates[index], layout, data, self.is_diagonal, rng)

    def impute_from_cluster(
        self, standardizer: Standardizer, workspace: Workspace, params: Array, j: int
    ) -> Array:
        hyperparameters = self.make_hyperparameters(standardizer)
        tiles = np.empty_like(workspace.tiles)
        impute_from_cluster(hyperparameters.completion, hyperparameters, workspace, j, tiles)
        return tiles

    def compute_region(self, parameters: Parameters, threshold: float, basis: Array) -> Region:
        return compute_skew_normal_region(self, parameters, threshold, basis)

    def sample_cluster(
        self, parameters: Parameters, j: int, count: int, rng: np.random.Generator
    ) -> Array:
        normal = {"means": parameters["locations"], "covariances": parameters["scales"]}
        latent = np.abs(rng.standard_normal((count, self.q)))
        noise = self._gaussian.sample_cluster(normal, j, count, rng)
        return noise + latent @ parameters["skewness"][j].T
