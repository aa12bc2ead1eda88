import numpy as np
import pandas as pd
import pytest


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
    assert f"<b>100</b><br>{worst['expected'].iloc[0]:.4g}</div></td><td>–</td>" in html
    assert "<i>" not in html and "nan" not in html

    summary = explorer.summary()
    assert f"Trimmed cells: {len(cells)} in" in summary and "Left out 1 of 200 rows" in summary
    assert explorer.tabs.select("Views", "Summary").table.value == summary.html
