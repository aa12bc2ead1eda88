"""Each cluster's skewness, and a comparison with the Gaussian mixture."""

from itertools import compress

import ipywidgets as w
import numpy as np

from ...._utils.text import list_names
from ....models.likelihood import compute_bic
from ...formatting import format_number, format_value
from ...plots.main import MainView
from ...state import State
from ...state.linked import make_linked_state, synchronize_state
from ...state.picture import Picture
from ...widgets.helpers import set_visible
from ...widgets.markup import render_note, render_swatch, render_table
from ...widgets.view import View

_STRONG_BIC_DIFFERENCE = 6.0  # in BIC: "strong" evidence (Kass and Raftery 1995)


class Skewness(View):
    """Each cluster's mean beside its location, and its skew directions."""

    def __init__(self, state: State) -> None:
        super().__init__(state, "tw-skewness")
        self.table = w.HTML()
        self.children = [self.table]
        self.watch_settled(self._draw)

    def _draw(self, picture: Picture) -> None:
        fit, prepared = picture.fit, picture.prepared
        if not fit.family.has_skewness:  # the previous method's fit is still displayed
            self.table.value = ""
            return
        means, locations = map(prepared.to_original, (fit.centres, fit.parameters["locations"]))
        skewness = fit.parameters["skewness"] * prepared.scaling.spreads[:, None]
        q = skewness.shape[2]
        body = [
            (
                render_swatch(picture.colours[j], j) if column == 0 else "",
                name,
                *(format_value(value, 4) for value in (means[j, column], locations[j, column])),
                *(format_value(value, 3) for value in skewness[j, column]),
            )
            for j in picture.clusters
            for column, name in enumerate(prepared.names)
        ]
        directions = [f"Skew {i + 1}" if q > 1 else "Skew" for i in range(q)]
        explanation = (
            "A cluster spreads out from its location along each skew direction, which the scatter "
            "draws as an arrow. Its mean lies 0.8 of the way along their sum."
        )
        formulas = prepared.scaling.format_transforms(prepared.names)
        if transformed := list_names(compress(formulas, ~prepared.scaling.is_linear)):
            explanation += (
                f" That holds for {transformed}, in which the skew is given. Means and locations "
                "are transformed back to the original units."
            )
        header = ["Cluster", "Column", "Mean", "Location", *directions]
        self.table.value = render_table(header, body) + render_note(explanation)


class GaussianComparison(View):
    """The Gaussian mixture at the explorer's settings: its picture, and both fits' criteria."""

    def __init__(self, state: State) -> None:
        super().__init__(state, "tw-gaussian-comparison")
        self.linked_state = make_linked_state(state, self._get_gaussian_settings())
        self.verdict, self.view = w.HTML().add_class("tw-verdict"), MainView(self.linked_state)
        set_visible(self.view.controls, False)
        title = w.HTML("Gaussian mixture").add_class("tw-comparison-title")
        self.children = [title, self.view, self.verdict]
        self.watch(
            lambda: synchronize_state(self.linked_state, state, self._get_gaussian_settings()),
            *("prepared", "plane", "k", "alpha", "c", "effort", "random_state", "options"),
        )
        self.watch(self._update_verdict, "picture", "busy")
        self.linked_state.observe(lambda change: self._update_verdict(), ["picture", "busy"])

    def close(self) -> None:
        if self.comm is not None:
            self.linked_state.close()
        super().close()

    def _get_gaussian_settings(self) -> dict[str, object]:
        """The settings that both models have; any other option would bias the comparison."""
        common_names = self.state.parameters.keys() | {"k"}
        settings = {
            name: value for name, value in self.state.settings.items() if name in common_names
        }
        return settings | {"method": "gaussian_mixture"}

    def _update_verdict(self) -> None:
        skewed, gaussian = self.state.settled_picture, self.linked_state.settled_picture
        if skewed is None or gaussian is None or skewed.data.n != gaussian.data.n:
            self.verdict.add_class("tw-stale")
            return
        fits = {"Skew normal": skewed.fit, "Gaussian": gaussian.fit}
        bics = {
            name: compute_bic(
                fit.objective, fit.n_parameters or 0, fit.kept_weight, skewed.data.rows_per_weight
            )
            for name, fit in fits.items()
        }
        body = [
            (
                name,
                *(
                    format_number(value, ",.1f")
                    for value in (fit.objective, fit.n_parameters or 0, bics[name])
                ),
            )
            for name, fit in fits.items()
        ]
        bic_difference = bics["Gaussian"] - bics["Skew normal"]
        verdict = f"BIC favours the {'skew-normal' if bic_difference > 0 else 'Gaussian'} mixture"
        qualifier = "" if abs(bic_difference) > _STRONG_BIC_DIFFERENCE else ", which is little"
        verdict += f" by {abs(bic_difference):,.1f}{qualifier}."
        if restored_count := np.count_nonzero((gaussian.fit.labels < 0) & (skewed.fit.labels >= 0)):
            verdict += f" Skewness keeps {restored_count:,} of the rows that are trimmed here."
        header = ["Mixture", "Log-likelihood", "Parameters", "BIC"]
        self.verdict.value = render_table(header, body) + render_note(verdict)
        self.verdict.remove_class("tw-stale")
