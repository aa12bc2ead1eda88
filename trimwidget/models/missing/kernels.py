"""The E-step, statistics and imputation of rows with missing cells, for any `Completion`."""

import math
from collections.abc import Callable

from ..._native.abi import Doubles, Opaque, Struct
from ..._native.jit import kernel
from ..._native.linalg import copy, fill
from ..._native.moments import COLUMN_STRIDE, add_selected_rows, get_block_size, select_rows
from ..._native.posterior import get_cluster_scores, store_row_scores
from ..._native.simd import WIDTH, load, splat, store, where
from ..._native.workspace import Workspace
from .conditioning import find_missing_slots, load_element


class Completion(Struct):
    """A model in which the p columns and `size` − p latent ones are conditionally normal."""

    size: int
    is_mixture: bool
    # (hyperparameters, factors, p, columns, slots, slot_count, log_density, scratch): for one
    # cluster, write log π f of a tile's observed cells. It may overwrite the `size` columns.
    score_tile: Callable[[Opaque, Doubles, int, Doubles, Doubles, int, Doubles, Doubles], None]
    # (hyperparameters, factors, p, columns, stride, slots, slot_count, covariance): replace the
    # NaNs by their conditional means, and write their covariance over slots, which is followed by
    # scratch.
    complete_tile: Callable[[Opaque, Doubles, int, Doubles, int, Doubles, int, Doubles], None]


def get_tile_scratch_size(size: int) -> int:
    """The scratch that these kernels use before that of the `Completion`."""
    return get_block_size.py_func(size) + (2 * size + 1) * WIDTH


@kernel
def score_incomplete_rows(
    completion: Completion, hyperparameters: Opaque, workspace: Workspace, first: int, last: int
) -> None:
    p, size, slots = workspace.p, completion.size, workspace.scratch
    columns = slots + (size + 1) * WIDTH
    scratch = columns + size * WIDTH
    for tile in range(first, last):
        given = workspace.tiles + tile * p * WIDTH
        slot_count = find_missing_slots(given, WIDTH, p, size, slots)
        best, assignment = splat(-math.inf), splat(0.0)
        for j in range(workspace.k):
            factors = workspace.factors + j * workspace.factor_width
            log_density = get_cluster_scores(workspace, tile) + j * WIDTH
            store(log_density, 0, splat(-math.inf))
            if factors[0] > -math.inf:
                if slot_count:
                    copy(given, columns, p * WIDTH)
                    fill(columns + p * WIDTH, math.nan, (size - p) * WIDTH)
                cells = columns if slot_count else given
                completion.score_tile(
                    hyperparameters, factors, p, cells, slots, slot_count, log_density, scratch
                )
            is_better = load(log_density, 0) > best
            best = where(is_better, load(log_density, 0), best)
            assignment = where(is_better, j, assignment)
        store_row_scores(workspace, tile, best, assignment, completion.is_mixture)


@kernel
def _add_covariances(
    covariance: Doubles,
    slots: Doubles,
    slot_count: int,
    weights: Doubles,
    size: int,
    products: Doubles,
) -> None:
    """Add each lane's weighted covariance over slots to the lower triangle of `products`."""
    for s in range(slot_count):
        for t in range(s + 1):
            weighted = covariance + (s * slot_count + t) * WIDTH
            store(weighted, 0, load_element(covariance, slot_count, s, t) * load(weights, 0))
            for lane in range(WIDTH):
                a, b = int(slots[s * WIDTH + lane]), int(slots[t * WIDTH + lane])
                if a < size and b < size:
                    products[a * size + b] += weighted[lane]


@kernel
def accumulate_incomplete_rows(
    completion: Completion,
    hyperparameters: Opaque,
    workspace: Workspace,
    row_weights: Doubles,
    params: Doubles,
    first: int,
    last: int,
) -> None:
    """Weight, and the expected sums and cross products of (row − mean, latent columns)."""
    p, size, block = workspace.p, completion.size, workspace.scratch
    weights, slots = block + 2 * size * COLUMN_STRIDE, block + get_block_size(size)
    covariance = slots + (size + 1) * WIDTH
    fill(workspace.statistics, 0.0, workspace.k * workspace.statistics_width)
    for j in range(workspace.k):
        factors, tile = workspace.factors + j * workspace.factor_width, first
        sums = workspace.statistics + (j * workspace.statistics_width + 1)
        while tile < last:
            count, tile = select_rows(
                workspace, row_weights, j, completion.is_mixture, tile, last, size
            )
            fill(block + p * COLUMN_STRIDE, math.nan, (size - p) * COLUMN_STRIDE)
            for offset in range(0, count * WIDTH, WIDTH):
                slot_count = find_missing_slots(block + offset, COLUMN_STRIDE, p, size, slots)
                if slot_count:
                    completion.complete_tile(
                        hyperparameters,
                        factors,
                        p,
                        block + offset,
                        COLUMN_STRIDE,
                        slots,
                        slot_count,
                        covariance,
                    )
                    _add_covariances(
                        covariance, slots, slot_count, weights + offset, size, sums + size
                    )
            if count:
                add_selected_rows(
                    block, size, count, params + (j * workspace.parameter_width + 1), p, sums
                )


@kernel
def impute_from_cluster(
    completion: Completion, hyperparameters: Opaque, workspace: Workspace, j: int, out: Doubles
) -> None:
    """Write the tiles with each missing cell replaced by its conditional mean in cluster j."""
    p, size, slots = workspace.p, completion.size, workspace.scratch
    columns, factors = slots + (size + 1) * WIDTH, workspace.factors + j * workspace.factor_width
    for tile in range(workspace.tile_count):
        copy(workspace.tiles + tile * p * WIDTH, columns, p * WIDTH)
        fill(columns + p * WIDTH, math.nan, (size - p) * WIDTH)
        slot_count = find_missing_slots(columns, WIDTH, p, size, slots)
        covariance = columns + size * WIDTH
        completion.complete_tile(
            hyperparameters, factors, p, columns, WIDTH, slots, slot_count, covariance
        )
        copy(columns, out + tile * p * WIDTH, p * WIDTH)
