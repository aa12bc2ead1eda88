"""Smoke tests outside Chromium with JupyterLab or Voila: Firefox, and Notebook 7."""

import subprocess
import sys

import nbformat
from browser.hosts import find_free_port, make_jupyter_environment, wait_for_port
from playwright.sync_api import expect
from server.command import TIMEOUT_SECONDS, Command, wait_until
from server.firefox import open_firefox

ENTER_KEY = "\ue007"
IS_CANVAS_PAINTED = """[...document.querySelectorAll("canvas")].some((canvas) => canvas.width > 0 &&
    canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean))"""


def test_dashboard_in_firefox(tmp_path, find_program):
    executable = find_program("firefox-esr", "firefox")
    with (
        Command(tmp_path, "--port", 0) as dashboard,
        open_firefox(executable, tmp_path / "profile") as tab,
    ):

        def wait_for_status(text):
            expression = "document.querySelector('.tw-status:not(.tw-busy)')?.innerText ?? ''"
            wait_until(lambda: text in tab.evaluate_script(expression))
            wait_until(lambda: tab.evaluate_script(IS_CANVAS_PAINTED))

        tab.open_url(dashboard.url)
        wait_for_status("Trimmed 14 of 271")
        tab.evaluate_script(
            "const input = document.querySelector('.tw-alpha input'); input.focus(); input.select()"
        )
        tab.type_text(f"0.1{ENTER_KEY}")
        wait_for_status("Trimmed 28 of 271")
        tab.reload_page()
        wait_for_status("Trimmed 28 of 271")
        assert not tab.errors


def test_explorer_in_notebook_7(tmp_path, browser):
    cell = nbformat.v4.new_code_cell("import trimwidget\ntrimwidget.explore()")
    metadata = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(nbformat.v4.new_notebook(cells=[cell], metadata=metadata), tmp_path / "a.ipynb")
    port, timeout = find_free_port(), 1000 * TIMEOUT_SECONDS
    arguments = [
        *(sys.executable, "-m", "notebook", "--no-browser", "--allow-root", "--ip=127.0.0.1"),
        *(f"--port={port}", "--IdentityProvider.token=test", "--log-level=ERROR"),
        "--JupyterNotebookApp.expose_app_in_browser=True",
    ]
    with subprocess.Popen(
        arguments, cwd=tmp_path, env=make_jupyter_environment(tmp_path)
    ) as server:
        try:
            wait_for_port(port, server)
            with browser.new_page(viewport={"width": 1366, "height": 768}) as page:
                page.set_default_timeout(timeout)
                page.goto(f"http://127.0.0.1:{port}/notebooks/a.ipynb?token=test")
                page.wait_for_function(
                    "window.jupyterapp?.shell.currentWidget?.sessionContext"
                    "?.session?.kernel?.status == 'idle'"
                )
                page.locator(".jp-Cell .cm-content").first.press("Control+Enter")
                status, alpha = page.locator(".tw-status").first, page.locator(".tw-alpha input")
                expect(status).to_contain_text("Trimmed 14 of 271", timeout=timeout)
                alpha.fill("0.1")
                alpha.press("Enter")
                expect(status).to_contain_text("Trimmed 28 of 271", timeout=timeout)
                page.wait_for_function(IS_CANVAS_PAINTED)
        finally:
            server.terminate()
