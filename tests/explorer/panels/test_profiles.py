import re

import pandas as pd


def test_large_centres_have_no_decimals(explore_settled, blobs):
    table = explore_settled(1e6 + 1e4 * blobs).tabs.select("Views", "Profiles").table
    assert len(re.findall(r"<td>\d{6,7}</td>", table.value)) == 6


def test_long_column_names_stay_distinct(explore_settled, blobs):
    names = [f"concentration of the diluted sample, {unit}" for unit in ("mg/l", "ppm")]
    explorer = explore_settled(pd.DataFrame(blobs, columns=names))
    labels = explorer.tabs.select("Views", "Profiles").chart.y_axis.tick_labels
    assert labels == {0: "concentration … sample, mg/l", 1: "concentration …d sample, ppm"}
