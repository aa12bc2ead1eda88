"""The methods paragraph of a fit, with its references."""

import html
from collections.abc import Iterator
from dataclasses import replace
from importlib.metadata import version
from typing import Any

import numpy as np

from .._utils.text import format_count
from ..fit import Fit
from ..models.covariance.structure import CODE_BY_NAME
from ..preprocessing.schema import CATEGORICAL, CONTINUOUS, ORDINAL, ZERO_INFLATED
from ..tables import Prepared
from .formatting import format_decimal, join_words

_MAX_LISTED_COLUMNS = 30
# By in-text citation.
_REFERENCES = {
    "Arellano-Valle and Genton 2005": "Arellano-Valle, R. B. and Genton, M. G. (2005). On "
    "fundamental skew distributions. Journal of Multivariate Analysis 96, 93–116.",
    "Celeux and Govaert 1995": "Celeux, G. and Govaert, G. (1995). Gaussian parsimonious "
    "clustering models. Pattern Recognition 28, 781–793.",
    "Cuesta-Albertos et al. 1997": "Cuesta-Albertos, J. A., Gordaliza, A. and Matrán, C. (1997). "
    "Trimmed k-means: an attempt to robustify quantizers. Annals of Statistics 25, 553–576.",
    "Fritz et al. 2013": "Fritz, H., García-Escudero, L. A. and Mayo-Iscar, A. (2013). A fast "
    "algorithm for robust constrained clustering. Computational Statistics & Data Analysis 61, "
    "124–136.",
    "García-Escudero et al. 2008": "García-Escudero, L. A., Gordaliza, A., Matrán, C. and "
    "Mayo-Iscar, A. (2008). A general trimming approach to robust cluster analysis. Annals of "
    "Statistics 36, 1324–1345.",
    "Neykov et al. 2007": "Neykov, N., Filzmoser, P., Dimova, R. and Neytchev, P. (2007). Robust "
    "fitting of mixtures using the trimmed likelihood estimator. Computational Statistics & Data "
    "Analysis 52, 299–308.",
    "Raymaekers and Rousseeuw 2024": "Raymaekers, J. and Rousseeuw, P. J. (2024). The cellwise "
    "minimum covariance determinant estimator. Journal of the American Statistical Association "
    "119, 2610–2621.",
}
_TYPE_MODELS = {
    ORDINAL: "ordinal, with each value standing for its rounding interval",
    CATEGORICAL: "categorical, independent of the other columns within a cluster",
    ZERO_INFLATED: "zero-inflated, with a probability of zero and a continuous part by cluster",
}
_MAD_DEFINITION = (
    "median absolute deviation, scaled to match a normal standard deviation (where many values "
    "tie, that of the others)"
)
_PENALTIES = {
    "squared": "the mean squared distance",
    "absolute": "the mean distance",
    "max": "the largest distance",
}


class MethodParagraph(str):
    """The paragraph, followed by its references. A notebook displays it as wrapped text."""

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        blocks = "".join(f"<p>{html.escape(block)}</p>" for block in self.split("\n\n"))
        return f'<div class="tex2jax_ignore mathjax_ignore">{blocks}</div>'


def write_method(
    estimator: Any, fit: Fit, prepared: Prepared, suggested_k: int | None, proposal_rank: int | None
) -> MethodParagraph:
    """How `estimator` gave `fit` from `prepared`. Blank lines separate the references.

    `suggested_k` is that of Suggest's first proposal, if it ran, and `proposal_rank` is the fit's.
    """
    parameters = estimator.get_params()
    sentences = [
        *_describe_table(prepared),
        *_describe_model(parameters, fit),
        *_describe_trimming(parameters, fit, prepared),
        *_describe_search(parameters, fit, suggested_k, proposal_rank),
    ]
    paragraph = " ".join(" ".join(sentences).split())
    references = [text for citation, text in _REFERENCES.items() if citation in paragraph]
    return MethodParagraph("\n\n".join([paragraph, *references]))


def _list_columns(names: list[str]) -> str:
    return join_words(names, max_count=_MAX_LISTED_COLUMNS)


