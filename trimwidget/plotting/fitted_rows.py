"""A fit together with its rows, column names and colours: the input of every plot."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np

from .._utils.cluster_names import (
    ClusterNames,
    check_cluster_names,
    format_cluster,
    mention_cluster,
)
from .._utils.typing import Array
from ..data import Data
from ..fit import Fit
from ..inputs import check_training_rows
from ..models import Region
from ..models.contours import compute_contours
from ..tables import Scaling
from .palette import get_cluster_colour

OUTLINES = {"contour": "95% contours", "region": "Kept region"}
_INCOMPLETE_MASKS: WeakKeyDictionary[Data, Array] = WeakKeyDictionary()


def get_incomplete_mask(data: Data) -> Array:
    """(n,), true for the rows that have a missing cell."""
    if not data.has_missing_cells:
        return np.zeros(data.n, bool)
    if data not in _INCOMPLETE_MASKS:
        _INCOMPLETE_MASKS[data] = np.isnan(data.values).any(axis=1)
    return _INCOMPLETE_MASKS[data]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FittedRows(ABC):
    fit: Fit
    data: Data
    max_posteriors: Array  # (n,)
    colour_indices: tuple[int, ...] = ()  # each cluster's index in the palette
    cluster_names: ClusterNames = frozendict()  # those that the user gave; untrusted text
    shows_region: bool = True

    @property
    @abstractmethod
    def scaling(self) -> Scaling: ...

    @property
    @abstractmethod
    def names(self) -> tuple[str, ...]: ...

    @property
    def colours(self) -> list[str]:
        """Each cluster's colour, as #rrggbb."""
        return [get_cluster_colour(index) for index in self.colour_indices]

    @property
    def clusters(self) -> list[int]:
        """The clusters that are not empty."""
        return np.flatnonzero(self.fit.weights > 0).tolist()

    def format_cluster(self, label: int) -> str:
        """The cluster's name, "Cluster 2" if it has none, or "Trimmed" for the label −1."""
        return format_cluster(label, self.cluster_names)

    def mention_cluster(self, cluster: int) -> str:
        """`format_cluster` for the middle of a sentence."""
        return mention_cluster(cluster, self.cluster_names)

    @property
    def has_imputed_cells(self) -> bool:
        return self.data.has_missing_cells or self.fit.family.trims_cells

    def impute_rows(self, rows: Array | slice = slice(None)) -> Array:
        """The values of `rows`, with missing and trimmed cells at their conditional means."""
        if not self.has_imputed_cells:
            return self.data.values[rows]
        is_whole = isinstance(rows, slice) and rows == slice(None)  # `data` is already tiled
        return self.fit.impute(self.data if is_whole else self.data.values[rows])

    def find_rows_with_trimmed_cells(self) -> Array:
        """The indices of the rows, kept or trimmed, that have a trimmed cell."""
        if not self.fit.family.trims_cells:
            return np.empty(0, np.intp)
        return np.flatnonzero(self.fit.cell_mask.any(axis=1))

    def get_region(self, basis: Array, outline: str = "contour") -> Region:
        """The outlines in the coordinates `values @ basis`, which use no categorical column.

        The kept region has an outline only if every column is continuous. Two such columns always
        give it.
        """
        fit, data = self.fit, self.data
        if data.encoding is None and (outline == "region" or fit.p <= 2):
            return fit.region(basis)
        covariances = fit.numeric_moments[1]
        return compute_contours(
            fit.family.continuous, fit.parameters, covariances, basis[data.numeric_columns]
        )


class ModelRows(FittedRows):
    """The rows of a fitted estimator, outside the explorer."""

    @classmethod
    def from_model(cls, model: Any, X: Any, sample_weight: Any = None) -> Self:
        fit, data = check_training_rows(model, X, sample_weight)
        max_posteriors = np.nan_to_num(fit.compute_certainty(data))
        names = check_cluster_names(getattr(model, "cluster_names_", {}), fit.k)
        return cls(
            fit=fit,
            data=data,
            max_posteriors=max_posteriors,
            colour_indices=tuple(range(fit.k)),
            cluster_names=names,
        )

    @property
    def scaling(self) -> Scaling:
        return self.data.scaling

    @property
    def names(self) -> tuple[str, ...]:
        if self.data.names is None:
            return tuple(f"Column {j}" for j in range(self.data.p))
        return tuple(map(str, self.data.names))
