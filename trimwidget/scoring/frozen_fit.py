"""A `Fit` without its rows, rebuilt from its parameters and the statistics that scoring needs."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._utils.typing import Array
from .._utils.validation import check_integer
from ..data import Data, StandardizedData, Standardizer
from ..estimators.base import TrimmedClustering
from ..estimators.restoration import get_calibration_values, replace_calibration, restore_fit
from ..fit import Fit
from ..models.categorical.family import add_discrete_columns
from ..preprocessing.preprocessor import Preprocessor

# A row on a threshold must stay kept after the parameters' conversion of units, on any processor.
_THRESHOLD_RTOL, _THRESHOLD_ATOL = 1e-9, 1e-12


def describe_scoring(fit: Fit, data: Data) -> dict[str, Any]:
    """The `scoring` argument of `make_frozen_fit`, for a fit of `data`. None is infinity."""
    standardizer, calibration = fit.standardizer, fit._calibration or fit.calibrate()
    return {
        "centre": standardizer.centre,
        "scale": standardizer.scale,
        "spread": standardizer.spread,
        "column_ranges": fit.column_ranges,
        "robust_ranges": [x if np.isfinite(x) else None for x in data.robust_ranges.tolist()],
        "level_frequencies": data.level_frequencies if data.encoding else [],
        "sample_size": data.sample_size,
        "kept_weight": fit.kept_weight,
        "has_missing_numbers": data.has_missing_numbers,
        "variance": fit._variance,
        "min_kept_score": fit._min_kept_score,
        "min_cell_gains": fit._min_cell_gains,
        "calibration": get_calibration_values(calibration),
    }


class _Statistics(Data):
    """The statistics of the fitted rows, to which a family adapts, over one placeholder row."""

    def __init__(self, preprocessor: Preprocessor, scoring: Mapping[str, Any]) -> None:
        names = preprocessor.names
        super().__init__(np.zeros((1, len(names))), None, names, preprocessor=preprocessor)
        p, level_count = (
            self.numeric_count,
            self.encoding.level_counts.sum() if self.encoding else 0,
        )
        centre, scale, spread = (_read_array(scoring, k, p) for k in ("centre", "scale", "spread"))
        if (scale <= 0).any():
            raise ValueError("scale must be positive")
        self._standardizer = Standardizer(centre, scale, spread, self.encoding)
        self.robust_ranges = _read_array(scoring, "robust_ranges", p, null_value=np.inf)
        self.level_frequencies = _read_array(scoring, "level_frequencies", level_count)
        self.sample_size = float(scoring["sample_size"])
        self.has_missing_numbers = bool(scoring["has_missing_numbers"])

    def standardize(self, per_column: bool = False) -> StandardizedData:
        tiles = self.tile(self._standardizer)
        return StandardizedData(self._standardizer, tiles, tiles)


@dataclass(frozen=True, eq=False)
class _FrozenFit(Fit):
    """Stores the totals that a `Fit` computes from its per-row arrays."""

    stored_row_count: int
    stored_trimmed_count: int
    stored_variance: float

    @property
    def row_count(self) -> int:
        return self.stored_row_count

    @property
    def n_trimmed(self) -> int:
        return self.stored_trimmed_count

    @cached_property
    def _variance(self) -> float:
        return self.stored_variance


@dataclass(frozen=True, eq=False)
class _BatchTrimmedFit(_FrozenFit):
    """A fit whose thresholds were not stored. It trims the fraction alpha of the rows it gets."""

    estimator: Any = field(repr=False)

    def _apply(self, X: ArrayLike | Data) -> tuple[Fit, Data]:
        data = X if isinstance(X, Data) else Data(X)
        try:
            return restore_fit(self.estimator, data, self.parameters), data
        except ValueError as error:
            raise ValueError(
                f"The model has no trimming threshold, and cannot derive one from {data.n:,} "
                "row(s). Label more rows at once, or save the model again from its fitted table."
            ) from error

    def predict(self, X: ArrayLike | Data) -> Array:
        return self._apply(X)[0].labels

    def posteriors(self, X: ArrayLike | Data) -> Array:
        return Fit.posteriors(*self._apply(X))

    def find_trimmed_cells(self, X: ArrayLike | Data) -> Array:
        return self._apply(X)[0].cell_mask


def make_frozen_fit(
    estimator: TrimmedClustering, preprocessor: Preprocessor, stored: Mapping[str, Any]
) -> tuple[Fit, Data]:
    """The fit of a parameters file, whose per-row arrays are empty, and a `Data` for `adopt`."""
    scoring = stored.get("scoring") or _make_neutral_scoring(len(preprocessor.names))
    data = _Statistics(preprocessor, scoring)
    standardizer, k, p = data.standardize().standardizer, estimator.n_clusters, data.numeric_count
    family = estimator._make_family_for(data, [stored["parameters"]]).adapt_to(data)
    family = add_discrete_columns(family, data)
    template = family.from_moments(np.ones(k), np.zeros((k, p)), np.tile(np.eye(p), (k, 1, 1)))
    parameters = {
        name: _read_array(stored["parameters"], name, *array.shape)
        for name, array in template.items()
    }
    if not parameters["weights"].max() > 0:
        raise ValueError("weights must have a positive value")
    min_score, no_rows = float(scoring["min_kept_score"]), np.empty(0, np.intp)
    if stored.get("scoring") and not np.isfinite(min_score):
        raise ValueError("min_kept_score must be finite")
    fields: dict[str, Any] = {
        "family": family,
        "alpha": float(estimator.alpha),
        "objective": float(stored["objective"]["value"]),
        "scaled_objective": np.nan,
        "converged": bool(stored["converged"]),
        "binds": stored.get("binds"),
        "sizes": _read_array(stored["rows"], "by_cluster", k).astype(int),
        "stored_row_count": check_integer("rows.fitted", stored["rows"]["fitted"], 1, 2**62),
        "stored_trimmed_count": int(stored["rows"]["trimmed"]),
        "stored_variance": float(scoring["variance"]),
        "kept_weight": float(scoring["kept_weight"]),
        "column_ranges": _read_array(scoring, "column_ranges", p),
        "standardizer": standardizer,
        "params": family.pack(parameters, standardizer),
        "_min_kept_score": min_score - _THRESHOLD_RTOL * abs(min_score) - _THRESHOLD_ATOL,
        "_max_trimmed_score": -np.inf,
        "_min_cell_gains": _read_array(scoring, "min_cell_gains", p) * (1 + _THRESHOLD_RTOL),
        **{"n_iter": 0, "agreement": (0, 0), "notes": (), "_rival_params": ()},
        **dict.fromkeys(("labels", "kept", "_scores", "_assignments"), no_rows),
        **dict.fromkeys(("sampled", "index", "_calibration", "_cell_mask")),
    }
    fit = (
        _FrozenFit(**fields)
        if stored.get("scoring")
        else _BatchTrimmedFit(**fields, estimator=estimator)
    )
    calibration = replace_calibration(fit.calibrate(), scoring["calibration"])
    return replace(fit, _calibration=calibration), data


def _make_neutral_scoring(p: int) -> dict[str, Any]:
    """For a file without `scoring`, whose p columns are all continuous."""
    return (
        dict.fromkeys(("scale", "spread", "column_ranges", "robust_ranges"), np.ones(p))
        | dict.fromkeys(("sample_size", "kept_weight", "variance", "min_kept_score"), np.nan)
        | {"centre": np.zeros(p), "min_cell_gains": np.full(p, np.finfo(float).max / 2)}
        | {"level_frequencies": [], "has_missing_numbers": False, "calibration": {}}
    )


def _read_array(
    values: Mapping[str, Any], name: str, *shape: int, null_value: float | None = None
) -> Array:
    """Validate `values[name]`, as the kernels do not check bounds."""
    array = np.array(values[name], float)
    has_shape = array.shape == shape or (not array.size and 0 in shape)
    if not has_shape or (null_value is None and not np.isfinite(array).all()):
        raise ValueError(f"{name} must hold finite numbers of shape {tuple(map(int, shape))}")
    return np.nan_to_num(array, nan=null_value or 0.0).reshape(shape)
