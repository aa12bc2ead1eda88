"""The description of the clusters as a workbook."""

import io
import math
from collections.abc import Hashable, Sequence
from typing import Any

import xlsxwriter

from ....reporting.description import UNCLUSTERED_NOTE, Description
from ....reporting.statistics import NUMBER_STATISTICS
from ...state import State
from .content import collect_content

SHEET_NAMES = ["Clusters", "Statistics", "Method"]
_WRAPPED: dict[str, Any] = {"text_wrap": True, "valign": "top"}
_PERCENTAGE = {"num_format": "0.0%", "valign": "top"}

type _Cell = tuple[Any, dict[str, Any]]  # a value and its format


def encode_workbook(
    state: State, share_of: Hashable | None = None, include_rows: bool = False
) -> bytes:
    """Sheets with each group's description, the statistics of every column, and the method."""
    _, description, share, method = collect_content(state, share_of, include_rows)
    notes = [UNCLUSTERED_NOTE] * any(not column.is_clustered for column in description.columns)
    notes += filter(None, [description.describe_omissions()])
    group_header = {"Cluster": 8, "Name": 20, "Rows": 10, "Share": 9, "Description": 60}
    group_header |= {"Rule": 45, "Precision": 10, "Recall": 9}
    sheets: list[tuple[list[tuple[str, int]], list[list[_Cell]]]] = [
        ([*group_header.items()], _list_groups(description, share)),
        (
            [("Column", 28), ("Clustered", 10), ("Statistic", 22)]
            + [(title, 14) for title in (*description.titles, "All")],
            _list_statistics(description),
        ),
        ([("Method", 130)], [[(text, _WRAPPED)] for text in (*method, *notes)]),
    ]
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        for name, (header, rows) in zip(SHEET_NAMES, sheets, strict=True):
            _write_sheet(book, name, header, rows)
    return file.getvalue()


def _list_groups(description: Description, trimmed_share: str) -> list[list[_Cell]]:
    groups, rows = description.groups, []
    fractions = groups.total_weights / groups.total_weights.sum()
    for group, label in enumerate(groups.labels):
        parts = description.describe_group(group), trimmed_share * (label < 0)
        sizes = label, description.titles[group], len(groups.rows[group])
        row: list[_Cell] = [(value, _WRAPPED) for value in sizes]
        row += [(fractions[group], _PERCENTAGE), (". ".join(filter(None, parts)), _WRAPPED)]
        if rule := description.find_rule(group):
            row += [
                (str(rule), _WRAPPED),
                (rule.precision, _PERCENTAGE),
                (rule.recall, _PERCENTAGE),
            ]
        rows.append(row)
    return rows


def _list_statistics(description: Description) -> list[list[_Cell]]:
    rows = []
    for column in description.ranked_columns:
        for name, values in description.get_statistics(column).items():
            style = {} if column.has_numbers and name in NUMBER_STATISTICS else _PERCENTAGE
            labels: list[_Cell] = [(column.name, {}), (column.is_clustered, {}), (name, {})]
            rows.append([*labels, *((value, style) for value in values)])
    return rows


def _write_sheet(
    book: Any, name: str, header: Sequence[tuple[str, int]], rows: Sequence[Sequence[_Cell]]
) -> None:
    """`header` has each column's title and width."""
    sheet, formats = book.add_worksheet(name), {}
    sheet.freeze_panes(1, 0)
    for j, (_, width) in enumerate(header):
        sheet.set_column(j, j, width)
    titles = [(title, _WRAPPED | {"bold": True, "bottom": 1}) for title, _ in header]
    for i, row in enumerate([titles, *rows]):
        for j, (value, style) in enumerate(row):
            if (key := frozendict(style)) not in formats:
                formats[key] = book.add_format(style)
            if isinstance(value, str):  # `write` would turn some text into a formula or a link
                sheet.write_string(i, j, value, formats[key])
            elif math.isfinite(value):
                sheet.write(i, j, value, formats[key])
