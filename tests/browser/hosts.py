"""JupyterLab and Voila on localhost, and pages that run code in their kernels."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
import uuid
from contextlib import contextmanager
from pathlib import Path

import nbformat
from playwright.sync_api import expect, sync_playwright

from trimwidget.explorer.controls.sliders import ALPHA, C, K

HOSTS = ("lab", "voila")
DEFAULT_SIZE = (1366, 768)
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
TIMEOUT_MILLISECONDS = 120_000  # a cold cache compiles the kernels first
# Voila logs these on every page: its icon font is on a CDN, which `App` blocks, and it cannot load
# Jupyter Notebook's extension.
VOILA_ERRORS = re.compile(r"npm/@fortawesome/|voila/labextensions/@jupyter-notebook/")

# A hidden pair of text areas through which a test evaluates code in the kernel of either host.
PROBE_SOURCE = """
import json as _json, traceback as _traceback, ipywidgets as _w
_request, _response = _w.Textarea(continuous_update=True), _w.Textarea()
def _evaluate(source):
    *statements, expression = source.strip().split("\\n")
    exec("\\n".join(statements), globals())
    return eval(expression, globals())
def _respond(change):
    request_id, source = _json.loads(change.new)
    try:
        result = [request_id, _evaluate(source), None]
        _response.value = _json.dumps(result, default=lambda array: array.tolist())
    except Exception:
        _response.value = _json.dumps([request_id, None, _traceback.format_exc()])
_request.observe(_respond, "value")
_w.HBox([_request, _response], layout={"display": "none"}).add_class("probe")
"""

# The cell of a page that several tests share, since starting a page and a kernel takes seconds.
CONTAINER_SOURCE = """
import ipywidgets as _w
_container = _w.VBox(layout={"overflow": "visible"}).add_class("container")
def _mount(source):
    _container.children = [_evaluate(source)]
def _unmount():
    widgets, _container.children = list(_container.children), []
    for widget in widgets:
        for part in [*getattr(widget, "children", ()), widget][::-1]:
            if hasattr(part, "state"):
                part.state.close()
            part.close()
    for name in [name for name in globals() if name[0] != "_" and name not in _initial_names]:
        del globals()[name]
_initial_names = set(globals())
_container
"""


@contextmanager
def launch_chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        expect.set_options(timeout=30_000)
        yield browser
        browser.close()


def find_free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def make_jupyter_environment(directory):
    """Environment variables that keep Jupyter's files in `directory` and use this Python."""
    names = ("CONFIG_DIR", "DATA_DIR", "RUNTIME_DIR")
    return os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "IPYTHONDIR": str(directory / "ipython"),
        **{f"JUPYTER_{name}": str(directory / name.lower()) for name in names},
    }


def wait_for_port(port, process):
    while process.poll() is None:
        with socket.socket() as client:
            if client.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.02)
    raise RuntimeError(f"{process.args} ended with status {process.returncode}")


def write_notebook(path, *sources):
    cells = [nbformat.v4.new_code_cell(source) for source in sources]
    for cell in cells:
        cell.metadata["jupyter"] = {"source_hidden": True}
    kernelspec = {"name": "python3", "display_name": "Python 3", "language": "python"}
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernelspec}), path)


class Server:
    def __init__(self, host, directory):
        self.host, self.directory, self.token = host, Path(directory), uuid.uuid4().hex
        port = find_free_port()
        self.url = f"http://127.0.0.1:{port}"
        if host == "lab":
            self._write_lab_settings("apputils-extension/notification", fetchNews="false")
            arguments = [
                *("jupyterlab", "--allow-root", "--ip=127.0.0.1"),
                *(f"--IdentityProvider.token={self.token}", "--LabApp.expose_app_in_browser=True"),
                "--LabApp.extension_manager=readonly",
            ]
        else:
            arguments = ["voila", "--Voila.ip=127.0.0.1", "--show_tracebacks=True"]
        with open(self.directory / "server.log", "w") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", *arguments, "--no-browser", f"--port={port}"],
                cwd=self.directory,
                env=make_jupyter_environment(self.directory),
                stdout=log,
                stderr=log,
            )
        wait_for_port(port, self.process)

    def open(self, browser, code, *, size=DEFAULT_SIZE, dark=False):
        """A new page on which `code` has run as one cell."""
        name = uuid.uuid4().hex[:8]
        write_notebook(self.directory / f"{name}.ipynb", code, PROBE_SOURCE)
        app = App(browser, size, self)
        page = app.page
        if self.host == "lab":
            theme = "JupyterLab Dark" if dark else "JupyterLab Light"
            self._write_lab_settings("apputils-extension/themes", theme=theme)
            self._write_lab_settings("notebook-extension/tracker", windowingMode="none")
            page.goto(f"{self.url}/lab/workspaces/{name}/tree/{name}.ipynb?token={self.token}")
            page.wait_for_function(
                "window.jupyterapp?.shell.currentWidget?.sessionContext"
                "?.session?.kernel?.status == 'idle'"
            )
            page.wait_for_timeout(700)
            page.evaluate("jupyterapp.shell.collapseLeft()")
            page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
        else:
            page.goto(f"{self.url}/voila/render/{name}.ipynb" + ("?theme=dark" if dark else ""))
        traceback = page.locator("[data-mime-type='application/vnd.jupyter.stderr'], pre")
        traceback = traceback.filter(has_text="Traceback")
        page.locator(".probe").or_(traceback).first.wait_for(state="attached")
        assert not traceback.count(), traceback.first.inner_text()
        return app

    def stop_kernel(self, kernel_id):
        if self.host == "lab":
            url, method = f"{self.url}/api/kernels/{kernel_id}?token={self.token}", "DELETE"
            urllib.request.urlopen(urllib.request.Request(url, method=method)).close()

    def stop(self):
        self.process.terminate()
        self.process.wait(30)

    def _write_lab_settings(self, plugin, **values):
        directory = self.directory / "config_dir/lab/user-settings/@jupyterlab"
        path = directory / f"{plugin}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(values))


