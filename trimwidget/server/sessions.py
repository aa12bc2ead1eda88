"""Visitor sessions: one kernel each, a limit on their number, and expiry after disconnection."""

import asyncio
import json
import logging
import uuid
from dataclasses import dataclass, field

from .input_file import InputFile
from .kernels import KernelError, Kernels

PREHEAT_DELAY_SECONDS = 3  # lets a page load before the next kernel competes for the CPU
EVICTION_GRACE_SECONDS = 30  # a page that was unloaded this recently may be reloading

_logger = logging.getLogger(__name__)


class VisitorLimitError(RuntimeError):
    """There are `max_visitors` sessions, and none can be evicted."""


@dataclass(eq=False)
class Session:
    """`id` is also the kernel's ID. It is random, and the only credential for the session."""

    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    startup: asyncio.Task[None] = field(init=False)
    model_id: str | None = None  # of the explorer; None during startup and after its failure
    startup_error: str | None = None
    is_restored: bool = False
    connection_count: int = 0
    unload_time: float | None = None  # when the page reported that it was closed or left
    expiry_timer: asyncio.TimerHandle | None = None


class SessionPool:
    """The visitors' sessions, plus one preheated session, which never expires."""

    def __init__(
        self, kernels: Kernels, input_file: InputFile | None, max_visitors: int, timeout: float
    ) -> None:
        self.max_visitors = max_visitors
        self.sessions: dict[str, Session] = {}
        self._kernels, self._input_file, self._timeout = kernels, input_file, timeout
        self.preheated_session: Session | None = self._start_session()
        self._preheat_timer: asyncio.TimerHandle | None = None
        self._shutdown_tasks: set[asyncio.Task[None]] = set()

    async def create_session(self, checkpoint: bytes = b"", upload: bytes = b"") -> Session:
        """Assign a session to a new visitor, without waiting for its `startup`."""
        if (preheated := self.preheated_session) is not None and await self._has_failed(preheated):
            self._stop_session(preheated)
            self.preheated_session = None
        if len(self.sessions) >= self.max_visitors:
            self._evict_session()
        session, self.preheated_session = self.preheated_session or self._start_session(), None
        self.sessions[session.id] = session
        if checkpoint:
            restoration = self._restore_checkpoint(session, session.startup, checkpoint, upload)
            session.startup = asyncio.create_task(restoration)
        session.startup.add_done_callback(lambda _: self._reset_expiry_timer(session))
        if self._preheat_timer is None:
            loop = asyncio.get_running_loop()
            self._preheat_timer = loop.call_later(PREHEAT_DELAY_SECONDS, self._preheat_session)
        return session

    async def wait_for_session(self, session_id: str) -> Session | None:
        """Return the session after its startup, or None if it expired or its kernel exited.

        Raise KernelError if the startup failed.
        """
        if (session := self.sessions.get(session_id)) is None:
            return None
        await asyncio.wait([session.startup])
        if session_id in self.sessions and await self._has_failed(session):
            self._remove_session(session)
            if session.model_id is None:
                _logger.error("trimwidget: a kernel failed to start: %s", session.startup_error)
                raise KernelError(session.startup_error)
        self._reset_expiry_timer(session)  # the page may still be loading its scripts
        return self.sessions.get(session_id)

    def record_connection(self, session: Session) -> None:
        session.connection_count += 1
        session.unload_time = None
        self._reset_expiry_timer(session)

    def record_disconnection(self, session: Session) -> None:
        session.connection_count -= 1
        self._reset_expiry_timer(session)

    def record_unload(self, session: Session) -> None:
        session.unload_time = asyncio.get_running_loop().time()

    async def close(self) -> None:
        """Shut down every kernel."""
        if self._preheat_timer is not None:
            self._preheat_timer.cancel()
        if self.preheated_session is not None:
            self._stop_session(self.preheated_session)
        for session in list(self.sessions.values()):
            self._remove_session(session)
        await asyncio.gather(*self._shutdown_tasks)

    def _preheat_session(self) -> None:
        self.preheated_session, self._preheat_timer = self._start_session(), None

    def _start_session(self) -> Session:
        session = Session()
        session.startup = asyncio.create_task(self._open_explorer(session))
        return session

    async def _open_explorer(self, session: Session) -> None:
        buffers = []
        if (file := self._input_file) is not None:
            buffers = [json.dumps([file.name, file.read_options]).encode(), file.content]
        try:
            await self._kernels.start_kernel(session.id)
            session.model_id = await self._kernels.call_function(
                session.id, "open_explorer", *buffers
            )
        except (KernelError, OSError) as error:
            session.startup_error = str(error)

    async def _restore_checkpoint(
        self, session: Session, startup: asyncio.Task[None], checkpoint: bytes, upload: bytes
    ) -> None:
        await startup
        if session.model_id is not None:
            try:
                session.is_restored = await self._kernels.call_function(
                    session.id, "restore_checkpoint", checkpoint, upload
                )
            except KernelError:  # the error text may quote the visitor's data
                _logger.error("trimwidget: an expired session could not be restored.")

    async def _has_failed(self, session: Session) -> bool:
        return session.startup.done() and not (
            session.model_id is not None and await self._kernels.is_alive(session.id)
        )

    def _reset_expiry_timer(self, session: Session) -> None:
        """Start the timeout again if the session is running and has no connection."""
        if session.expiry_timer is not None:
            session.expiry_timer.cancel()
        if session.id in self.sessions and session.startup.done() and not session.connection_count:
            loop = asyncio.get_running_loop()
            session.expiry_timer = loop.call_later(self._timeout, self._remove_session, session)

    def _evict_session(self) -> None:
        """Remove the session whose page was unloaded first, if its grace period has passed."""
        latest_time = asyncio.get_running_loop().time() - EVICTION_GRACE_SECONDS
        unload_times = {
            session: session.unload_time
            for session in self.sessions.values()
            if session.unload_time is not None
            and session.unload_time <= latest_time
            and not session.connection_count
        }
        if not unload_times:
            raise VisitorLimitError(f"max_visitors={self.max_visitors} has been reached.")
        self._remove_session(min(unload_times, key=unload_times.__getitem__))

    def _remove_session(self, session: Session) -> None:
        self.sessions.pop(session.id, None)
        self._reset_expiry_timer(session)
        self._stop_session(session)

    def _stop_session(self, session: Session) -> None:
        session.startup.cancel()
        task = asyncio.create_task(self._kernels.stop_kernel(session.id))
        self._shutdown_tasks.add(task)
        task.add_done_callback(self._shutdown_tasks.discard)
