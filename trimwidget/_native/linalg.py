"""Small dense matrices, in row-major order."""

import math

from .abi import Doubles
from .jit import inline, kernel
from .simd import WIDTH, load, reduce_sum, splat, store


@kernel
def copy(source: Doubles, target: Doubles, size: int) -> None:
    for i in range(size):
        target[i] = source[i]


@kernel
def fill(target: Doubles, value: float, size: int) -> None:
    for i in range(size):
        target[i] = value


@inline
def compute_trace(matrix: Doubles, p: int) -> float:
    trace = 0.0
    for a in range(p):
        trace += matrix[a * p + a]
    return trace


@inline
def dot(left: Doubles, left_stride: int, right: Doubles, right_stride: int, size: int) -> float:
    total = 0.0
    for i in range(size):
        total += left[i * left_stride] * right[i * right_stride]
    return total


@inline
def dot_contiguous(left: Doubles, right: Doubles, size: int) -> float:
    tail, total = size // WIDTH * WIDTH, 0.0
    if tail:
        partial = splat(0.0)
        for offset in range(0, tail, WIDTH):
            partial += load(left, offset) * load(right, offset)
        total = reduce_sum(partial)
    return total + dot(left + tail, 1, right + tail, 1, size - tail)


@inline
def combine_triangle_rows(triangle: Doubles, p: int, count: int, row: Doubles) -> None:
    """row[:count] = row[:count] @ triangle[:count, :count], for a lower triangular matrix."""
    tail = count // WIDTH * WIDTH
    for offset in range(0, tail, WIDTH):
        total = splat(0.0)
        for b in range(offset + WIDTH, count):
            total += row[b] * load(triangle, b * p + offset)
        for c in range(offset, offset + WIDTH):
            row[c] = dot(row + c, 1, triangle + (c * p + c), p, offset + WIDTH - c)
        store(row, offset, load(row, offset) + total)
    for c in range(tail, count):
        row[c] = dot(row + c, 1, triangle + (c * p + c), p, count - c)


@kernel
def invert_cholesky(matrix: Doubles, p: int, out: Doubles) -> float:
    """Write L⁻¹ to the lower triangle of `out`, where matrix = LL'. Returns log det L."""
    product, log_det = 1.0, 0.0
    for a in range(p):
        # Row a of L is the part of L⁻¹ found so far times row a of the matrix.
        row, diagonal = out + a * p, matrix[a * p + a]
        pivot = diagonal
        for b in range(a):
            value = dot_contiguous(out + b * p, matrix + a * p, b + 1)
            row[b] = value
            pivot -= value * value
        inverse = 1.0 / math.sqrt(max(pivot, 1e-15 * diagonal))
        combine_triangle_rows(out, p, a, row)
        for c in range(a):
            row[c] *= -inverse
        row[a] = inverse
        product *= inverse
        if not 1e-100 < product < 1e100:
            log_det -= math.log(product)
            product = 1.0
    return log_det - math.log(product)


@kernel
def multiply_transposed(triangle: Doubles, p: int, out: Doubles, stride: int) -> None:
    """out = triangle' @ triangle, for a lower triangle. Rows of `out` are `stride` apart."""
    for a in range(p):
        row = out + a * stride
        fill(row, 0.0, a + 1)
        for c in range(a, p):
            factor = triangle[c * p + a]
            for b in range(a + 1):
                row[b] += factor * triangle[c * p + b]
        for b in range(a):
            out[b * stride + a] = row[b]


@kernel
def invert(matrix: Doubles, p: int, out: Doubles, scratch: Doubles) -> float:
    """Invert a positive definite matrix, with p² of scratch. Returns half its log determinant."""
    half_log_det = invert_cholesky(matrix, p, scratch)
    multiply_transposed(scratch, p, out, p)
    return half_log_det
