import re

import numpy as np
import pytest

import trimwidget as tw
from trimwidget.explorer.panels.tabs import SECTIONS
from trimwidget.explorer.widgets.helpers import iter_subwidgets


def iter_html(widget):
    if isinstance(value := getattr(widget, "value", None), str):
        yield value
    for child in iter_subwidgets(widget):
        yield from iter_html(child)


@pytest.mark.parametrize(
    "settings", [{"method": "trimmed_kmeans"}, {"cell_alpha": 0.05, "covariance_type": "tied"}]
)
def test_every_section_copes_with_missing_and_trimmed_cells(explore_settled, settings):
    frame = tw.datasets.swissbank().iloc[::2, 3:]
    frame = frame.mask(np.random.default_rng(0).random(frame.shape) < 0.15)
    frame.iloc[0], frame.iloc[1], frame.iloc[2] = np.nan, [9.0, np.nan, 141.5], [9.0, 100.0, 141.5]
    explorer = explore_settled(frame, k=2, effort="quick", **settings)
    explorer.picked_row, explorer.selection = 1, [0, 1, 2]
    # The grids and the bootstrap test only tabulate results, and are slow.
    skipped_titles = ("Curves", "Criteria", "Bootstrap")
    for section in SECTIONS:
        if section.is_applicable(explorer.state) and section.title not in skipped_titles:
            view = explorer.tabs.select(section.tab, section.title)
            if hasattr(view, "job"):
                view.job.wait()
            if section.title == "Steps":
                for _ in range(6):
                    view.step_forward()
            assert not explorer.error, section.title
            if section.title != "Export":  # its code may spell a missing cell
                assert not re.search(r"\bnan\b", " ".join(iter_html(view))), section.title
