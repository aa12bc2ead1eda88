"""Plain sentences about a candidate: its groups, and the columns that separate them."""

from collections.abc import Sequence

import numpy as np

from ..._utils.typing import Array
from ...preprocessing.schema import CATEGORICAL
from ...tables import Prepared

_MAX_NAMED_COLUMNS = 3
_SHAPES_BY_STRUCTURE = {
    "EII": "round groups of the same size",
    "VII": "round groups",
    "VVI": "groups with uncorrelated columns",
    "EEE": "groups of the same size and shape",
    "VEE": "groups of the same shape",
    "VVV": "groups, each of its own shape",
}


def find_separating_columns(prepared: Prepared, values: Array, labels: Array) -> list[str]:
    """The columns whose variance the clusters explain at least half as well as any; best first."""
    members, fractions = np.eye(labels.max() + 1)[labels], []
    for column, is_categorical in zip(values.T, prepared.schema.has_type(CATEGORICAL), strict=True):
        is_observed = ~np.isnan(column)
        cells = column[is_observed, None]
        cells = cells == np.unique(cells) if is_categorical else cells
        residuals, sizes = cells - cells.mean(axis=0), members[is_observed].sum(axis=0)
        between = np.square(residuals.T @ members[is_observed]) / sizes.clip(min=1)
        fractions.append(between.sum() / (np.square(residuals).sum() or 1.0))
    order = np.argsort(np.negative(fractions), kind="stable")
    return [prepared.names[j] for j in order if 2 * fractions[j] >= max(fractions)]


def describe_groups(k: int, structure: str | None, columns: Sequence[str]) -> str:
    """`structure` is None if the table has too few numeric columns for shapes."""
    if k == 1:
        return "One group."
    names = [*columns[:_MAX_NAMED_COLUMNS]]
    names += [f"{len(columns) - len(names):,} more"] * (len(columns) > len(names))
    listed = " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
    shapes = _SHAPES_BY_STRUCTURE[structure] if structure else "groups"
    return f"{k} {shapes}. They differ most in {listed}."


def describe_transforms(prepared: Prepared) -> str:
    scaling = prepared.scaling
    formulas = scaling.format_transforms(prepared.names)
    transformed = [formulas[j] for j in np.flatnonzero(~scaling.is_linear).tolist()]
    if len(transformed) <= 2:
        return f"Fitted in {' and '.join(transformed)}." if transformed else ""
    kind = "an asinh or log" if scaling.is_asinh.any() else "a log"
    return f"{len(transformed)} columns are on {kind} scale."


def describe_trimming(
    alpha: float, cell_alpha: float, contamination: float, isolated_fraction: float
) -> str:
    trimmed = [f"{100 * alpha:g}% of the rows"] * (alpha > 0) + ["Suspect cells"] * (cell_alpha > 0)
    text = f"{' and '.join(trimmed).capitalize()} are trimmed." if trimmed else ""
    if contamination > alpha:
        text += (
            f" Reweighting would trim {contamination:.0%}, but {isolated_fraction:.0%} of the rows "
            "are isolated, so the groups are probably not normal."
        )
    return text
