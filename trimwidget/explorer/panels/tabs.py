"""The tabs. A section's panel is imported and created when the section is first opened."""

from collections.abc import Callable
from functools import partial
from pkgutil import resolve_name
from typing import Any, NamedTuple
from weakref import ref

import ipywidgets as w

from ...fit import Fit
from ...preprocessing.schema import CONTINUOUS, ZERO_INFLATED
from ..state import State
from ..state.reports import CHECKS, Check
from ..widgets.helpers import close_widgets, make_row, set_visible, toggle_class
from ..widgets.markup import render_cluster_label
from ..widgets.view import View


class Section(NamedTuple):
    tab: str
    title: str
    panel: str  # "module:Class" relative to this package; a View that takes the State
    is_applicable: Callable[[State], bool] = lambda state: True
    # Of a check: the panel's HTML widget with the result of its `job`, which a report includes.
    result_widget: str | None = None


def _has_measurements(state: State) -> bool:
    return bool(state.prepared.schema.has_type(CONTINUOUS, ZERO_INFLATED).any())


def _is_univariate(state: State) -> bool:
    return state.data.p == 1


def _is_one_numeric_column(state: State) -> bool:
    return _is_univariate(state) and not state.prepared.schema.is_indexed(0)


def _is_multivariate(state: State) -> bool:
    return state.data.p > 1


def _has_skewness(state: State) -> bool:
    return state.family.has_skewness


def _has_density(state: State) -> bool:
    return state.family.has_density


def _can_trim_cells(state: State) -> bool:
    names = [option.name for option in state.applicable_options]
    return "cell_alpha" in names and state.data.numeric_count > 1


_GAUSSIAN_COMPARISON = Section(
    "Views", "Versus Gaussian", "clusters.skewness:GaussianComparison", _has_skewness
)
SECTIONS = (
    Section("Data", "Data", "data:DataPanel"),
    Section("Views", "Selected rows", "clusters.selected_rows:SelectedRows"),
    Section("Views", "Scatter matrix", "clusters.matrix:ScatterMatrix", lambda s: s.data.p > 2),
    Section("Views", "Profiles", "clusters.profiles:Profiles"),
    Section("Views", "Summary", "clusters.summary:SummaryPanel"),
    Section("Views", "Cross-table", "clusters.cross_table:CrossTable"),
    Section("Views", "Posteriors", "univariate:PosteriorTable", _is_univariate),
    Section("Views", "Skewness", "clusters.skewness:Skewness", _has_skewness),
    _GAUSSIAN_COMPARISON,
    Section("Choose", "Suggest", "model_selection.suggestion:Suggestion"),
    Section("Choose", "Curves", "model_selection.curves:Curves"),
    Section("Choose", "Criteria", "model_selection.criteria:Criteria", _has_density),
    Section("Choose", "Monitor", "model_selection.monitor:Monitor"),
    Section("Choose", "Reweight", "diagnostics.reweighting:Reweighting", _has_measurements),
    Section("Choose", "By k", "univariate:LikelihoodByK", _is_one_numeric_column),
    Section("Choose", "Modes", "univariate:Modes", _is_one_numeric_column, "table"),
    Section(
        "Choose", "Bootstrap", "model_selection.bootstrap:BootstrapTest", result_widget="table"
    ),
    Section("Trust", "Reliability", "diagnostics.reliability:Reliability", result_widget="verdict"),
    Section("Trust", "Doubtful rows", "diagnostics.doubtful_rows:DoubtfulRows"),
    Section("Trust", "Why this row?", "diagnostics.row_explanation:RowExplanation"),
    Section("Trust", "Trimmed cells", "diagnostics.trimmed_cells:TrimmedCellMap", _can_trim_cells),
    Section("Trust", "Stability", "diagnostics.stability:Stability", result_widget="table"),
    Section("Trust", "Pin", "diagnostics.pin:Pin"),
    Section("Classroom", "Compare", "classroom.compare:Compare"),
    Section("Classroom", "Steps", "classroom.steps:Steps", _is_multivariate),
    Section("Export", "Export", "export:ExportPanel"),
)


