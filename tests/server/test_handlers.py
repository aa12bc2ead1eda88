"""The running server's HTTP and WebSocket interface."""

import json
import uuid
from contextlib import closing

import psutil
import pytest
from jupyter_server.services.kernels.connection.base import (
    deserialize_binary_message,
    deserialize_msg_from_ws_v1,
    serialize_msg_to_ws_v1,
)
from server.command import Command, fetch_url
from websocket import create_connection

from trimwidget import datasets

V1_PROTOCOL = "v1.kernel.websocket.jupyter.org"
UNKNOWN_ID = "00000000-0000-0000-0000-000000000000"


class KernelClient:
    """A page's WebSocket, with protocol v1 or, as after a failed handshake, with none."""

    def __init__(self, dashboard, session_id, protocol):
        url = f"ws{dashboard.url[4:]}api/kernels/{session_id}/channels"
        self._socket = create_connection(url, timeout=30, subprotocols=protocol and [protocol])
        self._protocol = protocol
        self.close = self._socket.close

    def send_message(self, message_type, content):
        header = {"msg_id": uuid.uuid4().hex, "msg_type": message_type, "version": "5.3"}
        message = {"header": header, "parent_header": {}, "content": content}
        message["metadata"] = {"version": "1.0.0"}
        if self._protocol:
            frame = serialize_msg_to_ws_v1(message, "shell", lambda part: json.dumps(part).encode())
            self._socket.send_binary(frame)
        else:
            self._socket.send(json.dumps(message | {"channel": "shell"}))

    def receive_until_idle(self, request_type):
        """Return the raw frames up to the kernel's idle status for the request of this type."""
        frames = []
        while True:
            frames.append(frame := self._socket.recv())
            if self._protocol:
                _, parent, _, content = map(json.loads, deserialize_msg_from_ws_v1(frame)[1][:4])
            else:
                is_binary = isinstance(frame, bytes)
                message = deserialize_binary_message(frame) if is_binary else json.loads(frame)
                parent, content = message["parent_header"], message["content"]
            if parent.get("msg_type") == request_type and content.get("execution_state") == "idle":
                return frames

    def request_widget_states(self, method="request_states"):
        comm = {"comm_id": "control", "target_name": "jupyter.widget.control"}
        self.send_message("comm_open", comm | {"data": {}})
        self.send_message("comm_msg", comm | {"data": {"method": method}})
        return self.receive_until_idle("comm_msg")


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("private")
    datasets.swissbank().to_csv(directory / "bank's notes.csv", index=False)
    (directory / "photo.png").write_text("not for visitors")
    (directory / "voila.json").write_text('{"VoilaConfiguration": {"file_allowlist": [".*"]}}')
    # A kernelspec with the default name, left behind by another environment.
    (stale_directory := directory / "data_dir/kernels/python3").mkdir(parents=True)
    spec = {"argv": ["/missing/python"], "display_name": "Python 3", "language": "python"}
    (stale_directory / "kernel.json").write_text(json.dumps(spec))
    return directory


@pytest.fixture(scope="module")
def dashboard(directory):
    with Command(directory, directory / "bank's notes.csv", "--port", 0) as command:
        assert command.url
        (directory / "bank's notes.csv").unlink()  # it was read at startup
        yield command


@pytest.fixture(scope="module")
def session_id(dashboard):
    return dashboard.create_session()


def test_server_accepts_local_requests_only(dashboard):
    connections = dashboard.process.net_connections()
    assert [c.laddr.ip for c in connections if c.status == psutil.CONN_LISTEN] == ["127.0.0.1"]
    status, page = fetch_url(dashboard.url, Host="elsewhere.example")
    assert status == 403 and "The server refused this request." in page
    url = f"{dashboard.url}api/sessions"
    assert fetch_url(url, "POST", Origin="http://elsewhere.example")[0] == 403


@pytest.mark.parametrize("method", ["GET", "HEAD"])
@pytest.mark.parametrize("path", ["health", ""])
def test_health_check_and_page_create_no_session(dashboard, path, method):
    visitor_count = dashboard.get_visitor_count()
    assert fetch_url(dashboard.url + path, method)[0] == 200
    assert dashboard.get_visitor_count() == visitor_count
    assert len(dashboard.process.children()) <= visitor_count + 1  # one kernel is preheated


@pytest.mark.parametrize(
    "path",
    [
        "photo.png",
        "voila/files/photo.png",
        "voila/static/missing.js",
        "voila/labextensions/missing.js",
        "voila/templates/missing",
        "assets/../cli.py",
        "api/contents",
        "api/kernels",
        f"api/kernels/{UNKNOWN_ID}",
        f"api/kernels/{UNKNOWN_ID}/channels",
        f"api/sessions/{UNKNOWN_ID}",
        "api/sessions",
    ],
)
def test_other_paths_get_a_plain_error_page(dashboard, directory, path):
    status, page = fetch_url(dashboard.url + path)
    assert status in (403, 404, 405)
    assert "Open the dashboard" in page
    assert "static_path" not in dashboard.output
    assert "Traceback" not in page and str(directory) not in page


def test_file_is_not_copied_and_its_path_is_not_sent(dashboard, directory, session_id):
    with closing(KernelClient(dashboard, session_id, V1_PROTOCOL)) as client:
        states = b"".join(client.request_widget_states())
    assert b"s notes.csv" in states
    assert str(directory).encode() not in states
    files = [path for path in dashboard.temporary_directory.rglob("*") if path.is_file()]
    assert files and all(path.match("kernel-*.json") for path in files)


@pytest.mark.parametrize("protocol", [V1_PROTOCOL, None])
def test_widgets_load_but_code_is_refused(dashboard, directory, session_id, protocol):
    marker = directory / "executed"
    with closing(KernelClient(dashboard, session_id, protocol)) as client:
        client.send_message("execute_request", {"code": f"open({str(marker)!r}, 'w')"})
        # The kernel handles requests in order, so the code would have run before this reply.
        frames = client.request_widget_states()
    assert not marker.exists()
    assert any(isinstance(frame, bytes) and b"update_states" in frame for frame in frames)


def test_kernel_traceback_is_not_forwarded(dashboard, session_id):
    with closing(KernelClient(dashboard, session_id, V1_PROTOCOL)) as client:
        # ipywidgets raises RuntimeError for an unknown method, and the kernel prints it.
        frames = client.request_widget_states(method="unknown")
        frames += client.request_widget_states()
    assert not [frame for frame in frames if b"RuntimeError" in frame]
