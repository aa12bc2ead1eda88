"""Posterior probabilities from the clusters' log densities."""

from .abi import Doubles
from .jit import inline, kernel
from .simd import WIDTH, Vector, exp, load, log, maximum, splat, store
from .workspace import Workspace


@inline
def get_cluster_scores(workspace: Workspace, tile: int) -> Doubles:
    """Where the E-step writes a tile's k cluster scores."""
    return workspace.cluster_scores + workspace.stores_cluster_scores * tile * workspace.k * WIDTH


@inline
def apply_softmax(logits: Doubles, k: int, best: Vector, scale: float, out: Doubles) -> Vector:
    """Write softmax(scale · logits) for one tile. Returns Σ exp(scale · (logit − best))."""
    total = splat(0.0)
    for offset in range(0, k * WIDTH, WIDTH):
        term = exp((load(logits, offset) - best) * scale)
        store(out, offset, term)
        total += term
    total = maximum(total, 1.0)
    inverse = 1.0 / total
    for offset in range(0, k * WIDTH, WIDTH):
        store(out, offset, load(out, offset) * inverse)
    return total


@inline
def store_row_scores(
    workspace: Workspace, tile: int, best: Vector, assignment: Vector, is_mixture: bool
) -> None:
    """End a tile's E-step, given the best of its cluster scores and that cluster's index."""
    if is_mixture and not workspace.stores_cluster_scores:
        k = workspace.k
        responsibilities = workspace.responsibilities + tile * k * WIDTH
        best += log(apply_softmax(workspace.cluster_scores, k, best, 1.0, responsibilities))
    if workspace.has_score_offsets and not workspace.stores_cluster_scores:
        best += load(workspace.score_offsets, tile * WIDTH)
    store(workspace.scores, tile * WIDTH, best)
    store(workspace.assignments, tile * WIDTH, assignment)


@kernel
def compute_posteriors(
    workspace: Workspace, scale: float, posteriors: Doubles, max_posteriors: Doubles
) -> None:
    """From stored cluster scores, which `scale` converts to log densities up to a constant."""
    k = workspace.k
    for tile in range(workspace.tile_count):
        best, offset = load(workspace.scores, tile * WIDTH), tile * k * WIDTH
        total = apply_softmax(
            workspace.cluster_scores + offset, k, best, scale, posteriors + offset
        )
        store(max_posteriors, tile * WIDTH, 1.0 / total)
