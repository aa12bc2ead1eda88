"""Files and data frames in, labelled tables out; the choice of columns and their scaling."""

from ..preprocessing.columns import column_names
from ..preprocessing.scale_choice import SCALES
from ..preprocessing.scaling import Scaling
from .preparation import Prepared, prepare
from .provenance import get_skipped_lines
from .reading import as_frame, read_table
from .results import label_table, labelled

__all__ = [
    "SCALES",
    "Prepared",
    "Scaling",
    "as_frame",
    "column_names",
    "get_skipped_lines",
    "label_table",
    "labelled",
    "prepare",
    "read_table",
]
