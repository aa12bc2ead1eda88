"""A fit with everything that is needed to draw it."""

from collections import OrderedDict
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from ...data import Data
from ...estimators.restoration import make_fitted_model
from ...fit import Fit
from ...plotting.fitted_rows import FittedRows
from ...tables import Prepared, Scaling

MATCHING_SAMPLE_SIZE = 5_000
_FALLBACK_WEIGHT, _LOW_INDEX_PREFERENCE = 1e-4, 1e-8  # relative to one shared row
_MAX_CACHE_BYTES = 200_000_000
_MAX_CACHE_ENTRIES = 256
_BYTES_PER_ROW = 52  # a fit's arrays, with those it makes on demand, and max_posteriors


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Picture(FittedRows):
    """What the views show at one moment. Its table and settings are those of its fit."""

    prepared: Prepared
    settings: dict[str, Any]  # as `State.update` and `State.show_fit` take them
    estimator: Any  # unfitted; fitting it to `data` gives a settled picture's fit
    settled: bool  # False for a preview
    elapsed_seconds: float

    @property
    def scaling(self) -> Scaling:
        return self.prepared.scaling

    @property
    def names(self) -> tuple[str, ...]:
        return self.prepared.names

    def to_model(self) -> Any:
        """The fit as a fitted estimator, whose methods take rows in the original units."""
        parameters = self.prepared.estimator_parameters
        model = make_fitted_model(self.estimator, self.fit, self.data, parameters)
        model.skipped_columns_ = dict(self.prepared.skipped)
        model.cluster_names_ = dict(self.cluster_names)
        return model


def to_fit_indices(prepared: Prepared, positions: list[int]) -> np.ndarray:
    """Convert positions in the frame to indices into a fit's arrays, dropping unfitted rows."""
    indices = np.searchsorted(prepared.rows, positions).clip(max=len(prepared.rows) - 1)
    return indices[prepared.rows[indices] == positions]


def match_colour_indices(
    previous: Picture | None, fit: Fit, data: Data, fallback: Picture | None = None
) -> tuple[int, ...]:
    """Palette indices that maximize the number of rows that keep their `previous` colour.

    `fallback` breaks ties, such as those between clusters that `previous` does not have.
    """
    if previous is None and fallback is None:
        return tuple(range(fit.k))
    references = [(previous, 1.0), (fallback, _FALLBACK_WEIGHT)]
    colour_count = max([fit.k, *(max(old.colour_indices) + 1 for old, _ in references if old)])
    costs = np.tile(_LOW_INDEX_PREFERENCE * np.arange(colour_count), (fit.k, 1))
    for reference, weight in references:
        if reference is not None:
            costs -= weight * _count_shared_rows(reference, fit, data, colour_count)
    return tuple(linear_sum_assignment(costs)[1].tolist())


def _count_shared_rows(previous: Picture, fit: Fit, data: Data, colour_count: int) -> np.ndarray:
    """(k, colour_count): the sampled rows of each cluster of `fit`, by colour in `previous`."""
    rows = np.arange(min(data.n, MATCHING_SAMPLE_SIZE))
    if data.n > MATCHING_SAMPLE_SIZE:
        rows = np.random.default_rng(0).integers(data.n, size=MATCHING_SAMPLE_SIZE)
    if previous.data is data:
        previous_labels, was_kept = previous.fit.get_nearest(rows), previous.fit.labels[rows] >= 0
    else:
        previous_labels = previous.fit.predict(data.values[rows])
        was_kept = previous_labels >= 0
    # Trimmed rows only break ties, so a cluster that was fully trimmed regains its colour.
    votes = np.where(was_kept & (fit.labels[rows] >= 0), 1.0, 0.01 * (previous_labels >= 0))
    cells = (
        fit.get_nearest(rows) * colour_count + np.array(previous.colour_indices)[previous_labels]
    )
    return np.bincount(cells, votes, fit.k * colour_count).reshape(fit.k, colour_count)


class PictureCache:
    """A least-recently-used cache of settled pictures, bounded in count and in memory."""

    def __init__(self) -> None:
        self._pictures: OrderedDict[Hashable, Picture] = OrderedDict()

    def get(self, key: Hashable) -> Picture | None:
        if key in self._pictures:
            self._pictures.move_to_end(key)
        return self._pictures.get(key)

    def put(self, key: Hashable, picture: Picture) -> None:
        self._pictures[key] = picture
        capacity = min(
            _MAX_CACHE_ENTRIES, max(2, _MAX_CACHE_BYTES // (_BYTES_PER_ROW * picture.data.n))
        )
        while len(self._pictures) > capacity:
            self._pictures.popitem(last=False)

    def clear(self) -> None:
        self._pictures.clear()
