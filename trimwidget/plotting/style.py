"""Axes, text and legends in the style of every figure. matplotlib is imported on first use."""

import textwrap
from functools import cache
from typing import Any

from .._utils.typing import Array
from .ticks import ColumnAxis

TEXT_COLOUR = "#222222"
MUTED_COLOUR = "#555555"
MAX_VECTOR_ROWS = 5_000  # above this, an SVG or a PDF embeds the rows as an image
_LEGEND_WIDTH = 28  # characters
_MAX_UPRIGHT_CHARACTERS = 60  # of all labels on an x axis, each as long as the longest

type LegendEntry = tuple[str, dict[str, Any]]  # a label, and the properties of its Line2D


def get_axes(ax: Any) -> Any:
    """`ax`, or the axes of a new pyplot figure, without the top and right spines."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="compressed")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def get_text_style(text: str) -> dict[str, Any]:
    """Properties that draw a user's `text` literally, in installed fonts that have its glyphs."""
    from matplotlib import rcParams

    fallbacks = [_find_font_family(character) for character in text if not character.isascii()]
    families = dict.fromkeys([*rcParams["font.family"], *filter(None, fallbacks)])
    return {"parse_math": False, "fontfamily": list(families)}


def set_axis_labels(ax: Any, x_label: str, y_label: str) -> None:
    """Label both axes, wrapping a label that is longer than its axis."""
    inches = ax.get_position().size * ax.get_figure(root=True).get_size_inches()
    for axis, label, length in zip((ax.xaxis, ax.yaxis), (x_label, y_label), inches, strict=True):
        em_count = 72 * length / axis.label.get_fontsize()
        width = max(12, int(em_count * (1.5 if label.isascii() else 0.9)))
        axis.set_label_text(textwrap.fill(label, width), **get_text_style(label))


def set_axis_range(ax: Any, name: str, limits: Array, axis: ColumnAxis) -> None:
    """Set the limits, in the original units, and the transform of axis "x" or "y"."""
    ax.set(**{f"{name}lim": tuple(limits)})
    if not axis.is_linear:
        functions = axis.to_coordinates, axis.to_values
        getattr(ax, f"set_{name}scale")("function", functions=functions)
    if not axis.is_linear or axis.levels:
        ticks, labels = axis.label_ticks(*limits)
        style = get_text_style("".join(labels))
        if name == "x" and len(labels) * max(map(len, ["", *labels])) > _MAX_UPRIGHT_CHARACTERS:
            style |= {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
        getattr(ax, f"set_{name}ticks")(ticks, labels, **style)


def draw_legend(ax: Any, entries: list[LegendEntry], title: str = "") -> None:
    """A legend to the right of the axes. An entry without properties is a heading."""
    from matplotlib.lines import Line2D

    legend = ax.legend(
        [Line2D([], [], linestyle="", **properties) for _, properties in entries],
        [textwrap.fill(label, _LEGEND_WIDTH, max_lines=4) for label, _ in entries],
        title=textwrap.fill(title, _LEGEND_WIDTH),
        loc="upper left",
        bbox_to_anchor=(1, 1),
        frameon=False,
        fontsize=9,
        ncols=1 + len(entries) // 22,
    )
    for label in (*legend.get_texts(), legend.get_title()):
        label.set(**get_text_style(label.get_text()))


@cache
def _find_font_family(character: str) -> str | None:
    """An installed family that has `character`; None if the default font has it or none does."""
    from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font

    if get_font(findfont(FontProperties())).get_char_index(ord(character)):
        return None
    fonts = sorted(fontManager.ttflist, key=lambda font: ("Sans" not in font.name, font.name))
    for font in fonts:
        # Last Resort maps every character to a placeholder.
        if "Last Resort" not in font.name and get_font(font.fname).get_char_index(ord(character)):
            return font.name
    return None
