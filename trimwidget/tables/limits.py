"""The largest input that is read. Past these a file is refused before it fills the memory."""

MEGABYTE = 10**6
UPLOAD_BYTES = 100 * MEGABYTE
FILE_BYTES = 1_000 * MEGABYTE
UNPACKED_BYTES = 500 * MEGABYTE  # of a workbook, a Parquet file or a gzip file
ROWS = 5_000_000
COLUMNS = 1_000
CELLS = 50_000_000
WORKBOOK_CELLS = 10_000_000  # each becomes a Python object on the way in


class LimitError(ValueError):
    """The input exceeds one of the limits."""


def check_size(subject: str, size: int, limit: int) -> None:
    if size > limit:
        raise LimitError(
            f"{subject} is {size / MEGABYTE:,.1f} MB, and the limit is {limit / MEGABYTE:,.0f} MB. "
            "Save fewer rows or columns."
        )


def check_shape(rows: int, columns: int, max_cells: int = CELLS) -> None:
    for count, limit, unit in (
        (rows, ROWS, "rows"),
        (columns, COLUMNS, "columns"),
        (rows * columns, max_cells, "cells"),
    ):
        if count > limit:
            raise LimitError(
                f"The table spans {count:,} {unit}, and the limit is {limit:,}. "
                "Save only the part that you want to cluster."
            )