class Tabs(View):
    """The tab bar and the panel of the open section. Initially no section is open."""

    def __init__(self, state: State) -> None:
        super().__init__(state, "tw-tabs")
        self.section: Section | None = None
        self._panels: dict[Section, Any] = {}
        self._last_drawn_fits: dict[Section, ref[Fit]] = {}
        self._last_section_by_tab: dict[str, Section] = {}
        self._tab_buttons = {
            tab: self.make_button(tab, partial(self._toggle_tab, tab))
            for tab in dict.fromkeys(section.tab for section in SECTIONS)
        }
        self._section_buttons: dict[Section, w.Button] = {}
        self._section_bar = make_row().add_class("tw-section-bar")
        self._container = w.Box([self._section_bar], _dom_classes=("tw-panel",))
        tab_bar = make_row(*self._tab_buttons.values()).add_class("tw-tab-bar")
        self.children = [tab_bar, self._container]
        self.watch(self._update_sections, "prepared", "method", "options")

    def select(self, tab: str | None, title: str | None = None) -> View | None:
        """Open a section of `tab` and return its panel; `tab=None` closes the open one."""
        if tab is None:
            return self._open_section(None)
        sections = self._get_sections(tab)
        if title is None and self._last_section_by_tab.get(tab) in sections:
            return self._open_section(self._last_section_by_tab[tab])
        for section in sections:
            if title in (None, section.title):
                return self._open_section(section)
        available = ", ".join(
            f"{section.tab}: {section.title}"
            for section in SECTIONS
            if section.is_applicable(self.state)
        )
        raise ValueError(f"There is no section {tab}: {title}. Choose among {available}.")

    def open_gaussian_comparison(self) -> None:
        self._open_section(_GAUSSIAN_COMPARISON)

    def record_checks(self, change: Any = None) -> None:
        """Store the finished checks in `CHECKS`. A hidden panel's is of its last drawn fit."""
        for section, panel in self._panels.items():
            if section.result_widget is None or (picture := self.state.picture) is None:
                continue
            if panel.visible:
                self._last_drawn_fits[section] = ref(picture.fit)
            is_current = section in self._last_drawn_fits and (
                self._last_drawn_fits[section]() is picture.fit
            )
            if is_current and panel.job.result is not None and not panel.job.running:
                html = getattr(panel, section.result_widget).value
                checks = CHECKS.setdefault(picture.fit, {})
                if section.title not in checks or checks[section.title].html != html:
                    labels = [str(render_cluster_label(picture, j)) for j in range(picture.fit.k)]
                    checks[section.title] = Check(html, labels)

    def _get_sections(self, tab: str) -> list[Section]:
        return [s for s in SECTIONS if s.tab == tab and s.is_applicable(self.state)]

    def _toggle_tab(self, tab: str) -> None:
        self.select(None if self.section and self.section.tab == tab else tab)

    def _update_sections(self) -> None:
        for tab, button in self._tab_buttons.items():
            set_visible(button, bool(self._get_sections(tab)))
        section = self.section
        if section and not section.is_applicable(self.state):
            section = next(iter(self._get_sections(section.tab)), None)
        self._open_section(section)

    def _open_section(self, section: Section | None) -> View | None:
        self.record_checks()
        if section and section not in self._panels:
            self._panels[section] = resolve_name(f"{__package__}.{section.panel}")(self.state)
            if section.result_widget:
                self._panels[section].job.observe(self.record_checks, "running")
        self.section = section
        for other, panel in self._panels.items():
            set_visible(panel, other == section)
        set_visible(self._container, section is not None)
        toggle_class(self, "tw-open", section is not None)
        for tab, button in self._tab_buttons.items():
            toggle_class(button, "tw-active", section is not None and section.tab == tab)
        if section is None:
            return None
        # Attached last: a chart that is first rendered in a hidden container has zero size.
        self._container.children = [self._section_bar, *self._panels.values()]
        self._last_section_by_tab[section.tab] = section
        self._update_section_bar(section)
        return self._panels[section]

    def _update_section_bar(self, section: Section) -> None:
        sections = self._get_sections(section.tab)
        if sections != list(self._section_buttons):
            old_buttons = self._section_buttons
            self._section_buttons = {
                s: self.make_button(s.title, partial(self._open_section, s)) for s in sections
            }
            self._section_bar.children = list(self._section_buttons.values())
            close_widgets(*old_buttons.values())
        set_visible(self._section_bar, len(sections) > 1)
        for other, button in self._section_buttons.items():
            toggle_class(button, "tw-active", other == section)
