"""Weighted sums and cross products over a block of tiles.

A cluster's statistics are its weight, `size` sums and the lower triangle of a size × size matrix.
"""

from .abi import Doubles
from .jit import inline, inner, kernel
from .simd import (
    WIDTH,
    Vector,
    count_ones,
    count_trailing_zeros,
    gather,
    load,
    reduce_sum,
    splat,
    store,
    to_bitmask,
    where,
)
from .workspace import Workspace

# Enough tiles to amortize the reduction across lanes, and few enough to stay in cache.
BLOCK_TILES = 16
# Not a power of two, so that the columns of a buffer do not share cache sets.
COLUMN_STRIDE = (BLOCK_TILES + 1) * WIDTH


# A row with a smaller responsibility changes no statistic in double precision.
_NEGLIGIBLE_RESPONSIBILITY = 1e-20


@inline
def get_block_size(size: int) -> int:
    """The scratch size for `size` columns, their weighted copies, the weights and tile indices."""
    return (2 * size + 2) * COLUMN_STRIDE


@inline
def load_cluster_weights(
    workspace: Workspace, row_weights: Doubles, tile: int, j: int, is_mixture: bool
) -> Vector:
    """The weights of a tile's rows in cluster j."""
    weight = load(row_weights, tile * WIDTH)
    if is_mixture:
        return weight * load(workspace.responsibilities, (tile * workspace.k + j) * WIDTH)
    return where(load(workspace.assignments, tile * WIDTH) == j, weight, 0.0)


@kernel
def select_tiles(
    workspace: Workspace,
    row_weights: Doubles,
    j: int,
    is_mixture: bool,
    first: int,
    last: int,
    size: int,
) -> int:
    """Start a block in `scratch` with the tiles that have weight in cluster j; returns their count.

    At most `BLOCK_TILES` tiles from `first` are considered. Their weight is added to `statistics`.
    """
    weights = workspace.scratch + 2 * size * COLUMN_STRIDE
    tile_indices, count, total = weights + COLUMN_STRIDE, 0, splat(0.0)
    for tile in range(first, min(first + BLOCK_TILES, last)):
        weight = load_cluster_weights(workspace, row_weights, tile, j, is_mixture)
        store(weights, count * WIDTH, weight)
        tile_indices[count] = tile
        count += to_bitmask(weight > 0.0) != 0
        total += weight
    workspace.statistics[j * workspace.statistics_width] += reduce_sum(total)
    return count


@inline
def buffer_column(
    source: Doubles,
    tile_stride: int,
    centre: float,
    block: Doubles,
    size: int,
    column: int,
    tile_count: int,
) -> float:
    """Copy the block's tiles of one column, centred, into the block. Returns the weighted sum."""
    weights, tile_indices = block + 2 * size * COLUMN_STRIDE, block + (2 * size + 1) * COLUMN_STRIDE
    total = splat(0.0)
    for index in range(tile_count):
        residual = load(source, int(tile_indices[index]) * tile_stride) - centre
        weighted = residual * load(weights, index * WIDTH)
        store(block, column * COLUMN_STRIDE + index * WIDTH, residual)
        store(block, (size + column) * COLUMN_STRIDE + index * WIDTH, weighted)
        total += weighted
    return reduce_sum(total)


@inline
def sum_column(
    source: Doubles, tile_stride: int, block: Doubles, size: int, tile_count: int
) -> float:
    """The weighted sum of a column over the block's tiles."""
    weights, tile_indices = block + 2 * size * COLUMN_STRIDE, block + (2 * size + 1) * COLUMN_STRIDE
    total = splat(0.0)
    for index in range(tile_count):
        total += load(source, int(tile_indices[index]) * tile_stride) * load(weights, index * WIDTH)
    return reduce_sum(total)


@kernel
def is_cluster_sparse(
    workspace: Workspace, row_weights: Doubles, j: int, is_mixture: bool, first: int, last: int
) -> bool:
    """Whether cluster j has under half of the lanes of the tiles in which it has any."""
    lane_count = tile_count = 0
    for tile in range(first, last):
        weight = load_cluster_weights(workspace, row_weights, tile, j, is_mixture)
        lanes = to_bitmask(weight > _NEGLIGIBLE_RESPONSIBILITY * load(row_weights, tile * WIDTH))
        lane_count += count_ones(lanes)
        tile_count += lanes != 0
    return 2 * lane_count < WIDTH * tile_count


