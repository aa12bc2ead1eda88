import numpy as np
import pytest

import trimwidget


@pytest.fixture
def explore():
    """`trimwidget.explore`, with the explorers closed after the test."""
    explorers = []

    def create_explorer(*args, **kwargs):
        explorers.append(trimwidget.explore(*args, **kwargs))
        return explorers[-1]

    yield create_explorer
    for explorer in explorers:
        explorer.close()


@pytest.fixture
def explore_settled(explore):
    """Like `explore`, but waits for the fit, and fails if a view has reported an error."""
    explorers = []

    def create_explorer(*args, **kwargs):
        explorers.append(explore(*args, **kwargs))
        return explorers[-1].wait()

    yield create_explorer
    assert not [explorer.state.error for explorer in explorers if explorer.state.error]


@pytest.fixture
def blobs():
    """Groups of 120, 100 and 20 rows."""
    centres = np.repeat([[0.0, 0.0], [10.0, 0.0], [5.0, 12.0]], [120, 100, 20], axis=0)
    return centres + np.random.default_rng(0).normal(size=centres.shape)
