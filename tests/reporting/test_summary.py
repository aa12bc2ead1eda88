import pickle

import numpy as np
import pandas as pd
import pytest
from mixed_support import GRADES, get_arguments, make_table
from support import ESTIMATORS

import trimwidget as tw
from trimwidget.reporting.summary import summarize_fit
from trimwidget.tables import prepare


@pytest.fixture
def frame():
    """Groups of 150 and 50 rows that differ in `cost` alone."""
    rng = np.random.default_rng(0)
    cost = np.repeat([1000.0, 5000.0], [150, 50]) * rng.lognormal(0, 0.1, 200)
    return pd.DataFrame({"<b>$x$": rng.normal(10, 1, 200), "cost": cost})


def summarize(frame, estimator, scale):
    prepared = prepare(frame, scale=scale)
    fit = estimator.solve(prepared.to_data())
    return summarize_fit(estimator, fit, prepared.names, prepared.preprocessor), fit


def test_means_and_standard_deviations_are_in_the_original_units(frame):
    summary, fit = summarize(frame, tw.TClust(2, alpha=0, c=1e4, random_state=0), "robust")
    cost = frame["cost"][:150]
    assert f"{cost.mean():,.0f} ± {cost.std(ddof=0):,.0f}" in summary
    assert f"Cluster {fit.labels[0]}: 150 rows (75%); low cost\n" in summary
    assert "200 fitted, 0 trimmed" in summary
    assert summary.index("\ncost") < summary.index("\n<b>")


def test_a_log_column_gives_the_geometric_mean_and_its_range(frame):
    summary, _ = summarize(frame, tw.TClust(2, alpha=0, c=1e4, random_state=0), "log")
    logs = np.log(frame["cost"][150:])
    low, centre, high = np.exp(logs.mean() + logs.std(ddof=0) * np.array([-1, 0, 1]))
    assert f"{centre:,.0f} ({low:,.0f} to {high:,.0f})" in summary


def test_kmeans_reports_centres_only(frame):
    summary, _ = summarize(frame, tw.TrimmedKMeans(2, alpha=0, random_state=0), "none")
    assert f"{frame['cost'][150:].mean():,.0f}" in summary
    assert "±" not in summary and "c=" not in summary


def test_names_stay_text_and_the_summary_prints_as_it_reads(frame):
    summary, _ = summarize(frame, tw.TClust(1), "none")
    assert "&lt;b&gt;$x$" in summary._repr_html_() and "<b>$x$" not in summary._repr_html_()
    assert (
        repr(summary) == str(summary) and pickle.loads(pickle.dumps(summary)).html == summary.html
    )


def test_a_wide_table_lists_the_columns_that_differ_most():
    values = np.random.default_rng(0).normal(size=(120, 80))
    values[:60, 77] += 20
    model = tw.TClust(2, covariance_type="diag", random_state=0).fit(values)
    summary = summarize_fit(model, model.fit_)
    assert "high column 77" in summary and "30 of 80 columns" in summary
    assert "covariance_type='diag'" in summary and len(summary.splitlines()) < 45


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_summary_gives_types_shares_and_unused_columns(estimator):
    table = make_table()
    model = estimator(**get_arguments(table), effort="quick", random_state=0)
    lines = model.fit(table.assign(unused=table["x"] ** 2)).summary().splitlines()
    lines = [" ".join(line.split()) for line in lines]
    shares = model.category_probabilities_["district"][70]
    assert {
        "Not used: unused (not chosen)",
        "Continuous: x, y",
        "Categorical: colour, flag, size, district",
        "Ordinal: rating, grade",
        "Zero-inflated: amount",
        "district: 70 " + " ".join(f"{share:.0%}" for share in shares),
    } < set(lines)
    [grades] = (line.split()[1:] for line in lines if line.startswith("grade "))
    assert set(grades) < set(GRADES)
    assert not [line for line in lines if line.startswith(("colour ", "district "))]


def test_levels_distinguish_clusters():
    table = pd.DataFrame({"a": ["yes"] * 30 + ["no"] * 20, "b": ["up"] * 30 + ["down"] * 20})
    summary = tw.TrimmedKMeans(2, alpha=0, random_state=0).fit(table).summary()
    assert "30 rows (60%); a: yes (100%), b: up (100%)" in summary
