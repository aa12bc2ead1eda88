"""What the groups of a table are: ranked columns, and a description and a rule for each group."""

from collections.abc import Callable, Hashable, Sequence
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from .._utils.cluster_names import ClusterNames, format_cluster
from .._utils.text import format_count, format_names, list_names
from .._utils.typing import Array
from .columns import Column, hide_identifying_values
from .contrasts import Distribution, Phrase, select_phrases
from .formatting import format_fraction, join_words
from .groups import Groups, Sample
from .rules import Rule, find_rule
from .shares import choose_share_column, describe_trimmed_share
from .statistics import Statistics, compute_statistics

# Columns, phrases and conditions are chosen on a sample. Reported numbers come from all rows.
_MIN_SAMPLE_ROWS, _MAX_SAMPLE_ROWS, _MAX_SAMPLE_CELLS = 4_000, 12_000, 2_000_000
_MAX_RULE_COLUMNS = 20
UNCLUSTERED_MARK = "†"
UNCLUSTERED_NOTE = f"{UNCLUSTERED_MARK} marks a column that was not clustered."


class _ColumnContrast(NamedTuple):
    distribution: Distribution
    separation: float  # of the clusters or, if there is only one, of the trimmed rows
    group_separations: Array
    phrases: list[Phrase]


class Description:
    """The groups of rows in terms of `columns`. Each part is computed on first use.

    With `min_row_count` above 1, nothing describes fewer rows than that, and columns that may
    identify a row are omitted. `check_cancelled` is called often, and may raise.
    """

    def __init__(
        self,
        columns: Sequence[Column],
        groups: Groups,
        cluster_names: ClusterNames = frozendict(),
        min_row_count: int = 1,
        check_cancelled: Callable[[], None] = lambda: None,
    ) -> None:
        if min_row_count > 1:
            columns = [
                hide_identifying_values(one, groups.all_rows, min_row_count) for one in columns
            ]
        self.columns = [column for column in columns if not column.omission_reason]
        self.omissions = {c.name: c.omission_reason for c in columns if c.omission_reason}
        self.groups, self.min_row_count = groups, min_row_count
        self.titles = [format_cluster(label, cluster_names) for label in groups.labels]
        self.is_too_small = [len(rows) < min_row_count for rows in groups.rows]
        self._check_cancelled = check_cancelled
        self.get_statistics: Callable[[Column], Statistics] = cache(
            lambda column: compute_statistics(column, groups, min_row_count)
        )

    @cached_property
    def sample(self) -> Sample:
        size = _MAX_SAMPLE_CELLS // max(1, len(self.columns))
        return self.groups.draw_sample(min(_MAX_SAMPLE_ROWS, max(_MIN_SAMPLE_ROWS, size)))

    @cached_property
    def ranked_columns(self) -> list[Column]:
        """The columns that separate the clusters best come first."""
        ranked = sorted(self._contrasts, key=lambda contrast: -round(contrast.separation, 9))
        return [contrast.distribution.column for contrast in ranked]

    def format_size(self, group: int) -> str:
        """The group's rows and its fraction of the weight."""
        groups = self.groups
        fraction = format_fraction(groups.total_weights[group] / groups.total_weights.sum())
        unit = " of the weight" * groups.is_weighted
        return f"{format_count(len(groups.rows[group]))} ({fraction}{unit})"

    def describe_group(self, group: int) -> str:
        """What tells a cluster from every other, or the trimmed rows from the kept ones."""
        count = self.groups.cluster_count
        if self.is_too_small[group]:
            return f"fewer than {self.min_row_count} rows, so not described"
        is_trimmed = group == count
        if count < (1 if is_trimmed else 2):
            return ""
        phrases = [p for one in self._contrasts for p in one.phrases if p.group == group]
        selected, contrasts = select_phrases(phrases, 2 if is_trimmed else count)
        text = ", ".join(
            phrase.format_text(self.get_statistics(phrase.column), group)
            + UNCLUSTERED_MARK * (not phrase.column.is_clustered)
            for phrase in selected
        )
        if is_trimmed:
            return text or "no single column tells them from the kept rows"
        if similar := [self.titles[j] for j in np.flatnonzero(contrasts == 0) if j != group]:
            remark = f"no single column tells it from {join_words(similar, 'or', 4)}"
            return f"{text}; {remark}" if text else remark
        return text

    def find_rule(self, group: int) -> Rule | None:
        """A rule on the clustered columns, unless none is better than selecting every row."""
        self._check_cancelled()
        if self.is_too_small[group] or len(self.titles) < 2:
            return None
        clustered = [one for one in self._contrasts if one.distribution.column.is_clustered]
        clustered.sort(key=lambda contrast: -contrast.group_separations[group])
        distributions = [contrast.distribution for contrast in clustered[:_MAX_RULE_COLUMNS]]
        return find_rule(distributions, self.sample, self.groups, group)

    def describe_trimmed_share(self, name: Hashable | None = None) -> str:
        """The trimmed rows' share of a column; by default, of the one where it is largest."""
        if name is None:
            column = choose_share_column(self.columns, self.groups)
        elif (column := next((c for c in self.columns if c.name == str(name)), None)) is None:
            reason = self.omissions.get(str(name), "no such column")
            raise ValueError(
                f"share_of={name!r} is not valid ({reason}). "
                f"Choose among {format_names(column.name for column in self.columns)}."
            )
        if column is None or not self.groups.has_trimmed_rows or self.is_too_small[-1]:
            return ""
        return describe_trimmed_share(column, self.groups)

    def describe_omissions(self) -> str:
        """A sentence on the columns that are not described, if there are any."""
        omitted = list_names((f"{name} ({reason})" for name, reason in self.omissions.items()), 12)
        return omitted and f"Not described: {omitted}."

    @cached_property
    def _contrasts(self) -> list[_ColumnContrast]:
        return [self._contrast_groups(column) for column in self.columns]

    def _contrast_groups(self, column: Column) -> _ColumnContrast:
        self._check_cancelled()
        distribution, count = Distribution(column, self.sample), self.groups.cluster_count
        counts, phrases = distribution.count_values(), []
        sizes = np.array([len(rows) for rows in self.groups.rows])
        separation, group_separations = distribution.compute_separations(counts)
        if count and self.groups.has_trimmed_rows:
            pair, pair_sizes = (np.add.reduceat(one, [0, count]) for one in (counts, sizes))
            listed = distribution.list_phrases(pair, pair_sizes, group_separations[count])
            phrases += [phrase._replace(group=count) for phrase in listed if phrase.group == 1]
        if count > 1:
            separation = distribution.compute_separations(counts[:count])[0]
            phrases += distribution.list_phrases(counts[:count], sizes[:count], separation)
        return _ColumnContrast(distribution, separation, group_separations, phrases)
