"""The constrained M-step of the scatters, for each kind of orientation.

Each `constrain_*` kernel replaces the sample scatters of the non-empty clusters in `params`, whose
sizes are `sizes[j * stride]`, by the most likely ones that the structure allows. It returns whether
c binds. A common orientation is only improved, from that of the `previous` parameters.
"""

import math
from collections.abc import Callable

from ..._native.abi import Doubles, Struct
from ..._native.eigen import (
    combine_rows,
    compose,
    decompose,
    get_decomposition_size,
    get_eigen_scratch_size,
    pad_size,
    rotate_rows,
    sort_decomposition,
)
from ..._native.jit import inline, kernel
from ..._native.linalg import compute_trace, copy, dot_contiguous, fill, invert, invert_cholesky
from ..._native.workspace import Workspace
from .constraint import Constraint, clip_to_ratio
from .eigenvalues import get_eigenvalue_scratch_size

# Above this condition number, a bound that is computed from a Cholesky factor is unreliable.
_MAX_RELIABLE_RATIO = 1e13


class ScatterEstimator(Struct):
    constraint: Constraint
    fit_eigenvalues: Callable[[Constraint, Doubles, Doubles, int, int, Doubles, Doubles], bool]


def get_scratch_size(k: int, p: int, is_diagonal: bool) -> int:
    size = 2 * k + 2 * k * p + get_eigenvalue_scratch_size.py_func(k, p) + 8
    if is_diagonal:
        return size
    return size + (k + 2) * get_decomposition_size.py_func(p) + get_eigen_scratch_size(p)


@inline
def _split_scratch(workspace: Workspace) -> tuple[Doubles, Doubles, Doubles, Doubles]:
    """The non-empty clusters' sizes, sample variances and eigenvalues, and room for matrices."""
    k, p = workspace.k, workspace.p
    variances = workspace.scratch + 2 * k
    matrices_offset = 2 * k + 2 * k * p + get_eigenvalue_scratch_size(k, p)
    matrices = workspace.scratch + (matrices_offset + 7) // 8 * 8
    return workspace.scratch + k, variances, variances + k * p, matrices


@kernel
def _list_clusters(workspace: Workspace, params: Doubles, sizes: Doubles, stride: int) -> int:
    """Write the non-empty clusters' indices and sizes to `scratch`. Returns their count."""
    count = 0
    for j in range(workspace.k):
        if params[j * workspace.parameter_width] > 0.0:
            workspace.scratch[count], workspace.scratch[workspace.k + count] = j, sizes[j * stride]
            count += 1
    return count


@inline
def _get_scatter(workspace: Workspace, params: Doubles, index: int) -> Doubles:
    """Of a cluster that `_list_clusters` listed."""
    return params + (int(workspace.scratch[index]) * workspace.parameter_width + 1 + workspace.p)


@inline
def _fit_eigenvalues(estimator: ScatterEstimator, workspace: Workspace, count: int) -> bool:
    sizes, variances, values, _ = _split_scratch(workspace)
    p, scratch = workspace.p, values + workspace.k * workspace.p
    return estimator.fit_eigenvalues(
        estimator.constraint, variances, sizes, count, p, values, scratch
    )


@inline
def _scale_matrix(source: Doubles, factor: float, target: Doubles, p: int) -> None:
    for index in range(p * p):
        target[index] = factor * source[index]


@kernel
def constrain_diagonals(
    estimator: ScatterEstimator,
    workspace: Workspace,
    previous: Doubles,
    params: Doubles,
    sizes: Doubles,
    stride: int,
) -> bool:
    p, count = workspace.p, _list_clusters(workspace, params, sizes, stride)
    _, variances, values, _ = _split_scratch(workspace)
    for j in range(count):
        for a in range(p):
            variances[j * p + a] = max(_get_scatter(workspace, params, j)[a], 0.0)
    binds = _fit_eigenvalues(estimator, workspace, count)
    for j in range(count):
        copy(values + j * p, _get_scatter(workspace, params, j), p)
    return binds


