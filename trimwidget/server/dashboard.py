"""The dashboard's server process: binding, startup and shutdown."""

import asyncio
import errno
import ipaddress
import logging
import socket
import sys
import tempfile
import threading
import webbrowser
lazy import resource

from tornado.httpserver import HTTPServer
from tornado.netutil import bind_sockets

from .application import create_application
from .input_file import InputFile
from .kernels import Kernels
from .sessions import SessionPool
from .signals import handle_stop_signals

DEFAULT_PORT = 8866
_BASE_OPEN_FILES, _OPEN_FILES_PER_VISITOR = 1024, 32  # a visitor has about 12


def serve_dashboard(
    input_file: InputFile | None,
    host: str,
    port: int | None,
    *,
    max_visitors: int,
    session_timeout: float,
    open_browser: bool,
) -> None:
    """Serve until a stop signal arrives, then shut down every kernel.

    Raise ValueError if the explorer cannot open `input_file`.
    """
    _raise_open_file_limit(_BASE_OPEN_FILES + _OPEN_FILES_PER_VISITOR * max_visitors)
    sockets = _bind_sockets(host, port)
    bound_host, bound_port = sockets[0].getsockname()[:2]
    address = ipaddress.ip_address(bound_host)
    logging.disable(logging.WARNING)  # the libraries warn about every 404 and disconnection

    async def serve(directory: str) -> None:
        loop, stop_event = asyncio.get_running_loop(), asyncio.Event()
        handle_stop_signals(
            lambda *_: loop.is_closed() or loop.call_soon_threadsafe(stop_event.set)
        )
        kernels = Kernels(directory)
        pool = SessionPool(kernels, input_file, max_visitors, session_timeout)
        stop_task = asyncio.create_task(stop_event.wait())
        try:
            if input_file is not None and (session := pool.preheated_session) is not None:
                # The first kernel validates the file, so this process never has to parse it.
                await asyncio.wait([session.startup, stop_task], return_when="FIRST_COMPLETED")
                if stop_task.done():
                    return
                if session.startup_error is not None:
                    raise ValueError(session.startup_error)
            server = HTTPServer(create_application(kernels, pool, is_loopback=address.is_loopback))
            server.add_sockets(sockets)
            url = _print_urls(address, bound_port)
            if open_browser:
                threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
            await stop_task
            logging.disable()  # cancelled requests would log tracebacks
            server.stop()
            await server.close_all_connections()
        finally:
            await pool.close()

    with tempfile.TemporaryDirectory(prefix="trimwidget-") as directory:
        # ZeroMQ needs a selector loop, which is not the default on Windows.
        asyncio.run(serve(directory), loop_factory=asyncio.SelectorEventLoop)


def _raise_open_file_limit(file_count: int) -> None:
    """macOS starts a process with a soft limit of 256. Windows has no such limit."""
    if sys.platform != "win32":
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        limit = file_count if hard == resource.RLIM_INFINITY else min(file_count, hard)
        if 0 <= soft < limit:
            resource.setrlimit(resource.RLIMIT_NOFILE, (limit, hard))


def _bind_sockets(host: str, port: int | None) -> list[socket.socket]:
    try:
        return bind_sockets(DEFAULT_PORT if port is None else port, host)
    except OSError as error:
        if port is None and error.errno == errno.EADDRINUSE:
            return bind_sockets(0, host)
        raise OSError(
            f"Cannot listen on {host}, port {port or DEFAULT_PORT}: {error.strerror}. "
            "Choose another with --port or --host."
        ) from error


def _print_urls(address: ipaddress.IPv4Address | ipaddress.IPv6Address, port: int) -> str:
    """Print the dashboard's URLs, and return the one for this computer."""
    host = f"[{address}]" if address.version == 6 else str(address)
    url = f"http://{'localhost' if address.is_unspecified else host}:{port}/"
    print(f"trimwidget is running at {url} (Ctrl-C stops it)", flush=True)
    if address.is_unspecified:
        print(f"Others can open http://{socket.gethostname()}:{port}/", flush=True)
    return url
