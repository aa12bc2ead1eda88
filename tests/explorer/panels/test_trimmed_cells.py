import numpy as np
import pandas as pd
import pytest

import trimwidget as tw
from trimwidget.explorer.panels.diagnostics import trimmed_cells


@pytest.fixture
def frame():
    """Correlated columns in mixed units, with an empty row, a gap and two wrong cells."""
    rng = np.random.default_rng(0)
    size = rng.normal(size=(200, 1))
    values = (10 + size + 0.1 * rng.normal(size=(200, 4))) * [1, 1, 1, 1000]
    values[50] = [12, 12, 12, 8_000]  # ordinary in its column
    values[60] = [10, 100, np.nan, 10_000]
    values[3] = np.nan
    return pd.DataFrame(values, [f"<i>r{i}" for i in range(200)], ["a", "<i>b", "c", "cost"])


@pytest.mark.parametrize("scale", ["robust", "log"])
def test_cells_are_listed_and_mapped_in_the_original_units(explore_settled, frame, scale):
    explorer = explore_settled(frame, k=1, alpha=0, c=1000, scale=scale)
    view = explorer.tabs.select("Trust", "Trimmed cells")
    assert explorer.list_trimmed_cells().empty and "<table" not in view.table.value

    view.enable_button.click()
    cells = explorer.list_trimmed_cells()
    assert len(cells) == explorer.model.cell_mask_.sum() < 8
    worst = cells.head(2)
    assert worst.index.tolist() == ["<i>r60", "<i>r50"]
    assert worst[["column", "observed", "cluster"]].values.tolist() == [
        ["<i>b", 100, 0],
        ["cost", 8000, 0],
    ]
    np.testing.assert_allclose(worst["expected"], [10, 12_000], rtol=0.02)
    view.select_rows()
    assert set(frame.index[explorer.selection]) == set(cells.index)
    html = view.table.value
    assert html.count("<tr>") == 1 + len(cells) and "<i>" not in html
    first_row = html.split("<tr>")[2]
    assert "r60</button></td><td>&lt;i&gt;b</td><td>100</td>" in first_row
    assert f"<td>{worst['expected'].iloc[0]:.4g}</td></tr>" in first_row
    view.display_mode.value = "Map"
    html = view.table.value
    assert f"<b>100</b><br>{worst['expected'].iloc[0]:.4g}</div></td><td>–</td>" in html
    assert "<i>" not in html and "nan" not in html

    summary = explorer.summary()
    assert f"Trimmed cells: {len(cells)} in" in summary and "Left out 1 of 200 rows" in summary
    assert explorer.tabs.select("Views", "Summary").table.value == summary.html


def test_a_truncated_list_states_its_length(explore_settled, frame, monkeypatch):
    monkeypatch.setattr(trimmed_cells, "_MAX_LISTED_CELLS", 2)
    frame.iloc[70, 0] = -50
    explorer = explore_settled(frame, k=1, alpha=0, c=1000, cell_alpha=0.05, scale="robust")
    html = explorer.tabs.select("Trust", "Trimmed cells").table.value
    assert html.count("<button") == 2 and "The list has the worst 2 cells." in html


def test_every_view_counts_the_same_rows_with_trimmed_cells(explore_settled):
    explorer = explore_settled(tw.datasets.hawks(), scale="log", alpha=0.05, cell_alpha=0.05)
    has_trimmed_cell = explorer.picture.fit.cell_mask.any(axis=1)
    assert (explorer.picture.fit.labels[has_trimmed_cell] < 0).any()
    row_count = has_trimmed_cell.sum()
    assert f"Has trimmed cells: <b>{row_count}</b>" in explorer.view.summary.html.value
    assert f" in {row_count} rows" in explorer.summary()
    assert f" in {row_count} rows" in explorer.tabs.select("Trust", "Trimmed cells").table.value
    legend = explorer.to_figure().axes[0].get_legend()
    assert f"Has trimmed cells ({row_count})" in [text.get_text() for text in legend.get_texts()]