def _describe_table(prepared: Prepared) -> Iterator[str]:
    names, row_count = list(prepared.names), len(prepared.rows)
    yield (
        f"We clustered {format_count(row_count)} on {format_count(len(names), 'column')} "
        f"({_list_columns(names)})."
    )
    yield prepared.frame.attrs.get("edits", "")
    if prepared.weight is not None:
        yield f"Rows were weighted by {prepared.weight}."
    for code in sorted(set().union(*prepared.missing_codes.values())):
        coded = [name for name, codes in prepared.missing_codes.items() if code in codes]
        yield f"The value {format_decimal(code)} counted as missing in {_list_columns(coded)}."
    if dropped_count := len(prepared.frame) - row_count:
        cause = "a missing cell" if prepared.missing == "drop" else "no observed cell"
        cause += " or no weight" * (prepared.weight is not None)
        yield f"We left out {format_count(dropped_count, 'further row')} with {cause}."
    if incomplete_count := int(np.isnan(prepared.original).any(axis=1).sum()):
        yield (
            f"We fitted {format_count(incomplete_count, 'incomplete row')} on the observed cells, "
            "assuming that cells are missing at random."
        )
    for column_type, model in _TYPE_MODELS.items():
        if typed := [names[j] for j in np.flatnonzero(prepared.schema.has_type(column_type))]:
            subject = "every column" if len(typed) == len(names) > 1 else _list_columns(typed)
            yield f"We treated {subject} as {model}."
    if prepared.schema.has_type(CONTINUOUS, ORDINAL, ZERO_INFLATED).any():
        yield from _describe_scaling(prepared)


def _describe_scaling(prepared: Prepared) -> Iterator[str]:
    scaling, names = prepared.scaling, prepared.names
    formulas = scaling.format_transforms(names)
    if len(names) > 1 and (scaling.log_offsets == 0).all():
        yield "Every column was replaced by its natural logarithm."
    elif transformed := [formulas[j] for j in np.flatnonzero(~scaling.is_linear)]:
        rest = "; the other columns were not transformed" * bool(scaling.is_linear.any())
        yield f"We fitted {join_words(transformed, max_count=len(names))}{rest}."
    # The formulas are stated above, so only the sentence on standardization is kept.
    unused = np.full(len(names), np.nan)
    linear = replace(scaling, log_offsets=unused, asinh_cofactors=unused)
    if not (standardization := linear.describe(names)):
        yield "The columns were neither transformed nor scaled." * bool(scaling.is_linear.all())
        return
    types = prepared.schema.types
    if CONTINUOUS in types or ZERO_INFLATED in types:
        verb = "was" if scaling.is_linear.all() else "was then"
        subject = "numeric column that is not ordinal" if ORDINAL in types else "numeric column"
        standardization = standardization.replace("numeric column is", f"{subject} {verb}")
        yield standardization.replace("MAD", _MAD_DEFINITION)
    if ZERO_INFLATED in types:
        yield "For a zero-inflated column, these statistics excluded the zeros."
    if ORDINAL in types:
        pooling = ", pooled over the columns with the same step" * (types.count(ORDINAL) > 1)
        yield (
            "Each ordinal column was centred on its mean and divided by its standard deviation"
            f"{pooling}."
        )


def _describe_model(parameters: dict[str, Any], fit: Fit) -> Iterator[str]:
    family, size = fit.family, f"k = {fit.k}"
    if not family.has_density:
        yield (
            f"The method was trimmed k-means (Cuesta-Albertos et al. 1997) with {size}, minimizing "
            f"{_describe_penalty(parameters)} from the kept rows to their nearest centres."
        )
        if fit.level_probabilities:
            yield "Levels entered the distance as indicators, with a variance of 1 for each column."
        return
    if family.is_mixture:
        components = "Gaussian" if fit.standardizer.p else "latent class"
        if family.has_skewness:
            components = "canonical fundamental skew-normal (Arellano-Valle and Genton 2005)"
        yield (
            f"The model was a mixture of {size} {components} components, fitted by maximizing the "
            f"{'trimmed likelihood (Neykov et al. 2007)' if fit.alpha else 'likelihood'}, and each "
            "kept row was assigned to its most probable component."
        )
    else:
        yield (
            f"The method was TCLUST (García-Escudero et al. 2008) with {size}, which maximizes a "
            "trimmed classification likelihood."
        )
    if family.has_skewness:
        directions = format_count(parameters["q"], "skew direction")
        is_diagonal = parameters["skewness"] == "diagonal"
        yield f"Each component had {'a skewness for each column' if is_diagonal else directions}."
    elif fit.standardizer.p and (name := parameters.get("covariance_type")):
        yield _describe_structure(CODE_BY_NAME.get(name, name))
    if parameters.get("equal_weights"):
        yield "The clusters' weights were fixed at 1/k."
    if family.has_constraint:
        quantity = "determinant" if parameters.get("constraint") == "determinant" else "eigenvalue"
        yield (
            f"The ratio of the largest to the smallest {quantity} of the clusters' scatter "
            f"matrices was at most c = {parameters['c']:.6g} (Fritz et al. 2013); this bound was "
            f"{'' if fit.binds else 'not '}active at the solution."
        )
    if fit.standardizer.p and (c_shape := parameters.get("c_shape")):
        yield f"Within a cluster, the ratio of eigenvalues was at most {c_shape:.6g}."


