import pytest

from trimwidget import datasets
from trimwidget.tables import prepare


@pytest.mark.parametrize(
    ("load", "shape", "not_clustered"),
    [
        (datasets.faithful, (272, 2), []),
        (datasets.geyser2, (271, 2), []),
        (datasets.hidalgo_stamps, (485, 1), []),
        (datasets.swissbank, (200, 6), []),
        (datasets.wholesale, (440, 8), ["Region", "Channel"]),
        (datasets.ais, (202, 13), ["sex", "sport"]),
        (datasets.hawks, (908, 6), ["Species"]),
        (datasets.anes96, (944, 10), ["vote"]),
    ],
)
def test_dataset_shape_credit_and_clustered_columns(load, shape, not_clustered):
    frame = load()
    assert frame.shape == shape
    assert frame.isna().sum().sum() == (24 if load is datasets.hawks else 0)
    assert "From " in frame.attrs["credit"]
    assert list(prepare(frame).skipped) == not_clustered
    assert load in datasets.BUNDLED.values()


def test_old_faithful_has_its_published_means():
    assert datasets.faithful().mean().tolist() == pytest.approx([3.487783, 70.897059], abs=1e-6)


def test_each_call_returns_a_new_frame():
    first = datasets.faithful()
    first.iloc[0, 0] = -1
    assert datasets.faithful().iloc[0, 0] == 3.6


def test_the_survey_labels_match_the_source_codes():
    survey = datasets.anes96()
    assert survey.iloc[0].tolist() == [
        *(0, 7, "Extremely conservative", "Extremely liberal", "Conservative"),
        *("Strong Republican", 36, "High school graduate", "Under $3,000", "Dole"),
    ]
    incomes = survey["income"].cat.categories
    assert (len(incomes), incomes[10], incomes[21]) == (24, "$15,000-$16,999", "$75,000-$89,999")
