import asyncio
import threading
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import trimwidget as tw
from trimwidget import model_selection


@pytest.fixture
def frame():
    """Three log-normal groups, with a missing cell."""
    rng = np.random.default_rng(0)
    centres = np.repeat([[0, 0, 0], [5, 0, 5], [0, 5, 5]], 50, axis=0)
    values = np.exp(centres + 0.5 * rng.normal(size=centres.shape))
    values[4, 1] = np.nan
    return pd.DataFrame(values, columns=["<i>a", "b", "c"])


@pytest.fixture
def searches(monkeypatch):
    """The tables that are searched. `can_finish` blocks each search until it is set."""

    class Searches(list):
        can_finish = threading.Event()

    def record_search(prepared, **options):
        searches.append(prepared)
        assert searches.can_finish.wait(60)
        return find_proposals(prepared, **options)

    searches, find_proposals = Searches(), model_selection.find_proposals
    searches.can_finish.set()
    monkeypatch.setattr(model_selection, "find_proposals", record_search)
    return searches


def test_applying_a_proposal_opens_the_fit_that_was_scored(explore_settled, frame, searches):
    explorer = explore_settled(frame, k=7, equal_weights=True, method="trimmed_kmeans")
    proposals = explorer.apply_suggestion().suggestion.proposals
    assert explorer.k == 3 and explorer.prepared.scaling.is_log.all()
    for rank, proposal in enumerate(proposals):
        model = explorer.apply_suggestion(rank).model
        assert model.fit_ is proposal.fit and type(model) is type(proposal.estimator)
        assert model.check_data(explorer.data) == proposal.fit.family
        assert (model.n_clusters, model.alpha) == (proposal.fit.k, proposal.fit.alpha)
        assert_array_equal(model.predict(frame), proposal.fit.labels)
        script = {"frame": frame}
        exec(explorer.to_code("frame"), script)
        assert_array_equal(script["model"].labels_, proposal.fit.labels)
        explorer.k += 1
        explorer.wait().k -= 1
        assert explorer.model.objective_ >= proposal.fit.objective
    assert len(searches) == 1
    with pytest.raises(ValueError, match="rank="):
        explorer.apply_suggestion(len(proposals))


def test_automatic_k_opens_the_first_proposal_and_keeps_given_settings(explore, frame):
    explorer = explore(frame, k="auto")
    assert explorer.k == 3 and explorer.model.fit_ is explorer.suggestion.proposals[0].fit
    explorer = explore(frame, k="auto", alpha=0.05, scale="none")
    assert (explorer.k, explorer.model.alpha, explorer.prepared.scale) == (3, 0.05, "none")


def test_a_scale_dictionary_is_an_input_of_the_proposals(explore, frame):
    explorer = explore(frame, k="auto", scale={"b": "log", "c": "none"})
    assert explorer.scale == {"b": "log", "c": "none"}
    scalings = [proposal.prepared.scaling for proposal in explorer.suggestion.proposals]
    assert {scaling.key for scaling in scalings} == {explorer.prepared.scaling.key}
    explorer.apply_suggestion().scale = {"b": "asinh"}
    assert explorer.suggestion is None


def test_proposals_last_until_the_rows_or_columns_change(explore_settled, frame):
    explorer = explore_settled(frame).apply_suggestion()
    explorer.scale, explorer.k = "standard", 5
    assert explorer.suggestion is not None
    explorer.columns = ["b", "c"]
    assert explorer.suggestion is None
    assert explorer.apply_suggestion().model.n_features_in_ == 2


@pytest.mark.parametrize("column_count", [1, 2, 3])
def test_the_button_shows_proposals_and_moves_nothing(explore_settled, frame, column_count):
    explorer = explore_settled(frame.iloc[:, :column_count], k=6)
    explorer.controls.suggest.button.click()
    suggestion = explorer.state.suggestion_state.wait()
    view = explorer.tabs.select("Choose", "Suggest")
    html = view.table.value
    assert explorer.k == 6 and html.count("<svg") == len(suggestion.proposals)
    assert "<i>" not in html and "nan" not in html and 'aria-pressed="true"' not in html
    view.table._handle_custom_msg("0", [])
    assert explorer.state.proposal_rank == 0 and 'aria-pressed="true"' in view.table.value

    explorer.suggestion = SimpleNamespace(
        proposals=suggestion.proposals, is_doubtful=True, has_groups=True, verdict="A close call."
    )
    assert '<div class="tw-warning">A close call.' in view.table.value
    assert "A close call." in explorer.controls.suggest.message.value


@pytest.mark.parametrize("moves_control", [False, True])
def test_a_new_table_starts_at_its_proposal_unless_a_control_was_moved(
    explore, frame, searches, moves_control
):
    async def wait_for_search(state):
        while state.suggestion_progress is not None:
            await asyncio.sleep(0.01)

    async def open_two_tables():
        state = explore(auto_suggest=True).wait().state
        assert not searches
        searches.can_finish.clear()
        state.load(frame)
        if moves_control:
            state.k = 5
        searches.can_finish.set()
        await wait_for_search(state)
        ranks = [state.proposal_rank]
        state.load(tw.datasets.faithful())
        await wait_for_search(state)
        return [*ranks, state.proposal_rank], state.k

    ranks, k = asyncio.run(open_two_tables())
    assert ranks == ([None, None] if moves_control else [0, 0]) and (k == 5) == moves_control


def test_a_failed_search_is_reported(explore_settled, monkeypatch):
    def raise_error(prepared, **options):
        raise ValueError("Too <b>few rows.")

    monkeypatch.setattr(model_selection, "find_proposals", raise_error)
    explorer = explore_settled()
    with pytest.raises(ValueError, match="few rows"):
        explorer.apply_suggestion()
    assert "Too &lt;b&gt;few" in explorer.controls.suggest.message.value and explorer.k == 3
