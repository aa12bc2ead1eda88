"""The colours of the explorer's charts: those of the figures, and the theme's text colour."""

from ..plotting.palette import PALETTE, TRIMMED_COLOUR, get_cluster_colour

__all__ = ["PALETTE", "TEXT_COLOUR", "TRIMMED_COLOUR", "get_cluster_colour"]

TEXT_COLOUR = "var(--jp-ui-font-color1, #222)"  # valid in CSS and SVG
