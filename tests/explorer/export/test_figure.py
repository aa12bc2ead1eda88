import base64
import io

import matplotlib.image
import nbformat
import numpy as np
import pytest
from matplotlib.colors import to_hex
from matplotlib.patches import Rectangle, StepPatch
from nbclient import NotebookClient
from nbconvert import HTMLExporter

from trimwidget import datasets
from trimwidget.explorer import METHODS

every_method = pytest.mark.parametrize("method", METHODS)


@every_method
@pytest.mark.parametrize("scale", ["robust", "log"])
def test_the_figure_draws_each_row_in_original_units_and_its_colour(explore, method, scale):
    explorer = explore(datasets.faithful(), method=method, scale=scale)
    [axes] = explorer.to_figure().axes
    table, colours = explorer.to_frame(), explorer.state.picture.colours
    drawn = {
        (
            *point.round(6),
            -1 if line.get_marker() == "x" else colours.index(to_hex(line.get_color())),
        )
        for line in axes.lines
        if line.get_marker() in ("o", "x")
        for point in line.get_xydata()
    }
    assert drawn == set(zip(table.eruptions, table.waiting, table.cluster, strict=True))
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("eruptions", "waiting")
    assert any(line.get_marker() == "None" for line in axes.lines), "no region is drawn"


@every_method
def test_the_figure_of_one_column_counts_every_row(explore, method, tmp_path):
    explorer = explore(datasets.faithful()["waiting"], method=method)
    [axes] = explorer.to_figure().axes
    layers = [patch.get_data() for patch in axes.patches if isinstance(patch, StepPatch)]
    counts = [(layer.values - layer.baseline).sum() for layer in layers]
    assert sorted(counts) == sorted(explorer.to_frame().cluster.value_counts())
    assert matplotlib.image.imread(explorer.save(tmp_path / "a.png")).shape == (1040, 1600, 4)


@pytest.mark.parametrize("columns", [1, 2])
def test_the_figure_frames_the_bulk_and_counts_the_rest(explore, columns):
    points = np.r_[datasets.geyser2(), [[1e12, 1e12]]][:, :columns]
    figure = explore(points).to_figure()
    assert figure.axes[0].get_xlim()[1] < 10
    assert "beyond the axes: 1" in figure.get_supxlabel()


def test_an_executed_notebook_holds_the_widget_and_a_picture_of_the_fit():
    cell = nbformat.v4.new_code_cell("import trimwidget\ntrimwidget.explore()")
    notebook = NotebookClient(nbformat.v4.new_notebook(cells=[cell])).execute()
    widget, output = cell.outputs
    assert "application/vnd.jupyter.widget-view+json" in widget.data
    html = HTMLExporter().from_notebook_node(notebook)[0]
    assert f"data:image/png;base64,{output.data['image/png'][:200]}" in html
    image = matplotlib.image.imread(io.BytesIO(base64.b64decode(output.data["image/png"])))
    assert (np.ptp(image[..., :3], axis=2) > 0.3).sum() > 2000, "no coloured rows"


def test_the_figure_shades_the_trimmed_intervals(explore):
    values = datasets.faithful()["eruptions"].to_numpy()
    explorer = explore(values, k=2, alpha=0.1)
    [axes] = explorer.to_figure().axes
    spans = [patch.get_bbox().intervalx for patch in axes.patches if isinstance(patch, Rectangle)]
    is_shaded = np.any([(values > low) & (values < high) for low, high in spans], axis=0)
    assert (is_shaded != (explorer.model.labels_ < 0)).sum() <= 4  # the rows on the boundaries


def test_the_figure_has_the_zoom_and_the_posterior_map(explore, tmp_path):
    explorer = explore(datasets.faithful(), scale="log").wait()
    explorer.viewport = tuple(np.log([2, 4, 50, 80]).tolist())
    explorer.posterior_map = True
    [axes] = explorer.to_figure().axes
    assert [*axes.get_xlim(), *axes.get_ylim()] == pytest.approx([2, 4, 50, 80])
    assert [label.get_text() for label in axes.get_yticklabels()][::2] == ["50", "60", "70", "80"]
    [image] = axes.images
    top_right = explorer.model.predict_proba(np.array([[4, 80.0]])).argmax()
    assert to_hex(image.get_array()[0, -1, :3] / 255) == explorer.picture.colours[top_right]
    assert explorer.save(tmp_path / "a.pdf").read_bytes().startswith(b"%PDF")


def test_the_figure_states_each_transform_and_has_signed_ticks(explore):
    table = datasets.wholesale()[["Fresh", "Milk"]].set_axis(["$\\x$", "Milk"], axis=1) - [4000, 0]
    explorer = explore(table, scale={"$\\x$": "asinh", "Milk": "log"})
    figure = explorer.to_figure()
    figure.draw_without_rendering()  # fails if a name is parsed as TeX
    [axes], scaling = figure.axes, explorer.prepared.scaling
    assert scaling.describe(table.columns) in figure.get_supxlabel().replace("\n", " ")
    ticks = axes.get_xticks()
    assert ticks.min() < 0 < ticks.max()
    pixels = axes.transData.transform([[tick, 1000] for tick in ticks])[:, 0]
    slopes = np.diff(pixels) / np.diff(np.arcsinh(ticks / scaling.asinh_cofactors[0]))
    assert slopes == pytest.approx(slopes[0])
