"""How well one column separates the groups, and the phrases that tell a group from the others."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from .._utils.typing import Array
from ..preprocessing.schema import ZERO_INFLATED
from .columns import MISSING, OTHER_LEVELS, Column
from .formatting import format_fraction, format_quartiles, join_words, shorten_level
from .groups import Sample
from .statistics import ZERO, Statistics

# Cliff's delta, or a difference of fractions, that matches Cohen's large effect of 0.8 deviations.
MIN_CONTRAST = 0.4
_PHRASE_COUNT = 3  # more are added only to tell the group from a further one
_MAX_LISTED_LEVELS = 4
_MIN_SPREAD_ROWS = 10  # fewer rows lie close together by chance
# A set of levels can separate small groups by chance, so it needs one of these.
_MIN_ROWS_PER_LEVEL, _MIN_LEVEL_SET_SEPARATION = 20, 0.2
# Factors on the score of a phrase that is harder to read than "high x" or "x: level".
_INDIRECT_PREFERENCE, _SPREAD_PREFERENCE = 0.8, 0.5
_RANK_NAMES = ("", "second ", "third ", "fourth ", "fifth ")


class Phrase(NamedTuple):
    """A statement about one group: an `adjective` for numbers, or the fraction of `levels`."""

    column: Column
    group: int
    contrasts: Array  # (groups,), from 0 to 1: how well it tells `group` from each one
    adjective: str = ""
    levels: tuple[str, ...] = ()  # keys of the column's statistics
    is_negated: bool = False
    preference: float = 1.0

    def format_text(self, statistics: Statistics, index: int) -> str:
        """`index` is the group's position in `statistics`."""
        name = self.column.name
        if self.adjective:
            median, quartiles = format_quartiles(statistics)[index]
            return f"{self.adjective} {name} ({quartiles or median})"
        fraction = sum(statistics[level][index] for level in self.levels)
        levels = join_words([*map(shorten_level, self.levels)], "or", _MAX_LISTED_LEVELS)
        if self.is_negated:
            return f"{name}: not {levels} ({format_fraction(1 - fraction)})"
        return f"{name}: {levels} ({format_fraction(fraction)})"


