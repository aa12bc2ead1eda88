import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from matplotlib import font_manager
from matplotlib.figure import Figure

import trimwidget as tw
from trimwidget import plotting


@pytest.fixture
def ax():
    return Figure(layout="compressed").add_subplot()


@pytest.fixture
def table():
    """Two groups in four columns, with a missing cell, a mistyped cell and an empty row."""
    values = np.random.default_rng(0).normal(size=(200, 4)) + np.repeat([[0], [9]], 100, axis=0)
    values[3, 0], values[5, 1], values[7] = np.nan, 7.5, np.nan
    return pd.DataFrame(values, columns=list("abcd"), index=range(100, 300))


def get_points(ax, marker, fillstyle="full"):
    lines = [x for x in ax.lines if (x.get_marker(), x.get_fillstyle()) == (marker, fillstyle)]
    return np.vstack([line.get_xydata() for line in lines])


def test_incomplete_rows_and_trimmed_cells_have_their_own_marks(table, ax):
    model = tw.TClust(2, alpha=0, cell_alpha=0.02, random_state=0).fit(table)
    assert plotting.plot_fit(model, table, columns=["a", 1], ax=ax) is ax
    expected = np.asarray(model.impute(table))[3, :2]
    np.testing.assert_allclose(get_points(ax, "o", "none"), [expected])
    assert [table["a"].iloc[5], 7.5] in get_points(ax, "s", "none").tolist()
    assert len(get_points(ax, "o")) == 198


def test_the_map_of_trimmed_cells_names_rows_and_columns(table, ax):
    model = tw.TClust(2, alpha=0, cell_alpha=0.02, random_state=0).fit(table)
    too_high, too_low = plotting.plot_trimmed_cells(model, table, ax=ax).lines
    labels = [label.get_text() for label in ax.get_yticklabels()]
    assert [1, labels.index("105")] in too_high.get_xydata().tolist()
    assert len(too_high.get_xdata()) + len(too_low.get_xdata()) == model.cell_mask_.sum()


@pytest.mark.parametrize("columns", [["a"], ["a", "b"], list("abcd")])
@pytest.mark.parametrize("plot", ["plot_fit", "plot_trimming", "plot_profiles"])
@pytest.mark.parametrize("estimator", [tw.TClust, tw.TrimmedKMeans])
def test_every_plot_saves_with_missing_cells(table, ax, estimator, plot, columns):
    model = estimator(2, random_state=0).fit(table[columns])
    getattr(plotting, plot)(model, table[columns], ax=ax).figure.savefig(io.BytesIO(), format="pdf")
    assert all(np.isfinite(line.get_xydata()).all() for line in ax.lines)
    assert ax.get_legend().get_texts()[0].get_text() == f"Cluster 0 ({model.fit_.sizes[0]})"


def test_the_threshold_separates_trimmed_from_kept_rows(table, ax):
    model = tw.TClust(2, alpha=0.1, random_state=0).fit(table)
    plotting.plot_trimming(model, table, ax=ax)
    trimmed, kept = get_points(ax, "x"), get_points(ax, "o")
    assert trimmed[:, 0].max() < 0.1 < kept[:, 0].min()
    assert trimmed[:, 1].max() < model.fit_.threshold == kept[:, 1].min()
    assert len(kept) == (model.labels_ >= 0).sum()


def test_c_of_one_draws_circles(ax):
    X = tw.datasets.geyser2()
    plotting.plot_fit(tw.TClust(3, c=1, random_state=0).fit(X), X, ax=ax)
    ax.figure.draw_without_rendering()
    outline = next(line for line in ax.lines if line.get_marker() == "None")
    width, height = np.ptp(ax.transData.transform(outline.get_xydata()), axis=0)
    assert width == pytest.approx(height, rel=1e-3)


@pytest.mark.filterwarnings("error")
def test_long_and_non_latin_names_are_drawn_whole(ax):
    has_cjk_font = any("CJK" in font.name for font in font_manager.fontManager.ttflist)
    names = ["$x^{$ " + "long name " * 12, "年間支出" * 9 if has_cjk_font else "Расходы " * 9]
    X = tw.datasets.geyser2().set_axis(names, axis=1)
    plotting.plot_fit(tw.TClust(3, random_state=0).fit(X), X, ax=ax)
    ax.figure.savefig(io.BytesIO(), format="png")
    for label, name in zip((ax.xaxis.label, ax.yaxis.label), names, strict=True):
        assert "".join(label.get_text().split()) == "".join(name.split())
    for artist in (ax.xaxis.label, ax.yaxis.label, ax.get_legend()):
        assert ax.figure.bbox.padded(1).count_contains(artist.get_window_extent().corners()) == 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": ["a", "z"]}, "two different fitted columns"),
        ({"columns": ["a", 0]}, "two different fitted columns"),
        ({"projection": "best"}, "projection"),
        ({"posterior_map": True}, "2 columns"),
    ],
)
def test_invalid_options_are_refused(table, options, message):
    with pytest.raises(ValueError, match=message):
        plotting.plot_fit(tw.TClust(2, random_state=0).fit(table), table, **options)


def test_importing_loads_neither_widgets_nor_matplotlib():
    code = (
        "import sys, trimwidget.plotting;"
        "assert not {'ipywidgets', 'trimwidget.explorer', 'matplotlib'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("plot", ["plot_fit", "plot_trimming", "plot_profiles"])
def test_a_plot_leaves_room_for_its_neighbours(table, plot):
    figure = Figure(figsize=(15, 4), layout="constrained")
    *_, ax = figure.subplots(1, 3)
    getattr(plotting, plot)(tw.TClust(2, random_state=0).fit(table), table, ax=ax)
    figure.draw_without_rendering()
    assert min(axes.get_position().width for axes in figure.axes) > 0.2