@kernel
def _are_shapes_feasible(
    constraint: Constraint, workspace: Workspace, params: Doubles, count: int, volumes: Doubles
) -> bool:
    """Whether traces prove that no eigenvalue needs clipping, at a tenth of the eigenvalues' cost.

    If so, `volumes` holds the scatters' volumes.
    """
    p, inverse_root = workspace.p, _split_scratch(workspace)[3]
    max_ratio, upper, lower = min(constraint.max_shape_ratio, _MAX_RELIABLE_RATIO), 0.0, math.inf
    for j in range(count):
        scatter = _get_scatter(workspace, params, j)
        if constraint.bounds_determinants:
            upper, lower = 0.0, math.inf
        upper = max(upper, compute_trace(scatter, p))
        for a in range(p):
            lower = min(lower, scatter[a * p + a])
        if not (upper <= max_ratio * lower and lower >= constraint.min_variance):
            return False
        volumes[j], inverse_trace = math.exp(invert_cholesky(scatter, p, inverse_root) * 2 / p), 0.0
        for a in range(p):
            inverse_trace += dot_contiguous(inverse_root + a * p, inverse_root + a * p, a + 1)
        lower = min(lower, 1.0 / inverse_trace) if inverse_trace > 0.0 else 0.0
        if not (upper <= max_ratio * lower and lower >= constraint.min_variance):
            return False
    return True


@kernel
def constrain_free_axes(
    estimator: ScatterEstimator,
    workspace: Workspace,
    previous: Doubles,
    params: Doubles,
    sizes: Doubles,
    stride: int,
) -> bool:
    """Each scatter keeps its eigenvectors."""
    p, constraint = workspace.p, estimator.constraint
    count = _list_clusters(workspace, params, sizes, stride)
    sizes, variances, values, decompositions = _split_scratch(workspace)
    can_skip_eigenvalues = not constraint.has_equal_shapes and (
        constraint.bounds_determinants or not constraint.has_equal_volumes
    )
    if can_skip_eigenvalues and _are_shapes_feasible(
        constraint, workspace, params, count, variances
    ):
        copy(variances, values, count)
        binds = clip_to_ratio(values, sizes, count, constraint.max_volume_ratio, 0.0)
        for j in range(count if binds else 0):
            scatter = _get_scatter(workspace, params, j)
            _scale_matrix(scatter, values[j] / variances[j], scatter, p)
        return binds

    size = get_decomposition_size(p)
    scratch = decompositions + count * size
    for j in range(count):
        decompose(_get_scatter(workspace, params, j), p, decompositions + j * size, scratch)
        if constraint.has_equal_shapes:
            sort_decomposition(decompositions + j * size, p)
        copy(decompositions + j * size, variances + j * p, p)
    binds = _fit_eigenvalues(estimator, workspace, count)
    for j in range(count):
        is_changed = False
        for index in range(j * p, (j + 1) * p):
            is_changed |= values[index] != variances[index]
        if is_changed:
            vectors = decompositions + (j * size + pad_size(p))
            compose(values + j * p, vectors, p, _get_scatter(workspace, params, j), scratch)
    return binds


@kernel
def _rotate_scatter(
    scatter: Doubles, vectors: Doubles, p: int, out: Doubles, scratch: Doubles
) -> None:
    """out = vectors @ scatter @ vectors', with padded rows."""
    stride = pad_size(p)
    transposed, row = scratch, scratch + p * stride
    fill(transposed, 0.0, p * stride)
    for a in range(p):
        for b in range(p):
            transposed[a * stride + b] = vectors[b * stride + a]
    half_rotated = row + stride
    for a in range(p):
        combine_rows(transposed, stride, p, p, scatter + a * p, half_rotated + a * stride)
    for a in range(p):
        combine_rows(half_rotated, stride, p, p, vectors + a * stride, out + a * stride)


