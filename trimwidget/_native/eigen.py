"""Eigendecomposition of symmetric matrices.

A decomposition is one row of eigenvalues followed by a row for each eigenvector, all padded to
whole vectors.
"""

import math

from .abi import Doubles, Int32s, view_as_int32
from .jit import LapackRoutine, inline, kernel
from .linalg import dot, fill
from .simd import WIDTH, load, splat, store

# From this size, LAPACK's divide and conquer is faster than the vectorized QL iteration.
_MIN_LAPACK_SIZE = 64
_COMPUTE_VECTORS, _LOWER_TRIANGLE = ord("V"), ord("L")


@inline
def pad_size(p: int) -> int:
    return (p + WIDTH - 1) // WIDTH * WIDTH


@inline
def get_decomposition_size(p: int) -> int:
    return (p + 2) * ((p + WIDTH - 1) // WIDTH * WIDTH)


def get_eigen_scratch_size(p: int) -> int:
    return 3 * get_decomposition_size.py_func(p)


@inline
def combine_rows(
    rows: Doubles, stride: int, count: int, length: int, factors: Doubles, out: Doubles
) -> None:
    """out[:length] = factors[:count] @ rows[:count, :length], with `length` rounded up."""
    for offset in range(0, length, WIDTH):
        total = splat(0.0)
        for a in range(count):
            total += factors[a] * load(rows, a * stride + offset)
        store(out, offset, total)


@inline
def _subtract_outer(rows: Doubles, stride: int, count: int, factors: Doubles, row: Doubles) -> None:
    """rows −= outer(factors, row)."""
    for offset in range(0, stride, WIDTH):
        subtrahend = load(row, offset)
        for a in range(count):
            index = a * stride + offset
            store(rows, index, load(rows, index) - factors[a] * subtrahend)


@kernel
def _tridiagonalize(
    matrix: Doubles, p: int, vectors: Doubles, diagonal: Doubles, off_diagonal: Doubles
) -> None:
    """Apply Householder reflections to `matrix` and `vectors`. Needs a row after `off_diagonal`."""
    stride = pad_size(p)
    image = off_diagonal + stride
    for last in range(p - 1, 0, -1):
        normal = matrix + last * stride
        pivot, tail_norm_sq = normal[last - 1], dot(normal, 1, normal, 1, last - 1)
        diagonal[last], off_diagonal[last - 1] = normal[last], pivot
        if tail_norm_sq < 1e-200:
            continue
        norm = math.copysign(math.sqrt(tail_norm_sq + pivot * pivot), pivot)
        off_diagonal[last - 1], normal[last - 1] = -norm, pivot + norm
        factor = 1.0 / math.sqrt(norm * (pivot + norm))
        for a in range(p):
            normal[a] = normal[a] * factor if a < last else 0.0
        combine_rows(vectors, stride, last, p, normal, image)
        _subtract_outer(vectors, stride, last, normal, image)
        combine_rows(matrix, stride, last, p, normal, image)
        correction = 0.5 * dot(image, 1, normal, 1, last)
        for offset in range(0, stride, WIDTH):
            store(image, offset, load(image, offset) - correction * load(normal, offset))
        _subtract_outer(matrix, stride, last, normal, image)
        _subtract_outer(matrix, stride, last, image, normal)
    diagonal[0], off_diagonal[p - 1] = matrix[0], 0.0


@inline
def rotate_rows(first: Doubles, second: Doubles, stride: int, cosine: float, sine: float) -> None:
    for offset in range(0, stride, WIDTH):
        upper, lower = load(first, offset), load(second, offset)
        store(second, offset, sine * upper + cosine * lower)
        store(first, offset, cosine * upper - sine * lower)


@LapackRoutine
def dsyevd(
    job: Int32s,
    triangle: Int32s,
    size: Int32s,
    matrix: Doubles,
    stride: Int32s,
    values: Doubles,
    work: Doubles,
    work_size: Int32s,
    integer_work: Int32s,
    integer_work_size: Int32s,
    status: Int32s,
) -> None: ...


@kernel
def _decompose_by_lapack(vectors: Doubles, p: int, values: Doubles, scratch: Doubles) -> None:
    """`vectors` holds the matrix on entry."""
    work_size = 1 + 6 * p + 2 * p * p
    job: Int32s = view_as_int32(scratch + work_size)  # type: ignore[call-arg]
    triangle, size, stride, status = job + 1, job + 2, job + 3, job + 4
    work_sizes, integer_work = job + 5, job + 7
    job[0], triangle[0], size[0], stride[0] = _COMPUTE_VECTORS, _LOWER_TRIANGLE, p, pad_size(p)
    work_sizes[0], work_sizes[1] = work_size, 3 + 5 * p
    dsyevd(
        job,
        triangle,
        size,
        vectors,
        stride,
        values,
        scratch,
        work_sizes,
        integer_work,
        work_sizes + 1,
        status,
    )


@kernel
def _decompose_by_ql(scratch: Doubles, p: int, values: Doubles) -> None:
    """Implicit QL iterations with Wilkinson's shift. `scratch` holds the matrix on entry."""
    stride = pad_size(p)
    vectors, off_diagonal = values + stride, scratch + p * stride
    fill(vectors, 0.0, p * stride)
    for a in range(p):
        vectors[a * stride + a] = 1.0
    _tridiagonalize(scratch, p, vectors, values, off_diagonal)
    for top in range(p - 1):
        for _ in range(50):
            end = top
            while end < p - 1 and abs(off_diagonal[end]) > 1e-150 + 1e-15 * (
                abs(values[end]) + abs(values[end + 1])
            ):
                end += 1
            if end == top:
                break
            coupling, half_gap = off_diagonal[top], 0.5 * (values[top + 1] - values[top])
            root = math.copysign(math.sqrt(half_gap * half_gap + coupling * coupling), half_gap)
            pivot = values[end] - values[top] + coupling * coupling / (half_gap + root)
            sine, cosine, shift = 1.0, 1.0, 0.0
            for a in range(end - 1, top - 1, -1):
                bulge, coupling = sine * off_diagonal[a], cosine * off_diagonal[a]
                pivot += math.copysign(1e-150, pivot)  # so that the norm is never 0
                norm = math.sqrt(bulge * bulge + pivot * pivot)
                off_diagonal[a + 1] = norm
                sine, cosine = bulge / norm, pivot / norm
                lower = values[a + 1] - shift
                mixed = (values[a] - lower) * sine + 2.0 * cosine * coupling
                shift = sine * mixed
                values[a + 1] = lower + shift
                pivot = cosine * mixed - coupling
                rotate_rows(vectors + a * stride, vectors + (a + 1) * stride, stride, cosine, sine)
            values[top] -= shift
            off_diagonal[top], off_diagonal[end] = pivot, 0.0


@kernel
def decompose(matrix: Doubles, p: int, values: Doubles, scratch: Doubles) -> None:
    """Write the decomposition at `values`, unsorted. Negative eigenvalues become 0."""
    stride, trace = pad_size(p), 1e-300
    for a in range(p):
        trace += abs(matrix[a * p + a])
    uses_lapack = p >= _MIN_LAPACK_SIZE and math.isfinite(trace)
    normalized = values + stride if uses_lapack else scratch
    fill(normalized, 0.0, p * stride)
    for a in range(p):
        for b in range(p):
            normalized[a * stride + b] = matrix[a * p + b] * (1.0 / trace)
    if uses_lapack:
        _decompose_by_lapack(normalized, p, values, scratch)
    else:
        _decompose_by_ql(normalized, p, values)
    for a in range(p):
        values[a] = max(values[a], 0.0) * trace


@kernel
def sort_decomposition(values: Doubles, p: int) -> None:
    """Sort by ascending eigenvalue."""
    stride = pad_size(p)
    for a in range(p):
        smallest = a
        for b in range(a + 1, p):
            smallest = b if values[b] < values[smallest] else smallest
        if smallest != a:
            values[a], values[smallest] = values[smallest], values[a]
            rotate_rows(
                values + (1 + a) * stride, values + (1 + smallest) * stride, stride, 0.0, 1.0
            )


@kernel
def compose(values: Doubles, vectors: Doubles, p: int, matrix: Doubles, scratch: Doubles) -> None:
    """The inverse of `decompose`."""
    stride = pad_size(p)
    factors, row = scratch, scratch + stride
    for a in range(p):
        for axis in range(p):
            factors[axis] = values[axis] * vectors[axis * stride + a]
        combine_rows(vectors, stride, p, a + 1, factors, row)
        for b in range(a + 1):
            matrix[a * p + b] = matrix[b * p + a] = row[b]
