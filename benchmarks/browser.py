"""Browser benchmarks: slider-to-paint latency, fits painted per second, and start-up time.

Run `python -m benchmarks.browser [--host lab] [--shapes 5000x30] [--methods tclust] [--no-start]`.
It needs the `test` extra and Chromium. Each figure is reported beside its baseline from the same
run.
"""

import argparse
import runpy
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from trimwidget.explorer import METHODS

from .common import generate_clusters, print_table

hosts = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[1] / "tests/browser/hosts.py")))

SHAPES = ((2_000, 2), (20_000, 2), (1_000_000, 2), (5_000, 30))  # rows and columns
STEPS = 40
DRAG_SECONDS = 3
PAUSE_MILLISECONDS = 80  # from a result to the next move
SEARCH_STARTS_MILLISECONDS = 200

DATA = "import numpy as np\nX = np.load('rows.npy')\n"
EXPLORER = "import trimwidget\nex = trimwidget.explore(X, method={method!r})\nex"
RESET_EXPLORER = (
    "ex.state.update(alpha=0.05, effort='normal')\nex.state.load()"  # empties the cache
)
SLIDER = """
import ipywidgets as w  # like the explorer's, the slider counts alpha in steps of 1/200
slider = w.IntSlider(10, readout=False).add_class("tw-alpha")
"""
EMPTY = """
label = w.Label("start").add_class("result")
slider.observe(lambda change: setattr(label, "value", str(change.new)), "value")
w.VBox([slider, label])
"""
INTERACT = """
import matplotlib.pyplot as plt
from sklearn.cluster import KMeans
from sklearn.mixture import GaussianMixture

def draw(step):
    if {is_kmeans}:
        model = KMeans(3).fit(X)
        scores = -model.transform(X).min(axis=1)
    else:
        model = GaussianMixture(3).fit(X)
        scores = model.score_samples(X)
    labels = np.where(scores < np.quantile(scores, step / 200), -1, model.predict(X))
    plt.scatter(*X.T[:2], c=labels, s=4)
    plt.show()

page = w.VBox().add_class("result")
page
"""
# Voila can hang on an Output widget that draws while the notebook is still being run.
START_INTERACT = "page.children = [w.interactive(draw, step=slider)]\npage.children[0].update()"

# Every page is timed to the first task after the animation frame that shows the result.
INSTRUMENT_SCRIPT = """() => {
    const channel = new MessageChannel();
    channel.port1.onmessage = ({data}) => window.onResult?.(data);
    addEventListener('tw-painted', ({detail}) => channel.port2.postMessage(detail.trimmedCount));
    const result = document.querySelector('.result');
    let shown;
    if (result) new MutationObserver(() => {
        const now = result.matches('.widget-label')
            ? result.textContent : result.querySelector('img')?.src;
        if (now && now !== shown) requestAnimationFrame(() => channel.port2.postMessage(null));
        shown = now || shown;
    }).observe(result, {subtree: true, childList: true, characterData: true});
    window.slide = step => document.querySelector('.tw-alpha .noUi-target').noUiSlider.set(step);
    window.sleep = milliseconds => new Promise(resolve => setTimeout(resolve, milliseconds));
}"""
LATENCY_SCRIPT = """async ([steps, rows, pause]) => {
    const times = [];
    for (let step = 11; step < 11 + steps; step++) {
        const startTime = performance.now();
        await new Promise(resolve => {
            const expected = [null, Math.ceil(rows * step / 200)];
            onResult = trimmed => expected.includes(trimmed) && resolve();
            slide(step);
        });
        times.push(performance.now() - startTime);
        await sleep(pause + 17 * Math.random());  // out of step with the screen's refresh
    }
    return times;
}"""
FRAME_RATE_SCRIPT = """async seconds => {
    const times = [];
    let last;
    onResult = trimmed => {
        if (trimmed === null || trimmed !== last) times.push(performance.now());
        last = trimmed;
    };
    const end = performance.now() + 1000 * seconds;
    for (let tick = 0; performance.now() < end || times.length < 3; tick++) {
        slide(11 + Math.abs(tick % 98 - 49));
        await sleep(1000 / 60);
    }
    return 1000 * (times.length - 1) / (times.at(-1) - times[0]);
}"""


@contextmanager
def open_instrumented_page(server: Any, browser: Any, code: str, ready: str) -> Iterator[Any]:
    app = server.open(browser, code)
    try:
        app.page.locator(ready).first.wait_for(state="attached")
        app.page.wait_for_timeout(500)
        app.page.evaluate(INSTRUMENT_SCRIPT)
        yield app
    finally:
        errors = app.close()
    if errors:
        raise RuntimeError(errors[0])


def measure_empty_round_trip(server: Any, browser: Any) -> float:
    with open_instrumented_page(server, browser, SLIDER + EMPTY, ".result") as app:
        return float(np.median(app.page.evaluate(LATENCY_SCRIPT, [STEPS, 0, PAUSE_MILLISECONDS])))


def measure_interact_rate(server: Any, browser: Any, is_kmeans: bool) -> float:
    code = DATA + SLIDER + INTERACT.format(is_kmeans=is_kmeans)
    with open_instrumented_page(server, browser, code, ".result") as app:
        app.evaluate_in_kernel(START_INTERACT)
        app.page.locator(".result img").wait_for()
        return float(app.page.evaluate(FRAME_RATE_SCRIPT, DRAG_SECONDS))