class App:
    """A Playwright `page`, with the actions of a user of the explorer."""

    def __init__(self, browser, size=DEFAULT_SIZE, server=None):
        self.server = server
        self.page = browser.new_page(viewport={"width": size[0], "height": size[1]})
        self.page.set_default_timeout(TIMEOUT_MILLISECONDS)
        self.page.route(re.compile(r"^https?://(?!127\.0\.0\.1|localhost)"), lambda r: r.abort())
        self.errors = []
        self.page.on("pageerror", lambda error: self.errors.append(error.stack or str(error)))
        self.page.on("console", self._record_console_error)
        self._request_id = 0

    def _record_console_error(self, message):
        error = f"{message.text} ({message.location['url']})"
        if message.type == "error" and not VOILA_ERRORS.search(error):
            self.errors.append(error)

    def evaluate_in_kernel(self, source):
        """Run lines of Python in the kernel, and return the last line's value through JSON."""
        self._request_id += 1
        self.page.evaluate(
            """text => {
                const box = document.querySelector('.probe textarea');
                box.value = text;
                box.dispatchEvent(new Event('input', {bubbles: true}));
            }""",
            json.dumps([self._request_id, source]),
        )
        response = self.page.wait_for_function(
            """start => {
                const text = document.querySelectorAll('.probe textarea')[1].value;
                return text.startsWith(start) && text;
            }""",
            arg=f"[{self._request_id},",
        )
        _, value, traceback = json.loads(response.json_value())
        assert traceback is None, traceback
        return value

    def mount(self, source, size=DEFAULT_SIZE):
        """On a `CONTAINER_SOURCE` page, run `source` and display its last line's widget."""
        self.page.set_viewport_size({"width": size[0], "height": size[1]})
        self.evaluate_in_kernel(f"_mount({source!r})")
        self.page.locator(".container > *").wait_for()

    def unmount(self):
        """Undo `mount`, and return the page's errors since then."""
        self.evaluate_in_kernel("_unmount()")
        expect(self.page.locator(".container > *")).to_have_count(0)
        self.page.mouse.move(0, 0)
        errors = list(self.errors)
        self.errors.clear()
        return errors

    def wait_until_painted(self):
        """Wait until the settled fit for all input so far has been painted."""
        self.page.wait_for_timeout(100)
        self.evaluate_in_kernel("None")
        self.page.locator(".tw-status:not(.tw-busy)").first.wait_for()
        self.page.wait_for_function(
            """() => !document.querySelector('.tw-status.tw-busy')
                && [...document.querySelectorAll('.tw-canvas')].every(
                    ({plot, offsetParent}) => !offsetParent
                        || (plot && plot.paintedFrameId === plot.model.get('frame').id))"""
        )

    def set_slider(self, name, value):
        """Move the slider for "alpha", "k" or "c" to the step nearest this value."""
        setting = {setting.name: setting for setting in (ALPHA, K, C)}[name]
        self.page.locator(f".tw-{name} .noUi-target").first.evaluate(
            "(slider, step) => slider.noUiSlider.set(step)", setting.to_step(value)
        )

    def enter_number(self, name, value):
        box = self.page.locator(f".tw-{name} input").first
        box.fill(str(value))
        box.press("Enter")

    def select_option(self, name, label):
        """Select `label` in the dropdown with the class `tw-<name>`, such as "method"."""
        self.page.locator(f".tw-{name} select").first.select_option(label=label)

    def open_tab(self, tab, section=None):
        button = self.page.locator(".tw-tab-bar").get_by_role("button", name=tab, exact=True)
        if "tw-active" not in button.get_attribute("class"):
            button.click()
        if section:
            bar = self.page.locator(".tw-section-bar")
            bar.get_by_role("button", name=section, exact=True).click()
        self.page.locator(".tw-panel").wait_for()

    def get_row_position(self, row, scatter=".tw-canvas"):
        """The page coordinates at which a fitted row is drawn."""
        canvas = self.page.locator(scatter).first
        canvas.scroll_into_view_if_needed()
        return canvas.evaluate(
            """({plot}, row) => {
                const {left, top} = plot.canvas.getBoundingClientRect();
                const [x, y] = plot.painter.getRowPosition(row);
                return [left + x, top + y];
            }""",
            row,
        )

    def drag(self, *points):
        self.page.mouse.move(*points[0])
        self.page.mouse.down()
        for point in points[1:]:
            self.page.mouse.move(*point, steps=4)
        self.page.mouse.up()

    def close(self):
        """Close the page and its kernel; returns the page's errors."""
        errors = list(self.errors)
        kernel_id = self.page.evaluate(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.id"
        )
        self.page.goto("about:blank")  # Voila stops the kernel when its page is left
        self.page.close()
        if kernel_id:
            self.server.stop_kernel(kernel_id)
        return errors
