"""The rows of each cluster and the trimmed rows, with their weights."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._utils.typing import Array
from ..fit import TRIMMED


class Sample(NamedTuple):
    """Parallel arrays. The weights of a group's rows sum to the group's weight."""

    rows: Array
    groups: Array  # indices into `Groups.labels`
    weights: Array


class Groups:
    """The non-empty clusters in order, and then the trimmed rows, if there are any.

    A row whose label is below `TRIMMED`, or whose weight is 0, is in no group.
    """

    def __init__(self, row_labels: Array, weights: Array | None = None) -> None:
        self.row_labels, self.is_weighted = row_labels, weights is not None
        self.weights = np.ones(len(row_labels)) if weights is None else weights
        self.has_frequencies = weights is None or not (weights % 1).any()
        self.all_rows = np.flatnonzero((row_labels >= TRIMMED) & (self.weights > 0))
        used_labels = row_labels[self.all_rows]
        self.labels: list[int] = sorted(np.unique(used_labels).tolist(), key=lambda j: (j < 0, j))
        self.rows = [self.all_rows[used_labels == label] for label in self.labels]
        self.has_trimmed_rows = TRIMMED in self.labels
        self.cluster_count = len(self.labels) - self.has_trimmed_rows

    @cached_property
    def total_weights(self) -> Array:
        return np.array([self.weights[rows].sum() for rows in self.rows])

    def draw_sample(self, max_size: int) -> Sample:
        """A seeded sample, in which a large group is drawn in proportion to its rows' weights."""
        rng, parts = np.random.default_rng(0), []
        size = max_size if len(self.all_rows) <= max_size else 1 + max_size // len(self.labels)
        for index, rows in enumerate(self.rows):
            weights = self.weights[rows]
            if len(rows) > size:
                step = self.total_weights[index] / size
                draws = (np.arange(size) + rng.random(size)) * step
                positions = np.searchsorted(weights.cumsum()[:-1], draws)
                rows, weights = rows[positions], np.full(size, step)
            parts.append((rows, np.full(len(rows), index), weights))
        return Sample(*map(np.concatenate, zip(*parts, strict=True)))
