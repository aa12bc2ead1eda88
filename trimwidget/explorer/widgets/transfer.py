"""Files between the page and the kernel. They never touch the server's disk."""

from collections.abc import Callable
from typing import Any

import anywidget
import traitlets as t

from ...tables import limits
from .assets import make_module_trait

_CHUNK_BYTES = 2 * limits.MEGABYTE

type NamedContent = tuple[str, bytes]
type ErrorHandler = Callable[[Exception], None]


class Upload(anywidget.AnyWidget):
    """A button and drop zone that ends in `on_file(name, content)` or in `on_error(error)`."""

    _esm = make_module_trait("upload.js")
    label = t.Unicode("Upload a file…").tag(sync=True)
    hint = t.Unicode(
        "or drop one here: CSV, Excel, SPSS, Stata, SAS, ARFF, Parquet or a saved analysis, "
        f"up to {limits.UPLOAD_BYTES // limits.MEGABYTE} MB"
    ).tag(sync=True)

    def __init__(
        self, on_file: Callable[[str, bytes], None], on_error: ErrorHandler, **traits: str
    ) -> None:
        super().__init__(**traits)
        self._on_file, self._on_error = on_file, on_error
        self._metadata: dict[str, Any] = {}
        self._received = bytearray()
        self.on_msg(self._on_message)

    def _on_message(self, _: object, message: dict[str, Any], buffers: list[bytes]) -> None:
        if message["type"] == "begin":
            self._metadata, self._received = message, bytearray()
        elif message["id"] != self._metadata.get("id"):
            return  # a later upload has replaced this one
        try:
            name, size = str(self._metadata["name"]), self._metadata["size"]
            for buffer in buffers:
                self._received += buffer
            start = len(self._received)
            limits.check_size(repr(name), max(size, start), limits.UPLOAD_BYTES)
            if start < size:
                end = start + _CHUNK_BYTES
                self.send({"id": message["id"], "type": "next", "start": start, "end": end})
                return
            self._on_file(name, bytes(self._received))
        except Exception as error:
            self._on_error(error)
        self._metadata, self._received = {}, bytearray()
        self.send({"id": message["id"], "type": "done"})


class Download(anywidget.AnyWidget):
    """A button that saves the (name, content) that `make_file` returns when it is pressed.

    If `make_file` returns None, the button stays busy until `send_file` is called.
    """

    _esm = make_module_trait("download.js")
    label = t.Unicode().tag(sync=True)

    def __init__(
        self, label: str, make_file: Callable[[], NamedContent | None], on_error: ErrorHandler
    ) -> None:
        super().__init__(label=label)
        self._make_file, self._on_error = make_file, on_error
        self._request_id: float | None = None
        self.on_msg(self._on_message)

    def send_file(self, file: NamedContent | None) -> None:
        """Answer the pending press, if there is one. None ends it without a download."""
        request_id, self._request_id = self._request_id, None
        if request_id is not None:
            self.send({"id": request_id, "name": file and file[0]}, [file[1]] if file else [])

    def _on_message(self, _: object, message: dict[str, Any], buffers: list[bytes]) -> None:
        self._request_id = message["id"]
        try:
            if file := self._make_file():
                self.send_file(file)
        except Exception as error:
            self._on_error(error)
            self.send_file(None)
