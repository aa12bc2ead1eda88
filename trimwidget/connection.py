"""The WebSocket connection between a page and its kernel, in the command's servers."""

from typing import Any

from jupyter_server.services.kernels.connection.channels import ZMQChannelsWebsocketConnection


class PromptConnection(ZMQChannelsWebsocketConnection):
    """Sets TCP_NODELAY, because Nagle's algorithm delays small messages by up to 40 ms."""

    def connect(self) -> Any:
        self.websocket_handler.set_nodelay(True)
        return super().connect()
