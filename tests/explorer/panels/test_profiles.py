import asyncio
import re
from dataclasses import replace

import numpy as np
import pandas as pd
from mixed_support import get_arguments, make_table

import trimwidget as tw


def list_columns(panel):
    return re.findall(r"<th[^>]*><b>(.*?)</b>", panel.table.value)


def list_rows(panel):
    rows = re.findall(r"<tr[^>]*>(.*?)</tr>", panel.table.value)
    cells = (re.findall(r"<t[dh]\b[^>]*>(.*?)</t[dh]>", row) for row in rows)
    return [[re.sub("<[^>]*>", "", cell) for cell in row] for row in cells]


def make_wide_table(column_count):
    values = np.random.default_rng(0).normal(size=(200, column_count))
    values[:100, -3] += 30
    return pd.DataFrame(values).add_prefix("v")


def test_profiles_show_names_observed_medians_and_unclustered_columns(explore_settled, blobs):
    table = pd.DataFrame(1e6 + 1e4 * blobs, columns=["x", "y"])
    table["<i>kind"] = np.repeat(["<a>", "b", "c"], [120, 100, 20])
    table["id"] = [f"row {i}" for i in range(240)]
    explorer = explore_settled(table, alpha=0)
    panel = explorer.tabs.select("Views", "Profiles")
    explorer.cluster_names = {0: "<u>West"}
    assert list_columns(panel) == ["&lt;i&gt;kind", "x", "y"]
    assert f"</svg>{table['x'][:120].median():,.0f}<small>" in panel.table.value
    assert panel.table.value.count('title="Not clustered"') == 1
    assert "Not described: id (too many different values)" in panel.table.value
    for html in (panel.table.value, panel.groups.value, explorer.summary().html):
        assert "&lt;u&gt;West" in html and not re.search("<[iau]>", html)


def test_levels_have_observed_shares_and_many_levels_are_pooled(explore_settled):
    bands = [f"band {i:02}" for i in range(14)]
    table = make_table().assign(
        town=[f"<town {i % 20}>" for i in range(240)],
        band=pd.Categorical.from_codes(np.arange(240) % 14, bands, ordered=True),
    )
    explorer = explore_settled(table, **get_arguments(table), alpha=0)
    rows = list_rows(explorer.tabs.select("Views", "Profiles"))
    labels = [row[0] for row in rows]
    shares = (table["colour"].dropna() == "green").groupby(explorer.to_frame()["cluster"]).mean()
    assert ["green", *(f"{share:.0%}" for share in shares)] in rows
    assert ["district"] in rows and {"10", "70", "zero", "flag: True"} < set(labels)
    towns = rows[labels.index("town") + 1 :][:10]
    assert towns[-1][0] == "other levels" and towns[0][0].startswith("&lt;town")
    assert abs(sum(int(row[1][:-1]) for row in towns) - 100) <= 5
    assert labels[labels.index("band") + 1] == "band 00 to band 01"


def test_500_columns_are_ranked_paged_and_searched(explore_settled):
    explorer = explore_settled(make_wide_table(500), method="trimmed_kmeans", k=2, scale="none")
    panel = explorer.tabs.select("Views", "Profiles")
    first_page = list_columns(panel)
    assert first_page[0] == "v497" and len(first_page) == 12
    panel.open_page(1)
    assert "Columns 13 to 24 of 500" in panel.table.value
    assert not set(first_page) & set(list_columns(panel))
    panel.search.value = "V499"
    assert list_columns(panel) == ["v499"]


def test_a_preview_redraws_the_table_in_the_settled_order(explore_settled, blobs):
    explorer = explore_settled(blobs)
    panel, settled = explorer.tabs.select("Views", "Profiles"), explorer.state.picture
    columns = list_columns(panel)
    fit = explorer.state.make_estimator(k=2).preview(settled.data)
    explorer.state.fit_state.picture = replace(settled, fit=fit, settled=False)
    assert list_columns(panel) == columns and "tw-stale" in panel.groups._dom_classes
    assert "Cluster 1" in panel.table.value and "Cluster 2" not in panel.table.value


def test_in_a_kernel_the_description_arrives_later_and_for_the_last_fit(explore_settled, blobs):
    async def open_and_refit():
        explorer = explore_settled(blobs)
        panel = explorer.tabs.select("Views", "Profiles")
        assert not panel.table.value
        explorer.k = 2
        explorer.wait()
        panel.wait()
        return panel.groups.value

    html = asyncio.run(open_and_refit())
    assert "Cluster 1" in html and "Cluster 2" not in html


def test_the_chosen_share_column_reaches_the_summary_and_the_report(explore_settled, tmp_path):
    explorer = explore_settled(tw.datasets.wholesale())
    panel = explorer.tabs.select("Views", "Profiles")
    panel.share_column.value = "Region"
    report = explorer.save(tmp_path / "report.html", "report").read_text()
    for text in (panel.groups.value, explorer.summary(), report):
        assert "By Region, they are" in text
    explorer.state.load(tw.datasets.swissbank())
    assert "rows with the highest" in explorer.summary() and panel.share_column.value is None


def test_the_explorer_describes_the_fitted_rows_with_their_weights(explore_settled):
    table = tw.datasets.hawks().assign(count=lambda table: 1 + np.arange(len(table)) % 3)
    explorer = explore_settled(table, weight="count", missing="drop")
    expected = tw.describe_clusters(table, explorer.to_frame()["cluster"], weight="count")
    pd.testing.assert_frame_equal(explorer.describe_clusters(), expected)
