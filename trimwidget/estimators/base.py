"""What all estimators share: validation, the calls into the search, and prediction."""

import math
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data
lazy import pandas as pd

from .._utils.threads import get_thread_count
from .._utils.typing import Array
from .._utils.validation import (
    MAX_CLUSTERS,
    check_fraction,
    check_integer,
    check_option,
    make_generator,
)
from ..data import Data, fill_masked_cells
from ..fit import NO_CLUSTER, TRIMMED, Fit
from ..models import Family
from ..models.categorical.family import add_discrete_columns
from ..models.likelihood import compute_aic, compute_bic, compute_trimmed_log_likelihood
from ..models.missing.calibration import Calibration
from ..models.options import Option
from ..reporting.summary import FitSummary, summarize_estimator
from ..search import EFFORTS, Problem, Search
from ..search.problem import Start
from ..search.reference import make_reference_fit
from .columns import (
    FitWarning,
    has_column_names,
    prepare_new_rows,
    prepare_training_rows,
    prepare_training_table,
    reads_table,
    tabulate_levels,
    to_user_rows,
)
lazy from ..preprocessing.scale_choice import Scale

_MAX_RECALIBRATIONS = 5
_OBJECTIVE_TOLERANCE = 1e-3  # relative
# `predict` warns if it trims more than this fraction of at least this many rows.
_MAX_TRIMMED_FRACTION, _MIN_CHECKED_ROWS = 0.9, 5
_MIN_SCALED_RANGE = 0.02  # it also warns if the median scaled column has a smaller range

# Receives the completed fraction, and may raise to cancel.
type FitCallback = Callable[[float], None] | None


class Optimum(dict[str, Array]):
    """Parameters as `init`, with the objective that they reach on the rows that they came from."""

    def __init__(self, parameters: Mapping[str, Array], objective: float) -> None:
        super().__init__({name: np.asarray(value) for name, value in parameters.items()})
        self.objective = objective

    def __reduce__(self) -> tuple[Any, ...]:
        return Optimum, (dict(self), self.objective)

    def is_reached_by(self, fit: Fit) -> bool:
        unit = max(abs(self.objective), fit.kept_weight * fit.family.has_density)
        return abs(fit.objective - self.objective) <= _OBJECTIVE_TOLERANCE * unit


def _is_scaled_twice(data: Data) -> bool:
    """Whether distinct rows shrink to nearly one point under a scaling that divides them."""
    if data.preprocessor is None or data.scaling.spreads.max() <= 1:
        return False
    numbers = data.numbers
    ranges = np.fmax.reduce(numbers) - np.fmin.reduce(numbers)
    return bool((ranges > 0).any() and np.median(ranges[ranges > 0]) < _MIN_SCALED_RANGE)


