"""A TCP proxy to a local server, for simulating network failures."""

import socket
import socketserver
import threading
from contextlib import suppress
from urllib.parse import urlsplit


class Proxy(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, target_url):
        super().__init__(("127.0.0.1", 0), None)
        self.url = f"http://127.0.0.1:{self.server_address[1]}/"
        self.handshakes_to_drop = 0
        self._target_address = ("127.0.0.1", urlsplit(target_url).port)
        self._is_online = True
        self._forwarding = threading.Event()
        self._forwarding.set()
        self._sockets = []
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def disconnect(self):
        """Close every connection, and refuse new ones."""
        self._is_online = False
        while self._sockets:
            with suppress(OSError):
                self._sockets.pop().shutdown(socket.SHUT_RDWR)

    def stall(self):
        """Hold all traffic back without closing a connection, as a Wi-Fi outage does."""
        self._forwarding.clear()

    def reconnect(self):
        self._is_online = True
        self._forwarding.set()

    def finish_request(self, client, client_address):
        if self._is_online:
            with suppress(OSError), socket.create_connection(self._target_address) as upstream:
                self._sockets += [client, upstream]
                threading.Thread(target=self._forward, args=[upstream, client], daemon=True).start()
                self._forward(client, upstream)

    def _forward(self, source, destination):
        with suppress(OSError):
            while data := source.recv(65536):
                if self.handshakes_to_drop and b"Upgrade: websocket" in data:
                    self.handshakes_to_drop -= 1
                    break
                self._forwarding.wait()
                destination.sendall(data)
        with suppress(OSError):
            destination.shutdown(socket.SHUT_RDWR)

    def __exit__(self, *exception):
        self.shutdown()
        self._forwarding.set()
        self.disconnect()
        self.server_close()
