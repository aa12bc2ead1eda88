"""The ZIP container of an analysis file: its manifest, version and size limits."""

import io
import json
import zipfile
from importlib.metadata import version
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ....tables import limits

FORMAT_NAME, FORMAT_VERSION = "trimwidget-analysis", 2
MANIFEST_NAME, SOURCE_NAME = "manifest.json", "source"
MAX_MANIFEST_BYTES = 50 * limits.MEGABYTE
MAX_TOTAL_BYTES = 4_000 * limits.MEGABYTE  # of the members and the tables that are decoded
_MAX_MEMBER_BYTES = {MANIFEST_NAME: MAX_MANIFEST_BYTES, SOURCE_NAME: limits.FILE_BYTES}


class VersionError(ValueError):
    """The file has a newer format than this release reads."""


class _Archive:
    """Applies the same limits to writing and to reading, so that a saved file can be opened."""

    _total_bytes = 0

    def reserve_bytes(self, size: int) -> None:
        """Count `size` towards `MAX_TOTAL_BYTES`."""
        self._total_bytes += size
        limits.check_size("The unpacked analysis", self._total_bytes, MAX_TOTAL_BYTES)

    def _reserve_member(self, name: str, size: int) -> None:
        limit = _MAX_MEMBER_BYTES.get(name, limits.UNPACKED_BYTES)
        limits.check_size(f"The archive member {name!r}", size, limit)
        self.reserve_bytes(size)


class ArchiveWriter(_Archive):
    """Collects members in memory. Each `write` method returns the member's name."""

    def __init__(self) -> None:
        self._members: dict[str, bytes] = {}

    def write_bytes(self, name: str, content: bytes) -> str:
        self._reserve_member(name, len(content))
        self._members[name] = content
        return name

    def write_array(self, stem: str, array: ArrayLike) -> str:
        buffer = io.BytesIO()
        np.save(buffer, array, allow_pickle=False)
        return self.write_bytes(f"{stem}.npy", buffer.getvalue())

    def finish(self, manifest: dict[str, Any]) -> bytes:
        """The file's content, with `manifest` as its first member."""
        header = {"format": FORMAT_NAME, "version": FORMAT_VERSION, "release": get_release()}
        text = json.dumps(header | manifest, indent=1, allow_nan=False)
        self.write_bytes(MANIFEST_NAME, text.encode())
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            for name in sorted(self._members, key=lambda name: name != MANIFEST_NAME):
                method = zipfile.ZIP_STORED if name.endswith(".parquet") else zipfile.ZIP_DEFLATED
                # A `ZipInfo` has a constant timestamp, so equal analyses give equal files.
                archive.writestr(zipfile.ZipInfo(name), self._members[name], method, 1)
        limits.check_size("The analysis file", buffer.tell(), limits.FILE_BYTES)
        return buffer.getvalue()


class ArchiveReader(_Archive):
    """Reads members into memory. Nothing is extracted to disk."""

    def __init__(self, content: bytes) -> None:
        self._archive = zipfile.ZipFile(io.BytesIO(content))
        self.manifest = json.loads(self.read_bytes(MANIFEST_NAME))
        if self.manifest["format"] != FORMAT_NAME or self.manifest["version"] < 1:
            raise ValueError(f"{MANIFEST_NAME} does not describe an analysis")
        if (file_version := self.manifest["version"]) > FORMAT_VERSION:
            raise VersionError(
                f"It has format version {file_version}, from a newer trimwidget; this one reads "
                f"up to version {FORMAT_VERSION}. Upgrade trimwidget to open it."
            )

    def read_bytes(self, name: str) -> bytes:
        member = self._archive.getinfo(name)
        # zipfile bounds the output of these two methods only.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError(f"{name!r} has the compression method {member.compress_type}")
        self._reserve_member(name, member.file_size)
        with self._archive.open(member) as file:
            return file.read(member.file_size)

    def read_array(self, name: str) -> np.ndarray:
        return np.lib.format.read_array(io.BytesIO(self.read_bytes(name)), allow_pickle=False)


def get_release() -> str:
    return version("trimwidget")
