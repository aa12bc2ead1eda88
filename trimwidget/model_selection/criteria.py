"""Penalized likelihoods over k, c and the covariance structure, and their distinct solutions."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .._utils.typing import Array
from .._utils.validation import check_integer, check_option, check_ratio
from ..diagnostics import Solution
from ..diagnostics.partitions import (
    compute_adjusted_rand_index,
    compute_contingency_matrix,
    find_changed_rows,
)
from ..estimators import TClust, TrimmedGaussianMixture
from ..inputs import (
    ProgressCallback,
    as_data,
    check_axis,
    check_cluster_counts,
    clone_with,
    make_search_estimator,
    sample_rows,
)
from ..models.covariance.structure import CODE_BY_NAME, CODES, COVARIANCE_TYPES
from ..models.gaussian.family import Gaussian
from .grid import GridIndex
from .subsampled_grid import make_grid_solver

# The column that holds each criterion's solution.
CRITERIA = {"bic": "mixture", "icl": "mixture", "cla": "partition"}
DEFAULT_CS = tuple(2.0**power for power in range(8))

_MAX_CHANGED_FRACTION = 0.03  # of the rows, between cells of one solution
_NEAR_DUPLICATE_RAND_INDEX = 0.7
_MAX_COMPARED_ROWS = 20_000


def criterion_map(
    X: Any,
    *,
    ks: Iterable[int] = range(1, 6),
    cs: Iterable[float] = DEFAULT_CS,
    covariance_types: Iterable[str] | None = None,
    alpha: float | None = None,
    model: Any = None,
    sample_weight: ArrayLike | None = None,
    random_state: Any = None,
    known: Sequence[Solution] = (),
    progress_callback: ProgressCallback = None,
) -> pd.DataFrame:
    """BIC, ICL and CLA for each structure, k and c (Cerioli et al. 2018). Lower is better.

    `covariance_types` are values of `covariance_type`; the default is the model's own. The other
    arguments are those of `likelihood_curves`. One row per cell, simplest structure first:
    `k`, `c`, `covariance_type`, `bic`, `icl`, `cla`; `mixture`, the solution behind BIC and ICL,
    and `partition`, the TCLUST solution behind CLA; and `mixture_binds` and `partition_binds`.
    Only Gaussian models have a CLA and a choice of structure.

    >>> from trimwidget import datasets
    >>> cells = criterion_map(datasets.geyser2(), ks=[3], cs=[4], alpha=0.05)
    >>> round(cells["cla"].item(), 2)
    911.96
    """
    base = make_search_estimator(model, alpha=alpha, random_state=random_state)
    if not base.check_settings().has_density:
        raise ValueError(
            f"{type(base).__name__} has no likelihood, so it has no information criteria. "
            "Use likelihood_curves, or another model."
        )
    estimators = [cls(**base.get_params()) for cls in get_mapped_estimator_classes(base)]
    ks, cs = check_cluster_counts(ks), check_axis("cs", cs, check_ratio)
    models: dict[GridIndex, Any] = {
        (structure, i, j, layer): clone_with(estimator, n_clusters=k, c=c, **parameters)
        for structure, parameters in enumerate(_check_structures(base, covariance_types))
        for i, k in enumerate(ks)
        for j, c in enumerate(cs)
        for layer, estimator in enumerate(estimators)
    }
    data = as_data(X, sample_weight, model or base)

    def build_record(mixture: Solution, partition: Solution | None) -> dict[str, Any]:
        return {
            "k": mixture.model.n_clusters,
            "c": mixture.model.c,
            "covariance_type": getattr(mixture.model, "covariance_type", "full"),
            "bic": mixture.compute_criterion(data),
            "icl": mixture.compute_criterion(data, is_classified=True),
            "cla": partition.compute_criterion(data) if partition else np.nan,
            "mixture_binds": mixture.binds,
            "partition_binds": partition and partition.binds,
            "mixture": mixture,
            "partition": partition,
        }

    def build_table(solutions: dict[GridIndex, Solution]) -> pd.DataFrame:
        return pd.DataFrame(
            build_record(solution, solutions.get((*cell, layer - 1)))
            for (*cell, layer), solution in sorted(solutions.items())
            if layer == len(estimators) - 1
        )

    return make_grid_solver(models, data, progress_callback, known).solve_to_table(build_table)


def _check_structures(model: Any, covariance_types: Iterable[str] | None) -> list[dict[str, str]]:
    """The estimator parameters for each distinct structure, simplest first."""
    if covariance_types is None:
        return [{}]
    names = check_axis(
        "covariance_types",
        covariance_types,
        lambda name, value: check_option(name, value, COVARIANCE_TYPES),
    )
    name_by_code = {CODE_BY_NAME.get(name, name): name for name in names}
    if isinstance(model.check_settings(), Gaussian):
        return [{"covariance_type": name_by_code[code]} for code in CODES if code in name_by_code]
    if name_by_code.keys() != {"VVV"}:
        raise ValueError(
            f"{type(model).__name__} has only full covariances, so covariance_types={names} is not "
            "valid. Omit it, or use a Gaussian model."
        )
    return [{}]


def get_mapped_estimator_classes(model: Any) -> tuple[type, ...]:
    """The estimators that `criterion_map` fits in each cell for `model`, the mixture last."""
    is_gaussian = isinstance(model.check_settings(), Gaussian)
    return (TClust, TrimmedGaussianMixture) if is_gaussian else (type(model),)


def distinct_solutions(
    cells: pd.DataFrame, criterion: str = "bic", max_solutions: int = 5
) -> pd.DataFrame:
    """The best distinct partitions in a `criterion_map`, ranked by "bic", "icl" or "cla".

    Cells with equally many clusters that differ on at most 3% of the rows are one solution,
    represented by its best cell: `covariance_type`, `k`, `c`, the criterion, `gap` to the best,
    `binds`, `cells` (the (k, c) pair of each of its cells), `covariance_types` (the structure of
    each of those), `spurious`, the `reason` for that, and `solution`.

    >>> from trimwidget import datasets
    >>> cells = criterion_map(datasets.geyser2(), alpha=0.05)
    >>> int(distinct_solutions(cells, "cla")["k"][0])
    3
    """
    solution_column = CRITERIA[check_option("criterion", criterion, CRITERIA)]
    check_integer("max_solutions", max_solutions, 1, 1000)
    ranked = cells.dropna(subset=criterion).sort_values(criterion, kind="stable")
    if ranked.empty:
        raise ValueError(f"This model has no {criterion.upper()}. Use criterion='bic' or 'icl'.")
    records: list[dict[str, Any]] = []
    columns = ["covariance_type", "k", "c", criterion, solution_column]
    for covariance_type, k, c, value, solution in ranked[columns].itertuples(index=False):
        matches = (record for record in records if _is_same_partition(record["solution"], solution))
        if (match := next(matches, None)) is not None:
            match["cells"].append((k, c))
            match["covariance_types"].append(covariance_type)
        elif len(records) < max_solutions:
            better = [record["solution"] for record in records if not record["spurious"]]
            reason = _get_spurious_reason(solution, better)
            records.append(
                {
                    "k": k,
                    "c": c,
                    criterion: value,
                    "gap": value - ranked[criterion].iloc[0],
                    "binds": solution.binds,
                    "covariance_type": covariance_type,
                    "cells": [(k, c)],
                    "covariance_types": [covariance_type],
                    "spurious": bool(reason),
                    "reason": reason,
                    "solution": solution,
                }
            )
    return pd.DataFrame(records)


def _sample_labels(solution: Solution) -> Array:
    return solution.labels[sample_rows(len(solution.labels), _MAX_COMPARED_ROWS)]


def _is_same_partition(first: Solution, second: Solution) -> bool:
    if first.nonempty_cluster_count != second.nonempty_cluster_count:
        return False
    is_changed = find_changed_rows(_sample_labels(first), _sample_labels(second))
    return bool(is_changed.mean() <= _MAX_CHANGED_FRACTION)


def _get_spurious_reason(solution: Solution, better_solutions: list[Solution]) -> str:
    """Why a solution is spurious, or an empty string."""
    if solution.nonempty_cluster_count < solution.model.n_clusters:
        return "a cluster is empty"
    if solution.has_small_cluster:
        return "a cluster has too few rows to estimate its covariance"
    for other in better_solutions:
        if (other_k := other.nonempty_cluster_count) < solution.nonempty_cluster_count:
            counts = compute_contingency_matrix(_sample_labels(other), _sample_labels(solution))
            if compute_adjusted_rand_index(counts) >= _NEAR_DUPLICATE_RAND_INDEX:
                return f"it nearly duplicates the better solution with k = {other_k}"
    return ""
