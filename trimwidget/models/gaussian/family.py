"""Gaussian clusters, with hard assignment (TCLUST) or as a mixture."""

import math
from collections.abc import Mapping
from copy import replace
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..._native.em import Steps, make_steps
from ..._native.moments import get_block_size
from ..._native.simd import WIDTH
from ..._native.workspace import Workspace, WorkspaceSizes
from ..._utils.typing import Array
from ...data import Data, Standardizer
from ..covariance.orientations import get_scratch_size
from ..covariance.structure import CovarianceStructure
from ..family import Family, IterationCost, Parameters
from ..layout import ParameterLayout
from ..missing.kernels import Completion, impute_from_cluster
from ..regions import Region
from . import cell_trimming, diagonal, full, incomplete, tied
from .hyperparameters import CellTrimming, GaussianHyperparameters
from .region import compute_gaussian_region

# A trimmed cell's density is this probability of an error, spread evenly over its column's range.
# For one normal cluster that trims a cell beyond 3.3 standard deviations, or one good cell in
# 1,000.
CELL_ERROR_PROBABILITY = 0.01


@dataclass(frozen=True)
class Gaussian(Family):
    is_mixture: bool = False
    structure: CovarianceStructure = field(default_factory=CovarianceStructure)
    has_equal_weights: bool = False
    cell_alpha: float = 0.0
    cell_ranges: tuple[float, ...] = field(default=(), repr=False)  # from `adapt_to`

    def adapt_to(self, data: Data) -> Gaussian:
        structure, p = self.structure, data.numeric_count
        if p == 1:  # only the volume is left
            structure = replace(structure, code="EII" if structure.has_equal_volumes else "VVV")
        if p == 0:
            return replace(self, structure=CovarianceStructure("EII"), cell_alpha=0.0)
        ranges = tuple(data.robust_ranges.tolist()) if self.cell_alpha else ()
        has_missing = data.has_missing_numbers
        return replace(self, has_missing_cells=has_missing, structure=structure, cell_ranges=ranges)

    @property
    def has_constraint(self) -> bool:
        return self.structure.has_constraint

    @property
    def trims_cells(self) -> bool:
        return self.cell_alpha > 0

    @property
    def converges_linearly(self) -> bool:
        return super().converges_linearly or self.structure.has_iterative_m_step

    @property
    def is_determined_by_partition(self) -> bool:
        return True

    @property
    def has_free_weights(self) -> bool:
        return not self.has_equal_weights

    @property
    def is_scale_equivariant(self) -> bool:
        return self.structure.is_scale_equivariant

    @property
    def _kernels(self) -> Any:
        """The module of the E-step and the statistics."""
        if self.structure.is_diagonal:
            return diagonal
        if self.has_missing_cells or self.trims_cells:
            return incomplete
        return tied if self.structure.is_tied else full

    @property
    def steps(self) -> Steps:
        kernels = self._kernels
        cell_steps = {
            "compute_cell_gains": cell_trimming.compute_cell_gains,
            "limit_trimmed_cells": cell_trimming.limit_trimmed_cells,
            "mask_trimmed_cells": cell_trimming.mask_trimmed_cells,
        }
        return make_steps(
            project_parameters=full.project_parameters,
            precompute_factors=kernels.precompute_factors,
            e_step=kernels.e_step,
            accumulate_statistics=kernels.accumulate_statistics,
            m_step=full.m_step if kernels is incomplete else kernels.m_step,
            **(cell_steps if self.trims_cells else {}),
        )

    def make_hyperparameters(
        self, standardizer: Standardizer, min_variance: float = 0.0
    ) -> GaussianHyperparameters:
        p = standardizer.p
        completion: Any = None
        trimming: Any = None
        if self._kernels is incomplete:
            completion = Completion(
                size=p,
                is_mixture=self.is_mixture,
                score_tile=incomplete.score_tile,
                complete_tile=incomplete.complete_tile,
            )
        if self.trims_cells:
            mean_count = self.cell_alpha * p
            trimming = CellTrimming(
                max_fraction=self.cell_alpha,
                # A row with far more bad cells than the average is an outlier as a whole.
                max_cells_per_row=math.ceil(2 + mean_count + 4 * math.sqrt(mean_count)),
                trimmed_scores=self.get_trimmed_cell_scores() + np.log(standardizer.scale),
                find_worst_cell=self._kernels.find_worst_cell,
            )
        return GaussianHyperparameters(
            is_mixture=self.is_mixture,
            has_equal_weights=self.has_equal_weights,
            scatter_estimator=self.structure.make_estimator(p, min_variance),
            constrain=self.structure.constrain if p else diagonal.skip_constraint,
            completion=completion,
            cell_trimming=trimming,
        )

    def get_layout(self, p: int) -> ParameterLayout:
        return ParameterLayout(p, scatter=(p,) if self.structure.is_diagonal else (p, p))

    def get_workspace_sizes(self, k: int, p: int) -> WorkspaceSizes:
        kernels = self._kernels
        width = factor_width = 1 + p + p * p
        if kernels is diagonal:
            width, factor_width = 1 + 2 * p, 1 + 3 * p
            scratch_size = max(diagonal.SCRATCH_SIZE, (p + 3) * WIDTH)
        elif kernels is incomplete:
            factor_width = incomplete.get_factor_width(p)
            scratch_size = incomplete.get_scratch_size(p)
        else:
            scratch_size = (
                tied.get_scratch_size(k, p) if kernels is tied else get_block_size.py_func(p)
            )
        return WorkspaceSizes(
            parameter_width=width,
            factor_width=factor_width,
            statistics_width=width,
            scratch_size=max(scratch_size, get_scratch_size(k, p, kernels is diagonal)),
            has_responsibilities=self.is_mixture,
            trims_cells=self.trims_cells,
        )

    def estimate_iteration_cost(self, k: int, p: int) -> IterationCost:
        kernels = self._kernels
        matrix_count = 0 if kernels is diagonal else 1 if kernels is tied else k
        per_row = 1.5 + k * (0.3 + 0.1 * p + 0.4 * self.is_mixture) + matrix_count * 0.04 * p * p
        per_row *= 5 if self.trims_cells else 2.5 if kernels is incomplete else 1
        return IterationCost(
            per_row, 300 + k * p * 40 + matrix_count * p * p * (25 + min(1.5 * p, 40 + 0.4 * p))
        )

    def pack(self, parameters: Mapping[str, Array], standardizer: Standardizer) -> Array:
        covariances, scale = parameters["covariances"], standardizer.scale
        if self.structure.is_diagonal:
            scatters = covariances.diagonal(axis1=1, axis2=2) / scale / scale
        else:
            scatters = covariances / scale / scale[:, None]
        location = standardizer.transform(parameters["means"])
        layout = self.get_layout(standardizer.p)
        return layout.pack(weight=parameters["weights"], location=location, scatter=scatters)

    def unpack(self, params: Array, standardizer: Standardizer) -> Parameters:
        layout, scale = self.get_layout(standardizer.p), standardizer.scale
        scatters = layout.get(params, "scatter")
        if self.structure.is_diagonal:
            scatters = scatters[:, None] * np.eye(standardizer.p)
        means = standardizer.inverse_transform(layout.get(params, "location"))
        return self.from_moments(params[:, 0].copy(), means, scatters * (scale * scale[:, None]))

    def from_moments(self, weights: Array, means: Array, covariances: Array) -> Parameters:
        return {"weights": weights, "means": means, "covariances": covariances}

    def compute_moments(self, parameters: Parameters, variance: float) -> tuple[Array, Array]:
        return parameters["means"], parameters["covariances"]

    def get_trimmed_cell_scores(self) -> Array:
        return math.log(CELL_ERROR_PROBABILITY) - np.log(self.cell_ranges)

    def count_parameters(self, k: int, p: int) -> float:
        scatter_count = self.structure.count_parameters(k, p) if p else 0
        return k * p + (k - 1) * self.has_free_weights + scatter_count

    def impute_from_cluster(
        self, standardizer: Standardizer, workspace: Workspace, params: Array, j: int
    ) -> Array:
        if self.structure.is_diagonal:
            return super().impute_from_cluster(standardizer, workspace, params, j)
        hyperparameters = self.make_hyperparameters(standardizer)
        tiles = np.empty_like(workspace.tiles)
        impute_from_cluster(hyperparameters.completion, hyperparameters, workspace, j, tiles)
        return tiles

    def compute_region(self, parameters: Parameters, threshold: float, basis: Array) -> Region:
        return compute_gaussian_region(parameters, threshold, basis, self.is_mixture)

    def sample_cluster(
        self, parameters: Parameters, j: int, count: int, rng: np.random.Generator
    ) -> Array:
        root = np.linalg.cholesky(parameters["covariances"][j])
        return parameters["means"][j] + rng.standard_normal((count, len(root))) @ root.T
