"""The `trimwidget` command as a user starts it: in another directory, with an empty PATH."""

import json
import re
import subprocess
import sys
import time
import urllib.error
import urllib.request
from contextlib import suppress

import psutil
from browser.hosts import make_jupyter_environment

TIMEOUT_SECONDS = 120  # a cold cache compiles the solvers first


def wait_until(predicate):
    """Return the first truthy result of `predicate`."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (result := predicate()):
        assert time.monotonic() < deadline, "Timed out."
        time.sleep(0.05)
    return result


def fetch_url(url, method="GET", **headers):
    """Return the response's status and text."""
    request = urllib.request.Request(url, headers=headers, method=method)
    try:
        response = urllib.request.urlopen(request, timeout=TIMEOUT_SECONDS)
    except urllib.error.HTTPError as error:
        response = error
    with response:
        return response.status, response.read().decode(errors="replace")


class Command:
    def __init__(self, directory, *arguments, setup_code=""):
        self.temporary_directory = directory / "temporary"
        self.temporary_directory.mkdir(exist_ok=True)
        self._log_path = directory / "command.log"
        overrides = {"PATH": "", "TMPDIR": str(self.temporary_directory)}
        code = (
            "import signal; signal.signal(signal.SIGHUP, signal.SIG_DFL)\n"  # even under nohup
            f"{setup_code}\nfrom trimwidget.server.cli import main; main()"
        )
        with self._log_path.open("w") as log:
            self.process = psutil.Popen(
                [sys.executable, "-c", code, "--no-browser", *map(str, arguments)],
                cwd=directory,
                env=make_jupyter_environment(directory) | overrides,
                stdout=log,
                stderr=subprocess.STDOUT,
            )

    @property
    def output(self):
        return self._log_path.read_text()

    @property
    def url(self):
        def find_url():
            assert self.process.poll() is None, self.output
            return re.search(r"http://[\d.]+:\d+/\S*(?=\s)", self.output)

        return wait_until(find_url)[0]

    def create_session(self):
        """Create a session as the page does, wait for its startup, and return its ID."""
        status, text = fetch_url(f"{self.url}api/sessions", "POST")
        assert status == 201, text
        session_id = json.loads(text)["id"]
        assert fetch_url(f"{self.url}api/sessions/{session_id}")[0] == 200, self.output
        return session_id

    def get_visitor_count(self):
        return json.loads(fetch_url(f"{self.url}health")[1])["visitors"]

    def find_kernel_process(self, session_id):
        [process] = [p for p in self.process.children() if session_id in " ".join(p.cmdline())]
        return process

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        if self.process.poll() is None:
            self.process.terminate()
            try:
                self.process.wait(30)
            finally:
                with suppress(psutil.NoSuchProcess):
                    self.process.kill()
