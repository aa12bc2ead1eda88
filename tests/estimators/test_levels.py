"""New rows are matched to the levels of the training table."""

import numpy as np
import pandas as pd
import pytest

import trimwidget as tw

FREQUENCIES = ["never", "rarely", "sometimes", "often", "always"]
RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "x": RANDOM.normal(size=90),
        "rating": RANDOM.integers(1, 7, 90),
        "member": RANDOM.random(90) < 0.3,
        "visits": pd.Categorical(["never", "rarely", "always"] * 30, FREQUENCIES, ordered=True),
        "town": RANDOM.choice(["a", "b"], 90),
    }
)


@pytest.fixture(scope="module")
def model():
    estimator = tw.TrimmedGaussianMixture(2, column_types={"rating": "ordinal"}, random_state=0)
    return estimator.fit(TABLE)


def test_impute_keeps_cells_of_unseen_levels(model):
    rows = TABLE[:3].assign(rating=[9, 2.5, np.nan], town=["new", "a", None])
    imputed = model.impute(rows)
    assert imputed.rating[:2].tolist() == [9, 2.5] and imputed.rating[2] in range(1, 7)
    assert imputed.town[:2].tolist() == ["new", "a"] and imputed.town[2] in ("a", "b")


def test_unused_steps_of_an_ordered_scale_keep_their_positions(model):
    assert model.to_data(TABLE[:3]).values[:, 3].tolist() == [0, 1, 4]


@pytest.mark.parametrize("spellings", [(0, 1), ("false", "true"), ("0.0", "1.0")])
def test_other_spellings_of_booleans_match(model, spellings):
    rows = TABLE.assign(member=np.take(spellings, TABLE.member.astype(int)))
    assert (model.score_samples(rows) == model.score_samples(TABLE)).all()


def test_a_column_with_no_known_level_gives_a_warning(model):
    with pytest.warns(UserWarning, match="No cell of column 'town'"):
        model.predict(TABLE.assign(town="elsewhere"))


def test_an_analysis_with_unused_steps_reopens_to_its_fit(tmp_path):
    explorer = tw.explore(TABLE, k=2)
    reopened = tw.load(explorer.save(tmp_path / "a.trimwidget"))
    assert (reopened.prepared.values == explorer.prepared.values).all()
    assert (reopened.model.labels_ == explorer.model.labels_).all()
    explorer.close()
    reopened.close()
