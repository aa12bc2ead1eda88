import re
import signal
import socket
import urllib.request

import psutil
import pytest
from browser.hosts import find_free_port
from joblib import cpu_count
from server.command import Command, wait_until

from trimwidget.server import cli


@pytest.mark.parametrize(
    ("stop_signal", "has_visitor"),
    [(signal.SIGINT, True), (signal.SIGTERM, False), (signal.SIGHUP, False)],
)
def test_stop_signal_ends_kernels_and_removes_files(tmp_path, stop_signal, has_visitor):
    port = find_free_port()
    with Command(tmp_path, "--host", "127.0.0.2", "--port", port) as command:
        assert command.url == f"http://127.0.0.2:{port}/"
        connections = command.process.net_connections()
        listeners = [tuple(c.laddr) for c in connections if c.status == psutil.CONN_LISTEN]
        assert listeners == [("127.0.0.2", port)]
        if has_visitor:
            command.create_session()
        kernels = wait_until(command.process.children)
        command.process.send_signal(stop_signal)
        assert command.process.wait(30) == 0
    assert not [kernel for kernel in kernels if kernel.is_running()]
    assert not list(command.temporary_directory.iterdir())
    assert len(command.output.splitlines()) == 1


def test_server_overrides_a_wrong_mime_type_and_a_low_open_file_limit(tmp_path):
    setup_code = (
        "import mimetypes; mimetypes.add_type('text/plain', '.js')\n"
        "import resource; resource.setrlimit(resource.RLIMIT_NOFILE, (256, 1024))"
    )
    with Command(tmp_path, "--port", 0, setup_code=setup_code) as command:
        with urllib.request.urlopen(f"{command.url}assets/dashboard.js") as response:
            assert response.headers.get_content_type() == "text/javascript"
        assert command.process.rlimit(psutil.RLIMIT_NOFILE) == (1024, 1024)


def test_a_later_visitor_gets_fewer_threads(tmp_path):
    with Command(tmp_path, "--port", 0) as command:
        kernels = [command.find_kernel_process(command.create_session()) for _ in range(2)]
        counts = [int(kernel.environ()["LOKY_MAX_CPU_COUNT"]) for kernel in kernels]
    assert counts == [cpu_count(), max(1, cpu_count() // 2)]


def test_port_in_use_exits_with_one_line(tmp_path):
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        Command(tmp_path, "--port", listener.getsockname()[1]) as command,
    ):
        assert command.process.wait(60) == 1
    [line] = command.output.splitlines()
    assert "Choose another with --port" in line


@pytest.mark.parametrize(
    ("arguments", "expected_pattern"),
    [
        (["names.csv"], "trimwidget: names.csv: .*numbers"),
        (["cut.trimwidget"], "cut.trimwidget is damaged"),
        (["missing.csv"], "No such file or directory: 'missing.csv'"),
        (["names.csv", "--encoding", "unknown"], "'unknown'.*--encoding"),
    ],
)
def test_unusable_file_exits_with_one_line(tmp_path, arguments, expected_pattern):
    (tmp_path / "names.csv").write_text("name\nann\n")
    (tmp_path / "cut.trimwidget").write_bytes(b"PK\x03\x04")
    with Command(tmp_path, *arguments, "--port", 0) as command:
        assert command.process.wait(60) == 1
    [line] = command.output.splitlines()
    assert re.search(expected_pattern, line)
    assert not list(command.temporary_directory.iterdir())


@pytest.mark.parametrize(("text", "expected"), [("0", 0), ("2", 2), ("none", False)])
def test_header_distinguishes_row_zero_from_no_header(text, expected):
    header = cli.parse_arguments(["a.csv", "--header", text]).header
    assert (type(header), header) == (type(expected), expected)


@pytest.mark.parametrize(
    "arguments",
    [
        ["--lab", "a.csv"],
        ["--sheet", "a"],
        ["--output", "b.csv"],
        ["--output", "b.csv", "a.trimwidget"],
        ["--model", "m.json", "a.csv"],
        ["--overwrite", "a.csv"],
        ["--header", "0"],
        ["--port", "70000"],
        ["--max-visitors", "0"],
        ["--session-timeout", "1"],
    ],
)
def test_invalid_arguments_are_refused(arguments, capsys):
    with pytest.raises(SystemExit, match="2"):
        cli.parse_arguments(arguments)
    assert f"error: {arguments[0]}" in capsys.readouterr().err