class Distribution:
    """A column's distinct values in a sample, and their weight in each group."""

    def __init__(self, column: Column, sample: Sample) -> None:
        self.column, self._sample = column, sample
        if column.is_quantity:
            values = column.values[sample.rows]
            self.values = np.unique(values[~np.isnan(values)])
            self.codes = np.searchsorted(self.values, values).astype(np.int32)
        else:
            self.values, self.codes = column.level_values, column.codes[sample.rows]

    def count_values(self) -> Array:
        """(groups, values + 1) weights, with the missing cells last."""
        groups, width = self._sample.groups, len(self.values) + 1
        cells = np.bincount(
            groups * width + self.codes, self._sample.weights, (groups[-1] + 1) * width
        )
        return cells.reshape(-1, width)

    def compute_separations(self, counts: Array) -> tuple[float, Array]:
        """Goodman and Kruskal's tau for predicting the group, and each group against the rest.

        Numbers are binned, and the tau that is expected by chance is subtracted.
        """
        row_count, group_count = len(self.codes), len(counts)
        bin_count = min(8 * group_count, max(2 * group_count, row_count // 8))
        if self.column.is_quantity and len(self.values) > bin_count:
            # Every group has the same total here, so that a small one gets separate bins.
            cumulative = (counts / counts.sum(axis=1, keepdims=True)).sum(axis=0)[:-1].cumsum()
            starts = np.searchsorted(cumulative, np.arange(bin_count) / bin_count * cumulative[-1])
            counts = np.add.reduceat(counts, np.unique([0, *starts, len(self.values)]), axis=1)
        joint = counts[:, counts.any(axis=0)] / counts.sum()
        fractions = joint.sum(axis=1)
        explained = (joint**2 / joint.sum(axis=0)).sum(axis=1) - fractions**2
        variances = (fractions * (1 - fractions)).clip(min=1e-12)
        chance = (joint.shape[1] - 1) / row_count
        taus = np.append(explained / variances, explained.sum() / variances.sum())
        taus = ((taus - chance) / (1 - chance)).clip(min=0)
        return float(taus[-1]), taus[:-1]

    def list_phrases(self, counts: Array, sizes: Array, separation: float) -> Iterator[Phrase]:
        """The phrases that tell one group in `counts` from at least one other. `sizes` are rows."""
        column = self.column
        fractions = counts / counts.sum(axis=1, keepdims=True)
        phrases = [*_list_level_phrases(column, fractions[:, -1:], (MISSING,), can_negate=True)]
        observed = 1 - fractions[:, -1]
        fractions = fractions[:, :-1] / observed.clip(min=1e-12)[:, None]
        if not len(self.values):
            return
        if column.is_quantity:
            value_phrases = [*_list_number_phrases(column, fractions, sizes * observed)]
            if column.type == ZERO_INFLATED:
                zeros = fractions[:, self.values == 0].sum(axis=1, keepdims=True)
                value_phrases[:0] = _list_level_phrases(column, zeros, (ZERO,), can_negate=False)
        else:
            can_negate = len(column.levels) > 2
            value_phrases = [*_list_level_phrases(column, fractions, column.levels, can_negate)]
            has_enough_rows = len(self.codes) >= _MIN_ROWS_PER_LEVEL * len(column.levels)
            if has_enough_rows or separation >= _MIN_LEVEL_SET_SEPARATION:
                value_phrases += _list_level_set_phrases(column, fractions)
        for phrase in value_phrases:  # it says nothing about a row whose cell is missing
            coverage = np.minimum(observed, observed[phrase.group])
            phrases.append(phrase._replace(contrasts=phrase.contrasts * coverage))
        yield from (phrase for phrase in phrases if phrase.contrasts.max() >= MIN_CONTRAST)


def select_phrases(phrases: Sequence[Phrase], group_count: int) -> tuple[list[Phrase], Array]:
    """A greedy cover of the other groups by one group's phrases, and the contrast with each.

    Clustered columns come first. One other column is added, and more only to complete the cover.
    """
    selected: list[Phrase] = []
    covered = np.zeros(group_count)
    for is_clustered, min_count in ((True, _PHRASE_COUNT), (False, 1)):
        candidates = [phrase for phrase in phrases if phrase.column.is_clustered == is_clustered]
        contrasts = np.reshape([phrase.contrasts for phrase in candidates], (-1, group_count))
        contrasts = np.where(contrasts >= MIN_CONTRAST, contrasts.round(9), 0.0)
        preferences = np.array([phrase.preference for phrase in candidates])
        for count in range(len(candidates)):
            scores = preferences * ((contrasts - covered).clip(min=0) + contrasts / 2).sum(axis=1)
            if count >= min_count:
                scores *= contrasts[:, covered == 0].any(axis=1)
            if not scores.any():
                break
            selected.append(best := candidates[index := int(scores.argmax())])
            covered = np.maximum(covered, contrasts[index])
            contrasts[[phrase.column is best.column for phrase in candidates]] = 0
    return selected, covered


def _list_number_phrases(column: Column, fractions: Array, sizes: Array) -> Iterator[Phrase]:
    cumulative = fractions.cumsum(axis=1)
    below = cumulative - fractions
    deltas = fractions @ (below + cumulative - cumulative[:, -1:]).T  # Cliff's delta
    # inside[g, h] is the fraction of group h within the central 80% of group g.
    lows, highs = ((cumulative >= level).argmax(axis=1) for level in (0.1, 0.9))
    inside = (cumulative[:, highs] - below[:, lows]).T
    excess = (inside.diagonal()[:, None] - inside) * (np.abs(deltas) < MIN_CONTRAST)
    excess[sizes < _MIN_SPREAD_ROWS] = 0
    for group, row in enumerate(deltas):
        if np.abs(row).max() >= MIN_CONTRAST:
            yield Phrase(column, group, np.abs(row), _name_position(row))
        for adjective, contrasts in (("concentrated", excess[group]), ("varied", excess[:, group])):
            if contrasts.max() >= MIN_CONTRAST:
                yield Phrase(column, group, contrasts, adjective, preference=_SPREAD_PREFERENCE)


def _name_position(deltas: Array) -> str:
    """A group's position among the groups from which it differs clearly."""
    lower_count, higher_count = np.sum(deltas >= MIN_CONTRAST), np.sum(deltas <= -MIN_CONTRAST)
    rank = min(lower_count, higher_count)
    direction = "high" if lower_count > higher_count else "low"
    if lower_count == higher_count:
        return "middle"
    if lower_count + higher_count == len(deltas) - 1 > 1 and rank < len(_RANK_NAMES):
        return f"{_RANK_NAMES[rank]}{direction}est"
    return f"middle to {direction}" if rank else direction


def _list_level_phrases(
    column: Column, fractions: Array, levels: tuple[str, ...], can_negate: bool
) -> Iterator[Phrase]:
    """For each pair of groups, the level that is most in excess, and the one that is most rare."""
    if np.ptp(fractions, axis=0).max() < MIN_CONTRAST:
        return
    for group, row in enumerate(fractions):
        for sign, preference in [(1, 1.0), (-1, _SPREAD_PREFERENCE)][: 1 + can_negate]:
            differences = (sign * (row - fractions)).clip(min=0)
            for i in np.unique(differences.argmax(axis=1)):
                if levels[i] != OTHER_LEVELS:
                    contrasts = differences[:, i]
                    yield Phrase(column, group, contrasts, "", (levels[i],), sign < 0, preference)


def _list_level_set_phrases(column: Column, fractions: Array) -> Iterator[Phrase]:
    """For each group, the levels that are clearly more frequent in it than in the others."""
    for group, row in enumerate(fractions):
        indices = np.flatnonzero(row * (len(fractions) - 1) > 1.5 * (fractions.sum(axis=0) - row))
        indices = indices[np.argsort(-row[indices], kind="stable")]
        if len(indices) > 1:
            totals = fractions[:, indices].sum(axis=1)
            contrasts = (totals[group] - totals).clip(min=0)
            levels = tuple(column.levels[i] for i in indices)
            yield Phrase(column, group, contrasts, levels=levels, preference=_INDIRECT_PREFERENCE)
