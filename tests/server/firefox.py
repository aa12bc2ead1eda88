"""A minimal WebDriver BiDi client for the stock Firefox, which Playwright cannot drive."""

import json
import subprocess
from contextlib import closing, contextmanager

from browser.hosts import find_free_port, wait_for_port
from server.command import TIMEOUT_SECONDS
from websocket import create_connection


class FirefoxTab:
    def __init__(self, socket):
        self._socket = socket
        self.errors = []  # uncaught JavaScript exceptions
        self.send_command("session.new", capabilities={})
        self.send_command("session.subscribe", events=["log.entryAdded"])
        self.context = self.send_command("browsingContext.create", type="tab")["context"]

    def send_command(self, method, **parameters):
        self._socket.send(json.dumps({"id": 0, "method": method, "params": parameters}))
        while (message := json.loads(self._socket.recv()))["type"] == "event":
            if message["params"]["type"] == "javascript" and message["params"]["level"] == "error":
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    def open_url(self, url):
        self.send_command(
            "browsingContext.navigate", context=self.context, url=url, wait="complete"
        )

    def reload_page(self):
        self.send_command("browsingContext.reload", context=self.context, wait="complete")

    def evaluate_script(self, expression):
        reply = self.send_command(
            "script.evaluate",
            expression=expression,
            target={"context": self.context},
            awaitPromise=True,
        )
        assert reply["type"] == "success", reply
        return reply["result"].get("value")

    def type_text(self, text):
        """Send key presses to the focused element."""
        keys = [{"type": kind, "value": key} for key in text for kind in ("keyDown", "keyUp")]
        actions = [{"type": "key", "id": "keyboard", "actions": keys}]
        self.send_command("input.performActions", context=self.context, actions=actions)


@contextmanager
def open_firefox(executable, profile_directory):
    profile_directory.mkdir()
    port = find_free_port()
    arguments = ["--headless", "--profile", profile_directory, f"--remote-debugging-port={port}"]
    with subprocess.Popen([executable, *arguments], stderr=subprocess.DEVNULL) as process:
        try:
            wait_for_port(port, process)
            url = f"ws://127.0.0.1:{port}/session"
            socket = create_connection(url, timeout=TIMEOUT_SECONDS, suppress_origin=True)
            with closing(socket):
                yield FirefoxTab(socket)
        finally:
            process.terminate()