@kernel
def constrain_proportional(
    estimator: ScatterEstimator,
    workspace: Workspace,
    previous: Doubles,
    params: Doubles,
    sizes: Doubles,
    stride: int,
) -> bool:
    """The scatters are multiples of one matrix, which is fitted for the previous volumes."""
    p, constraint = workspace.p, estimator.constraint
    count, size = _list_clusters(workspace, params, sizes, stride), get_decomposition_size(p)
    sizes, variances, values, pooled = _split_scratch(workspace)
    decomposition, rotated, scratch = pooled + size, pooled + 2 * size, pooled + 3 * size
    fill(pooled, 0.0, p * p)
    total_size = 0.0
    for j in range(count):
        total_size += sizes[j]
    for j in range(count):
        scatter, factor = _get_scatter(workspace, params, j), sizes[j] / total_size
        if not constraint.has_equal_volumes:
            trace = compute_trace(_get_scatter(workspace, previous, j), p)
            factor /= max(trace, constraint.min_variance)
        for index in range(p * p):
            pooled[index] += factor * scatter[index]

    # If traces prove that the shape's bound does not bind, the eigenvalues are not needed.
    max_ratio = min(constraint.max_shape_ratio, _MAX_RELIABLE_RATIO)
    if max_ratio >= p * p:
        inverse, min_volume, max_volume = decomposition, math.inf, 0.0
        invert(pooled, p, inverse, scratch)
        for j in range(count):
            values[j] = dot_contiguous(_get_scatter(workspace, params, j), inverse, p * p) / p
        binds = clip_to_ratio(values, sizes, count, constraint.max_volume_ratio, 0.0)
        for j in range(count):
            min_volume, max_volume = min(min_volume, values[j]), max(max_volume, values[j])
        lower = 1.0 / compute_trace(inverse, p)
        if not constraint.bounds_determinants:
            max_ratio *= min_volume / max_volume
        upper = compute_trace(pooled, p)
        if upper <= max_ratio * lower and lower * min_volume >= constraint.min_variance:
            for j in range(count):
                _scale_matrix(pooled, values[j], _get_scatter(workspace, params, j), p)
            return bool(binds and not constraint.has_equal_volumes)

    decompose(pooled, p, decomposition, scratch)
    vectors = decomposition + pad_size(p)
    for j in range(count):
        if constraint.has_equal_volumes:
            copy(decomposition, variances + j * p, p)
        else:
            _rotate_scatter(_get_scatter(workspace, params, j), vectors, p, rotated, scratch)
            for a in range(p):
                variances[j * p + a] = max(rotated[a * pad_size(p) + a], 0.0)
    binds = _fit_eigenvalues(estimator, workspace, count)
    compose(values, vectors, p, pooled, scratch)
    for j in range(count):
        _scale_matrix(pooled, values[j * p] / values[0], _get_scatter(workspace, params, j), p)
    return binds


@kernel
def _sweep_common_axes(
    rotated: Doubles, vectors: Doubles, values: Doubles, sizes: Doubles, count: int, p: int
) -> None:
    """Rotate each pair of axes by the angle that is most likely for the given eigenvalues."""
    stride, size = pad_size(p), get_decomposition_size(p)
    for a in range(p):
        for b in range(a):
            # In the angle θ, the objective is a constant + along·cos 2θ − across·sin 2θ.
            along = across = 0.0
            for j in range(count):
                matrix = rotated + j * size
                weight = sizes[j] * (1.0 / values[j * p + a] - 1.0 / values[j * p + b])
                along += 0.5 * weight * (matrix[a * stride + a] - matrix[b * stride + b])
                across += weight * matrix[a * stride + b]
            if abs(across) <= 1e-15 * -along or (across == 0.0 and along == 0.0):
                continue
            angle = 0.5 * math.atan2(across, -along)
            cosine, sine = math.cos(angle), math.sin(angle)
            rotate_rows(vectors + a * stride, vectors + b * stride, stride, cosine, sine)
            for j in range(count):
                matrix = rotated + j * size
                rotate_rows(matrix + a * stride, matrix + b * stride, stride, cosine, sine)
                for offset in range(0, p * stride, stride):
                    first, second = matrix[offset + a], matrix[offset + b]
                    matrix[offset + a] = cosine * first - sine * second
                    matrix[offset + b] = sine * first + cosine * second


@kernel
def constrain_common_axes(
    estimator: ScatterEstimator,
    workspace: Workspace,
    previous: Doubles,
    params: Doubles,
    sizes: Doubles,
    stride: int,
) -> bool:
    """Common principal components, by one Jacobi sweep from the previous axes."""
    p, size = workspace.p, get_decomposition_size(workspace.p)
    count = _list_clusters(workspace, params, sizes, stride)
    sizes, variances, values, decomposition = _split_scratch(workspace)
    vectors, rotated = decomposition + pad_size(p), decomposition + size
    scratch = rotated + count * size
    # The previous scatters commute, so a generic combination of them has their eigenvectors.
    fill(rotated, 0.0, p * p)
    for j in range(count):
        scatter = _get_scatter(workspace, previous, j)
        factor = math.sqrt(2.0 + j) / max(compute_trace(scatter, p), 1e-300)
        for index in range(p * p):
            rotated[index] += factor * scatter[index]
    decompose(rotated, p, decomposition, scratch)
    for j in range(count):
        _rotate_scatter(_get_scatter(workspace, params, j), vectors, p, rotated + j * size, scratch)
    for is_swept in range(2):
        for j in range(count):
            for a in range(p):
                variances[j * p + a] = max(rotated[j * size + a * pad_size(p) + a], 0.0)
        binds = _fit_eigenvalues(estimator, workspace, count)
        if not is_swept:
            _sweep_common_axes(rotated, vectors, values, sizes, count, p)
    for j in range(count):
        compose(values + j * p, vectors, p, _get_scatter(workspace, params, j), scratch)
    return binds
