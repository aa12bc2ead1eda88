"""The kinds of candidate that the search proposes, which a model's initialization may refine."""

# Starts, which ignore the parent: equal spheres on distant rows, and clusters fitted to row
# subsets.
DISTANT_START, SUBSET_START = 0, 1
# Moves from a parent: relocate a cluster to poorly fitted rows, split a cluster, copy the parent
# for a run with perturbed weights, and relocate a cluster to the kept row with the lowest score.
RELOCATE, SPLIT, COPY, RELOCATE_TO_WORST = 2, 3, 4, 5
