import inspect
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import trimwidget as tw
from trimwidget.explorer import METHODS
from trimwidget.tables import prepare


@pytest.fixture
def athletes():
    """Mixed units, a text index, one incomplete row, and no tied rows."""
    frame = tw.datasets.ais()[["BMI", "Fe", "RCC"]].drop_duplicates()
    frame = frame.rename(index="athlete {}".format)
    frame.iloc[2] = np.nan
    return frame


@pytest.mark.parametrize("scale", ["none", "robust", "log"])
def test_the_model_predicts_from_the_original_units(explore, athletes, scale):
    explorer = explore(athletes, k=2, scale=scale)
    rows, expected = athletes.dropna(), explorer.to_frame()["cluster"].dropna()
    for model in (explorer.model, pickle.loads(pickle.dumps(explorer.model))):
        for X in (rows, rows[rows.columns[::-1]], rows.to_numpy(), explorer.state.data):
            assert_array_equal(model.predict(X), expected)


def test_the_data_carries_the_users_index_and_names(explore, athletes):
    data = explore(athletes).state.data
    assert list(data.index) == list(athletes.dropna().index)
    assert list(data.names) == list(athletes.columns)


def test_every_argument_and_estimator_parameter_is_a_trait(explore):
    arguments = set(inspect.signature(tw.explore).parameters)
    parameters = {name for method in METHODS.values() for name in method.defaults}
    assert arguments | parameters <= set(explore().trait_names())


def test_state_and_explorer_expose_every_trait_of_the_parts(explore):
    explorer = explore().wait()
    state = explorer.state
    for part in (state.fit_state, state.view_state, state.suggestion_state):
        for name, value in part.trait_values().items():
            assert getattr(state, name) is getattr(explorer, name) is value


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("scale", "log"),
        ("scale", {"Fe": "log", "BMI": "asinh"}),
        ("columns", ("BMI", "Fe")),
        ("weight", "RCC"),
        ("effort", "quick"),
        ("random_state", 7),
        ("equal_weights", True),
        ("constraint", "determinant"),
    ],
)
def test_assigning_a_trait_equals_passing_the_argument(explore, athletes, name, value):
    explorer, changes = explore(athletes).wait(), []
    explorer.observe(lambda change: changes.append((change.owner, change.new)), name)
    setattr(explorer, name, value)
    expected = explore(athletes, **{name: value})
    assert changes == [(explorer, value)] and getattr(explorer.state, name) == value
    assert explorer.model.get_params() == expected.model.get_params()
    assert explorer.model.objective_ == expected.model.objective_


def test_missing_codes_persist_until_another_table_is_loaded(explore, athletes):
    athletes.iloc[5, 1] = 999
    explorer = explore(athletes, missing="drop", missing_codes={"Fe": [999]})
    explorer.scale = "log"
    assert 5 not in explorer.prepared.rows
    explorer.missing_codes = {}
    assert 5 in explorer.prepared.rows
    explorer.state.load(athletes)
    assert explorer.missing_codes == "auto"


def test_a_scaling_is_kept_only_for_the_same_columns(explore, athletes):
    scaling = prepare(athletes, scale="standard").scaling
    explorer = explore(athletes, scale=scaling)
    explorer.state.load()
    assert explorer.prepared.scaling is scaling
    explorer.columns = ["BMI", "Fe"]
    assert explorer.scale == "auto" and explorer.model.n_features_in_ == 2


def test_a_scale_dictionary_outlives_a_change_of_columns(explore, athletes):
    explorer = explore(athletes, scale={1: "log"})
    explorer.columns = ["BMI", "RCC"]
    explorer.scale |= {"RCC": "asinh"}
    assert explorer.prepared.scaling.is_asinh.tolist() == [False, True]
    explorer.columns = ["BMI", "Fe"]
    assert explorer.scale == {"Fe": "log", "RCC": "asinh"}
    assert explorer.prepared.scaling.is_log.tolist() == [False, True]
    assert explorer.tabs.select("Data").scale.label == "Chosen by column"


def test_assigning_the_projection_changes_the_axes(explore, athletes):
    explorer = explore(athletes).wait()
    explorer.projection = "principal"
    assert explorer.view.plot.figure.x_axis.label.startswith("Principal component 1")


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("scale", "cubic", "cubic"),
        ("scale", {0: "cubic"}, "cubic"),
        ("scale", {"absent": "log"}, "no column 'absent'"),
        ("penalty", "cubic", "cubic"),
        ("n_clusters", 2, "Set k"),
        ("init", [[0, 0]], "show_fit"),
        ("data", [[0, 0]], "read-only"),
    ],
)
def test_an_assignment_that_cannot_take_effect_raises(explore, name, value, message):
    explorer = explore()
    picture = explorer.state.wait()
    with pytest.raises(Exception, match=message):
        setattr(explorer, name, value)
    assert explorer.state.wait() is picture


def test_the_first_screen_counts_used_and_unused_columns(explore):
    html = explore(tw.datasets.ais(), columns=["BMI", "Fe"]).wait().view.summary.html.value
    column_count = tw.datasets.ais().shape[1]
    assert f"2 of {column_count} columns in use, {column_count - 2} not" in html
