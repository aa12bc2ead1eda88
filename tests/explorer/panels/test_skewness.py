"""The skew-normal method in the explorer, without a browser."""

from contextlib import closing

import pytest

from trimwidget import TrimmedGaussianMixture, TrimmedSkewNormalMixture, datasets, explore


@pytest.fixture
def explorer():
    explorer = explore(
        datasets.ais(), columns=["BMI", "Bfat"], method="skew_normal", k=2, scale="none"
    )
    with closing(explorer):
        yield explorer.wait()


@pytest.mark.parametrize("choice", ["1", "2", "Diagonal"])
def test_the_q_control_gives_the_estimators_fit(explorer, choice):
    explorer.controls.methods.option_controls["Skew directions, q"].widget.label = choice
    parameters = {"skewness": "diagonal"} if choice == "Diagonal" else {"q": int(choice)}
    expected = TrimmedSkewNormalMixture(2, random_state=0, **parameters).fit(
        explorer.prepared.values
    )
    assert explorer.model.objective_ == expected.objective_
    assert len(explorer.view.plot.canvas.frame["arrows"]) == (2 if choice == "1" else 4)


def test_the_comparison_follows_the_settings(explorer):
    explorer.state.update(constraint="determinant")  # left over from another method
    explorer.controls.methods.comparison_button.click()
    panel = explorer.tabs.select("Views")
    for alpha in (0.05, 0.0):
        explorer.alpha = alpha
        X, skewed = explorer.prepared.original, explorer.model
        normal = TrimmedGaussianMixture(2, alpha=alpha, random_state=0).fit(X)
        assert panel.linked_state.wait().fit.objective == pytest.approx(normal.objective_)
        bic_difference = normal.bic(X) - skewed.fit(X).bic(X)
        assert f"mixture by {abs(bic_difference):.1f}" in panel.verdict.value
        assert ("favours the skew" in panel.verdict.value) == (bic_difference > 0)


def test_means_and_locations_are_listed_in_the_original_units(explorer):
    explorer.state.load(scale="robust")
    panel, model = explorer.tabs.select("Views", "Skewness"), explorer.model
    for points in (model.means_, model.locations_):
        assert f"<td>{explorer.prepared.to_original(points)[1, 1]:.4g}</td>" in panel.table.value


def test_the_note_names_the_transformed_columns(explorer):
    explorer.state.load(scale={"Bfat": "log"})
    assert "holds for log(Bfat)," in explorer.wait().tabs.select("Views", "Skewness").table.value


def test_the_sections_are_hidden_with_the_method(explorer):
    explorer.controls.methods.comparison_button.click()
    explorer.method = "tclust"
    assert explorer.wait().tabs.section.title != "Versus Gaussian"
    assert (
        explorer.controls.methods.comparison_button.layout.display == "none"
        and not explorer.state.error
    )
