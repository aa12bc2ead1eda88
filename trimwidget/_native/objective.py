"""The objective of a model whose row scores add up."""

from .abi import Opaque
from .jit import kernel
from .simd import WIDTH, load, reduce_sum, splat, where
from .workspace import Workspace


@kernel
def sum_kept_scores(hyperparameters: Opaque, workspace: Workspace, first: int, last: int) -> float:
    total = splat(0.0)
    for row in range(first * WIDTH, last * WIDTH, WIDTH):
        kept = load(workspace.kept_weights, row)
        total += where(kept > 0.0, kept * load(workspace.scores, row), 0.0)
    return reduce_sum(total)


@kernel
def keep_log_likelihood(objective: float, kept_weight: float) -> float:
    """`to_log_likelihood` for an objective that already is one."""
    return objective
