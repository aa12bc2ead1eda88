"""An explorer's life in a JupyterLab notebook: rerunning its cell, and reloading the page."""

import pytest
from playwright.sync_api import expect

CELL = "import gc, trimwidget as tw\nex = tw.explore().wait()\nex"
COUNT_EXPLORERS = "sum(type(instance) is tw.Explorer for instance in gc.get_objects())"


@pytest.fixture
def host():
    return "lab"


def test_a_rerun_frees_the_old_explorer_and_a_reload_restores_the_new_one(open_cell):
    app = open_cell(CELL, isolated=True)
    app.wait_until_painted()
    app.evaluate_in_kernel(
        "ex._static_preview._executor.wait()"
    )  # its thread refers to the explorer
    app.page.evaluate(
        """async () => {
            jupyterapp.shell.currentWidget.content.activeCellIndex = 0;
            await jupyterapp.commands.execute('notebook:run-cell');
            await jupyterapp.commands.execute('docmanager:save');
        }"""
    )
    app.wait_until_painted()
    assert app.evaluate_in_kernel(COUNT_EXPLORERS) == 1

    app.page.on("dialog", lambda dialog: dialog.accept())
    app.page.reload()
    app.enter_number("k", 4)
    expect(app.page.locator(".tw-legend")).to_contain_text("Cluster 3")
    expect(app.page.get_by_text("model not found")).to_have_count(0)
