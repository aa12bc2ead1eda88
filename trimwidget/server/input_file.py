"""The command's FILE argument, held in memory. Kernels receive its content but never its path."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    import pandas as pd

READ_OPTION_NAMES = ("sheet", "decimal", "encoding", "header")


class InputFile(NamedTuple):
    name: str
    read_options: dict[str, Any]  # keyword arguments of `read_table`
    content: bytes

    def read_table(self) -> pd.DataFrame:
        from ..tables.reading import read_content

        # A checkpoint's options come from the page, which must not be able to name a path.
        options = {name: self.read_options.get(name) for name in READ_OPTION_NAMES}
        return read_content(self.content, self.name, **options)


def load_input_file(path: Path, read_options: dict[str, Any]) -> InputFile:
    """Read `path` into memory, without parsing it."""
    from ..tables import limits

    limits.check_size("The file", path.stat().st_size, limits.FILE_BYTES)
    return InputFile(path.name, read_options, path.read_bytes())
