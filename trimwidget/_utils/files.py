"""Writing a file without losing its previous content."""

import os
import secrets
import shutil
from pathlib import Path


def write_atomically(file: Path, content: bytes) -> None:
    """A failure leaves the previous file intact. A replaced file keeps its permissions."""
    temporary_file = file.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        with temporary_file.open("xb") as stream:
            if file.exists():
                file.open("r+b").close()  # raises if the file is read-only
                shutil.copymode(file, temporary_file)
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        temporary_file.replace(file)
    finally:
        temporary_file.unlink(missing_ok=True)
