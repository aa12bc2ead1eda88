"""The dashboard's Tornado application: its routes and settings, around Voila's front end."""

import logging
import mimetypes
import secrets
from pathlib import Path

import jinja2
from jupyter_server.auth import AllowAllAuthorizer, PasswordIdentityProvider
from jupyter_server.base.handlers import FileFindHandler
from tornado.web import Application
from voila.configuration import VoilaConfiguration
from voila.paths import collect_static_paths
from voila.utils import get_page_config, get_voila_labextensions_path

from . import handlers
from .kernels import Kernels
from .sessions import SessionPool

_PACKAGE_DIRECTORY = Path(__file__).parent
_SESSION_ID_PATTERN = r"(?P<{}>[0-9a-f-]{{36}})"
# Other installed extensions would only slow the page down or, like bqplot-gl, break it.
_FRONTEND_EXTENSIONS = [
    *("@jupyter-widgets/jupyterlab-manager", "@voila-dashboards/widgets-manager8"),
    *("anywidget", "bqplot", "bqscales"),
]
_CONTENT_SECURITY_POLICY = (
    "default-src 'self' 'unsafe-inline' 'unsafe-eval' blob: data:; frame-ancestors 'self'"
)


def create_application(kernels: Kernels, pool: SessionPool, *, is_loopback: bool) -> Application:
    # The Windows registry may hold other types, which browsers reject.
    mimetypes.add_type("text/javascript", ".js")
    mimetypes.add_type("text/css", ".css")
    session_id = _SESSION_ID_PATTERN.format("session_id")
    kernel_id = _SESSION_ID_PATTERN.format("kernel_id")
    static_directories = {
        "assets": [str(_PACKAGE_DIRECTORY / "assets")],
        "voila/static": collect_static_paths(["voila", "nbconvert"], "lab"),
        "voila/labextensions": get_voila_labextensions_path(),
    }
    voila_configuration = VoilaConfiguration(extension_allowlist=_FRONTEND_EXTENSIONS)
    identity_provider = PasswordIdentityProvider(token="")  # no token or password: no login
    return Application(
        [
            ("/", handlers.PageHandler),
            ("/health", handlers.HealthHandler),
            ("/api/sessions", handlers.SessionCollectionHandler),
            (f"/api/sessions/{session_id}", handlers.SessionHandler),
            (f"/api/sessions/{session_id}/unload", handlers.UnloadHandler),
            (f"/api/kernels/{kernel_id}", handlers.KernelModelHandler),
            (f"/api/kernels/{kernel_id}/channels", handlers.KernelChannelsHandler),
            *(
                (f"/{prefix}/(.*)", FileFindHandler, {"path": directories})
                for prefix, directories in static_directories.items()
            ),
        ],
        default_handler_class=handlers.NotFoundHandler,
        session_pool=pool,
        kernel_manager=kernels.manager,
        kernel_websocket_connection_class=handlers.WidgetConnection,
        identity_provider=identity_provider,
        authorizer=AllowAllAuthorizer(identity_provider=identity_provider),
        cookie_secret=secrets.token_bytes(),
        disable_check_xsrf=True,  # the credential is the session ID in the path, not a cookie
        allow_remote_access=not is_loopback,  # checks the Host header against DNS rebinding
        headers={"Content-Security-Policy": _CONTENT_SECURITY_POLICY},
        jinja2_env=jinja2.Environment(
            loader=jinja2.FileSystemLoader(_PACKAGE_DIRECTORY / "templates"), autoescape=True
        ),
        page_config=get_page_config("/", {}, logging.getLogger(__name__), voila_configuration),
        log_function=lambda handler: None,  # request paths contain session IDs
    )
