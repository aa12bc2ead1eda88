"""The dashboard's HTTP and WebSocket request handlers."""

from http import HTTPStatus
from typing import Any

from jupyter_server.base.handlers import JupyterHandler
from jupyter_server.services.kernels.websocket import KernelWebsocketHandler
from tornado.web import HTTPError, RequestHandler

from ..connection import PromptConnection
from .kernels import KernelError
from .sessions import Session, SessionPool, VisitorLimitError

_FORWARDED_MESSAGE_TYPES = {
    *("comm_open", "comm_msg", "comm_close", "status"),
    *("comm_info_reply", "kernel_info_reply"),
}


class BaseHandler(JupyterHandler):
    """JupyterHandler checks the Host header, and renders errors with templates/error.html."""

    @property
    def pool(self) -> SessionPool:
        return self.settings["session_pool"]

    def get_session(self, session_id: str) -> Session:
        if session_id not in self.pool.sessions:
            raise HTTPError(HTTPStatus.NOT_FOUND)
        return self.pool.sessions[session_id]


class PageHandler(BaseHandler):
    """The page is the same for everyone and starts no kernel. Its script creates the session."""

    def get(self) -> None:
        is_dark = self.get_argument("theme", "") in ("dark", "JupyterLab Dark")
        theme = "dark" if is_dark else "light"
        page_config = self.settings["page_config"] | {"jupyterLabTheme": theme}
        self.set_header("Cache-Control", "no-store")
        self.finish(self.render_template("dashboard.html", theme=theme, page_config=page_config))

    head = get


class NotFoundHandler(BaseHandler):
    async def prepare(self) -> None:  # type: ignore[override]
        await super().prepare()  # type: ignore[misc]
        raise HTTPError(HTTPStatus.NOT_FOUND)


class HealthHandler(RequestHandler):
    def get(self) -> None:
        pool = self.settings["session_pool"]
        self.set_header("Cache-Control", "no-store")
        self.finish(
            {"status": "ok", "visitors": len(pool.sessions), "max_visitors": pool.max_visitors}
        )

    head = get


class SessionCollectionHandler(BaseHandler):
    async def post(self) -> None:
        """Create a session, optionally from the `checkpoint` and `upload` of an expired one."""
        if not self.check_origin():
            raise HTTPError(HTTPStatus.FORBIDDEN)
        files = {name: parts[0].body for name, parts in self.request.files.items()}
        try:
            session = await self.pool.create_session(
                files.get("checkpoint", b""), files.get("upload", b"")
            )
        except VisitorLimitError:
            self.set_status(HTTPStatus.SERVICE_UNAVAILABLE)
            self.finish({"max_visitors": self.pool.max_visitors})
        else:
            self.set_status(HTTPStatus.CREATED)
            self.finish({"id": session.id})


class SessionHandler(BaseHandler):
    async def get(self, session_id: str) -> None:
        """Respond when the session has started. Pages also poll this as their heartbeat."""
        try:
            session = await self.pool.wait_for_session(session_id)
        except KernelError as error:
            raise HTTPError(HTTPStatus.INTERNAL_SERVER_ERROR) from error
        if session is None:
            raise HTTPError(HTTPStatus.NOT_FOUND)
        self.set_header("Cache-Control", "no-store")
        self.finish({"model_id": session.model_id, "is_restored": session.is_restored})


class UnloadHandler(BaseHandler):
    def post(self, session_id: str) -> None:
        self.pool.record_unload(self.get_session(session_id))
        self.set_status(HTTPStatus.NO_CONTENT)


class KernelModelHandler(BaseHandler):
    def get(self, kernel_id: str) -> None:
        self.finish(self.kernel_manager.kernel_model(self.get_session(kernel_id).id))


class KernelChannelsHandler(KernelWebsocketHandler, BaseHandler):
    """jupyter_server's handler, which supports both wire protocols.

    Voila's subclass parses every binary frame as protocol v1. A page whose first handshake failed
    reconnects without that protocol, and the parser then loops until memory is exhausted.
    """

    _session: Session | None = None

    async def pre_get(self) -> None:
        self.get_session(self.kernel_id)
        await super().pre_get()

    async def open(self, kernel_id: str) -> None:  # type: ignore[override]
        self._session = self.get_session(kernel_id)
        self.pool.record_connection(self._session)
        await super().open(kernel_id)

    def on_close(self) -> None:
        if self._session is not None:
            self.pool.record_disconnection(self._session)
            super().on_close()


class WidgetConnection(PromptConnection):
    """Forwards widget messages only, so tracebacks and printed output never reach the page."""

    limit_rate = False  # type: ignore[assignment]  # a dropped update would desynchronize a widget

    def handle_outgoing_message(self, stream: str, outgoing_msg: list[Any]) -> None:
        _, (_signature, *parts) = self.session.feed_identities(outgoing_msg)
        if self.get_part("header", None, parts)["msg_type"] in _FORWARDED_MESSAGE_TYPES:
            super().handle_outgoing_message(stream, outgoing_msg)
