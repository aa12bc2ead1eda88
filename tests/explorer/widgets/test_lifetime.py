"""Explorers in a real kernel, whose execute requests carry cell IDs as JupyterLab's do."""

import pytest
from browser.hosts import make_jupyter_environment
from jupyter_client.manager import start_new_kernel

SETUP = """
import gc, ipywidgets, trimwidget as tw
from IPython.display import display
def count_objects():
    explorer_count = sum(type(instance) is tw.Explorer for instance in gc.get_objects())
    return explorer_count, len(ipywidgets.widgets.widget._instances)
"""
ENTER_K_AND_CHECK = """
box = ipywidgets.widgets.widget._instances[box_id]
box.comm.handle_msg({"content": {"data": {"method": "update", "state": {"value": 2}}}})
explorers = [instance for instance in gc.get_objects() if type(instance) is tw.Explorer]
assert [one.model.n_clusters for one in explorers if one.controls.sliders.k.box is box] == [2]
del explorers
"""


@pytest.fixture(scope="module")
def run_cell(tmp_path_factory):
    manager, client = start_new_kernel(
        env=make_jupyter_environment(tmp_path_factory.mktemp("kernel"))
    )

    def run(cell_id, code):
        content = {"code": code, "silent": False, "allow_stdin": False}
        request = client.session.msg("execute_request", content, metadata={"cellId": cell_id})
        client.shell_channel.send(request)
        reply = client.get_shell_msg(timeout=300)["content"]
        assert reply["status"] == "ok", reply.get("evalue")

    run("setup", SETUP)
    yield run
    client.stop_channels()
    manager.shutdown_kernel(now=True)


@pytest.mark.parametrize(
    "code",
    [
        "tw.explore().wait()",
        "ex = tw.explore().wait()\nex.tabs.select('Views', 'Profiles')\nex",
        "table = tw.explore().to_frame()",
    ],
)
def test_rerunning_a_cell_frees_its_explorer(run_cell, code):
    run_cell("explore", code)
    run_cell("check", "counts = count_objects()")
    for _ in range(3):
        run_cell("explore", code)
    run_cell("check", "assert count_objects() == counts, (count_objects(), counts)")


@pytest.mark.parametrize(
    "use", ["kept = [ex.state]", "display(ex)", "display(ex.view)", "ipywidgets.VBox([ex.view])"]
)
def test_an_explorer_that_is_still_in_use_keeps_working(run_cell, use):
    run_cell("explore", "ex = tw.explore().wait()\nex")
    run_cell("use", f"box_id = ex.controls.sliders.k.box.model_id\n{use}")
    run_cell("explore", "ex = tw.explore().wait()\nex")
    run_cell("check", ENTER_K_AND_CHECK)
