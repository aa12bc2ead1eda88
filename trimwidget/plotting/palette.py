"""The colours of clusters and of trimmed rows."""

import colorsys

# After Okabe and Ito (2008), without black and yellow, which lack contrast in one of the themes.
PALETTE = (
    *("#2b83c9", "#e69f00", "#009e73", "#cc79a7", "#d55e00"),
    *("#6cc4f0", "#8a63d2", "#a9a62b", "#9c6644", "#4fc9b0"),
)
TRIMMED_COLOUR = "#808080"


def get_cluster_colour(index: int) -> str:
    """The #rrggbb colour at a palette index. Beyond `PALETTE`, hues step by the golden ratio."""
    if index < len(PALETTE):
        return PALETTE[index]
    channels = colorsys.hls_to_rgb(index * 0.618 % 1, 0.42 + 0.1 * (index % 3), 0.55)
    return "#" + "".join(f"{round(255 * channel):02x}" for channel in channels)
