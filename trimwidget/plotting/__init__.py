"""matplotlib plots of fits and diagnostics. Each function takes an `ax` and returns it.

The geometry in this package (planes, framing, colours, bins) also drives the explorer's plots.
"""

from .diagnostics import (
    plot_bootstrap_test,
    plot_compare_fits,
    plot_criterion_map,
    plot_discriminant_factors,
    plot_explain_row,
    plot_first_trimmed,
    plot_kernel_density,
    plot_likelihood_by_k,
    plot_likelihood_curves,
    plot_local_optima,
    plot_monitor_alpha,
    plot_reweighting,
    plot_silverman_test,
    plot_stability,
    plot_standout_columns,
    plot_suggest,
)
from .fits import plot_fit, plot_profiles, plot_trimmed_cells, plot_trimming

__all__ = [
    "plot_bootstrap_test",
    "plot_compare_fits",
    "plot_criterion_map",
    "plot_discriminant_factors",
    "plot_explain_row",
    "plot_first_trimmed",
    "plot_fit",
    "plot_kernel_density",
    "plot_likelihood_by_k",
    "plot_likelihood_curves",
    "plot_local_optima",
    "plot_monitor_alpha",
    "plot_profiles",
    "plot_reweighting",
    "plot_silverman_test",
    "plot_stability",
    "plot_standout_columns",
    "plot_suggest",
    "plot_trimmed_cells",
    "plot_trimming",
]
