"""Each cluster's skewness, and a comparison with the Gaussian mixture."""

from itertools import compress

import ipywidgets as w
import numpy as np

from ...._utils.text import list_names
from ....models.likelihood import compute_bic
from ....reporting.profiles import compute_profiles, has_named_levels, to_user_values
from ...formatting import format_estimate, format_number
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
        preprocessor, skewness = prepared.preprocessor, fit.parameters["skewness"]
        q, clusters = skewness.shape[2], picture.clusters
        body_by_column = []
        for a, profile in enumerate(compute_profiles(fit, preprocessor)[0]):
            j, is_estimated = profile.column, ~np.isnan(profile.means)
            locations = np.where(is_estimated, fit.parameters["locations"][clusters, a], np.nan)
            skews = skewness[clusters, a] * prepared.scaling.spreads[j]
            skews[~is_estimated] = np.nan
            unit = " levels" * has_named_levels(preprocessor, j)
            body_by_column.append(
                [
                    (
                        render_swatch(picture.colours[cluster], cluster) if a == 0 else "",
                        prepared.names[j] + profile.suffix,
                        *(format_estimate(value, 4) for value in (mean, location)),
                        *(format_estimate(value, 3) + unit for value in skew),
                    )
                    for cluster, mean, location, skew in zip(
                        clusters,
                        to_user_values(preprocessor, j, profile.means),
                        to_user_values(preprocessor, j, locations),
                        skews,
                        strict=True,
                    )
                ]
            )
        body = [row for rows in zip(*body_by_column, strict=True) for row in rows]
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
        if len(body_by_column) < fit.p:
            explanation += " Categorical columns have no skewness."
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
