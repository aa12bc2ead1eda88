import json
import signal

from browser.hosts import find_free_port, wait_for_port
from server.command import Command, fetch_url

from trimwidget.server.lab import copy_notebooks


def test_lab_opens_copies_and_overwrites_nothing(tmp_path):
    notebook_directory = tmp_path / "trimwidget-notebooks"
    copy_notebooks(notebook_directory)
    edited, *others = notebooks = sorted(notebook_directory.iterdir())
    edited.write_text("my work")
    for notebook in others:
        notebook.unlink()
    port = find_free_port()
    with Command(tmp_path, "--lab", "--port", port) as command:
        wait_for_port(port, command.process)
        base_url, token = command.url.split("lab?")
        listing = json.loads(fetch_url(f"{base_url}api/contents?{token}")[1])["content"]
        fetch_url(f"{base_url}api/kernels?{token}", "POST")
        kernels = command.process.children()
        command.process.send_signal(signal.SIGHUP)
        assert command.process.wait(30) == 0
    assert sorted(entry["name"] for entry in listing) == [path.name for path in notebooks]
    assert edited.read_text() == "my work"
    assert kernels and not [kernel for kernel in kernels if kernel.is_running()]
