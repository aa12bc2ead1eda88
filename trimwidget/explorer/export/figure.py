"""The picture as a matplotlib figure, for files and for notebooks that have no kernel."""

import io
import textwrap
from typing import TYPE_CHECKING, Any

from ...plotting.histogram import Histogram
from ...plotting.histogram_figure import draw_histogram
from ...plotting.planes import Plane
from ...plotting.scatter_figure import ScatterOptions, draw_scatter
from ...plotting.style import MUTED_COLOUR, get_axes, get_text_style
from ..plots.colouring import colour_rows
from ..state import State
from ..state.methods import METHODS
from ..state.picture import Picture

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# The traits of the state that `draw_figure` takes as keywords.
VIEW_TRAITS = (
    *("plane", "colour_column", "posterior_colour_index"),
    *("outline", "posterior_map", "shows_all_rows", "viewport"),
)


def get_view_options(state: State) -> dict[str, Any]:
    return {name: getattr(state, name) for name in VIEW_TRAITS}


def to_figure(state: State) -> Figure:
    """The settled fit in the state's plane, zoom and colours."""
    picture = state.wait()
    return draw_figure(picture, **get_view_options(state))


def draw_figure(
    picture: Picture,
    plane: Plane | None,
    colour_column: str | None = None,
    posterior_colour_index: int | None = None,
    **options: Any,
) -> Figure:
    """A scatter plot with these `ScatterOptions`, or a histogram if `plane` is None."""
    from matplotlib.figure import Figure  # slow to import, and not needed by the live explorer

    figure, prepared = Figure(figsize=(8, 5.2), layout="compressed"), picture.prepared
    axes = get_axes(figure.add_subplot())
    if plane is None:
        histogram = Histogram.from_data(picture.data, prepared.original)
        footnotes = draw_histogram(axes, picture, histogram)
    else:
        colouring = colour_rows(prepared, picture, colour_column, posterior_colour_index)
        footnotes = draw_scatter(axes, picture, plane, colouring, ScatterOptions(**options))
    axes.set_title(_format_title(picture), loc="left", fontsize=11)
    if caption := " ".join(
        [*footnotes, prepared.scaling.describe(prepared.names, prepared.schema.types)]
    ).strip():
        style = {"fontsize": 8, "color": MUTED_COLOUR, **get_text_style(caption)}
        figure.supxlabel(textwrap.fill(caption, 130), **style)
    return figure


def encode_figure(figure: Figure, suffix: str, dpi: int = 200) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format=suffix, dpi=dpi, facecolor="white")
    return file.getvalue()


def _format_title(picture: Picture) -> str:
    parameters = picture.estimator.get_params()
    constraint = f", c = {parameters['c']:.4g}" if picture.fit.family.has_constraint else ""
    method = METHODS[picture.settings["method"]].label
    return f"{method}: k = {picture.fit.k}, α = {picture.fit.alpha:.4g}{constraint}"
