"""Files and data frames in, labelled tables out; the choice of columns and their scaling."""

from ..preprocessing.columns import column_names
from ..preprocessing.scaling import SCALES, Scaling
from .frames import as_frame
from .preparation import Prepared, prepare
from .provenance import get_skipped_lines
from .reading import read_table
from .results import labelled

__all__ = [
    "SCALES",
    "Prepared",
    "Scaling",
    "as_frame",
    "column_names",
    "get_skipped_lines",
    "labelled",
    "prepare",
    "read_table",
]
