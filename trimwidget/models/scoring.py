"""Single E-steps of a model over some rows.

`min_cell_gains` are the thresholds of a fit that trims cells. By default they come from the rows.
"""

from copy import replace

import numpy as np

from .._native.posterior import compute_posteriors
from .._native.workspace import Rows, Workspace, allocate_workspace
from .._utils.typing import Array
from ..data import Standardizer
from .family import Family


def run_e_step(
    family: Family,
    standardizer: Standardizer,
    params: Array,
    rows: Rows,
    min_cell_gains: Array | None = None,
    stores_cluster_scores: bool = False,
) -> Workspace:
    if rows.has_missing_cells:
        family = replace(family, has_missing_cells=True)
    sizes, steps = family.get_workspace_sizes(len(params), standardizer.p), family.steps
    workspace = allocate_workspace(rows, len(params), sizes, stores_cluster_scores)
    hyperparameters = family.make_hyperparameters(standardizer)
    steps.precompute_factors(hyperparameters, workspace, params)
    if workspace.trims_cells:
        steps.compute_cell_gains(hyperparameters, workspace, 0, workspace.tile_count)
        if min_cell_gains is None:
            steps.limit_trimmed_cells(hyperparameters, workspace)
        else:
            workspace.min_cell_gains[:] = min_cell_gains
        steps.mask_trimmed_cells(hyperparameters, workspace)
    steps.e_step(hyperparameters, workspace, 0, workspace.tile_count)
    return workspace


def get_unit_offsets(family: Family, standardizer: Standardizer, rows: Rows) -> Array:
    """Score offsets with which `to_row_scores` converts the units of the observed cells only."""
    if not (rows.has_missing_cells and family.has_density):
        return np.empty(0)
    return (np.log(standardizer.scale) @ np.isnan(rows.tiles)).ravel()


def score_clusters(
    family: Family,
    standardizer: Standardizer,
    params: Array,
    rows: Rows,
    min_cell_gains: Array | None = None,
) -> Workspace:
    """Fill `cluster_scores`, with −inf for empty clusters, and `scores` with their maximum."""
    workspace = run_e_step(family, standardizer, params, rows, min_cell_gains, True)
    if not params[:, 0].all():
        workspace.cluster_scores[:, params[:, 0] == 0] = -np.inf
        workspace.scores[:] = workspace.cluster_scores.max(axis=1).ravel()
    return workspace


def get_tiled_posteriors(workspace: Workspace, scale: float) -> tuple[Array, Array]:
    """After `score_clusters`: the (tile_count, k, WIDTH) posteriors, and each row's largest one."""
    posteriors, largest = np.empty_like(workspace.cluster_scores), np.empty_like(workspace.scores)
    compute_posteriors(workspace, scale, posteriors, largest)
    return posteriors, largest


def compute_tiled_posteriors(
    family: Family, standardizer: Standardizer, params: Array, variance: float, rows: Rows
) -> tuple[Array, Array]:
    scale, _ = family.get_log_density_map(standardizer, variance)
    return get_tiled_posteriors(score_clusters(family, standardizer, params, rows), scale)