def measure_explorer(server: Any, browser: Any, n: int, method: str) -> dict[str, float]:
    code = DATA + EXPLORER.format(method=method)
    measurements = {}
    with open_instrumented_page(server, browser, code, ".tw-settled") as app:
        # A thorough search is slow enough to be still running when the slider next moves.
        for name, effort, pause in [
            ("", "normal", PAUSE_MILLISECONDS),
            ("searching ", "thorough", SEARCH_STARTS_MILLISECONDS),
        ]:
            app.evaluate_in_kernel(RESET_EXPLORER)
            app.wait_until_painted()
            app.evaluate_in_kernel(f"ex.state.update(effort={effort!r})")
            times = app.page.evaluate(LATENCY_SCRIPT, [STEPS, n, pause])
            measurements[f"{name}median ms"] = np.median(times)
            measurements[f"{name}95% ms"] = np.percentile(times, 95)
        app.evaluate_in_kernel(RESET_EXPLORER)
        app.wait_until_painted()
        measurements["fits/s"] = app.page.evaluate(FRAME_RATE_SCRIPT, DRAG_SECONDS)
    return measurements


def benchmark_interaction(
    browser: Any, host: str, shapes: Sequence[tuple[int, int]], methods: Sequence[str], seed: int
) -> list[dict[str, Any]]:
    records = []
    with tempfile.TemporaryDirectory() as directory:
        server = hosts.Server(host, directory)
        try:
            for n, p in shapes:
                np.save(Path(directory, "rows.npy"), generate_clusters(n, p, 3, "separated", seed))
                empty_latency, baseline_rates = measure_empty_round_trip(server, browser), {}
                for method in methods:
                    explorer_values = measure_explorer(server, browser, n, method)
                    is_kmeans = METHODS[method].estimator().check_settings().is_spherical
                    if is_kmeans not in baseline_rates:
                        baseline_rates[is_kmeans] = measure_interact_rate(
                            server, browser, is_kmeans
                        )
                    records.append(
                        {"rows": n, "columns": p, "method": method, "empty ms": empty_latency}
                        | {
                            "× empty": explorer_values["median ms"] / empty_latency,
                            **explorer_values,
                        }
                        | {"interact/s": baseline_rates[is_kmeans]}
                        | {"× interact": explorer_values["fits/s"] / baseline_rates[is_kmeans]}
                    )
        finally:
            server.stop()
    return records


def measure_startup(
    browser: Any, arguments: list[str], environment: dict[str, str], conditions: dict[str, str]
) -> dict[str, float]:
    """Seconds from the start of a server until each condition holds on its page."""
    app, port = hosts.App(browser), hosts.find_free_port()
    start_time, seconds = time.perf_counter(), {}
    process = subprocess.Popen(
        [sys.executable, "-c", *arguments, "--no-browser", f"--port={port}"],
        env=environment,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    try:
        hosts.wait_for_port(port, process)
        app.page.goto(f"http://127.0.0.1:{port}", wait_until="commit")
        for name, condition in conditions.items():
            app.page.wait_for_function(condition)
            seconds[name] = time.perf_counter() - start_time
        app.close()
    finally:
        process.terminate()
        process.wait()
    return seconds


def benchmark_startup(browser: Any) -> list[dict[str, Any]]:
    """The `trimwidget` command, beside Voila serving a notebook with one slider."""
    explorer_values = {
        "status s": "document.querySelector('.tw-status')",
        "picture s": "document.querySelector('.tw-canvas')?.plot?.painter.codes?.some(Boolean)",
    }
    baseline_conditions = {"bare Voila s": "document.querySelector('.result')"}
    with tempfile.TemporaryDirectory() as directory:
        environment = hosts.make_jupyter_environment(Path(directory)) | {
            "NUMBA_CACHE_DIR": directory
        }
        baseline_notebook = Path(directory, "bare.ipynb")
        hosts.write_notebook(baseline_notebook, SLIDER + EMPTY)
        command = ["from trimwidget.server.cli import main; main()"]
        voila = [
            "from voila.app import main; main()",
            str(baseline_notebook),
            "--Voila.ip=127.0.0.1",
        ]
        return [
            {"cache": cache}
            | measure_startup(browser, command, environment, explorer_values)
            | measure_startup(browser, voila, environment, baseline_conditions)
            for cache in ("cold", "warm", "warm", "warm")
        ]


def parse_shape(text: str) -> tuple[int, int]:
    n, p = map(int, text.split("x"))
    return n, p


def main(
    seed: int = 0,
    host: str = "voila",
    shapes: Sequence[tuple[int, int]] = SHAPES,
    methods: Sequence[str] = tuple(METHODS),
    start: bool = True,
) -> None:
    with hosts.launch_chromium() as browser:
        if shapes:
            table = benchmark_interaction(browser, host, shapes, methods, seed)
            print_table(f"Slider to paint in {host}, k=3", table)
        if start:
            print_table("Start to first picture", benchmark_startup(browser))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--host", choices=hosts.HOSTS, default="voila")
    parser.add_argument("--shapes", type=parse_shape, nargs="*", default=SHAPES, metavar="NxP")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--no-start", dest="start", action="store_false")
    main(**vars(parser.parse_args()))