def _describe_penalty(parameters: dict[str, Any]) -> str:
    if callable(penalty := parameters["penalty"]):
        name = getattr(penalty, "__name__", type(penalty).__name__)
        return f"the mean of a custom function ({name}) of the distance"
    if penalty == "huber":
        return f"the mean Huber loss (scale {parameters['huber_scale']:.6g}) of the distance"
    return _PENALTIES.get(penalty) or f"the mean of the power {penalty:.6g} of the distance"


def _describe_structure(code: str) -> str:
    volume, shape, orientation = ({"E": "equal", "V": "varying"}.get(letter) for letter in code)
    if shape is None:
        text = f"were spherical, with {volume} volumes"
    elif orientation is None:
        text = f"were diagonal, with {volume} volumes and {shape} shapes"
    else:
        text = f"had {volume} volumes, {shape} shapes and {orientation} orientations"
    return f"The covariance matrices {text} ({code}; Celeux and Govaert 1995)."


def _describe_trimming(parameters: dict[str, Any], fit: Fit, prepared: Prepared) -> Iterator[str]:
    if fit.alpha:
        unit = "rows" if prepared.weights is None else "weight"
        is_split = ((fit.kept > 0) & (fit.kept < (1 if unit == "rows" else prepared.weights))).any()
        partial = ", with the boundary row kept in part" if is_split else ""
        yield (
            f"The fraction α = {fit.alpha:.6g} of the {unit} that fitted worst was trimmed "
            f"({format_count(fit.n_trimmed)}{partial})."
        )
        if np.isnan(prepared.original).any():
            yield "For trimming, the scores of incomplete rows were calibrated to complete rows."
    else:
        yield "No row was trimmed."
    if fit.family.trims_cells:
        yield (
            "Cells that disagreed with the rest of their row were treated as missing, up to the "
            f"fraction {parameters['cell_alpha']:.6g} of each column "
            f"({format_count(int(fit.cell_mask.sum()), 'cell')}; after Raymaekers and Rousseeuw "
            "2024)."
        )


def _describe_search(
    parameters: dict[str, Any], fit: Fit, suggested_k: int | None, proposal_rank: int | None
) -> Iterator[str]:
    seed = f"random seed {parameters['random_state']}"
    if suggested_k is not None:
        outcome = "This fit is none of its proposals."
        if proposal_rank is not None:
            proposal = "one of its alternatives" if proposal_rank else "that proposal"
            outcome = f"This fit, with its scaling and settings, is {proposal}."
        yield (
            "From the data, trimwidget's Suggest compared many fitted models and proposed "
            f"k = {suggested_k} ({seed}). {outcome}"
        )
    if proposal_rank is None and parameters["init"] is not None:
        yield "The initial values were the solution of an earlier search."
    elif proposal_rank is None:
        effort = parameters["effort"]
        yield f"The solution was the best of a search from many starts ({effort} effort, {seed})."
    if not fit.converged:
        yield f"The fit had not converged after {format_count(fit.n_iter, 'iteration')}."
    if empty_count := int(np.count_nonzero(fit.weights == 0)):
        yield f"{format_count(empty_count, 'cluster')} ended empty."
    yield f"The software was trimwidget {version('trimwidget')}."
