"""Opens a saved analysis as an explorer."""

from os import PathLike
from pathlib import Path
from typing import Any

from ..tables import as_frame, limits
from .app import Explorer
from .export.archive.analysis import decode_analysis, is_analysis_file
from .export.parameters_file import decode_parameters


def load(path: str | PathLike[str], data: Any = None) -> Explorer:
    """Reopen a file that `Explorer.save` wrote, without a search.

    An analysis file (.trimwidget) holds its table. A parameters file (.json) needs `data`, which is
    anything that `explore` takes; on other rows than the fitted ones, EM runs from its parameters.

    >>> explorer = load("work.trimwidget")  # doctest: +SKIP
    """
    file = Path(path).expanduser()
    limits.check_size(file.name, file.stat().st_size, limits.FILE_BYTES)
    content = file.read_bytes()
    if is_analysis_file(file.name, content):
        if data is not None:
            raise ValueError(f"{file.name} holds its own table. Omit data.")
        analysis = decode_analysis(file.name, content)
    elif file.suffix.lower() != ".json":
        raise ValueError(
            f"{file.name} is neither an analysis file (.trimwidget) nor a parameters file (.json). "
            "Open a table with explore."
        )
    elif data is None:
        raise ValueError(f"{file.name} holds no table. Pass the table that was fitted as data.")
    else:
        analysis = decode_parameters(file.name, content, as_frame(data))
    return Explorer(analysis.make_state())
