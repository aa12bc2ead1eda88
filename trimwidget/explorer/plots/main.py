"""The main plot, chosen by the number of columns, above the legend and status line."""

import ipywidgets as w

from ..state import State
from ..widgets.helpers import set_visible
from ..widgets.view import View
from .controls import PlotControls
from .one_column import OneColumnView
from .scatter import ScatterView
from .summary import Summary
from .trimming import TrimmingView


class MainView(View):
    """The plot with its controls, legend and status line."""

    def __init__(self, state: State) -> None:
        super().__init__(state, "tw-main")
        self.plot = self._create_plot()
        self.controls, self.summary = PlotControls(state), Summary(state)
        self.trimming = TrimmingView(state)
        self._plots = w.Box([self.plot, self.trimming], _dom_classes=("tw-plots",))
        self.children = [self.controls, self._plots, self.summary]
        self.watch(self._replace_plot_if_needed, "prepared")
        self.watch(lambda: set_visible(self.trimming, state.trimming_plot), "trimming_plot")

    def _create_plot(self) -> View:
        self._is_univariate = self.state.data.p == 1
        return OneColumnView(self.state) if self._is_univariate else ScatterView(self.state)

    def _replace_plot_if_needed(self) -> None:
        if self._is_univariate != (self.state.data.p == 1):
            old_plot, self.plot = self.plot, self._create_plot()
            self._plots.children = [self.plot, self.trimming]
            old_plot.close()
