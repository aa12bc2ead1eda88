"""How the clusters' centres and shares of levels differ, by column."""

import ipywidgets as w
import numpy as np
from markupsafe import Markup

from ...._utils.text import format_count
from ....reporting.profiles import (
    LevelProfile,
    NumberProfile,
    compute_profiles,
    format_share,
    has_named_levels,
    to_user_values,
)
from ...formatting import format_estimate
from ...state import State
from ...state.picture import Picture
from ...widgets.chart import Chart, make_scale
from ...widgets.helpers import set_visible
from ...widgets.markup import render_block, render_note, render_swatch, render_table
from ...widgets.view import View

_MAX_COLUMNS = 30
_MAX_SHARE_COLUMNS, _MAX_LEVELS = 100, 8
_FULL_TINT_DIFFERENCE = 0.5  # between a level's share in a cluster and its overall share
_MIN_TINT_DIFFERENCE = 0.05
_MAX_LABEL_LENGTH = 28
_PIXELS_PER_CHARACTER = 6.5


class Profiles(View):
    """Each cluster's centre against the overall mean, and its shares of the levels."""

    def __init__(self, state: State) -> None:
        super().__init__(state, "tw-profiles")
        self.chart = Chart(
            y_scale=make_scale(reverse=True, allow_padding=False),
            x_label="SDs from the overall mean",
        )
        self.chart.y_axis.grid_lines = "solid"
        self.lines = self.chart.add_lines(marker="circle", marker_size=40)
        self.table, self.shares = w.HTML(), w.HTML().add_class("tw-shares")
        self.children = [self.chart, self.table, self.shares]
        self.watch_settled(self._draw)

    def _draw(self, picture: Picture) -> None:
        numbers, levels = compute_profiles(picture.fit, picture.prepared.preprocessor)
        self.shares.value = _render_shares(picture, levels) if levels else ""
        set_visible(self.shares, bool(levels))
        set_visible(self.table, bool(numbers))
        ranges = [np.ptp(np.nan_to_num(profile.deviations)) for profile in numbers]
        columns = np.sort(np.argsort(np.negative(ranges), kind="stable")[:_MAX_COLUMNS])
        listed = [numbers[j] for j in columns]
        self.table.value = _render_centres(picture, listed, len(numbers))
        # A line needs two points, and a cluster that has only zeros gives none.
        drawn = [profile for profile in listed if not np.isnan(profile.means).any()]
        set_visible(self.chart, len(drawn) > 1)
        if len(drawn) > 1:
            self._draw_lines(picture, drawn)

    def _draw_lines(self, picture: Picture, profiles: list[NumberProfile]) -> None:
        clusters, deviations = picture.clusters, [profile.deviations for profile in profiles]
        y_positions = np.arange(len(profiles))
        colours = [picture.colours[j] for j in clusters]
        with self.lines.hold_sync():
            self.lines.x, self.lines.colors = np.column_stack(deviations), colours
            self.lines.y = np.tile(y_positions.astype(float), (len(clusters), 1))
        axis = self.chart.y_axis
        axis.scale.min, axis.scale.max = -0.5, len(profiles) - 0.5
        labels = [_shorten_label(picture.names[one.column] + one.suffix or " ") for one in profiles]
        self.chart.set_margins(left=round(20 + _PIXELS_PER_CHARACTER * max(map(len, labels))))
        with axis.hold_sync():
            axis.tick_values = y_positions
            axis.tick_labels = dict(enumerate(labels))
        self.chart.layout.height = f"{max(170, 60 + 24 * len(profiles))}px"


def _render_centres(picture: Picture, profiles: list[NumberProfile], total_count: int) -> Markup:
    preprocessor, body = picture.prepared.preprocessor, [_get_size_row(picture)]
    for profile in profiles:
        centres = to_user_values(preprocessor, profile.column, profile.means)
        name = render_block("wrap", picture.names[profile.column] + profile.suffix)
        body.append([name, *(format_estimate(value, 5) or "–" for value in centres)])
    swatches = (render_swatch(picture.colours[j], j) for j in picture.clusters)
    notes = [f"The {len(profiles)} columns that differ most."] * (len(profiles) < total_count)
    if any(has_named_levels(preprocessor, profile.column) for profile in profiles):
        notes.append("For ordered categories, the table gives the level nearest to the centre.")
    return render_table(["Centre", *swatches], body) + render_note(" ".join(notes))


def _get_size_row(picture: Picture) -> list[str]:
    return ["Rows", *(f"{size:,}" for size in picture.fit.sizes[picture.clusters])]


def _render_shares(picture: Picture, profiles: list[LevelProfile]) -> Markup:
    """A table row for each level, under its column's name."""
    clusters = picture.clusters
    listed = sorted(profiles, key=lambda profile: -profile.separation)[:_MAX_SHARE_COLUMNS]
    body = [[*_get_size_row(picture), f"{picture.fit.sizes.sum():,}"]]
    for profile in listed:
        name = Markup("<b>{}</b>").format(picture.names[profile.column])
        shares = np.vstack([profile.probabilities, profile.overall])
        selected = profile.select_levels(_MAX_LEVELS)
        if len(selected) == 1:
            label = render_block("wrap", name, ": ", str(profile.levels[selected[0]]))
            body.append([label, *_render_share_cells(shares[:, selected[0]])])
            continue
        rows = [(str(profile.levels[i]), shares[:, i]) for i in selected]
        if other_count := len(profile.levels) - len(selected):
            other_shares = np.delete(shares, selected, axis=1).sum(axis=1)
            rows.append((format_count(other_count, "other level"), other_shares))
        body.append([render_block("wrap", name), *[""] * len(shares)])
        body += [
            [
                Markup('<div class="tw-wrap tw-level">{}</div>').format(level),
                *_render_share_cells(values),
            ]
            for level, values in rows
        ]
    header = ["Share", *(render_swatch(picture.colours[j], j) for j in clusters), "All"]
    note = "Each level's share of a cluster: red above its share of all clusters, blue below. "
    if len(listed) < len(profiles):
        note += f"These are the {len(listed)} of {len(profiles):,} columns that differ most."
    else:
        note += "The columns that differ most come first."
    return render_note(note) + render_table(header, body)


def _render_share_cells(shares: np.ndarray) -> list[str]:
    """The last share is the overall one."""
    return [
        Markup('<div class="tw-cell tw-{}" style="--tw-intensity:{:.2f}">{}</div>').format(
            "high" if difference > 0 else "low",
            min(1.0, abs(difference) / _FULL_TINT_DIFFERENCE),
            format_share(share),
        )
        if abs(difference) >= _MIN_TINT_DIFFERENCE
        else format_share(share)
        for share, difference in zip(shares, shares - shares[-1], strict=True)
    ]


def _shorten_label(name: str) -> str:
    """Long names often differ only at one end, so the ellipsis is in the middle."""
    half_length = _MAX_LABEL_LENGTH // 2
    is_short = len(name) <= _MAX_LABEL_LENGTH
    return name if is_short else f"{name[:half_length]}…{name[1 - half_length :]}"