@inner
def select_rows(
    workspace: Workspace,
    row_weights: Doubles,
    j: int,
    is_mixture: bool,
    first: int,
    last: int,
    size: int,
) -> tuple[int, int]:
    """Fill a block in `scratch` with cluster j's rows and their weights, from tile `first` on.

    Returns the block's tile count and the next tile to read. The weight is added to `statistics`.
    """
    p, block, count, tile = workspace.p, workspace.scratch, 0, first
    weights, offsets = block + 2 * size * COLUMN_STRIDE, block + (2 * size + 1) * COLUMN_STRIDE
    while tile < last and count <= (BLOCK_TILES - 1) * WIDTH:
        weight = load_cluster_weights(workspace, row_weights, tile, j, is_mixture)
        lanes = to_bitmask(weight > _NEGLIGIBLE_RESPONSIBILITY * load(row_weights, tile * WIDTH))
        lane_weights = weights + BLOCK_TILES * WIDTH
        store(lane_weights, 0, weight)
        while lanes:
            lane = count_trailing_zeros(lanes)
            weights[count], offsets[count] = lane_weights[lane], (tile - first) * p * WIDTH + lane
            count += 1
            lanes &= lanes - 1
        tile += 1
    tile_count, total = (count + WIDTH - 1) // WIDTH, splat(0.0)
    for index in range(count, tile_count * WIDTH):
        weights[index], offsets[index] = 0.0, offsets[count - 1]
    for index in range(0, tile_count * WIDTH, WIDTH):
        total += load(weights, index)
        row_offsets = load(offsets, index)
        for a in range(p):
            column = workspace.tiles + (first * p + a) * WIDTH
            store(block, a * COLUMN_STRIDE + index, gather(column, row_offsets))
    workspace.statistics[j * workspace.statistics_width] += reduce_sum(total)
    return tile_count, tile


@kernel
def add_selected_rows(
    block: Doubles, size: int, tile_count: int, centre: Doubles, centre_size: int, sums: Doubles
) -> None:
    """Add the sums and products of a block from `select_rows`, with its first columns centred."""
    tile_indices = block + (2 * size + 1) * COLUMN_STRIDE
    for index in range(tile_count):
        tile_indices[index] = index
    for a in range(size):
        column, shift = block + a * COLUMN_STRIDE, centre[a] if a < centre_size else 0.0
        sums[a] += buffer_column(column, WIDTH, shift, block, size, a, tile_count)
    add_cross_products(block, size, tile_count, sums + size)


@kernel
def add_cross_products(block: Doubles, size: int, tile_count: int, products: Doubles) -> None:
    """Add the block's weighted cross products. Each set of loads serves a 2 × 2 submatrix."""
    weighted = block + size * COLUMN_STRIDE
    for a in range(0, size, 2):
        a_next = min(a + 1, size - 1)
        for b in range(0, a + 1, 2):
            b_next = min(b + 1, size - 1)
            sum_00 = sum_01 = sum_10 = sum_11 = splat(0.0)
            for offset in range(0, tile_count * WIDTH, WIDTH):
                row_0 = load(weighted, a * COLUMN_STRIDE + offset)
                row_1 = load(weighted, a_next * COLUMN_STRIDE + offset)
                column_0 = load(block, b * COLUMN_STRIDE + offset)
                column_1 = load(block, b_next * COLUMN_STRIDE + offset)
                sum_00 += row_0 * column_0
                sum_01 += row_0 * column_1
                sum_10 += row_1 * column_0
                sum_11 += row_1 * column_1
            submatrix = products + (a * size + b)
            submatrix[0] += reduce_sum(sum_00)
            if b < a:
                submatrix[1] += reduce_sum(sum_01)
            if a < a_next:
                submatrix[size] += reduce_sum(sum_10)
                submatrix[size + 1] += reduce_sum(sum_11)
