"""How the clusters' centres differ, by column."""

import ipywidgets as w
import numpy as np

from ...formatting import format_value
from ...state import State
from ...state.picture import Picture
from ...widgets.chart import Chart, make_scale
from ...widgets.markup import render_note, render_swatch, render_table
from ...widgets.view import View

_MAX_COLUMNS = 30
_MAX_LABEL_LENGTH = 28
_PIXELS_PER_CHARACTER = 6.5


class Profiles(View):
    """Each cluster's centre against the overall mean, as lines and in the original units."""

    def __init__(self, state: State) -> None:
        super().__init__(state, "tw-profiles")
        self.chart = Chart(
            y_scale=make_scale(reverse=True, allow_padding=False),
            x_label="Standard deviations from the overall mean",
        )
        self.chart.y_axis.grid_lines = "solid"
        self.lines = self.chart.add_lines(marker="circle", marker_size=40)
        self.table = w.HTML()
        self.children = [self.chart, self.table]
        self.watch_settled(self._draw)

    def _draw(self, picture: Picture) -> None:
        fit, names, clusters = picture.fit, picture.prepared.names, picture.clusters
        profiles = compute_standardized_centres(picture)
        columns = np.sort(np.argsort(-np.ptp(profiles, axis=0), kind="stable")[:_MAX_COLUMNS])
        y_positions = np.arange(len(columns))
        colours = [picture.colours[j] for j in clusters]
        with self.lines.hold_sync():
            self.lines.x, self.lines.colors = profiles[:, columns], colours
            self.lines.y = np.tile(y_positions.astype(float), (len(clusters), 1))
        axis = self.chart.y_axis
        axis.scale.min, axis.scale.max = -0.5, len(columns) - 0.5
        labels = [_shorten_label(names[j] or " ") for j in columns]
        self.chart.set_margins(left=round(20 + _PIXELS_PER_CHARACTER * max(map(len, labels))))
        with axis.hold_sync():
            axis.tick_values = y_positions
            axis.tick_labels = dict(enumerate(labels))
        self.chart.layout.height = f"{max(170, 60 + 24 * len(columns))}px"
        centres = picture.prepared.to_original(fit.centres[clusters])
        body = [
            ("Rows", *(f"{size:,}" for size in fit.sizes[clusters])),
            *((names[j], *(format_value(value, 5) for value in centres[:, j])) for j in columns),
        ]
        header = ["Centre", *(render_swatch(picture.colours[j], f"Cluster {j}") for j in clusters)]
        truncation_note = (
            f"The {len(columns)} columns that differ most." if len(columns) < len(names) else ""
        )
        self.table.value = render_table(header, body) + render_note(truncation_note)


def _shorten_label(name: str) -> str:
    """Long names often differ only at one end, so the ellipsis is in the middle."""
    half_length = _MAX_LABEL_LENGTH // 2
    is_short = len(name) <= _MAX_LABEL_LENGTH
    return name if is_short else f"{name[:half_length]}…{name[1 - half_length :]}"


def compute_standardized_centres(picture: Picture) -> np.ndarray:
    """(clusters, p): the centres in standard deviations of the fitted mixture from its mean."""
    fit, clusters = picture.fit, picture.clusters
    weights = fit.weights[clusters] / fit.weights[clusters].sum()
    deviations = fit.centres[clusters] - weights @ fit.centres[clusters]
    variances = weights @ (deviations**2 + np.diagonal(fit.covariances[clusters], axis1=1, axis2=2))
    return deviations / np.sqrt(np.where(variances > 0, variances, 1.0))
