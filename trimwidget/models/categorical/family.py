"""Each model, extended by categorical, zero-inflated and ordinal columns."""

from collections.abc import Mapping
from copy import replace
from dataclasses import dataclass, field, fields
from functools import cache, cached_property
from typing import Any

import numpy as np

from ..._native.em import Steps
from ..._native.simd import HALF_WIDTH, WIDTH
from ..._native.workspace import DiscreteColumns, WorkspaceSizes
from ..._utils.typing import Array
from ...data import Data, Standardizer
from ..family import Family, IterationCost, Parameters
from ..gaussian.family import Gaussian
from ..kmeans.family import KMeans
from ..layout import ParameterLayout
from ..skew_normal.family import SkewNormal
from . import kernels

# No level has a lower probability than this many rows have in the table. It keeps log probabilities
# finite, and lowers the maximum log-likelihood by at most this much for each level and cluster.
_MIN_LEVEL_ROWS = 0.01
_EXTENDED_STEPS = ("project_parameters", "precompute_factors", "accumulate_statistics", "m_step")


@dataclass(frozen=True, kw_only=True)
class Mixed(Family):
    """A mixin before a continuous model, whose p counts only the columns that give a number.

    `category_probabilities` in its parameters is (k, levels), for all coded columns in order.
    """

    level_counts: tuple[int, ...]
    frequencies: tuple[float, ...] = field(repr=False)
    min_probability: float
    # These two are in the kernels' units.
    distance_weights: tuple[float, ...] = field(repr=False)
    rounding_variances: tuple[float, ...] = field(repr=False)

    @cached_property
    def continuous(self) -> Any:
        model: Any = type(self).__bases__[1]
        return model(**{one.name: getattr(self, one.name) for one in fields(model)})

    @property
    def has_constraint(self) -> bool:
        """Without a numeric column there is no covariance for c to bound."""
        return bool(self.rounding_variances) and self.continuous.has_constraint

    @property
    def is_determined_by_partition(self) -> bool:
        """Annealing and the test of separation know only the numbers."""
        return not self.level_counts and self.continuous.is_determined_by_partition

    @property
    def steps(self) -> Steps:
        return _extend_steps(self.continuous.steps)

    def get_layout(self, p: int) -> ParameterLayout:
        shapes = {**self.continuous.get_layout(p).shapes, "probabilities": (len(self.frequencies),)}
        del shapes["weight"], shapes["location"]
        return ParameterLayout(p, **shapes)

    def get_workspace_sizes(self, k: int, p: int) -> WorkspaceSizes:
        continuous, level_count = self.continuous, len(self.frequencies)
        sizes = continuous.get_workspace_sizes(k, p)
        scatter_size = continuous.get_layout(p).scatter_size
        scratch_size = max(sizes.scratch_size, kernels.get_scratch_size(level_count, scatter_size))
        steps = continuous.steps
        discrete = DiscreteColumns(
            column_count=len(self.level_counts),
            level_count=level_count,
            level_starts=np.cumsum([0, *self.level_counts]),
            frequencies=np.array(self.frequencies),
            min_probability=self.min_probability * self.has_density,
            uses_distances=not self.has_density,
            distance_weights=np.array(self.distance_weights),
            is_rounded=self.has_density and any(self.rounding_variances),
            rounding_variances=np.array(self.rounding_variances),
            scatter_stride=1 if scatter_size == p else p + 1,
            is_mixture=self.is_mixture,
            buffer_offset=scratch_size,
            **{f"base_{name}": getattr(steps, name) for name in _EXTENDED_STEPS},
        )
        return sizes._replace(
            parameter_width=sizes.parameter_width + level_count,
            factor_width=sizes.factor_width + level_count * (not self.has_density),
            statistics_width=sizes.statistics_width + level_count,
            scratch_size=scratch_size + WIDTH * HALF_WIDTH,
            discrete=discrete,
        )

    def estimate_iteration_cost(self, k: int, p: int) -> IterationCost:
        per_row, fixed = self.continuous.estimate_iteration_cost(k, p)
        if self.level_counts:
            per_row += 1.5 * k + 1.2 * len(self.level_counts) * -(-k // HALF_WIDTH)
        return IterationCost(per_row, fixed + len(self.frequencies) * (30 + 10 * k))

    def pack(self, parameters: Mapping[str, Array], standardizer: Standardizer) -> Array:
        params = self.continuous.pack(parameters, standardizer)
        return np.hstack([params, parameters["category_probabilities"]])

    def unpack(self, params: Array, standardizer: Standardizer) -> Parameters:
        params, probabilities = np.hsplit(params, [params.shape[1] - len(self.frequencies)])
        parameters = self.continuous.unpack(params, standardizer)
        return parameters | {"category_probabilities": probabilities.copy()}

    def from_moments(self, weights: Array, means: Array, covariances: Array) -> Parameters:
        parameters = self.continuous.from_moments(weights, means, covariances)
        return parameters | {"category_probabilities": np.tile(self.frequencies, (len(weights), 1))}

    def count_parameters(self, k: int, p: int) -> Any:
        count = self.continuous.count_parameters(k, p)
        return (
            None if count is None else count + k * (len(self.frequencies) - len(self.level_counts))
        )

    def compute_code_offsets(self, parameters: Parameters) -> Array:
        probabilities, weights = parameters["category_probabilities"], parameters["weights"]
        starts = np.cumsum([0, *self.level_counts])[:-1]
        terms = np.log(probabilities) if self.has_density else probabilities - 1
        means = np.add.reduceat(weights @ (probabilities * terms) / weights.sum(), starts)
        return means if self.has_density else means * self.distance_weights


@dataclass(frozen=True)
class MixedGaussian(Mixed, Gaussian):
    pass


@dataclass(frozen=True)
class MixedKMeans(Mixed, KMeans):
    pass


@dataclass(frozen=True)
class MixedSkewNormal(Mixed, SkewNormal):
    """Its kernels for complete rows skip clusters by their continuous density alone."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "has_missing_cells", True)


@cache
def _extend_steps(base: Steps) -> Steps:
    return replace(base, **{name: getattr(kernels, name) for name in _EXTENDED_STEPS})


def add_discrete_columns(family: Any, data: Data) -> Family:
    """`family`, which is adapted to `data`, with the columns of `data` that are not continuous."""
    if (encoding := data.encoding) is None:
        return family
    if not family.has_additive_objective and len(encoding.coded_columns):
        name = data.format_name(encoding.coded_columns[0])
        raise ValueError(
            f"penalty='max' needs numeric columns, but {name} is categorical or zero-inflated. "
            "Choose another penalty or column type."
        )
    if not len(encoding.coded_columns) and not family.has_density:
        return family
    standardizer = data.standardize(family.is_scale_equivariant).standardizer
    frequencies = data.level_frequencies
    variances = np.array([1 - frequencies[s] @ frequencies[s] for s in encoding.level_slices])
    steps = encoding.rounding_steps[encoding.numeric_columns] / standardizer.scale
    [model] = (model for model in Mixed.__subclasses__() if issubclass(model, type(family)))
    return model(
        **{one.name: getattr(family, one.name) for one in fields(family)},
        level_counts=tuple(encoding.level_counts.tolist()),
        frequencies=tuple(frequencies.tolist()),
        min_probability=_MIN_LEVEL_ROWS
        / max(data.sample_size, encoding.level_counts.max(initial=0)),
        distance_weights=tuple(
            1 / np.where(variances > 1e-12, variances, 1) / standardizer.unit**2
        ),
        rounding_variances=tuple(steps**2 / 12),
    )
