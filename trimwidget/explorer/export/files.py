"""The files that a settled fit can be saved as."""

import os
import secrets
import shutil
from collections.abc import Callable
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from ...tables.provenance import get_origin, is_origin
from ...tables.writing import encode_csv, encode_xlsx
from ..state import State
from .archive.analysis import encode_analysis
from .cluster_table import make_cluster_table
from .figure import encode_figure, to_figure
from .page.document import encode_page
from .parameters_file import encode_parameters

type Writer = Callable[..., bytes]  # takes a `State`, and the options of `save`


def _make_table_writers(*, imputed: bool) -> dict[str, Writer]:
    def write(encode: Callable[..., bytes], state: State) -> bytes:
        return encode(state.to_frame(imputed=imputed), get_origin(state.table.unedited.frame))

    return {"csv": partial(write, encode_csv), "xlsx": partial(write, encode_xlsx)}


FILES: dict[str, dict[str, Writer]] = {
    "table": _make_table_writers(imputed=False),
    "imputed": _make_table_writers(imputed=True),
    "parameters": {
        "csv": lambda state: encode_csv(make_cluster_table(state.wait())),
        "xlsx": lambda state: encode_xlsx(make_cluster_table(state.wait())),
        "json": lambda state: encode_parameters(state.wait()),
    },
    "figure": {
        "png": lambda state: encode_figure(to_figure(state), "png"),
        "svg": lambda state: encode_figure(to_figure(state), "svg"),
        "pdf": lambda state: encode_figure(to_figure(state), "pdf"),
    },
    "analysis": {"trimwidget": encode_analysis},
    "page": {"html": encode_page},
}


def save(state: State, path: str | PathLike[str], what: str | None = None, **options: Any) -> Path:
    """Write one of `FILES`; without `what`, the first that has the path's suffix."""
    file = Path(path).expanduser()
    suffix = file.suffix.lower().removeprefix(".")
    writers = [
        FILES[kind][suffix] for kind in FILES if what in (None, kind) and suffix in FILES[kind]
    ]
    if not writers:
        offered = "; ".join(f"{kind!r} as .{', .'.join(FILES[kind])}" for kind in FILES)
        raise ValueError(f"Cannot save {what or 'results'} as {file.name!r}. Save {offered}.")
    if _is_source_file(state.table.unedited.frame, file):
        raise ValueError(f"{file.name!r} is the file that the data came from. Choose another name.")
    if options and writers[0] is not encode_page:
        raise TypeError(f"{next(iter(options))} is not an option for a .{suffix} file.")
    file.parent.resolve(strict=True)  # fails before the content is computed
    _write_atomically(file.resolve(), writers[0](state, **options))
    return file


def _is_source_file(frame: pd.DataFrame, file: Path) -> bool:
    """The source of a reopened analysis has no path, so it is recognized by name."""
    source = get_origin(frame)
    is_namesake = source is not None and source.path is None and source.name == file.name
    return is_origin(frame, file) or (is_namesake and file.exists())


def _write_atomically(file: Path, content: bytes) -> None:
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