class TrimmedClustering(ClusterMixin, BaseEstimator, ABC):
    """A clustering that excludes the fraction `alpha` of the rows that fits worst.

    Parameters
    ----------
    n_clusters : int
    alpha : float
        0 <= alpha < 1. Exactly ceil(n·alpha) rows are trimmed.
    columns : list of names or positions, optional
        The columns of a table to fit. By default, all but `weight`.
    column_types : dict, optional
        From column name to "continuous", "ordinal", "categorical" or "zero_inflated". By default
        text, Booleans and categories are categorical, and ordered categories are ordinal.
    scale : {"none", "auto", "robust", "standard", "log"}, dict or Scaling
        A dict from column name to "none", "log" or "asinh" is applied before robust scaling.
        Methods take rows in the original units and give likelihoods in them. Fitted parameters,
        `init` and the distances of trimmed k-means are in the scaled units.
    weight : str, optional
        A column of frequencies, which `sample_weight` overrides.
    missing : {"keep", "drop"}
        Whether incomplete rows are fitted.
    missing_codes : dict or "auto", optional
        For each column, the values that stand for a missing cell.
    fractional : bool
        Trim the weight n·alpha exactly, keeping the boundary row in part.
    effort : {"quick", "normal", "wide", "thorough"}
        How long to search for the best fit.
    init : None, (k, p) centres, or a dictionary like `fit_.parameters`
        If given, EM runs from this start and there is no search.
    random_state : None, int or a NumPy generator
    n_jobs : int or None
        The number of threads, on which the result does not depend. None uses the `n_jobs` of an
        enclosing `joblib.parallel_config`, and otherwise every core.

    Attributes
    ----------
    labels_ : (n,) cluster indices, in the order of the centres' first column; −1 for a trimmed
        row, and −2 for a row with no observed cell or that was left out
    category_probabilities_ : for each categorical or zero-inflated column, a (k, levels) frame.
        The other fitted parameters describe the columns that are not categorical.
    skipped_columns_ : for each column of the table that was not fitted, the reason
    cluster_names_ : a dict from cluster index to name, for tables and figures; empty after `fit`
    objective_, converged_, n_iter_
    fit_ : the `Fit`, which holds everything else
    """

    options: ClassVar[tuple[Option, ...]]

    n_clusters: int
    alpha: float
    columns: Any
    column_types: Any
    scale: Scale
    weight: Any
    missing: str
    missing_codes: Any
    fractional: bool
    effort: str
    init: Any
    random_state: Any
    n_jobs: int | None

    @abstractmethod
    def _make_family(self) -> Family:
        """Validate the model's own parameters, and return the model."""

    @abstractmethod
    def _set_fitted_parameters(self, fit: Fit, data: Data) -> None:
        """Set the model's own fitted attributes."""

    def check_settings(self) -> Family:
        """Return the model, or raise a ValueError that gives a parameter's valid range."""
        check_integer("n_clusters", self.n_clusters, 1, MAX_CLUSTERS)
        check_fraction("alpha", self.alpha)
        check_option("fractional", self.fractional, (False, True))
        check_option("effort", self.effort, EFFORTS)
        if self.n_jobs is not None and not check_integer("n_jobs", self.n_jobs, -1024, 1024):
            raise ValueError("n_jobs=0 is not valid: use a number of threads, or None for all.")
        return self._make_family()

    def check_data(self, data: Data) -> Family:
        """Return the model for these rows, or raise what a fit would raise before its search."""
        return self._make_problem(data, (), None).family

    def _make_family_for(self, data: Data, starts: Sequence[Start]) -> Family:
        """Overridden by a model that depends on the starts."""
        return self.check_settings()

    def _make_problem(
        self, data: Data, starts: Sequence[Start], calibration: Calibration | None
    ) -> Problem:
        family = add_discrete_columns(self._make_family_for(data, starts).adapt_to(data), data)
        k = int(self.n_clusters)
        alpha = float(self.alpha)
        thread_count = get_thread_count(self.n_jobs)
        return Problem(family, data, k, alpha, self.fractional, thread_count, calibration)

    def _make_search(
        self,
        data: Data,
        starts: Sequence[Start] = (),
        progress_callback: FitCallback = None,
        *,
        is_preview: bool = False,
    ) -> Search:
        """For incomplete rows, scores are calibrated on a preview, from the first start if any."""
        problem, rng = self._make_problem(data, starts, None), make_generator(self.random_state)
        if data.is_incomplete:
            reference = make_reference_fit(problem, starts[0] if starts else None, is_preview)
            problem = self._make_problem(data, starts, reference.calibrate(data))
        return Search(problem, rng, progress_callback)

    def _recalibrate(self, data: Data, fit: Fit, progress_callback: FitCallback) -> Fit:
        """Calibrate incomplete rows on the fit itself and converge, until the labels repeat."""
        if not data.is_incomplete:
            return fit
        result, callback = fit, progress_callback and (lambda _: progress_callback(1.0))
        for _ in range(_MAX_RECALIBRATIONS if fit.alpha else 1):
            previous, problem = result, self._make_problem(data, [result], result.calibrate(data))
            result = Search(problem, make_generator(0), callback).converge(previous)
            if np.array_equal(result.labels, previous.labels):
                break
        return replace(result, agreement=fit.agreement, _rival_params=fit._rival_params)

    def solve(
        self, data: Data, starts: Sequence[Start] = (), progress_callback: FitCallback = None
    ) -> Fit:
        """The result of `fit`, without warnings and without changing the estimator.

        `starts` are earlier fits, of any model and settings, to try as well (not with `init`).
        `progress_callback` is called often with the fraction done, and may raise to cancel.
        """
        data = prepare_training_rows(self, data) if reads_table(self) else data
        return self._solve_scaled(data, starts, progress_callback)

    def _solve_scaled(self, data: Data, starts: Sequence[Start], callback: FitCallback) -> Fit:
        if isinstance(self.init, Optimum):  # other rows or settings need a search
            with suppress(ValueError):
                if self.init.is_reached_by(fit := self._converge(data, callback)):
                    return fit
        elif self.init is not None:
            return self._converge(data, callback)
        return self._search(data, starts, callback)

    def _converge(self, data: Data, callback: FitCallback) -> Fit:
        fit = self._make_search(data, [self.init], callback).converge(self.init)
        return self._recalibrate(data, fit, callback)

    def _search(self, data: Data, starts: Sequence[Start], callback: FitCallback) -> Fit:
        fit = self._make_search(data, starts, callback).run(EFFORTS[self.effort], starts)
        return self._recalibrate(data, fit, callback)

    def refine(
        self, data: Data, starts: Sequence[Start], progress_callback: FitCallback = None
    ) -> Fit:
        """The best of the starts, each run to convergence, with no search."""
        fit = self._make_search(data, starts, progress_callback).refine(starts)
        return self._recalibrate(data, fit, progress_callback)

    def preview(self, data: Data, previous: Fit | None = None) -> Fit:
        """A few iterations from an earlier fit, on a sample of many rows, applied to all rows."""
        starts = [] if previous is None else [previous]
        return self._make_search(data, starts, is_preview=True).preview(previous)

    def evaluate(self, data: Data) -> Fit:
        """The parameters of `init` applied to the rows, with no iteration."""
        return next(self._make_search(data, [self.init]).iterate(self.init))

    def steps(self, data: Data, centres: ArrayLike | None = None) -> Iterator[Fit]:
        """A start, random or at (k, p) centres, and then each EM iterate from it."""
        return self._make_search(data).iterate(None if centres is None else np.asarray(centres))

    def adopt(self, fit: Fit, data: Data) -> Self:
        """Set the fitted attributes from a `Fit` of `data`."""
        self.fit_, self.n_features_in_, self.preprocessor_ = fit, fit.p, data.preprocessor
        if data.preprocessor is not None:
            self.feature_names_in_ = np.array(data.preprocessor.names, dtype=object)
        self.labels_, self.objective_ = data.expand_rows(fit.labels, NO_CLUSTER), fit.objective
        self.skipped_columns_: dict[str, str] = {}
        self.cluster_names_: dict[int, str] = {}
        self.converged_, self.n_iter_ = fit.converged, fit.n_iter
        self._set_fitted_parameters(fit, data)
        return self

    @property
    def category_probabilities_(self) -> dict[str, pd.DataFrame]:
        check_is_fitted(self, "fit_")
        return tabulate_levels(self.fit_, self.preprocessor_)

    def _validate_rows(self, X: Any, sample_weight: ArrayLike | None, reset: bool) -> Data:
        is_plain = type(X) is np.ndarray and X.dtype == float and X.ndim == 2 and X.size > 0
        if is_plain and reset:  # scikit-learn's checks would take a tenth of a small fit's time
            self.__dict__.pop("feature_names_in_", None)
            return Data(X, sample_weight)
        X = fill_masked_cells(X)
        values = validate_data(self, X, dtype=float, ensure_all_finite=False, reset=reset)
        index = X.index if hasattr(X, "iloc") else None
        return Data(values, sample_weight, getattr(X, "columns", None), index=index)

    def fit(self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Fit a table or an array. `sample_weight` holds frequencies; `y` is ignored."""
        if reads_table(self, X):
            prepared = prepare_training_table(self, X, sample_weight)
            data, skipped = prepared.to_data(), prepared.skipped
        else:
            data, skipped = self._validate_rows(X, sample_weight, reset=True), {}
        fit = self._solve_scaled(data, (), None)
        for note in fit.notes:
            warnings.warn(note, FitWarning, stacklevel=2)
        if not fit.converged:
            message = f"The fit had not converged after {fit.n_iter} steps. A smaller c may help."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        self.adopt(fit, data).skipped_columns_ = skipped
        if data.preprocessor is not None and not has_column_names(X, self.columns):
            validate_data(self, X, skip_check_array=True)  # records the array's width
        return self

    def to_data(
        self, X: Any, sample_weight: ArrayLike | None = None, *, keeps_all_rows: bool = True
    ) -> Data:
        """Rows in the fitted units: all of them, or those that a fit would use, with weights."""
        check_is_fitted(self, "fit_")
        if self.preprocessor_ is None:
            if isinstance(X, Data):
                return X.replace_weights(sample_weight)
            return self._validate_rows(X, sample_weight, reset=False)
        if not (isinstance(X, Data) or hasattr(self, "feature_names_in_")):
            index, X = getattr(X, "index", None), fill_masked_cells(X)
            dtype = None if any(self.preprocessor_.schema.levels) else float
            X = validate_data(self, X, dtype=dtype, ensure_all_finite=False, reset=False)
            if isinstance(index, pd.Index):
                X = self.preprocessor_.to_frame(X).set_axis(index)
        return prepare_new_rows(self.preprocessor_, X, sample_weight, keeps_all_rows)

    def predict(self, X: ArrayLike) -> Array:
        """(m,) clusters; −1 for rows that score worse than the worst kept training row."""
        data = self.to_data(X)
        labels = self.fit_.predict(data)
        trimmed_count = np.count_nonzero(labels == TRIMMED)
        max_fraction = max(_MAX_TRIMMED_FRACTION, (1 + self.fit_.alpha) / 2)
        row_count = data.n - len(data.empty_rows)
        if trimmed_count >= _MIN_CHECKED_ROWS and trimmed_count > max_fraction * row_count:
            symptom = (
                f"{trimmed_count:,} of {row_count:,} rows are trimmed, where the fit trimmed "
                f"alpha={self.fit_.alpha:g}."
            )
        elif row_count >= _MIN_CHECKED_ROWS and _is_scaled_twice(data):
            symptom = f"The {row_count:,} rows vary far less than the training rows."
        else:
            return labels
        advice = "Check that X is in the original units of the training rows, not scaled already."
        warnings.warn(f"{symptom} {advice}", FitWarning, stacklevel=2)
        return labels

    def predict_proba(self, X: ArrayLike) -> Array:
        """(m, k) posterior probabilities, for rows that would be trimmed too."""
        data = self.to_data(X)
        return self.fit_.posteriors(data)

    def score_samples(self, X: ArrayLike) -> Array:
        """(m,) log densities of the rows' observed cells, in the original units."""
        data = self.to_data(X)
        return self.fit_.score_observed(data) + data.log_jacobians

    def impute(self, X: Any) -> Any:
        """`X` with its missing and trimmed cells replaced by their conditional means.

        A missing level gets the most probable one. A pandas frame or a model with levels gives a
        frame of the fitted columns, and anything else an (m, p) array.
        """
        data = self.to_data(X)
        values = self.fit_.impute(data)
        if self.preprocessor_ is not None and not isinstance(X, Data):
            source = self.preprocessor_.to_frame(X)
            original = self.preprocessor_.select_columns(source)
            values = np.where(values != data.values, data.scaling.undo(values), original)
            if data.encoding is not None:
                is_frame = hasattr(X, "iloc")
                return to_user_rows(self.preprocessor_, values, data.index, is_frame, source)
        if not hasattr(X, "iloc") or X.ndim == 1:
            return values
        return type(X)(values, X.index, getattr(self, "feature_names_in_", X.columns))

    def score(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> float:
        """The mean log density of all rows under (1 − alpha)·mixture + alpha·background.

        The background is uniform, on the scaled training rows' bounding box. No row is trimmed, and
        the density is in the original units, so it compares any two models. Higher is better.
        """
        data = self.to_data(X, sample_weight, keeps_all_rows=False)
        fit = self.fit_
        log_densities = logsumexp(np.nan_to_num(fit.log_components(data), neginf=-np.inf), axis=1)
        if fit.family.trims_cells:
            is_trimmed = fit.find_trimmed_cells(data)[:, data.numeric_columns]
            log_densities += is_trimmed @ np.nan_to_num(fit.family.get_trimmed_cell_scores())
        if fit.alpha:
            background = math.log(fit.alpha) - ~np.isnan(data.numbers) @ np.log(fit.column_ranges)
            for j, probabilities in fit.level_probabilities.items():
                background -= ~np.isnan(data.values[:, j]) * math.log(probabilities.shape[1])
            log_densities = np.logaddexp(math.log1p(-fit.alpha) + log_densities, background)
        return float(np.average(log_densities + data.log_jacobians, weights=data.weights))

    def summary(
        self, X: Any = None, sample_weight: ArrayLike | None = None, *, share_of: Any = None
    ) -> FitSummary:
        """What was fitted, and the observed values of `X` by cluster, or else the parameters.

        `share_of` names a column of `X`, of which the trimmed rows' share is reported.
        """
        check_is_fitted(self, "fit_")
        prepared = None if X is None else prepare_training_table(self, X, sample_weight)
        return summarize_estimator(self, X, prepared, share_of)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class DensityClustering(TrimmedClustering):
    """A trimmed clustering with a likelihood."""

    def _set_fitted_parameters(self, fit: Fit, data: Data) -> None:
        self.weights_, (self.means_, self.covariances_) = fit.weights, fit.numeric_moments

    def _compute_trimmed_log_likelihood(self, data: Data) -> tuple[float, float]:
        """The log-likelihood and the weight of the rows that remain after trimming by alpha."""
        kept_weight = data.total_weight - data.get_trimmed_weight(self.alpha, self.fractional)
        if kept_weight <= 0:
            raise ValueError(f"alpha={self.alpha:g} trims all {data.n} rows. Pass more rows.")
        scores, offsets = self.fit_.score_observed(data), self.fit_.compute_score_offsets(data)
        return compute_trimmed_log_likelihood(data, scores, offsets, kept_weight), kept_weight

    def bic(self, X: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """−2·L + v·log h on the h kept rows; lower is better. For TCLUST this is CLA."""
        data = self.to_data(X, sample_weight, keeps_all_rows=False)
        log_likelihood, kept_weight = self._compute_trimmed_log_likelihood(data)
        parameter_count = self.fit_.n_parameters or 0
        return compute_bic(log_likelihood, parameter_count, kept_weight, data.rows_per_weight)

    def aic(self, X: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """−2·L + 2·v on the kept rows; lower is better."""
        data = self.to_data(X, sample_weight, keeps_all_rows=False)
        log_likelihood, _ = self._compute_trimmed_log_likelihood(data)
        return compute_aic(log_likelihood, self.fit_.n_parameters or 0, data.rows_per_weight)

    def sample(self, n_samples: int = 1, random_state: Any = None) -> tuple[Any, Array]:
        """Draw (n, p) rows from the fitted mixture, untrimmed, and give their (n,) clusters.

        The rows are a frame if a column has levels that are not plain numbers.
        """
        check_is_fitted(self, "fit_")
        check_integer("n_samples", n_samples, 1, 10**9)
        rng = make_generator(self.random_state if random_state is None else random_state)
        rows, labels = self.fit_.sample(n_samples, rng)
        if (preprocessor := self.preprocessor_) is None:
            return rows, labels
        return to_user_rows(preprocessor, preprocessor.scaling.undo(rows), None, False), labels
