"""The files that a settled fit can be saved as."""

import csv
import inspect
import io
import re
from collections.abc import Callable
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from ..._utils.files import write_atomically
from ...tables import limits
from ...tables.delimited import detect_encoding
from ...tables.provenance import get_origin
from ...tables.workbook import Workbook
from ...tables.writing import encode_csv, encode_xlsx
from ..state import State
from .archive.analysis import encode_analysis
from .cluster_table import make_cluster_table
from .figure import encode_figure, to_figure
from .page.document import encode_page
from .parameters_file import encode_parameters
from .report.document import encode_report
from .report.workbook import SHEET_NAMES, encode_workbook

type Writer = Callable[..., bytes]  # takes a `State`, and the options of `save`

_HEAD_BYTES = 1 << 20
# The parameters table's first names or the labelled table's last ones, with NUL after each name.
_RESULT_COLUMNS = re.compile(
    r"^cluster\0rows\0weight\0(centre|probability): "
    r"|(?P<labels>\0cluster( \(\d+\))?\0(cluster_name( \(\d+\))?\0)?trimmed( \(\d+\))?\0"
    r"((posterior_\d+|trimmed_columns|imputed: [^\0]*|edited)( \(\d+\))?\0)+\Z)"
)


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
    "report": {"html": encode_report, "xlsx": encode_workbook},
}


def save(
    state: State,
    path: str | PathLike[str],
    what: str | None = None,
    *,
    overwrite: bool = False,
    **options: Any,
) -> Path:
    """Write one of `FILES`; without `what`, the first that has the path's suffix."""
    file = Path(path).expanduser()
    suffix = file.suffix.lower().removeprefix(".")
    writers = [
        FILES[kind][suffix] for kind in FILES if what in (None, kind) and suffix in FILES[kind]
    ]
    if not writers:
        offered = "; ".join(f"{kind!r} as .{', .'.join(FILES[kind])}" for kind in FILES)
        raise ValueError(f"Cannot save {what or 'results'} as {file.name!r}. Save {offered}.")
    accepted = list(inspect.signature(writers[0]).parameters)[1:]
    if unknown := [name for name in options if name not in accepted]:
        advice = f" Choose among {', '.join(accepted)}." if accepted else ""
        raise TypeError(f"{unknown[0]} is not an option for this .{suffix} file.{advice}")
    file.parent.resolve(strict=True)  # fails before the content is computed
    content = writers[0](state, **options)
    if not overwrite and file.exists() and not _is_replaceable(file, suffix, content):
        raise ValueError(
            f"{str(file)!r} exists and lacks the result columns that would replace it, so it may "
            "be your data. Choose another path, or pass overwrite=True."
        )
    write_atomically(file.resolve(), content)
    return file


def _is_replaceable(file: Path, suffix: str, content: bytes) -> bool:
    """Whether `file` is empty, cannot be a table, or holds results that `content` replaces."""
    if suffix not in ("csv", "xlsx", "json") or not file.stat().st_size:
        return True
    try:
        with file.open("rb") as stream:
            previous = stream.read(limits.FILE_BYTES if suffix == "xlsx" else _HEAD_BYTES)
        kinds = "parameters", _get_result_kind(content, suffix)
        return _get_result_kind(previous, suffix) in kinds
    except Exception:  # the parsers raise many types, and each means that the file is not ours
        return False


def _get_result_kind(content: bytes, suffix: str) -> str | None:
    """Whether the file is our "labels", "parameters" or "report"; None for another table."""
    if suffix == "json":
        return "parameters" if content.startswith(b'{\n  "estimator": "') else None
    if suffix == "xlsx":
        if list((book := Workbook(content)).sheets) == SHEET_NAMES:
            return "report"
        [sheet] = map(book.stream_sheet, book.sheets)
        names = next(sheet.values)
    else:
        head = content[:_HEAD_BYTES]
        text = head.decode(detect_encoding(head) or "utf-8", "replace").removeprefix("\ufeff")
        delimiter = (
            re.findall(r'cluster(?: \(\d+\))?"?(.)"?(?:cluster_name|trimmed|rows)|$', text)[0]
            or ","
        )
        names = next(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))
    match = _RESULT_COLUMNS.search("".join(f"{name}\0" for name in names))
    return match and ("labels" if match["labels"] else "parameters")
