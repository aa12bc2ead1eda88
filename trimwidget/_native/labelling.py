"""Labels and cluster sizes after an E-step and trimming."""

import math

from .abi import Doubles, Int64s
from .jit import kernel
from .simd import WIDTH, load, maximum, minimum, reduce_max, reduce_min, splat, where
from .workspace import Workspace


@kernel
def assign_labels(
    workspace: Workspace, row_count: int, labels: Int64s, sizes: Int64s, boundary: Doubles
) -> None:
    """Trimmed rows get −1. `boundary` gets the lowest kept score and the highest trimmed one.

    Rows of weight 0 take no part in trimming, and are labelled as new rows would be.
    """
    scores, weights, kept = workspace.scores, workspace.weights, workspace.kept_weights
    low, high = splat(math.inf), splat(-math.inf)
    for row in range(0, workspace.tile_count * WIDTH, WIDTH):
        score, is_kept = load(scores, row), load(kept, row) > 0.0
        low = minimum(where(is_kept, score, math.inf), low)
        high = maximum(where(is_kept | (load(weights, row) == 0.0), -math.inf, score), high)
    threshold = reduce_min(low)
    for row in range(row_count):
        has_label = int((kept[row] > 0.0) | ((weights[row] == 0.0) & (scores[row] >= threshold)))
        cluster = int(workspace.assignments[row])
        sizes[cluster] += has_label
        labels[row] = (cluster + 1) * has_label - 1
    boundary[0], boundary[1] = threshold, reduce_max(high)
