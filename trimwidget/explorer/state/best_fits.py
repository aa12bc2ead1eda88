"""Fits that were found outside the default search: grid cells, rivals and thorough searches."""

from collections.abc import Hashable
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from ...data import Data
from ...diagnostics.solution import is_improvement
from ...fit import Fit
from ...models.family import Parameters
from .settings import make_cache_key
from .table import Revision, TableState


class StoredFit(NamedTuple):
    signed_objective: float  # higher is better
    parameters: Parameters

    @classmethod
    def from_fit(cls, fit: Fit, data: Data) -> StoredFit:
        return cls(fit.compute_signed_objective(data), fit.parameters)

    def is_better_than(self, other: StoredFit) -> bool:
        return is_improvement(self.signed_objective, other.signed_objective)


class BestFits:
    """The best stored fit for each table and settings. It holds no rows, so it needs no bound."""

    def __init__(self) -> None:
        self._fits: WeakKeyDictionary[Revision, dict[Hashable, StoredFit]] = WeakKeyDictionary()

    def get(self, table: TableState, settings: dict[str, Any]) -> StoredFit | None:
        return self._fits.get(table.revision, {}).get(_make_key(table, settings))

    def add(self, table: TableState, settings: dict[str, Any], fit: StoredFit) -> None:
        stored = self.get(table, settings)
        if stored is None or not stored.is_better_than(fit):
            self._fits.setdefault(table.revision, {})[_make_key(table, settings)] = fit


def _make_key(table: TableState, settings: dict[str, Any]) -> Hashable:
    return table.selection_key, table.scaling_key, make_cache_key(settings)
