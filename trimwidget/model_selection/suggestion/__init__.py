"""Suggest: choose the scaling, the model, k and the trimming for a table."""

from collections.abc import Hashable, Iterable, Mapping
from copy import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..._utils.typing import Array
from ..._utils.validation import check_option, make_generator
from ...data import Data, check_weights
from ...inputs import ProgressCallback, check_cluster_counts
from ...tables import Prepared, prepare
from ...tables.preparation import DEFAULT_MISSING
from .candidates import fit_candidates
from .mixtures import MIN_CLUSTER_ROWS
from .proposals import Proposal, Suggestion, make_suggestion

__all__ = ["Proposal", "Suggestion", "find_proposals", "select_model", "suggest"]

# Enough rows for a cluster of the smallest size to have 40.
_MAX_ROWS = 2000


def find_proposals(
    prepared: Prepared,
    *,
    scale: Mapping[Any, str] | None = None,
    ks: Iterable[int] | None = None,
    constraint: str = "eigen",
    random_state: Any = 0,
    progress_callback: ProgressCallback = None,
) -> Suggestion:
    """The proposals for the rows and columns of `prepared`, whatever its scaling.

    The transforms are chosen too, unless `scale` is a dictionary of them.
    """
    scaling = None
    if scale is not None:
        if not isinstance(scale, Mapping):
            raise ValueError(f"scale={scale!r} is not valid: give a dictionary by column, or None.")
        scaling = prepared.choose_scaling(scale)
    check_option("constraint", constraint, ("eigen", "determinant"))
    ks = None if ks is None else check_cluster_counts(ks)
    seed = (
        random_state
        if isinstance(random_state, int)
        else int(make_generator(random_state).integers(2**31))
    )
    rows = _sample_rows(prepared.to_data(), make_generator(seed))
    min_rows = 2 * MIN_CLUSTER_ROWS * (ks[0] if ks else 1)
    if len(rows) < min_rows:
        raise ValueError(f"{len(rows)} rows are too few to suggest settings: it takes {min_rows}.")
    values = np.asarray(prepared.original)[rows]
    Data(values, None, prepared.names).standardize()  # raises for a column with no observed cell

    def report_progress(fraction: float) -> None:
        if progress_callback is not None:
            progress_callback(fraction, None)

    mixtures, pilot = fit_candidates(values, scaling, ks, seed, report_progress)
    if not mixtures:
        raise ValueError(
            f"No value in ks={ks} gave k clusters of at least 2% of the rows. "
            "Add smaller values to ks."
        )
    return make_suggestion(mixtures, pilot, prepared, constraint, seed)


def _sample_rows(data: Data, rng: np.random.Generator) -> Array:
    """At most `_MAX_ROWS` row indices, each repeated in proportion to its weight."""
    count = int(min(data.sample_size, _MAX_ROWS))
    if data.weights is None:
        return np.sort(rng.choice(data.n, count, replace=False))
    quantiles = (np.arange(count) + 0.5) * (data.total_weight / count)
    return data.weights.cumsum().searchsorted(quantiles)


def _prepare(
    data: Any,
    columns: Iterable[Hashable] | None,
    weight: Hashable | None,
    sample_weight: ArrayLike | None,
) -> Prepared:
    if isinstance(data, Data):
        sample_weight = data.weights if sample_weight is None else sample_weight
        data = pd.DataFrame(data.scaling.undo(data.values), data.index, data.names)
        columns = data.columns
    current = getattr(data, "prepared", None)  # an explorer's table
    if isinstance(current, Prepared) and columns is None and weight is None:
        if sample_weight is None:
            return current
        return replace(
            current, weights=check_weights(sample_weight, len(current.frame))[current.rows]
        )
    frame = current.frame if isinstance(current, Prepared) else data
    options: dict[str, Any] = {"missing": DEFAULT_MISSING, "missing_codes": "auto"}
    return prepare(frame, columns, "none", weight, **options, sample_weight=sample_weight)


def suggest(
    X: Any,
    *,
    columns: Iterable[Hashable] | None = None,
    weight: Hashable | None = None,
    sample_weight: ArrayLike | None = None,
    **options: Any,
) -> pd.DataFrame:
    """The best settings for each number of clusters, best first.

    `X`, `columns` and `weight` are as for `explore`, and `X` may be an explorer. The `options` are
    `scale` (a dictionary of transforms by column; by default they are chosen),
    `ks` (by default as many as the table needs), `constraint`, `random_state` and
    `progress_callback`.

    The result has `k`, `covariance_type`, `alpha`, `cell_alpha`, `c`, `contamination` (the
    estimated fraction of outliers), `criterion` (lower is better), `reason` and `proposal`, whose
    `to_model()` is the fitted estimator. The settings apply to `proposal.prepared`, which is
    scaled.

    >>> from trimwidget import datasets
    >>> int(suggest(datasets.swissbank())["k"][0])
    2
    """
    if isinstance(scale := getattr(getattr(X, "state", None), "scale", None), Mapping):
        options.setdefault("scale", scale)
    suggestion = find_proposals(_prepare(X, columns, weight, sample_weight), **options)
    records = []
    for proposal in suggestion.best_by_k:
        settings = proposal.estimator.get_params()
        records.append(
            {"k": settings["n_clusters"]}
            | {name: settings.get(name) for name in ("covariance_type", "alpha", "cell_alpha", "c")}
            | {"contamination": proposal.contamination, "criterion": proposal.criterion}
            | {"reason": proposal.description, "proposal": proposal}
        )
    table = pd.DataFrame(records)
    table.attrs["verdict"] = suggestion.verdict
    return table


def select_model(data: Any, **options: Any) -> Any:
    """The fitted estimator of `suggest`'s first proposal. It takes rows in the original units.

    >>> from trimwidget import datasets
    >>> select_model(datasets.swissbank()).n_clusters
    2
    """
    return suggest(data, **options)["proposal"][0].to_model()
