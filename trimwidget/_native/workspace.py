"""The rows and the working memory of a model's steps. Kernels allocate nothing."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._utils.typing import Array
from .abi import Doubles, Int32s, Int64s, Opaque, Struct
from .simd import HALF_WIDTH, WIDTH

_UNUSED = np.empty(0)


class Rows(NamedTuple):
    tiles: Array  # (tile_count, p, WIDTH)
    weights: Array  # (tile_count * WIDTH,), 0 in the last tile's padding
    has_missing_cells: bool = False  # which are NaN
    # Added to the rows' scores, so that trimming is fair to incomplete rows. May be empty.
    offsets: Array = np.empty(0)
    codes: Array = np.empty((0, 0), np.int32)  # (tile_count * WIDTH, m); see `Encoding.get_codes`
    has_missing_codes: bool = False

    def slice_tiles(self, first: int, last: int) -> Rows:
        rows = slice(first * WIDTH, last * WIDTH)
        return self._replace(
            tiles=self.tiles[first:last],
            weights=self.weights[rows],
            offsets=self.offsets[rows],
            codes=self.codes[rows],
        )


class DiscreteColumns(Struct):
    """What categorical, zero-inflated and ordinal columns add to a model of continuous ones.

    A cluster's parameters and statistics end with one number for each level.
    """

    column_count: int  # of coded columns
    level_count: int  # of all of them
    level_starts: Int64s  # (column_count + 1,)
    frequencies: Doubles  # (level_count,), within each column
    min_probability: float
    # If set, a level's score is minus its weighted squared distance, and not its log probability.
    uses_distances: bool
    distance_weights: Doubles  # (column_count,)
    is_rounded: bool
    rounding_variances: Doubles  # (p,)
    scatter_stride: int  # between the diagonal elements of a scatter
    is_mixture: bool
    buffer_offset: int  # of WIDTH half vectors in the scratch that the E-step does not use
    # The `Steps` of the continuous model.
    base_project_parameters: Callable[[Opaque, Opaque, Doubles], None]
    base_precompute_factors: Callable[[Opaque, Opaque, Doubles], None]
    base_accumulate_statistics: Callable[[Opaque, Opaque, Doubles, Doubles, int, int], None]
    base_m_step: Callable[[Opaque, Opaque, Doubles, Doubles, bool], bool]


class WorkspaceSizes(NamedTuple):
    """A model's memory needs, in doubles."""

    parameter_width: int  # per cluster, as are the next two
    factor_width: int
    statistics_width: int
    scratch_size: int
    has_responsibilities: bool = False
    latent_count: int = 0  # per row
    trims_cells: bool = False
    discrete: Any = None  # `DiscreteColumns`, if there are any


class Workspace(Struct):
    """Parameters, factors and statistics have one row a cluster, of the given widths."""

    p: int
    k: int
    tile_count: int
    tiles: Doubles
    weights: Doubles
    has_missing_cells: bool
    has_score_offsets: bool
    score_offsets: Doubles

    has_discrete_columns: bool
    discrete: DiscreteColumns
    codes: Int32s
    # For each HALF_WIDTH clusters, half vectors with a lane for each: every level's score, 0 for a
    # missing cell, and a constant.
    level_scores: Doubles

    # If cells are trimmed, `tiles` is a copy of `given_tiles` in which they are missing, and
    # `score_offsets` is `given_offsets` plus their fixed scores.
    trims_cells: bool
    given_tiles: Doubles
    given_offsets: Doubles
    cell_gains: Doubles  # like `tiles`: by how much trimming a cell raises its row's score
    min_cell_gains: Doubles  # (p,): a cell is trimmed if its gain is larger

    # Per row, written by the E-step.
    scores: Doubles  # higher is better
    assignments: Doubles  # the index of the best cluster
    responsibilities: Doubles  # (tile_count, k, WIDTH), for a mixture
    latents: Doubles  # (tile_count, latent_count, WIDTH): what else the M-step needs
    latent_count: int
    # If set, the E-step stores each cluster's score for all tiles, gives the best one as the row's
    # score, and computes no responsibilities or latents. Otherwise there is room for one tile.
    stores_cluster_scores: bool
    cluster_scores: Doubles  # (tile_count or 1, k, WIDTH)

    # Per row, written by trimming and by the EM loop.
    kept_weights: Doubles
    undecided_rows: Int32s
    perturbed_weights: Doubles

    parameter_width: int
    trial_params: Doubles
    previous_params: Doubles
    unextrapolated_params: Doubles
    factor_width: int
    factors: Doubles  # the parameters in the form that the E-step needs
    statistics_width: int
    statistics: Doubles  # sufficient statistics
    scratch: Doubles  # no content survives from one step to the next


def allocate_aligned(size: int) -> Array:
    """Uninitialized doubles that start on a cache line, for fast vector loads."""
    memory = np.empty(size + 7)
    offset = -memory.ctypes.data % 64 // 8
    return memory[offset : offset + size]


def allocate_workspace(
    rows: Rows, k: int, sizes: WorkspaceSizes, stores_cluster_scores: bool = False
) -> Workspace:
    tile_count, p, _ = rows.tiles.shape
    row_count = tile_count * WIDTH
    # A fit keeps these three arrays, so they share no allocation with the others.
    scores, assignments, kept_weights = allocate_aligned(3 * row_count).reshape(3, -1)

    def allocate_channels(channel_count: int, tiles: int = tile_count) -> Array:
        memory = allocate_aligned(tiles * channel_count * WIDTH) if channel_count else np.empty(0)
        return memory.reshape(tiles, channel_count, WIDTH)

    discrete = sizes.discrete
    is_fitting = not stores_cluster_scores
    offsets = np.zeros(row_count) if sizes.trims_cells and not len(rows.offsets) else rows.offsets
    trial, previous, unextrapolated = np.empty((3, k, sizes.parameter_width))
    return Workspace(
        p=p,
        k=k,
        tile_count=tile_count,
        tiles=allocate_channels(p) if sizes.trims_cells else rows.tiles,
        weights=rows.weights,
        has_missing_cells=rows.has_missing_cells or sizes.trims_cells,
        has_score_offsets=len(offsets) > 0,
        score_offsets=np.empty(row_count) if sizes.trims_cells else offsets,
        has_discrete_columns=discrete is not None,
        discrete=discrete,
        codes=rows.codes,
        level_scores=allocate_aligned((discrete.level_count + 2) * (k + -k % HALF_WIDTH))
        if discrete
        else _UNUSED,
        trims_cells=sizes.trims_cells,
        given_tiles=rows.tiles,
        given_offsets=offsets,
        cell_gains=allocate_channels(p * sizes.trims_cells),
        min_cell_gains=np.zeros(p),
        scores=scores,
        assignments=assignments,
        responsibilities=allocate_channels(k * sizes.has_responsibilities * is_fitting),
        latents=allocate_channels(sizes.latent_count * is_fitting),
        latent_count=sizes.latent_count,
        stores_cluster_scores=stores_cluster_scores,
        cluster_scores=allocate_channels(k, 1 if is_fitting else tile_count),
        kept_weights=kept_weights,
        undecided_rows=np.empty(row_count, np.int32),
        perturbed_weights=np.empty(row_count),
        parameter_width=sizes.parameter_width,
        trial_params=trial,
        previous_params=previous,
        unextrapolated_params=unextrapolated,
        factor_width=sizes.factor_width,
        factors=np.empty((k, sizes.factor_width)),
        statistics_width=sizes.statistics_width,
        statistics=np.empty((k, sizes.statistics_width)),
        scratch=allocate_aligned(sizes.scratch_size),
    )
