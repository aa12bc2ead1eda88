"""Kernel processes: their launch, remote calls into them, and their shutdown."""

import ast
import asyncio
import os
import sys
import uuid
from queue import Empty
from typing import Any

from joblib import cpu_count
from jupyter_client.kernelspec import KernelSpec, KernelSpecManager
from jupyter_server.services.kernels.kernelmanager import AsyncMappingKernelManager
from traitlets.config import Config

_LIVENESS_POLL_SECONDS = 1
_THREAD_VARIABLES = ("LOKY_MAX_CPU_COUNT", "OMP_NUM_THREADS")  # of the solvers, and of BLAS
# A collection during the imports takes 100 ms and frees nothing. `open_explorer` enables it again.
_IMPORT_CODE = """\
import gc, sys
if "trimwidget" not in sys.modules:
    gc.disable()
from trimwidget.server import kernel_api
"""


class KernelError(RuntimeError):
    """A kernel exited, or a remote call raised an exception."""


class Kernels:
    """Runs kernels with `directory` as their working directory and for their connection files."""

    def __init__(self, directory: str) -> None:
        self.manager: Any = AsyncMappingKernelManager(
            config=Config({"KernelManager": {"autorestart": False}}),  # a restart loses the widgets
            root_dir=directory,
            connection_dir=directory,
            kernel_spec_manager=_CurrentInterpreterSpecManager(),
            # Pages may send widget messages only. In particular, execute_request is dropped.
            allowed_message_types=[
                *("comm_open", "comm_msg", "comm_close"),
                *("comm_info_request", "kernel_info_request"),
            ],
            buffer_offline_messages=False,  # a page that reconnects fetches the whole widget state
        )
        # The manager fails to shut down a kernel that is still launching.
        self._lifecycle_lock = asyncio.Lock()

    async def start_kernel(self, kernel_id: str) -> None:
        async def launch() -> None:
            async with self._lifecycle_lock:
                # Each later kernel gets fewer threads, so that a class does not oversubscribe.
                thread_count = max(1, cpu_count() // (1 + len(self.manager)))
                limits = dict.fromkeys(_THREAD_VARIABLES, str(thread_count))
                environment = limits | dict(os.environ)
                await self.manager.start_kernel(kernel_id=kernel_id, path="", env=environment)

        await asyncio.shield(launch())

    async def stop_kernel(self, kernel_id: str) -> None:
        async with self._lifecycle_lock:
            if kernel_id in self.manager:
                await self.manager.shutdown_kernel(kernel_id, now=True)

    async def is_alive(self, kernel_id: str) -> bool:
        return kernel_id in self.manager and await self.manager.get_kernel(kernel_id).is_alive()

    async def call_function(self, kernel_id: str, function_name: str, *buffers: bytes) -> Any:
        """Call a function of `kernel_api` with `buffers` as arguments, and return its result.

        Arguments travel as message buffers, so no data is ever part of the executed code.
        """
        client = self.manager.get_kernel(kernel_id).client()
        # The socket's ZeroMQ identity must differ from that of the previous call's socket.
        client.session.session = str(uuid.uuid4())
        expression = f"kernel_api.{function_name}(*kernel_api.get_request_buffers())"
        content = {"code": _IMPORT_CODE, "silent": True, "user_expressions": {"call": expression}}
        request = client.session.msg("execute_request", content)
        try:
            client.shell_channel.send(request | {"buffers": list(buffers)})
            while await self.is_alive(kernel_id):
                try:
                    reply = await client.get_shell_msg(timeout=_LIVENESS_POLL_SECONDS)
                except Empty:
                    client.kernel_info()  # wakes the kernel's socket, like jupyter_server's nudge
                else:
                    if reply["msg_type"] == "execute_reply":
                        return _parse_result(reply["content"])
        finally:
            client.shell_channel.close()
        raise KernelError(f"The kernel exited during {function_name}.")


def _parse_result(reply: dict[str, Any]) -> Any:
    result = reply["user_expressions"]["call"] if reply["status"] == "ok" else reply
    if result["status"] != "ok":
        raise KernelError(result["evalue"] or result["ename"])
    return ast.literal_eval(result["data"]["text/plain"])


class _CurrentInterpreterSpecManager(KernelSpecManager):
    """Resolves every kernel name to `sys.executable`, ignoring PATH and installed kernelspecs."""

    def get_kernel_spec(self, kernel_name: str) -> KernelSpec:
        command = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        options = ["--log-level=ERROR", "--HistoryManager.enabled=False"]
        return KernelSpec(argv=[*command, *options], display_name="Python 3", language="python")
