import asyncio

import pytest

from trimwidget import TClust, TrimmedKMeans
from trimwidget.explorer.controls.sliders import ALPHA, C
from trimwidget.models.options import FractionOption


def test_a_value_beyond_a_slider_extends_its_range(explore, blobs):
    explorer = explore(blobs)
    explorer.k, explorer.c, explorer.alpha = 14, 1e6, 0.7
    sliders = explorer.controls.sliders
    assert (explorer.k, explorer.c, explorer.alpha) == (14, 1e6, 0.7)
    steps = [control.slider.value for control in (sliders.k, sliders.c, sliders.alpha)]
    assert steps == [14, C.to_step(1e6), ALPHA.to_step(0.7)]


def test_a_value_between_steps_is_kept_and_is_restored(explore, blobs):
    explorer = explore(blobs, alpha=0.0123)
    sliders = explorer.controls.sliders
    assert sliders.alpha.box.value == explorer.alpha == 0.0123
    initial_step = sliders.c.slider.value
    sliders.c.slider.value = C.to_step(100)
    assert explorer.c == 100
    sliders.c.slider.value = initial_step
    assert explorer.c == sliders.c.box.value == 12


def test_an_invalid_typed_value_is_reported_and_reverted(explore, blobs):
    explorer = explore(blobs).wait()
    explorer.controls.sliders.alpha.box.value = 5
    assert explorer.alpha == explorer.controls.sliders.alpha.box.value == 0.05
    assert "For 5%, use 0.05" in explorer.view.summary.html.value


def test_the_error_of_a_refused_value_ends_at_the_next_input(explore, blobs):
    explorer = explore(blobs).wait()
    box = explorer.controls.sliders.k.box
    box.value = 2.5
    assert explorer.k == box.value == 3 and "k=2.5" in explorer.error
    box.value = 2
    assert explorer.k == 2 and explorer.error == ""


def test_the_error_of_a_refused_value_expires(explore, blobs, monkeypatch):
    monkeypatch.setattr("trimwidget.explorer.state.executor.MESSAGE_TIMEOUT_SECONDS", 0.0)

    async def enter_invalid_value():
        explorer = explore(blobs).wait()
        explorer.controls.sliders.c.box.value = -4
        message = explorer.error
        await asyncio.sleep(0.01)
        return message, explorer.error

    message, later_message = asyncio.run(enter_invalid_value())
    assert "c=-4" in message and later_message == ""


@pytest.mark.parametrize(("name", "minimum"), [("alpha", 0), ("k", 1), ("c", 1)])
def test_a_value_below_the_minimum_is_reverted_with_a_message(explore, blobs, name, minimum):
    explorer = explore(blobs, **{name: minimum}).wait()
    box = getattr(explorer.controls.sliders, name).box
    box.value -= box.step
    assert box.value == getattr(explorer, name) == minimum and f"{name}=" in explorer.error
    box.value += box.step
    assert getattr(explorer, name) == minimum + box.step and explorer.error == ""


def test_the_left_end_is_zero_after_typing_a_tiny_alpha(explore, blobs):
    control = explore(blobs).controls.sliders.alpha
    control.box.value = 0.001
    control.slider.value = 3
    control.slider.value = 0
    assert control.state.alpha == 0


def test_c_is_disabled_where_the_structure_leaves_nothing_to_bound(explore, blobs):
    explorer = explore(blobs)
    c = explorer.controls.sliders.c.slider
    shapes = explorer.controls.methods.option_controls["Cluster shapes"].widget
    shapes.label = "Round, one size (EII)"
    assert explorer.model.covariance_type == "EII" and c.disabled
    explorer.covariance_type = "tied"
    explorer.columns = explorer.columns[:1]
    assert c.disabled
    explorer.covariance_type = "VVV"
    assert not c.disabled and shapes.index == 0


def test_controls_are_generated_from_the_declared_options(explore, blobs):
    explorer = explore(blobs)
    methods, c = explorer.controls.methods, explorer.controls.sliders.c
    assert list(methods.option_controls) == [
        option.label for option in TClust.options if option.is_applicable(TClust().get_params())
    ]
    equal_weights = methods.option_controls["Equal weights"]
    equal_weights.widget.value = True
    assert explorer.model.equal_weights and not c.slider.disabled

    methods.method.value = "trimmed_kmeans"
    assert c.slider.disabled and c.box.disabled and equal_weights.layout.display == "none"
    assert list(methods.option_controls) == ["Penalty"]
    penalty = methods.option_controls["Penalty"].widget
    penalty.label = "Huber"
    methods.option_controls["Scale"].widget.value = 0.7
    assert (explorer.model.penalty, explorer.model.huber_scale) == ("huber", 0.7)
    penalty.label = "Power"
    methods.option_controls["Power"].widget.value = 3
    assert explorer.model.penalty == 3 and penalty.label == "Power"


def test_a_rejected_option_value_is_reverted(explore, blobs):
    explorer = explore(blobs, method="trimmed_kmeans", penalty="huber", huber_scale=2).wait()
    box = explorer.controls.methods.option_controls["Scale"].widget
    box.value = -1
    assert box.value == explorer.huber_scale == 2 and "huber_scale" in explorer.state.error


def test_a_fraction_option_gets_a_slider(explore, blobs, monkeypatch):
    option = FractionOption(name="huber_scale", label="Fraction", slider_max=0.2)
    monkeypatch.setattr(TrimmedKMeans, "options", (option,))
    explorer = explore(blobs, method="trimmed_kmeans", penalty="huber", huber_scale=0.1)
    control = explorer.controls.methods.option_controls["Fraction"]
    assert (control.slider.value, control.slider.max) == (20, 40)
    control.slider.value = 30
    assert explorer.model.huber_scale == control.box.value == pytest.approx(0.15)
