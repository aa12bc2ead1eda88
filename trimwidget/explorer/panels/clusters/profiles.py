"""What the clusters are: their descriptions, and each column's distribution in each of them."""

import time
from typing import NamedTuple

import ipywidgets as w
import numpy as np
from markupsafe import Markup

from ....reporting.columns import Column
from ....reporting.description import UNCLUSTERED_NOTE, Description
from ....reporting.groups import Groups
from ...state import State
from ...state.picture import Picture
from ...state.reports import SHARE_COLUMNS, get_share_column
from ...widgets.buttons import ClickableHTML, render_button
from ...widgets.description_markup import render_group, render_profile_table
from ...widgets.helpers import set_dropdown_options, set_visible, toggle_class
from ...widgets.markup import render_note
from .description_view import DescriptionView

_PAGE_SIZE = 12  # columns
_MAX_NAME_LENGTH = 10  # that fits beside the distributions
# A preview redraws the listed columns from a sample, and takes at most this fraction of the time.
_PREVIEW_ROWS, _MAX_PREVIEW_LOAD, _MIN_PREVIEW_INTERVAL_SECONDS = 2_000, 0.04, 0.25
_LEGEND = "Median and quartiles, or share. The columns that separate the clusters best come first."


class _Page(NamedTuple):
    """The listed columns of a settled picture."""

    picture: Picture
    description: Description
    columns: list[Column]
    footer: Markup


class Profiles(DescriptionView):
    """A table of distributions, which follows previews, and each group's description and rule."""

    def __init__(self, state: State) -> None:
        super().__init__(state, "tw-profiles")
        self._page: _Page | None = None
        self._page_index, self._next_preview_time = 0, 0.0
        self.groups = w.HTML(render_note("Describing the clusters…"))
        self.share_column = w.Dropdown(description="Trimmed rows' share of").add_class("tw-share")
        self.search = w.Text(placeholder="Find a column").add_class("tw-column-search")
        self.table = ClickableHTML(state, self.open_page)
        self.children = [self.search, self.table, self.groups, self.share_column]
        self.on_input(self.share_column, self._set_share_column)
        self.on_input(self.search, lambda text: self.open_page(0))
        self.watch(self._draw, "picture")

    def open_page(self, index: int) -> None:
        """List the columns of page `index`, among those whose names contain the search text."""
        self._page_index = max(0, index)
        if self._page is not None:
            self._show_page(self._make_page(self._page.picture, self._page.description))

    def _set_share_column(self, name: str | None) -> None:
        SHARE_COLUMNS[self.state] = name
        self._draw()

    def _draw(self) -> None:
        picture = self.state.picture
        toggle_class(self.groups, "tw-stale", self._page is not None)
        if picture is not None and picture.settled:
            self.describe_in_background(
                picture, lambda one: self._render_settled(picture, one), self._show_settled
            )
            return
        self._executor.cancel()
        if (
            self._page is None
            or picture is None
            or picture.prepared is not self._page.picture.prepared
        ):
            self._page, self.table.value = None, ""
        elif (start_time := time.monotonic()) >= self._next_preview_time:
            self._draw_preview(picture, self._page)
            interval = (time.monotonic() - start_time) / _MAX_PREVIEW_LOAD
            self._next_preview_time = start_time + max(interval, _MIN_PREVIEW_INTERVAL_SECONDS)

    def _render_settled(self, picture: Picture, description: Description) -> tuple[Markup, _Page]:
        share = description.describe_trimmed_share(get_share_column(self.state, description))
        cluster_count = description.groups.cluster_count
        groups = Markup().join(
            render_group(picture, description, group, share * (group == cluster_count))
            for group in range(len(description.titles))
        )
        page = self._make_page(picture, description)
        for column in page.columns:  # fills the cache on this thread
            description.get_statistics(column)
        return groups, page

    def _show_settled(self, result: tuple[Markup, _Page]) -> None:
        self.groups.value, (picture, description, *_) = result
        toggle_class(self.groups, "tw-stale", False)
        options = [("Automatic", None), *((one.name, one.name) for one in description.columns)]
        set_dropdown_options(self.share_column, options, get_share_column(self.state, description))
        set_visible(self.share_column, description.groups.has_trimmed_rows)
        set_visible(self.search, len(description.columns) > _PAGE_SIZE or bool(self.search.value))
        self._show_page(self._make_page(picture, description))

    def _make_page(self, picture: Picture, description: Description) -> _Page:
        text = self.search.value.strip().casefold()
        columns = [one for one in description.ranked_columns if text in one.name.casefold()]
        index = min(self._page_index, max(0, len(columns) - 1) // _PAGE_SIZE)
        start, stop = index * _PAGE_SIZE, min((index + 1) * _PAGE_SIZE, len(columns))
        footer = Markup() if columns else render_note("No column has that name.")
        if len(columns) > _PAGE_SIZE:
            footer = Markup(
                '<div class="tw-pager">Columns {:,} to {:,} of {:,} {} {}</div>'
            ).format(
                *(start + 1, stop, len(columns)),
                render_button("Previous", index - 1) if index else "",
                render_button("Next", index + 1) if stop < len(columns) else "",
            )
        notes = [_LEGEND, *[UNCLUSTERED_NOTE] * any(not one.is_clustered for one in columns)]
        footer += render_note(" ".join([*notes, description.describe_omissions()]))
        return _Page(picture, description, columns[start:stop], footer)

    def _show_page(self, page: _Page) -> None:
        self._page = page
        self._show_table(page)

    def _draw_preview(self, picture: Picture, page: _Page) -> None:
        labels, weights = picture.fit.labels, picture.prepared.weights
        rng, size = np.random.default_rng(0), min(len(labels), _PREVIEW_ROWS)
        rows = rng.choice(len(labels), size, replace=False)
        groups = Groups(labels[rows], None if weights is None else weights[rows])
        if groups.labels:
            columns = [column.take(rows) for column in page.columns]
            description = Description(columns, groups, picture.cluster_names)
            self._show_table(_Page(picture, description, columns, page.footer))

    def _show_table(self, page: _Page) -> None:
        groups = list(range(len(page.description.titles)))
        table = render_profile_table(
            page.picture, page.description, page.columns, groups, _MAX_NAME_LENGTH
        )
        # `ClickableHTML` keeps scroll positions by the index of each .tw-table. An empty one on
        # every other page makes the next page open at its top.
        spacer = Markup('<div class="tw-table"></div>') * (self._page_index % 2)
        template = Markup('{}<div class="tw-table" tabindex="0">{}</div>{}')
        self.table.value = template.format(spacer, table, page.footer)
