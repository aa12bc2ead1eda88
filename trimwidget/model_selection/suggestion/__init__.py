"""Suggest: choose the scaling, the model, k and the trimming for a table."""

from collections.abc import Hashable, Iterable, Mapping
from copy import replace
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from ...data import Data, check_weights
from ...estimators.columns import to_user_rows
from ...inputs import ProgressCallback
from ...tables import Prepared, prepare
from ...tables.preparation import DEFAULT_MISSING, ColumnTypes
from .proposals import Proposal, Suggestion
from .search import ProposalSearch

__all__ = ["Proposal", "Suggestion", "find_proposals", "select_model", "suggest"]


def find_proposals(
    prepared: Prepared,
    *,
    scale: Mapping[Any, str] | None = None,
    ks: Iterable[int] | None = None,
    constraint: str = "eigen",
    random_state: Any = 0,
    progress_callback: ProgressCallback = None,
    reports_preliminary: bool = False,
) -> Suggestion:
    """The proposals for the rows and columns of `prepared`, whatever its scaling.

    The transforms are chosen too, unless `scale` is a dictionary of them. With
    `reports_preliminary`, `progress_callback` receives a `Suggestion` of one proposal whenever the
    best candidate so far changes.
    """
    search = ProposalSearch(prepared, scale, ks, constraint, random_state, progress_callback)
    return search.run(reports_preliminary)


def _prepare(
    data: Any,
    columns: Iterable[Hashable] | None,
    column_types: ColumnTypes,
    weight: Hashable | None,
    sample_weight: ArrayLike | None,
) -> Prepared:
    if isinstance(data, Data):
        sample_weight = data.weights if sample_weight is None else sample_weight
        values, preprocessor = data.scaling.undo(data.values), data.preprocessor
        if preprocessor and data.encoding:
            data = to_user_rows(preprocessor, values, data.index, True)
        else:
            data = pd.DataFrame(values, data.index, data.names)
        columns = data.columns
        if preprocessor and column_types is None:
            column_types = preprocessor.schema
    current = getattr(data, "prepared", None)  # an explorer's table
    if isinstance(current, Prepared):
        if columns is None and weight is None and column_types is None:
            if sample_weight is None:
                return current
            weights = check_weights(sample_weight, len(current.frame))
            return replace(current, weights=weights[current.rows])
        data = current.frame
    options: dict[str, Any] = {"missing": DEFAULT_MISSING, "missing_codes": "auto"}
    options |= {"column_types": column_types, "infer_types": True, "sample_weight": sample_weight}
    return prepare(data, columns, "none", weight, **options)


def _make_search(
    X: Any,
    *,
    columns: Iterable[Hashable] | None = None,
    column_types: ColumnTypes = None,
    weight: Hashable | None = None,
    sample_weight: ArrayLike | None = None,
    **options: Any,
) -> ProposalSearch:
    if isinstance(scale := getattr(getattr(X, "state", None), "scale", None), Mapping):
        options.setdefault("scale", scale)
    return ProposalSearch(_prepare(X, columns, column_types, weight, sample_weight), **options)


def suggest(
    X: Any,
    *,
    columns: Iterable[Hashable] | None = None,
    column_types: ColumnTypes = None,
    weight: Hashable | None = None,
    sample_weight: ArrayLike | None = None,
    **options: Any,
) -> pd.DataFrame:
    """The best settings for each promising number of clusters, best first.

    `X`, `columns`, `column_types` and `weight` are as for `explore`, and `X` may be an explorer.
    The `options` are `scale` (a dictionary of transforms by column; by default they are chosen),
    `ks` (by default from 1 to at most 30), `constraint`, `random_state` (of the proposed
    estimators; it changes no choice) and `progress_callback`.

    The result has `k`, `covariance_type`, `alpha`, `cell_alpha`, `c`, `contamination` (the
    estimated fraction of outliers), `criterion` (lower is better), `reason` and `proposal`, whose
    `to_model()` is the fitted estimator. The settings apply to `proposal.prepared`, which is
    scaled. Its `attrs` hold the `verdict`, the `evidence` for groups ("strong", "weak" or "none")
    and `excluded_columns`, with the reason for each. Without evidence, k = 1 comes first.

    >>> from trimwidget import datasets
    >>> table = suggest(datasets.swissbank())
    >>> int(table["k"][0]), table.attrs["evidence"]
    (2, 'strong')
    """
    options |= {"columns": columns, "column_types": column_types}
    search = _make_search(X, weight=weight, sample_weight=sample_weight, **options)
    suggestion, records = search.run(), []
    for proposal in search.get_best_by_k():
        settings = proposal.estimator.get_params()
        records.append(
            {"k": settings["n_clusters"]}
            | {name: settings[name] for name in ("covariance_type", "alpha", "cell_alpha", "c")}
            | {"contamination": proposal.contamination, "criterion": proposal.criterion}
            | {"reason": proposal.description, "proposal": proposal}
        )
    table = pd.DataFrame(records)
    for name in ("verdict", "evidence", "excluded_columns"):
        table.attrs[name] = getattr(suggestion, name)
    return table


def select_model(data: Any, **options: Any) -> Any:
    """The fitted estimator of `suggest`'s first proposal. It takes rows in the original units.

    Its `evidence_`, `verdict_` and `excluded_columns_` are the `attrs` of `suggest`'s table.

    >>> from trimwidget import datasets
    >>> select_model(datasets.swissbank()).n_clusters
    2
    """
    suggestion = _make_search(data, **options).run()
    model = suggestion.proposals[0].to_model()
    model.evidence_, model.verdict_ = suggestion.evidence, suggestion.verdict
    model.excluded_columns_ = suggestion.excluded_columns
    return model
