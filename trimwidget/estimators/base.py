"""What all estimators share: validation, the calls into the search, and prediction."""

import math
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from copy import replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from .._utils.threads import get_thread_count
from .._utils.typing import Array
from .._utils.validation import (
    MAX_CLUSTERS,
    check_fraction,
    check_integer,
    check_option,
    make_generator,
)
from ..data import Data, Preprocessor, fill_masked_cells
from ..fit import Fit
from ..models import Family
from ..models.likelihood import compute_aic, compute_bic, compute_trimming_correction
from ..models.missing.calibration import Calibration
from ..models.options import Option
from ..reporting.summary import FitSummary, summarize_fit
from ..search import EFFORTS, Problem, Search
from ..search.problem import Start
from ..search.reference import make_reference_fit

_MAX_RECALIBRATIONS = 5

type ProgressCallback = Callable[[float], None] | None


class FitWarning(UserWarning):
    """A property of the data or of the fit makes the result unreliable."""


class TrimmedClustering(ClusterMixin, BaseEstimator, ABC):
    """A clustering that excludes the fraction `alpha` of the rows that fits worst.

    Parameters
    ----------
    n_clusters : int
    alpha : float
        0 <= alpha < 1. Exactly ceil(n·alpha) rows are trimmed.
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
        row, and −2 for a row with no observed cell
    objective_, converged_, n_iter_
    fit_ : the `Fit`, which holds everything else
    """

    options: ClassVar[tuple[Option, ...]]

    n_clusters: int
    alpha: float
    fractional: bool
    effort: str
    init: Any
    random_state: Any
    n_jobs: int | None

    @abstractmethod
    def _make_family(self) -> Family:
        """Validate the model's own parameters, and return the model."""

    @abstractmethod
    def _set_fitted_parameters(self, fit: Fit) -> None:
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
        family = self._make_family_for(data, starts).adapt_to(data)
        k, alpha, thread_count = (
            int(self.n_clusters),
            float(self.alpha),
            get_thread_count(self.n_jobs),
        )
        return Problem(family, data, k, alpha, self.fractional, thread_count, calibration)

    def _make_search(
        self, data: Data, starts: Sequence[Start] = (), progress_callback: ProgressCallback = None
    ) -> Search:
        """For incomplete rows, scores are calibrated on a preview, from the first start if any."""
        problem, rng = self._make_problem(data, starts, None), make_generator(self.random_state)
        if data.has_missing_cells:
            reference = make_reference_fit(problem, starts[0] if starts else None)
            problem = self._make_problem(data, starts, reference.calibrate(data))
        return Search(problem, rng, progress_callback)

    def _recalibrate(self, data: Data, fit: Fit, progress_callback: ProgressCallback) -> Fit:
        """Calibrate incomplete rows on the fit itself and converge, until the labels repeat."""
        if not data.has_missing_cells:
            return fit
        result, callback = fit, progress_callback and (lambda _: progress_callback(1.0))
        for _ in range(_MAX_RECALIBRATIONS if fit.alpha else 1):
            previous, problem = result, self._make_problem(data, [result], result.calibrate(data))
            result = Search(problem, make_generator(0), callback).converge(previous)
            if np.array_equal(result.labels, previous.labels):
                break
        return replace(result, agreement=fit.agreement, _rival_params=fit._rival_params)

    def solve(
        self, data: Data, starts: Sequence[Start] = (), progress_callback: ProgressCallback = None
    ) -> Fit:
        """The result of `fit`, without warnings and without changing the estimator.

        `starts` are earlier fits, of any model and settings, to try as well (not with `init`).
        `progress_callback` is called often with the fraction done, and may raise to cancel.
        """
        if self.init is not None:
            fit = self._make_search(data, [self.init], progress_callback).converge(self.init)
        else:
            fit = self._make_search(data, starts, progress_callback).run(
                EFFORTS[self.effort], starts
            )
        return self._recalibrate(data, fit, progress_callback)

    def refine(
        self, data: Data, starts: Sequence[Start], progress_callback: ProgressCallback = None
    ) -> Fit:
        """The best of the starts, each run to convergence, with no search."""
        fit = self._make_search(data, starts, progress_callback).refine(starts)
        return self._recalibrate(data, fit, progress_callback)

    def preview(self, data: Data, previous: Fit | None = None) -> Fit:
        """A few iterations from an earlier fit, on a sample of many rows, applied to all rows."""
        return self._make_search(data, [] if previous is None else [previous]).preview(previous)

    def evaluate(self, data: Data) -> Fit:
        """The parameters of `init` applied to the rows, with no iteration."""
        return next(self._make_search(data, [self.init]).iterate(self.init))

    def steps(self, data: Data, centres: ArrayLike | None = None) -> Iterator[Fit]:
        """A start, random or at (k, p) centres, and then each EM iterate from it."""
        return self._make_search(data).iterate(None if centres is None else np.asarray(centres))

    def adopt(
        self,
        fit: Fit,
        feature_names: Sequence[str] | None = None,
        preprocessor: Preprocessor | None = None,
    ) -> Self:
        """Set the fitted attributes from a `Fit`.

        With a `preprocessor`, methods take and return rows in the original units, while the fitted
        parameters stay in the preprocessed units. A `Data` is always in the preprocessed units.
        """
        self.fit_, self.n_features_in_, self.preprocessor_ = fit, fit.p, preprocessor
        if feature_names is not None:
            self.feature_names_in_ = np.array(feature_names, dtype=object)
        self.labels_, self.objective_ = fit.labels, fit.objective
        self.converged_, self.n_iter_ = fit.converged, fit.n_iter
        self._set_fitted_parameters(fit)
        return self

    def _to_data(self, X: Any, sample_weight: ArrayLike | None, reset: bool) -> Data:
        is_plain = type(X) is np.ndarray and X.dtype == float and X.ndim == 2 and X.size > 0
        if is_plain and reset:  # scikit-learn's checks would take a tenth of a small fit's time
            self.__dict__.pop("feature_names_in_", None)
            return Data(X, sample_weight)
        X = fill_masked_cells(X)
        values = validate_data(self, X, dtype=float, ensure_all_finite=False, reset=reset)
        index = X.index if hasattr(X, "iloc") else None
        return Data(values, sample_weight, getattr(X, "columns", None), index=index)

    def fit(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Fit (n, p) rows. `sample_weight` holds frequencies; `y` is ignored."""
        fit = self.solve(self._to_data(X, sample_weight, reset=True))
        for note in fit.notes:
            warnings.warn(note, FitWarning, stacklevel=2)
        if not fit.converged:
            message = f"The fit had not converged after {fit.n_iter} steps. A smaller c may help."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self.adopt(fit)

    def _to_new_data(self, X: ArrayLike | Data, sample_weight: ArrayLike | None = None) -> Data:
        check_is_fitted(self, "fit_")
        if isinstance(X, Data):
            return X if sample_weight is None else Data(X.values, sample_weight)
        if self.preprocessor_ is not None:
            return Data(self.preprocessor_.transform(fill_masked_cells(X)), sample_weight)
        return self._to_data(X, sample_weight, reset=False)

    def predict(self, X: ArrayLike) -> Array:
        """(m,) clusters; −1 for rows that score worse than the worst kept training row."""
        data = self._to_new_data(X)
        return self.fit_.predict(data)

    def predict_proba(self, X: ArrayLike) -> Array:
        """(m, k) posterior probabilities, for rows that would be trimmed too."""
        data = self._to_new_data(X)
        return self.fit_.posteriors(data)

    def score_samples(self, X: ArrayLike) -> Array:
        """(m,) scores of the rows' observed cells. Higher is better."""
        data = self._to_new_data(X)
        return self.fit_.score_observed(data)

    def impute(self, X: Any) -> Any:
        """`X` with its missing and trimmed cells replaced by their conditional means.

        A pandas frame gives a frame of the fitted columns, and anything else an (m, p) array.
        """
        data = self._to_new_data(X)
        values = self.fit_.impute(data)
        if self.preprocessor_ is not None and not isinstance(X, Data):
            is_imputed = values != data.values
            original = self.preprocessor_.select_columns(fill_masked_cells(X))
            values = np.where(is_imputed, self.preprocessor_.to_original(values), original)
        if not hasattr(X, "iloc") or X.ndim == 1:
            return values
        return type(X)(values, X.index, getattr(self, "feature_names_in_", X.columns))

    def score(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> float:
        """The mean log density of all rows under (1 − alpha)·mixture + alpha·background.

        The background is uniform, on the volume of the training rows' bounding box. No row is
        trimmed, so scores are comparable between models and settings. Higher is better.
        """
        data = self._to_new_data(X, sample_weight)
        fit = self.fit_
        log_densities = logsumexp(np.nan_to_num(fit.log_components(data), neginf=-np.inf), axis=1)
        if fit.family.trims_cells:  # the prices of the trimmed cells
            log_densities += fit.find_trimmed_cells(data) @ fit.family.get_cell_log_prices()
        if fit.alpha:
            background = math.log(fit.alpha) - ~np.isnan(data.values) @ np.log(fit.column_ranges)
            log_densities = np.logaddexp(math.log1p(-fit.alpha) + log_densities, background)
        return float(np.average(log_densities, weights=data.weights))

    def summary(self) -> FitSummary:
        """What was fitted to which rows and columns, and how the clusters differ."""
        check_is_fitted(self, "fit_")
        names = getattr(self, "feature_names_in_", None)
        return summarize_fit(self, self.fit_, names, self.preprocessor_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class DensityClustering(TrimmedClustering):
    """A trimmed clustering with a likelihood."""

    def _set_fitted_parameters(self, fit: Fit) -> None:
        self.weights_, self.means_, self.covariances_ = fit.weights, fit.centres, fit.covariances

    def _compute_trimmed_log_likelihood(self, data: Data) -> tuple[float, float]:
        """The log-likelihood and the weight of the rows that remain after trimming by alpha."""
        scores = self.fit_.score_observed(data)
        trimming_scores = self.fit_.score(data) if data.has_missing_cells else scores
        order = np.argsort(-trimming_scores)
        kept_weight = data.total_weight - data.get_trimmed_weight(self.alpha, self.fractional)
        if kept_weight <= 0:
            raise ValueError(f"alpha={self.alpha:g} trims all {data.n} rows. Pass more rows.")
        kept = np.diff(data.row_weights[order].cumsum().clip(max=kept_weight), prepend=0.0)
        is_kept = kept > 1e-12 * kept_weight  # a rounding error must not admit a far outlier
        offsets = np.nan_to_num(trimming_scores - scores)[order]
        correction = compute_trimming_correction(kept, data.row_weights[order], offsets)
        return float(kept[is_kept] @ scores[order[is_kept]]) + correction, kept_weight

    def bic(self, X: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """−2·L + v·log h on the h kept rows; lower is better. For TCLUST this is CLA."""
        data = self._to_new_data(X, sample_weight)
        log_likelihood, kept_weight = self._compute_trimmed_log_likelihood(data)
        parameter_count = self.fit_.n_parameters or 0
        return compute_bic(log_likelihood, parameter_count, kept_weight, data.rows_per_weight)

    def aic(self, X: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """−2·L + 2·v on the kept rows; lower is better."""
        data = self._to_new_data(X, sample_weight)
        log_likelihood, _ = self._compute_trimmed_log_likelihood(data)
        return compute_aic(log_likelihood, self.fit_.n_parameters or 0, data.rows_per_weight)

    def sample(self, n_samples: int = 1, random_state: Any = None) -> tuple[Array, Array]:
        """Draw (n, p) rows from the fitted mixture, untrimmed, and give their (n,) clusters."""
        check_is_fitted(self, "fit_")
        check_integer("n_samples", n_samples, 1, 10**9)
        rng = make_generator(self.random_state if random_state is None else random_state)
        rows, labels = self.fit_.sample(n_samples, rng)
        return rows if self.preprocessor_ is None else self.preprocessor_.to_original(rows), labels
