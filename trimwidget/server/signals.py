"""The signals that stop the command."""

import signal
from collections.abc import Callable
from typing import Any


def handle_stop_signals(handler: Callable[[int, Any], object]) -> None:
    """Install `handler` for SIGINT, SIGTERM and SIGHUP. Under nohup, SIGHUP stays ignored."""
    signal.signal(signal.SIGINT, handler)
    signal.signal(signal.SIGTERM, handler)
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, handler)
