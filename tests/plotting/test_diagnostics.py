import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import trimwidget as tw
from trimwidget import plotting

X = tw.datasets.geyser2()
WAITING = tw.datasets.faithful()["waiting"]
# plot: (a function of the fitted model that makes its table, the column that must be drawn)
CASES = {
    "likelihood_curves": (
        lambda _: tw.likelihood_curves(X, ks=[2, 3], alphas=[0, 0.1]),
        "objective",
    ),
    "monitor_alpha": (lambda _: tw.monitor_alpha(X, k=3, alphas=[0, 0.05, 0.1]), "agreement"),
    "likelihood_by_k": (lambda _: tw.likelihood_by_k(WAITING, ks=[1, 2]), "bic"),
    "bootstrap_test": (lambda _: tw.bootstrap_test(WAITING, ks=1, replicates=19), "p_value"),
    "silverman_test": (lambda _: tw.silverman_test(WAITING, max_modes=2), "p_value"),
    "kernel_density": (lambda _: tw.kernel_density(WAITING, 4), "density"),
    "discriminant_factors": (lambda model: tw.discriminant_factors(model, X), "factor"),
    "reweighting": (lambda model: tw.reweight(model, X), "distance"),
    "stability": (lambda model: tw.bootstrap_stability(model, X, replicates=5), "jaccard"),
    "local_optima": (lambda model: tw.local_optima(model, X, searches=2), "objective"),
    "standout_columns": (lambda model: tw.standout_columns(model, X, 0), "surprise"),
    "explain_row": (lambda model: tw.explain_row(model, X, 0), "distance"),
    "first_trimmed": (lambda _: tw.first_trimmed(tw.monitor_alpha(X, k=3, alphas=[0.1])), "alpha"),
    "suggest": (lambda _: tw.suggest(X, ks=[2, 3]), "criterion"),
}


@pytest.mark.parametrize("name", CASES)
def test_each_plot_draws_its_tables_values(name):
    make_table, column = CASES[name]
    table, ax = make_table(tw.TClust(3, random_state=0).fit(X)), Figure().add_subplot()
    assert getattr(plotting, f"plot_{name}")(table, ax=ax) is ax
    ax.figure.savefig(io.BytesIO(), format="pdf")
    drawn = [*(line.get_ydata() for line in ax.lines), [bar.get_width() for bar in ax.patches]]
    assert np.isin(table[column].dropna(), np.concatenate(drawn)).all()


@pytest.mark.parametrize("name", [*CASES, "criterion_map", "compare_fits"])
def test_another_table_is_refused(name):
    with pytest.raises(ValueError, match="Pass the result of"):
        getattr(plotting, f"plot_{name}")(pd.DataFrame({"a": [1]}))


def test_the_criterion_map_marks_the_best_cell():
    cells = tw.criterion_map(X, ks=[2, 3], cs=[1, 4], alpha=0.05)
    ax = plotting.plot_criterion_map(cells, "cla", ax=Figure().add_subplot())
    [(column, row)] = [text.get_position() for text in ax.texts if text.get_text() == "best"]
    best = cells.loc[cells["cla"].idxmin()]
    assert ([2, 3][row], [1, 4][column]) == (best["k"], best["c"])


def test_changes_are_counted_by_pair_of_labels():
    changes = pd.DataFrame({"before": [0, 0, 1], "after": [-1, -1, 0]})
    ax = plotting.plot_compare_fits(changes, ax=Figure().add_subplot())
    assert [bar.get_width() for bar in ax.patches] == [2, 1]
    assert ax.get_yticklabels()[0].get_text() == "Cluster 0 → Trimmed"
