import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score
from sklearn.tree import DecisionTreeClassifier

import trimwidget as tw
from trimwidget.reporting.certainty import compute_certainty
from trimwidget.reporting.columns import read_columns
from trimwidget.reporting.description import Description
from trimwidget.reporting.groups import Groups


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def describe(table, labels, weights=None, unclustered=()):
    columns = read_columns(pd.DataFrame(table))
    columns = [replace(one, is_clustered=one.name not in unclustered) for one in columns]
    return Description(columns, Groups(np.asarray(labels), weights))


def list_texts(description):
    """Each group's description, without its numbers."""
    texts = map(description.describe_group, range(len(description.titles)))
    return [re.sub(r" \([^)]*\)", "", text) for text in texts]


def test_a_middle_cluster_is_called_middle(rng):
    labels = np.arange(600) % 3
    description = describe({"x": rng.normal(6 * labels), "noise": rng.normal(size=600)}, labels)
    assert list_texts(description) == ["lowest x", "middle x", "highest x"]
    rule = description.find_rule(1)
    assert re.fullmatch(r"x > [23][.\d]* and x ≤ [89][.\d]*", str(rule))
    assert min(rule.precision, rule.recall) > 0.98


def test_clusters_that_agree_in_their_three_strongest_columns_get_different_phrases(rng):
    labels = np.arange(800) % 4
    table = {name: rng.normal(20 * (labels < 2)) for name in "abc"}
    table |= {
        "d": rng.normal(3 * (labels == 0) - 3 * (labels == 1)),
        "e": rng.normal(4 * (labels == 3)),
    }
    texts = list_texts(describe(table, labels))
    assert len(set(texts)) == 4
    assert "highest d" in texts[0] and "lowest d" in texts[1]
    assert "low e" in texts[2] and "highest e" in texts[3]


def test_an_unclustered_text_column_that_matches_the_clusters_is_mentioned_first(rng):
    labels = np.arange(300) % 3
    table = {f"x{j}": rng.normal(3 * labels) for j in range(5)}
    table["plan"] = np.array(["basic", "plus", "pro"])[labels]
    description = describe(table, labels, unclustered=["plan"])
    assert description.ranked_columns[0].name == "plan"
    assert description.describe_group(1).endswith("plan: plus (100%)†")
    assert "plan" not in str(description.find_rule(1))


def test_levels_that_are_nested_in_the_clusters_are_listed_together():
    towns = np.arange(400) % 8
    description = describe({"town": np.array(list("abcdefgh"))[towns]}, towns // 4)
    assert description.describe_group(0) == "town: a, b, c or d (100%)"


def test_differences_of_spread_zeros_and_missing_cells_are_described(rng):
    labels = np.arange(1000) % 2
    table = {
        "x": rng.normal(0, 1 + 9 * labels),
        "debt": rng.lognormal(5, 1, 1000) * labels,
        "income": np.where(labels, np.nan, rng.normal(size=1000)),
    }
    first, second = (set(text.split(", ")) for text in list_texts(describe(table, labels)))
    assert first == {"concentrated x", "debt: zero", "income: not missing"}
    assert second == {"varied x", "high debt", "income: missing"}


def test_one_row_is_not_called_concentrated(rng):
    description = describe({"x": np.append(rng.normal(size=99), 0)}, [0] * 99 + [-1])
    assert description.describe_group(1) == "no single column tells them from the kept rows"


def test_clusters_that_no_column_separates_are_not_given_phrases(rng):
    labels, x = np.arange(1000) % 2, rng.normal(size=1000)
    description = describe({"x": x, "y": x * (2 * labels - 1)}, labels)
    assert description.describe_group(0) == "no single column tells it from Cluster 1"


def test_a_rule_has_the_weighted_precision_and_recall_of_its_text_on_all_rows(rng):
    labels, weights = rng.integers(3, size=30_000), rng.random(30_000)
    table = pd.DataFrame({"x": rng.normal(2 * labels), "y": rng.normal(2 * (labels == 1))})
    table = table.mask(rng.random(table.shape) < 0.05)
    description = describe(table, labels, weights)
    for group in range(3):
        rule = description.find_rule(group)
        is_selected = table.eval(str(rule).replace("≤", "<=").replace("−", "-")).to_numpy()
        true_weight = weights[is_selected & (labels == group)].sum()
        assert len(rule.conditions) <= 3 and not re.search(r"\.\d{3}", str(rule))
        assert rule.precision == pytest.approx(true_weight / weights[is_selected].sum())
        assert rule.recall == pytest.approx(true_weight / weights[labels == group].sum())


def test_a_rule_compares_many_ordered_levels_with_a_threshold():
    codes = np.arange(600) % 24
    grades = pd.Categorical.from_codes(codes, list("zyxwvutsrqponmlkjihgfedc"), ordered=True)
    description = describe({"grade": grades}, codes // 12)
    rules = [description.find_rule(group) for group in range(2)]
    assert [(str(rule), *rule[2:]) for rule in rules] == [("grade ≤ o", 1, 1), ("grade > o", 1, 1)]


def test_rules_are_as_good_as_the_best_node_of_a_tree_of_depth_three():
    table = tw.datasets.ais().select_dtypes("number")
    labels = tw.TrimmedKMeans(5, alpha=0, scale="robust", random_state=0).fit_predict(table)
    description = describe(table, labels)
    for group in range(5):
        tree = DecisionTreeClassifier(max_depth=3, random_state=0).fit(table, labels == group)
        nodes = tree.decision_path(table).toarray().T
        _, _, precision, recall = description.find_rule(group)
        best = max(f1_score(labels == group, node) for node in nodes)
        assert 2 * precision * recall / (precision + recall) >= best - 0.03


def test_trimmed_rows_on_several_sides_get_alternative_conditions(rng):
    values, labels = rng.normal(size=(500, 2)), np.repeat([-1, 0], [30, 470])
    values[:10, 0], values[10:20, 0], values[20:30, 1] = 20, -20, 20
    rule = describe({"x": values[:, 0], "y": values[:, 1]}, labels).find_rule(1)
    assert (len(rule.conditions), *rule[1:]) == (3, "or", 1, 1)


def test_the_trimmed_rows_share_of_a_column_is_reported(rng):
    spend = np.sort(rng.lognormal(5, 1, 2000))[::-1]
    labels = np.zeros(2000, int)
    labels[:83] = labels[-17:] = -1
    table = {
        "age": rng.normal(40, 9, 2000),
        "spend": spend,
        "plan": ["pro"] * 200 + ["free"] * 1800,
    }
    description = describe(table, labels)
    assert description.describe_trimmed_share() == (
        f"The trimmed rows are 5% of all rows, {spend[labels < 0].sum() / spend.sum():.0%} of the "
        "total spend, and 83 of the 100 rows with the highest spend."
    )
    assert description.describe_trimmed_share("plan").endswith("42% of pro and 1% of free.")
    with pytest.raises(ValueError, match=r"share_of='sped' .* 'age', 'spend', 'plan'"):
        description.describe_trimmed_share("sped")


def test_relative_entropy_and_mean_posteriors_use_the_kept_rows_and_their_weights():
    posteriors = np.array([[1, 0], [0.5, 0.5], [0, 1], [0.5, 0.5]])
    groups = Groups(np.array([0, 0, 1, -1]), np.array([3.0, 1, 4, 9]))
    entropy, means = compute_certainty(posteriors, groups)
    assert entropy == pytest.approx(7 / 8)
    np.testing.assert_allclose(means, [[7 / 8, 1 / 8], [0, 1]])
