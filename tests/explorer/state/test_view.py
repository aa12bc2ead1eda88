import json

import numpy as np
import pytest
from sklearn.datasets import load_wine

from trimwidget import datasets

WINE = load_wine(as_frame=True).data


def test_the_plane_follows_k_until_the_user_chooses_columns(explore_settled):
    explorer = explore_settled(WINE, k=1)
    assert explorer.plane.labels[0].startswith("Principal")
    explorer.k = 3
    assert explorer.wait().plane.labels[1] == "Discriminant coordinate 2"
    explorer.axes = (0, 1)
    explorer.k = 2
    assert explorer.wait().plane.columns == (0, 1) and explorer.projection == "columns"


def test_the_axes_report_the_chosen_pair_and_survive_a_change_of_scaling(explore_settled):
    explorer = explore_settled(datasets.swissbank(), k=2)
    assert explorer.projection == "auto" and explorer.axes == explorer.plane.columns != (0, 1)
    explorer.axes = (4, 2)
    explorer.scale = "log"
    assert explorer.wait().plane.columns == (4, 2) and explorer.plane.scaling.is_log.all()


@pytest.mark.parametrize(
    ("name", "frozen", "released"),
    [("viewport", (-1.0, 1.0, -2.0, 2.0), None), ("is_pointer_down", True, False)],
)
def test_a_zoom_or_a_drag_freezes_the_plane(explore_settled, name, frozen, released):
    explorer = explore_settled(WINE, k=2)
    plane = explorer.plane
    setattr(explorer, name, frozen)
    explorer.k = 3
    assert explorer.wait().plane is plane and getattr(explorer, name) == frozen
    setattr(explorer, name, released)
    assert explorer.plane.labels[1] == "Discriminant coordinate 2"


@pytest.mark.parametrize("table", [WINE, datasets.swissbank(), WINE[["hue"]]])
def test_a_view_is_restored_through_json(explore_settled, table):
    first = explore_settled(table, k=2)
    first.viewport, first.outline = (-1.0, 1.0, -2.0, 2.0), "region"
    first.k = 3
    view = json.loads(json.dumps(first.wait().state.view_state.get_view()))
    second = explore_settled(table, k=3)
    second.state.view_state.set_view(view)
    assert json.loads(json.dumps(second.state.view_state.get_view())) == view
    if first.plane is not None:
        np.testing.assert_array_equal(second.plane.basis, first.plane.basis)


@pytest.mark.parametrize(
    ("name", "value"), [("axes", (1, 1)), ("axes", (0, 13)), ("viewport", (1.0, 0.0, 0.0, 1.0))]
)
def test_invalid_views_are_refused(explore_settled, name, value):
    explorer = explore_settled(WINE)
    with pytest.raises(ValueError, match=name):
        setattr(explorer, name, value)
    assert explorer.projection == "auto"
