"""The planes in which rows are drawn: two columns, or a linear projection of all."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import erf

from .._utils.typing import Array
from ..data import Data
from ..fit import Fit
from ..inputs import sample_rows
from ..models import Region
from ..models.contours import compute_normal_contours
from ..tables import Scaling
from .features import LEVEL_SHRINKAGE, LinearMap, make_feature_map, make_indicators
from .fitted_rows import FittedRows
from .framing import Framing, bound_points, pad_box
from .levels import (
    OFFSET_CAPTION,
    LevelAxes,
    compute_disc_offsets,
    get_level_axis,
    list_named_levels,
    locate_centres,
    rank_duplicates,
    spread_on_levels,
)
from .ticks import ColumnAxis

PROJECTIONS = {
    "auto": "Best view",
    "columns": "Two columns",
    "principal": "Principal components",
    "discriminant": "Discriminant coordinates",
}
_MAX_SAMPLE_SIZE = 5_000  # a larger sample does not visibly change the plane
_MIN_EIGENVALUE = 1e-12  # of a correlation matrix
_MAX_ARROWS = 6
_MIN_ARROW_LENGTH = 0.4  # a column's multiple correlation with the two coordinates
_MAX_ARROW_COSINE = 0.97  # of the angle between two arrows
_OFFSET_RADIUS = 0.07  # of the largest group of coinciding rows, as a fraction of the rows' range
_CENTRE_OFFSET = 0.12  # between centres that coincide on a level, in steps
# A normal contour is drawn unless one column's levels give more than this fraction of a variance.
_MAX_COLUMN_FRACTION = 0.5


class ColumnArrow(NamedTuple):
    """A column's or a level's correlations with the two coordinates of a projection."""

    name: str
    x: float
    y: float


@dataclass(frozen=True, eq=False)
class Plane:
    """Rows lie at `values @ basis`, and `scaling.undo` gives the numbers on the axes.

    A projection adds the `level_scores` of a row's levels, as `LinearMap` does.
    """

    basis: Array  # (p, 2)
    labels: tuple[str, str]
    scaling: Scaling  # of the two axes
    columns: tuple[int, int] | None = None  # set when the axes are columns
    arrows: tuple[ColumnArrow, ...] = ()
    level_axes: LevelAxes = (None, None)  # of the `columns` that are not continuous
    level_scores: Array | None = None  # (levels, 2)
    offset_radius: float = 0.0  # by which a projection spreads the rows that coincide
    has_outlines: bool = True  # fixed, so that the caption keeps its height during a drag

    @property
    def linear_map(self) -> LinearMap:
        return LinearMap(self.basis, self.level_scores)

    @property
    def axes(self) -> tuple[ColumnAxis, ColumnAxis]:
        x, y = (ColumnAxis(self.scaling, j, levels) for j, levels in enumerate(self.level_axes))
        return x, y

    @property
    def shares_units(self) -> bool:
        """Whether the fit takes one unit on the x axis to equal one on the y axis."""
        spreads, is_linear = self.scaling.spreads, self.scaling.is_linear
        return bool(spreads[0] == spreads[1] and is_linear[0] == is_linear[1])

    @property
    def captions(self) -> list[str]:
        """Sentences on the arrows, the offsets and the centres."""
        subject = " the columns'" * (self.level_scores is None)
        is_nominal = any(axis and axis.is_nominal for axis in self.level_axes)
        has_zeros = any(axis and not axis.is_discrete for axis in self.level_axes)
        captions = [
            f"Arrows show{subject} correlations with the axes." * bool(self.arrows),
            OFFSET_CAPTION * bool(self.offset_radius or any(self.level_axes)),
            "A diamond marks its cluster's most probable level." * is_nominal,
            "Zeros have their own band." * has_zeros,
        ]
        return [*filter(None, captions)]

    def project_rows(self, rows: FittedRows, indices: Array | slice = slice(None)) -> Array:
        """(n, 2) display positions, with missing cells at their expected values.

        Column axes show a trimmed cell as observed. A projection uses its expected value. The
        offsets of coinciding rows depend on the rows at `indices` alone.
        """
        data = rows.data
        if self.columns is None:
            points = self.linear_map.apply(rows.impute_rows(indices), data.encoding)
        else:
            points = data.values[indices][:, self.columns]
            if (incomplete := np.flatnonzero(np.isnan(points).any(axis=1))).size:
                expected = rows.impute_rows(np.arange(data.n)[indices][incomplete])[:, self.columns]
                observed = points[incomplete]
                points[incomplete] = np.where(np.isnan(observed), expected, observed)
        if len(data.empty_rows):
            points[np.isin(np.arange(data.n)[indices], data.empty_rows)] = np.nan
        return self.to_display(points)

    def project_unfitted_rows(self, data: Data) -> Array:
        """(n, 2) display positions before any fit, with missing cells at their columns' medians."""
        used = self.basis.any(axis=1) | (self.level_scores is not None)
        values = data.values[:, used]
        if data.has_missing_cells:
            values = np.where(np.isnan(values), np.nanmedian(values, axis=0), values)
        linear_map = LinearMap(self.basis[used], self.level_scores)
        return self.to_display(linear_map.apply(values, data.encoding))

    def to_display(self, points: Array) -> Array:
        """Move (n, 2) points to their levels' positions, and spread those that coincide."""
        if self.offset_radius:
            return points + self.offset_radius * compute_disc_offsets(points)
        if not any(self.level_axes):
            return points
        pairs = zip(self.level_axes, points.T, strict=True)
        columns = [column if axis is None else axis.to_positions(column) for axis, column in pairs]
        return spread_on_levels(np.column_stack(columns), self.level_axes)

    def project_centres(self, fit: Fit) -> Array:
        """(k, 2). Centres that coincide on a level are set side by side."""
        if self.level_scores is not None:
            return self.linear_map.compute_moments(fit)[0]
        if self.columns is None or not any(self.level_axes):
            return fit.centres @ self.basis
        pairs = zip(self.columns, self.level_axes, strict=True)
        centres = np.column_stack([locate_centres(fit, *pair) for pair in pairs])
        if all(self.level_axes) and (x_axis := self.level_axes[0]):
            ranks = rank_duplicates(centres)
            shifts = _CENTRE_OFFSET * (-1.0) ** ranks * ((ranks + 1) // 2)
            centres[:, 0] += x_axis.step * shifts.clip(-0.5, 0.5)
        return centres

    def get_region(self, rows: FittedRows, outline: str = "contour") -> Region:
        """The clusters' outlines, where the plane has a density that they can describe."""
        fit = rows.fit
        if not (rows.shows_region and self.has_outlines):
            return Region([])
        if self.level_scores is not None:
            return compute_normal_contours(fit.weights, *self.linear_map.compute_moments(fit))
        region = rows.get_region(self.basis, outline)
        if inflated := [j for j in self.columns or () if j in fit.level_probabilities]:
            is_drawn = np.all([fit.level_probabilities[j][:, 1] > 0.5 for j in inflated], axis=0)
            outlines = [line for line in region.outlines if is_drawn[line[0]]]
            caption = (
                "Outlines are 95% contours of the non-zero values, where those are the majority."
            )
            return Region(outlines, caption, [a for a in region.arrows if is_drawn[a[0]]])
        return region

    def make_framing(self, points: Array, column_count: int) -> Framing:
        """The opening view of these display positions. It leaves out no level."""
        if not self.basis.any():
            box = pad_box(bound_points(points))
            return Framing.from_points(points, column_count).include_box(box)
        numbers = points.copy() if any(self.level_axes) else points
        for j, axis in enumerate(self.level_axes):
            if axis and not (is_in_band := axis.is_in_band(points[:, j], 0.5)).all():
                numbers[is_in_band & (not axis.is_discrete), j] = np.nan
        framing = Framing.from_points(numbers, column_count)
        for j, axis in enumerate(self.level_axes):
            if axis is not None:
                box, max_box = framing.box.copy(), framing.max_box.copy()
                ends = axis.limits if axis.is_discrete else np.append(axis.limits, box[:, j])
                box[:, j] = ends.min(), ends.max()
                max_box[:, j] = box[:, j] + axis.step * np.array([-1, 1])
                framing = Framing(box, max_box)
        return framing


class KeptSample:
    """A sample of the kept rows, with imputed cells, from which planes are computed.

    Its `features` are the numeric columns, and then a few scores of the levels if there are any.
    The moments are those of the features.
    """

    def __init__(self, rows: FittedRows) -> None:
        fit, encoding = rows.fit, rows.data.encoding
        kept = np.flatnonzero(fit.kept > 0)
        self.rows, self.indices = rows, kept[sample_rows(len(kept), _MAX_SAMPLE_SIZE)]
        self.values = self.features = rows.impute_rows(self.indices)
        self.fractions = fit.kept[self.indices] / fit.kept[self.indices].sum()
        self.labels = np.unique(fit.get_nearest(self.indices), return_inverse=True)[1]
        self.feature_map: LinearMap | None = None
        if encoding is not None and len(encoding.coded_columns):
            self._indicators = make_indicators(self.values, encoding)
            fitted, frequencies = (
                fit.parameters["category_probabilities"],
                rows.data.level_frequencies,
            )
            self._probabilities = fitted + LEVEL_SHRINKAGE * (frequencies - fitted)
            self.feature_map = make_feature_map(
                fit, self._probabilities, self.values, self._indicators, self.fractions
            )
            self.features = self.feature_map.apply(self.values, encoding)
        # Relative to one row, so that a constant feature has a variance of exactly 0.
        self.mean = self.features[0] + self.fractions @ (self.features - self.features[0])
        centred = self.features - self.mean
        # (clusters, rows): each row's weight fraction in its cluster's line
        self.membership = (
            self.labels == np.arange(self.labels.max() + 1)[:, None]
        ) * self.fractions
        sums = self.membership @ centred
        self.total = centred.T * self.fractions @ centred
        self.between = sums.T / self.membership.sum(axis=1) @ sums
        variances = np.diag(self.total)
        self.deviations = np.sqrt(np.where(variances > 0, variances, np.inf))

    def project(self, plane: Plane, rows: Array | slice = slice(None)) -> Array:
        """(rows, 2) positions, without display offsets."""
        return plane.linear_map.apply(self.values[rows], self.rows.data.encoding)

    def compute_model_moments(self) -> tuple[Array, Array]:
        """The fitted clusters' means and covariances of the features."""
        fit = self.rows.fit
        if self.feature_map is None:
            return fit.centres, fit.covariances
        return self.feature_map.compute_moments(fit, self._probabilities)

    def describe_variables(self, points: Array) -> tuple[list[str], Array, Array]:
        """For each numeric column and level: its name, its correlations with two coordinates, and
        the fraction of its variance that lies between clusters.

        `points` are the rows' (rows, 2) coordinates, standardized and multiplied by `fractions`.
        """
        data, count = self.rows.data, self.rows.data.numeric_count
        names = [self.rows.names[j] for j in data.numeric_columns]
        covariances = (self.features[:, :count] - self.mean[:count]).T @ points
        deviations, between = self.deviations[:count], np.diag(self.between)[:count]
        if self.feature_map is not None:
            level_names, levels = list_named_levels(data, self.rows.names)
            indicators, sizes = self._indicators[:, levels].T, self.membership.sum(axis=1)
            means = indicators @ self.fractions
            offsets = indicators @ self.membership.T / sizes - means[:, None]
            variances = means * (1 - means)
            names += level_names
            covariances = np.vstack([covariances, indicators @ points])
            deviations = np.append(deviations, np.where(variances > 1e-9, variances, np.inf) ** 0.5)
            between = np.append(between, offsets**2 @ sizes)
        return names, covariances / deviations[:, None], between / deviations**2


def make_column_plane(data: Data, names: tuple[str, ...], columns: tuple[int, int]) -> Plane:
    """The plane of two columns, given by their indices in `names`."""
    x, y = columns
    basis = np.zeros((len(names), 2))
    basis[x, 0] = basis[y, 1] = 1.0
    level_axes = get_level_axis(data, x), get_level_axis(data, y)
    return Plane(
        basis,
        (names[x], names[y]),
        data.scaling.take(columns),
        (x, y),
        level_axes=level_axes,
        has_outlines=not any(axis and axis.is_nominal for axis in level_axes),
    )


def make_projected_plane(
    linear_map: LinearMap, labels: tuple[str, str], origin: Array, arrows: tuple[ColumnArrow, ...]
) -> Plane:
    """A plane whose axes read 0 at the point `origin` of `linear_map`."""
    scaling, scores = Scaling("none", -origin, np.ones(2)), linear_map.level_scores
    return Plane(linear_map.basis, labels, scaling, arrows=arrows, level_scores=scores)


def compute_fitted_plane(
    projection: str, sample: KeptSample, previous: Plane | None = None
) -> Plane:
    """Centred principal or discriminant coordinates, oriented like `previous`."""
    count = 0
    if projection == "principal":
        variances, vectors = np.linalg.eigh(sample.total)
        basis, total = vectors[:, :-3:-1], _compute_total_variance(sample)
        fractions = variances[:-3:-1].clip(0) / (total or 1.0)
        first, second = (f"Principal component {j + 1} ({fractions[j]:.0%})" for j in range(2))
    else:
        count = min(len(sample.rows.clusters) - 1, 2)
        basis = _compute_discriminant_basis(sample, count)
        first, second = (
            f"Discriminant coordinate {j + 1}" if j < count else "Widest remaining direction"
            for j in range(2)
        )
    points = sample.features @ basis - sample.mean @ basis
    variances = sample.fractions @ points**2
    weighted = sample.fractions[:, None] * points / np.where(variances, variances, np.inf) ** 0.5
    names, correlations, importances = sample.describe_variables(weighted)
    if previous is None:
        orientation = correlations[np.abs(correlations).argmax(axis=0), [0, 1]]
    else:
        orientation = (weighted * sample.project(previous)).sum(axis=0)
    signs = np.where(orientation < 0, -1.0, 1.0)
    arrows = _select_arrows(names, correlations * signs, importances if count else None)
    basis = basis * signs
    linear_map = LinearMap(basis) if sample.feature_map is None else sample.feature_map @ basis
    plane = make_projected_plane(linear_map, (first, second), sample.mean @ basis, arrows)
    if sample.rows.data.encoding is None:
        return plane
    span = float(np.ptp(points, axis=0).max()) or 1.0
    column_fraction = linear_map.compute_largest_column_fraction(sample.rows.fit)
    return replace(
        plane,
        offset_radius=_OFFSET_RADIUS * span * bool(rank_duplicates(points).any()),
        has_outlines=column_fraction <= _MAX_COLUMN_FRACTION,
    )


def _compute_total_variance(sample: KeptSample) -> float:
    """That of all columns, of which the features' level scores hold only a part."""
    data = sample.rows.data
    total = np.diag(sample.total)[: data.numeric_count].sum()
    return float(total + (0 if data.encoding is None else np.sum(data.encoding.level_counts > 1)))


def _compute_discriminant_basis(sample: KeptSample, count: int) -> Array:
    """`count` of Fisher's directions, completed to two with those of the largest variance.

    The within-cluster covariance is the model's, so its constraint regularizes the directions.
    """
    fit, clusters = sample.rows.fit, sample.rows.clusters
    weights = fit.weights[clusters] / fit.weights.sum()
    means, covariances = (moments[clusters] for moments in sample.compute_model_moments())
    within = np.tensordot(weights, covariances, 1)
    within += np.diag(np.diag(within) <= 0)  # a constant feature
    deviations = np.sqrt(np.diag(within))
    eigenvalues, vectors = np.linalg.eigh(within / deviations / deviations[:, None])
    whitening = vectors / np.sqrt(eigenvalues.clip(_MIN_EIGENVALUE)) / deviations[:, None]
    centres = (means - weights @ means) @ whitening

    # Weighting each pair of clusters by its accuracy (Loog, Duin and Haeb-Umbach 2001) keeps one
    # distant cluster from determining the plane.
    first, second = np.triu_indices(len(clusters), 1)
    differences = centres[first] - centres[second]
    distances = np.linalg.norm(differences, axis=1).clip(1e-150)
    factors = np.sqrt(weights[first] * weights[second] * erf(distances / 8**0.5)) / distances
    directions = np.linalg.svd(differences * factors[:, None])[2].T
    leading, complement = directions[:, :count], whitening @ directions[:, count:]
    if count == 2:
        rotation = np.linalg.svd(np.sqrt(weights)[:, None] * centres @ leading)[2].T
        return whitening @ leading @ rotation
    loadings = sample.total @ complement
    complement = complement @ np.linalg.eigh(loadings.T @ loadings)[1][:, ::-1]
    return np.hstack([whitening @ leading, complement])[:, :2]


def _select_arrows(
    names: list[str], correlations: Array, importances: Array | None
) -> tuple[ColumnArrow, ...]:
    """The most important columns that correlate with the plane, in distinct directions."""
    lengths = np.hypot(*correlations.T)
    order = np.argsort(-(lengths if importances is None else importances), kind="stable")
    chosen: list[int] = []
    for j in order[lengths[order] >= min(_MIN_ARROW_LENGTH, lengths.max() / 2 or 1.0)]:
        cosines = correlations[chosen] @ correlations[j] / (lengths[chosen] * lengths[j])
        if len(chosen) < _MAX_ARROWS and (cosines < _MAX_ARROW_COSINE).all():
            chosen.append(j)
    return tuple(ColumnArrow(names[j], *correlations[j].tolist()) for j in chosen)
