"""The conditional distribution of a tile's missing cells under a normal distribution.

With precision Λ, d = x − μ with the missing entries m set to 0, and g = Λd, the missing cells have
the mean μ_m − Λ_mm⁻¹ g_m and the covariance Λ_mm⁻¹. So a row needs one |m| × |m| factorization.

A lane's s-th missing column is in its *slot* s. Lanes with fewer missing cells than the tile has
slots hold the column index `size` in the others; the precision has a row and a column of zeros
there.
Matrices over slots have one vector for each element.
"""

import math

from ..._native.abi import Doubles
from ..._native.jit import inline, kernel
from ..._native.linalg import copy, fill, multiply_transposed
from ..._native.simd import (
    WIDTH,
    Vector,
    count_trailing_zeros,
    gather,
    load,
    log,
    maximum,
    replace_nan,
    splat,
    sqrt,
    store,
    to_bitmask,
    where,
)

_ALL_LANES = 2**WIDTH - 1
_SQRT_2_PI = math.sqrt(2 * math.pi)


@inline
def get_conditional_width(size: int) -> int:
    """The number of factors that conditioning needs: the mean and the padded precision."""
    return size + (size + 1) * (size + 1)


@inline
def get_conditioning_scratch_size(size: int) -> int:
    return (2 * size + size * size) * WIDTH


@inline
def load_element(matrix: Doubles, size: int, row: int, column: int) -> Vector:
    return load(matrix, (row * size + column) * WIDTH)


@kernel
def precompute_conditional(mean: Doubles, inverse_root: Doubles, size: int, out: Doubles) -> None:
    copy(mean, out, size)
    fill(out + size, 0.0, (size + 1) * (size + 1))
    multiply_transposed(inverse_root, size, out + size, size + 1)


@kernel
def find_missing_slots(columns: Doubles, stride: int, p: int, size: int, slots: Doubles) -> int:
    """Fill the slots of p columns that are `stride` apart, and return their count.

    The columns from p to `size` are latent, and take the last slots in all lanes.
    """
    counts, slot_count = slots + size * WIDTH, 0
    store(counts, 0, splat(0.0))
    for a in range(p):
        column = load(columns, a * stride)
        lanes = to_bitmask(column == column) ^ _ALL_LANES
        while lanes:
            lane = count_trailing_zeros(lanes)
            slot = int(counts[lane])
            if slot == slot_count:
                store(slots, slot * WIDTH, splat(size))
                slot_count += 1
            slots[slot * WIDTH + lane], counts[lane] = a, slot + 1
            lanes &= lanes - 1
    for a in range(p, size):
        store(slots, slot_count * WIDTH, splat(a))
        slot_count += 1
    return slot_count


@kernel
def invert_cholesky_in_lanes(matrix: Doubles, size: int) -> None:
    """Replace the lower triangle of each lane's matrix LL' by L⁻¹."""
    for a in range(size):
        diagonal = pivot = load_element(matrix, size, a, a)
        for b in range(a - 1, -1, -1):
            value = splat(0.0)
            for c in range(b + 1):
                value += load_element(matrix, size, b, c) * load_element(matrix, size, a, c)
            store(matrix, (a * size + b) * WIDTH, value)
            pivot -= value * value
        inverse = 1.0 / sqrt(maximum(pivot, 1e-15 * diagonal))
        for c in range(a):
            value = splat(0.0)
            for b in range(c, a):
                value -= load_element(matrix, size, a, b) * load_element(matrix, size, b, c)
            store(matrix, (a * size + c) * WIDTH, value * inverse)
        store(matrix, (a * size + a) * WIDTH, inverse)


@kernel
def multiply_transposed_in_lanes(matrix: Doubles, size: int) -> None:
    """Replace each lane's lower triangular W by the symmetric W'W."""
    for a in range(size):
        for b in range(a + 1):
            value = splat(0.0)
            for c in range(a, size):
                value += load_element(matrix, size, c, a) * load_element(matrix, size, c, b)
            store(matrix, (a * size + b) * WIDTH, value)
    for a in range(size):
        for b in range(a):
            store(matrix, (b * size + a) * WIDTH, load_element(matrix, size, a, b))


@kernel
def condition_tile(
    conditional: Doubles,
    size: int,
    columns: Doubles,
    stride: int,
    slots: Doubles,
    slot_count: int,
    log_ratio: Doubles,
    inverse_root: Doubles,
) -> None:
    """Replace the NaNs in `columns` by their conditional means.

    `inverse_root` gets W, where W'W is their covariance, and is followed by scratch. `log_ratio`
    gets the log density of the observed cells minus that of the completed row.
    """
    mean, precision = conditional, conditional + size
    residuals = inverse_root + slot_count * slot_count * WIDTH
    gradient = residuals + size * WIDTH
    for a in range(size):
        store(residuals, a * WIDTH, replace_nan(load(columns, a * stride) - mean[a], 0.0))
    for s in range(slot_count):
        indices = load(slots, s * WIDTH)
        row_offsets, total = indices * (size + 1), splat(0.0)
        for a in range(size):
            total += gather(precision + a, row_offsets) * load(residuals, a * WIDTH)
        store(gradient, s * WIDTH, total)
        for t in range(s + 1):
            element = gather(precision, row_offsets + load(slots, t * WIDTH))
            if t == s:
                element = where(indices == size, 1.0, element)
            store(inverse_root, (s * slot_count + t) * WIDTH, element)
    invert_cholesky_in_lanes(inverse_root, slot_count)

    log_total, product = splat(0.0), splat(1.0)
    for s in range(slot_count - 1, -1, -1):
        total = splat(0.0)
        for t in range(s + 1):
            total += load_element(inverse_root, slot_count, s, t) * load(gradient, t * WIDTH)
        store(gradient, s * WIDTH, total)
        deviation = load_element(inverse_root, slot_count, s, s) * _SQRT_2_PI
        product *= where(load(slots, s * WIDTH) == size, 1.0, deviation)
        if s % 4 == 0:  # before the product can overflow
            log_total, product = log_total + log(product), splat(1.0)
    store(log_ratio, 0, log_total)
    for s in range(slot_count):
        total = splat(0.0)
        for t in range(s, slot_count):
            total += load_element(inverse_root, slot_count, t, s) * load(gradient, t * WIDTH)
        store(gradient, s * WIDTH, total)
        for lane in range(WIDTH):
            a = int(slots[s * WIDTH + lane])
            if a < size:
                columns[a * stride + lane] = mean[a] - gradient[s * WIDTH + lane]
