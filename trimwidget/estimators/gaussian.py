"""TCLUST and the trimmed Gaussian mixture."""

from typing import Any, ClassVar

from .._utils.validation import check_fraction, check_option, check_ratio
from ..data import Data
from ..fit import Fit
from ..models.covariance.structure import CODE_BY_NAME, COVARIANCE_TYPES, CovarianceStructure
from ..models.gaussian.family import Gaussian
from ..models.gaussian.options import OPTIONS
from .base import DensityClustering


class _GaussianClustering(DensityClustering):
    options = OPTIONS
    _is_mixture: ClassVar[bool]

    def __init__(
        self,
        n_clusters: int = 3,
        *,
        alpha: float = 0.05,
        c: float = 12.0,
        covariance_type: str = "full",
        cell_alpha: float = 0.0,
        constraint: str = "eigen",
        c_shape: float | None = None,
        equal_weights: bool = False,
        columns: Any = None,
        column_types: Any = None,
        scale: Any = "none",
        weight: Any = None,
        missing: str = "keep",
        missing_codes: Any = None,
        fractional: bool = False,
        effort: str = "normal",
        init: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters, self.alpha, self.fractional = n_clusters, alpha, fractional
        self.c, self.constraint, self.c_shape = c, constraint, c_shape
        self.covariance_type, self.cell_alpha = covariance_type, cell_alpha
        self.equal_weights = equal_weights
        self.columns, self.scale, self.weight = columns, scale, weight
        self.column_types, self.missing, self.missing_codes = column_types, missing, missing_codes
        self.effort, self.init, self.random_state, self.n_jobs = effort, init, random_state, n_jobs

    def _make_family(self) -> Gaussian:
        constraint = check_option("constraint", self.constraint, ("eigen", "determinant"))
        if self.c_shape is not None and constraint == "eigen":
            raise ValueError(
                f"c_shape={self.c_shape!r} needs constraint='determinant': with 'eigen', c already "
                "bounds each cluster's shape."
            )
        name = check_option("covariance_type", self.covariance_type, COVARIANCE_TYPES)
        structure = CovarianceStructure(
            code=CODE_BY_NAME.get(name, name),
            c=check_ratio("c", self.c),
            bounds_determinants=constraint == "determinant",
            c_shape=None if self.c_shape is None else check_ratio("c_shape", self.c_shape),
        )
        has_equal_weights = check_option("equal_weights", self.equal_weights, (False, True))
        return Gaussian(
            is_mixture=self._is_mixture,
            structure=structure,
            has_equal_weights=bool(has_equal_weights),
            cell_alpha=check_fraction("cell_alpha", self.cell_alpha),
        )

    def _set_fitted_parameters(self, fit: Fit, data: Data) -> None:
        super()._set_fitted_parameters(fit, data)
        self.cell_mask_ = data.expand_rows(fit.cell_mask, False)


class TClust(_GaussianClustering):
    """Gaussian clusters of bounded disparity, each row in one of them or trimmed.

    Maximises the sum over kept rows of max_j log(π_j φ_j) (García-Escudero et al. 2008).
    `TrimmedClustering` describes the settings and attributes that all models share.

    Parameters
    ----------
    c : float
        At least 1: the largest ratio allowed between the clusters' eigenvalues or determinants.
    covariance_type : "full", "tied", "diag", "spherical", or one of mclust's 14 codes
    cell_alpha : float
        The largest fraction of a column's cells that may be trimmed, and treated as missing.
    constraint : {"eigen", "determinant"}
    c_shape : float or None
        With the determinant constraint, the largest eigenvalue ratio within a cluster.
    equal_weights : bool
        Fix π_j at 1/k.

    Attributes
    ----------
    weights_ : (k,), 0 for an empty cluster
    means_ : (k, p)
    covariances_ : (k, p, p), for every `covariance_type`
    cell_mask_ : (n, p), true for trimmed cells

    Examples
    --------
    >>> from trimwidget import TClust, datasets
    >>> model = TClust(3, alpha=0.05, c=4, random_state=0).fit(datasets.geyser2())
    >>> round(model.objective_, 2), int((model.labels_ == -1).sum())
    (-412.28, 14)
    """

    _is_mixture = False


class TrimmedGaussianMixture(_GaussianClustering):
    """A Gaussian mixture fitted to all but the least likely rows.

    Maximises the sum over kept rows of log Σ_j π_j φ_j. Settings and attributes are `TClust`'s.

    Examples
    --------
    >>> from trimwidget import TrimmedGaussianMixture, datasets
    >>> stamps = datasets.hidalgo_stamps()
    >>> round(TrimmedGaussianMixture(7, alpha=0, c=1, random_state=0).fit(stamps).objective_, 1)
    1525.4
    """

    _is_mixture = True
