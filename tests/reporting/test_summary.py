import pickle
import re

import numpy as np
import pandas as pd
import pytest
from mixed_support import get_arguments, make_table
from support import ESTIMATORS

import trimwidget as tw


@pytest.fixture
def frame():
    """Groups of 150 and 50 rows that differ in `cost` alone."""
    rng = np.random.default_rng(0)
    cost = np.repeat([1000.0, 5000.0], [150, 50]) * rng.lognormal(0, 0.1, 200)
    return pd.DataFrame({"<b>$x$": rng.normal(10, 1, 200), "cost": cost})


def list_lines(summary):
    return [" ".join(line.split()) for line in summary.splitlines()]


def format_quartiles(values):
    return "{:,.0f} ({:,.0f} to {:,.0f})".format(*values.quantile([0.5, 0.25, 0.75]))


@pytest.mark.parametrize("scale", ["robust", "log"])
def test_the_table_has_the_rows_spread_and_not_the_constrained_one(frame, scale):
    model = tw.TClust(2, alpha=0, c=1, scale=scale, columns=["cost"], random_state=0).fit(frame)
    summary, cost = model.summary(frame), frame["cost"]
    cells = " ".join(map(format_quartiles, (cost[:150], cost[150:], cost)))
    assert f"cost {cells}" in list_lines(summary)
    assert "Cluster 0: 150 rows (75%); low cost (" in summary
    assert "200 fitted, 0 trimmed" in summary and "Fitted parameters" not in summary
    assert summary.index("\ncost") < summary.index("\n<b>")
    sd = tw.describe_clusters(frame, model.labels_).loc[("cost", "sd"), 1]
    assert sd == pytest.approx(cost[150:].std())


def test_a_column_of_0_and_1_has_a_share_and_no_spread(frame):
    frame["member"] = np.r_[np.arange(150) < 12, np.ones(50)]
    model = tw.TClust(2, alpha=0, random_state=0).fit(frame[["cost", "member"]])
    assert "member: 1 8% 100% 31%" in list_lines(model.summary(frame[["cost", "member"]]))


def test_an_amount_that_is_never_negative_has_no_negative_range():
    table = pd.DataFrame({"amount": np.random.default_rng(0).exponential(400, 300).round()})
    model = tw.TClust(2, scale={"amount": "asinh"}, random_state=0).fit(table)
    [line] = (line for line in list_lines(model.summary(table)) if line.startswith("amount "))
    assert line.endswith(format_quartiles(table["amount"])) and not re.search("[-−]", line)


def test_without_rows_the_parameters_are_called_fitted(frame):
    model = tw.TClust(2, alpha=0, c=1e4, scale="log", columns=["cost"], random_state=0).fit(frame)
    summary, logs = model.summary(), np.log(frame["cost"][150:])
    assert "Fitted parameters" in summary and "Observed" not in summary
    assert re.search(rf"centre: cost .* {np.exp(logs.mean()):.5g}\n", summary)
    assert re.search(rf"sd: log\(cost\) .* {logs.std(ddof=0):.5g}\n", summary)
    assert "sd:" not in tw.TrimmedKMeans(2, random_state=0).fit(frame).summary()
    with pytest.raises(ValueError, match="share_of='cost' needs the rows"):
        model.summary(share_of="cost")


def test_other_rows_are_described_by_their_predicted_clusters(frame):
    model = tw.TrimmedKMeans(2, alpha=0, columns=["cost"], random_state=0).fit(frame)
    assert format_quartiles(frame["cost"][150:]) in model.summary(frame[::-1])
    assert "Cluster 1: 20 rows (29%)" in model.summary(frame[100:170])


def test_a_loaded_model_has_a_summary(frame, tmp_path):
    explorer = tw.explore(frame, k=2, cell_alpha=0.05)
    explorer.cluster_names = {1: "Costly"}
    model = tw.load_model(explorer.save(tmp_path / "model.json"))
    explorer.close()
    assert "Costly: fitted weight" in model.summary() and "Trimmed cells" not in model.summary()
    assert f"Costly: {(explorer.model.labels_ == 1).sum()} rows" in model.summary(frame)


def test_names_stay_text_and_the_summary_prints_as_it_reads(frame):
    summary = tw.TClust(1).fit(frame).summary(frame)
    assert "&lt;b&gt;$x$" in summary._repr_html_() and "<b>$x$" not in summary._repr_html_()
    assert repr(summary) == str(summary)
    assert pickle.loads(pickle.dumps(summary)).html == summary.html


def test_a_wide_table_lists_the_columns_that_differ_most():
    values = np.random.default_rng(0).normal(size=(120, 80))
    values[:60, 77] += 20
    model = tw.TClust(2, covariance_type="diag", random_state=0).fit(values)
    summary = model.summary(values)
    assert "high x78" in summary and "30 of 80 columns" in summary
    assert "covariance_type='diag'" in summary and len(summary.splitlines()) < 55
    assert "centre: column 77" in model.summary() and "60 of 160 parameters" in model.summary()


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_summary_gives_types_shares_and_unclustered_columns(estimator):
    table = make_table()
    model = estimator(**get_arguments(table), effort="quick", random_state=0)
    table = table.assign(unused=table["x"] ** 2)
    lines = list_lines(model.fit(table).summary(table))
    is_70 = (table["district"].dropna() == 70).groupby(pd.Series(model.labels_)).mean()
    assert {
        "Not clustered: unused (not chosen)",
        "Continuous: x, y",
        "Categorical: colour, flag, size, district",
        "Ordinal: rating, grade",
        "Zero-inflated: amount",
    } < set(lines)
    for start in ("unused† ", "district: 70 " + " ".join(f"{is_70[j]:.0%}" for j in (0, 1, 2, -1))):
        assert any(line.startswith(start) for line in lines)
    assert not [line for line in lines if line.startswith(("colour ", "district ", "grade "))]
    assert "probability: district = 70" in model.summary()


def test_levels_distinguish_clusters():
    table = pd.DataFrame({"a": ["yes"] * 30 + ["no"] * 20, "b": ["up"] * 30 + ["down"] * 20})
    summary = tw.TrimmedKMeans(2, alpha=0, random_state=0).fit(table).summary(table)
    assert (
        "30 rows (60%); a: yes (100%), b: up (100%)\n    Rule: a is yes (precision 100%" in summary
    )


def test_a_binary_column_is_described_as_text():
    table = tw.datasets.faithful().assign(geometry=[b"\xff\x01", b"a", None, b"a"] * 68)
    statistics = tw.explore(table, k=2).describe_clusters()
    assert statistics.loc[("geometry", "missing"), "all"] == 0.25


def test_the_scaling_of_ordinal_columns_is_stated():
    model = tw.TClust(2, scale="robust", column_types={"party": "ordinal"}, effort="quick")
    summary = model.fit(tw.datasets.anes96()[["party", "age"]]).summary()
    assert "ordinal column uses its mean" in str(summary)
