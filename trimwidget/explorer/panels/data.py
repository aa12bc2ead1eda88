"""The Data panel: where the table comes from, and which of its columns are clustered."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import anywidget
import ipywidgets as w
import pandas as pd
import traitlets as t
from markupsafe import Markup

from ... import datasets
from ...preprocessing.columns import can_cluster, get_kind
from ...preprocessing.schema import CATEGORICAL, COLUMN_TYPES, MAX_LEVELS, Schema
from ...tables import column_names, get_skipped_lines
from ...tables.column_types import DecimalMarkError
from ...tables.preparation import NOT_CHOSEN
from ...tables.provenance import get_reading_notes, get_unchanged_source
from ...tables.reading import SheetError, detect_format, read_content
from ...tables.roles import CATEGORIES, DATES, infer_column_defaults
from ..export.archive.analysis import decode_analysis, is_analysis_file
from ..formatting import format_error
from ..state import State
from ..widgets.assets import make_module_trait
from ..widgets.helpers import make_row, set_dropdown_options, set_visible
from ..widgets.markup import render_note, render_table
from ..widgets.transfer import Upload
from ..widgets.view import View

_NONE = ""  # a dropdown whose value is None shows no label
_AUTOMATIC = ("Automatic", _NONE)
_SCALES = [
    ("Automatic", "auto"),
    ("None", "none"),
    ("Robust (median, MAD)", "robust"),
    ("Standard (mean, SD)", "standard"),
    ("Logarithm", "log"),
]
_MISSING = [("are clustered", "keep"), ("are left out", "drop")]
_READ_OPTIONS: dict[str, list[tuple[str, Any]]] = {
    "decimal": [("Point: 1,234.5", "."), ("Comma: 1.234,5", ",")],
    "header": [("None", "none"), *((f"Line {row + 1}", str(row)) for row in range(10))],
    "encoding": [
        ("UTF-8", "utf-8"),
        ("Western European", "cp1252"),
        ("Central European", "cp1250"),
        ("Cyrillic", "cp1251"),
        ("Greek", "cp1253"),
        ("Turkish", "cp1254"),
        ("Hebrew", "cp1255"),
        ("Arabic", "cp1256"),
        ("Baltic", "cp1257"),
        ("Japanese", "cp932"),
        ("Korean", "cp949"),
        ("Chinese, simplified", "gb18030"),
        ("Chinese, traditional", "cp950"),
    ],
}
_MAX_LISTED_LINES = 1_000


@dataclass(frozen=True)
class _File:
    """A file's content, which can be read again with other options."""

    name: str
    content: bytes
    path: str | None = None
    options: dict[str, Any] = field(default_factory=dict)
    sheets: Sequence[str] = ()


class ColumnPicker(anywidget.AnyWidget):
    _esm = make_module_trait("column-picker.js")
    columns: Any = t.List().tag(sync=True)
    types: Any = t.List(list(COLUMN_TYPES)).tag(sync=True)
    error = t.Unicode().tag(sync=True)  # why the last change was refused


class DataPanel(View):
    """Upload, bundled data sets, a report of what was read, columns, weights and scaling."""

    def __init__(self, state: State) -> None:
        super().__init__(state, "tw-data")
        self._frame: pd.DataFrame | None = None
        self._loaded_frame: pd.DataFrame | None = None
        self._loaded_file: _File | None = None
        self._pending_file: _File | None = None  # an upload that needs a sheet or a decimal mark
        self.upload = Upload(self._open_upload, self._show_error)
        self.example = self._make_dropdown("Or try", "example", self._open_example)
        self.sheet = self._make_read_option("Sheet", "sheet")
        self.decimal = self._make_read_option("Decimal mark", "decimal")
        self.header = self._make_read_option("Header", "header")
        self.encoding = self._make_read_option("Encoding", "encoding")
        self.weight = self._make_dropdown("Weights", "weight", lambda name: state.load(weight=name))
        self.scale = self._make_dropdown("Scaling", "scale", lambda scale: state.load(scale=scale))
        self.missing = self._make_dropdown(
            "Incomplete rows", "missing", lambda missing: state.load(missing=missing)
        )
        self.missing_codes = self._make_dropdown(
            "Codes such as −999", "missing-codes", lambda auto: state.load(missing_codes=auto or {})
        )
        self.picker = ColumnPicker()
        self.picker.on_msg(lambda _, message, buffers: self._on_picker_message(message))
        self.message, self.report = w.HTML(), w.HTML().add_class("tw-report")
        self.children = [
            self.upload,
            make_row(self.example, self.sheet),
            self.message,
            make_row(self.decimal, self.header, self.encoding),
            self.report,
            w.HTML("Columns to cluster").add_class("tw-heading"),
            self.picker,
            make_row(self.scale, self.weight, self.missing, self.missing_codes),
        ]
        self.watch(self._on_table_change, "prepared")

    def _make_dropdown(self, label: str, name: str, handler: Callable[[Any], None]) -> w.Dropdown:
        dropdown = w.Dropdown(description=label).add_class(f"tw-{name}")
        self.on_input(dropdown, lambda value: self._try(handler, value or None))
        return dropdown

    def _make_read_option(self, label: str, name: str) -> w.Dropdown:
        return self._make_dropdown(label, name, lambda value: self._set_read_option(name, value))

    def _try(self, handler: Callable[[Any], None], value: Any) -> None:
        """If `handler` raises, the state is unchanged and the controls return to it."""
        try:
            handler(value)
        except Exception as error:
            self._show_error(error)

    def _show_error(self, error: Exception) -> None:
        self._draw()
        self.message.value = render_note(format_error(error), "error")

    def _open_upload(self, name: str, content: bytes) -> None:
        self._pending_file = None
        if is_analysis_file(name, content):
            decode_analysis(name, content).apply_to(self.state)
        else:
            self._load(_File(name, content))

    def _open_example(self, title: str | None) -> None:
        if title is not None:
            self.state.load(datasets.BUNDLED[title]())

    def _set_read_option(self, name: str, value: Any) -> None:
        if (file := self._pending_file or self._loaded_file) is None:
            return
        if name == "header" and value is not None:
            value = False if value == "none" else int(value)
        options = file.options | {name: value}
        if name == "sheet":
            options.pop("header", None)
        is_same_table = name != "sheet" and self._pending_file is None
        self._load(replace(file, options=options), keep_choices=is_same_table)

    def _load(self, file: _File, *, keep_choices: bool = False) -> None:
        try:
            frame = read_content(file.content, file.name, path=file.path, **file.options)
            self.state.load(frame, **(self._get_choices(frame) if keep_choices else {}))
        except ValueError as error:
            sheets = error.sheets if isinstance(error, SheetError) else ()
            is_ambiguous = isinstance(error.__cause__ or error, DecimalMarkError)
            if (len(sheets) > 1 or is_ambiguous) and not keep_choices:
                self._pending_file = replace(file, sheets=sheets)
            raise ValueError(f"{file.name} was not loaded. {error}") from error

    def _get_choices(self, frame: pd.DataFrame) -> dict[str, Any]:
        """The current arguments of `State.load` that still apply to `frame`, a new reading."""
        prepared = self.state.prepared
        old_names, names = column_names(prepared.frame), column_names(frame)
        if len(names) != len(old_names):
            return {}
        # By position, as another encoding or header changes the names.
        usable, types = {}, {}
        for j, (old, new) in enumerate(zip(old_names, names, strict=True)):
            is_same_kind = get_kind(frame.iloc[:, j]) == get_kind(prepared.frame.iloc[:, j])
            if is_same_kind or can_cluster(frame.iloc[:, j]):
                usable[old] = new
            if is_same_kind and old in self.state.column_types:
                types[new] = self.state.column_types[old]
        columns = [usable[name] for name in prepared.names if name in usable]
        scale = self.state.scale
        if isinstance(scale, Mapping):
            scale = {usable[name]: scale[name] for name in scale if name in usable}
        return {
            "columns": columns or None,
            "column_types": types,
            "weight": prepared.weight and usable.get(prepared.weight),
            "scale": scale if isinstance(scale, str | Mapping) else "auto",
            "missing": self.state.missing,
            "missing_codes": "auto" if self.state.missing_codes else {},
        }

    def _on_picker_message(self, message: dict[str, Any]) -> None:
        try:
            if "type" in message:
                self._set_column_types(message["positions"], message["type"])
            else:
                self._toggle_columns(message["positions"], message["chosen"])
        except Exception as error:
            self.picker.error = format_error(error)
            self.picker.send({})

    def _toggle_columns(self, positions: Sequence[int], is_chosen: bool) -> None:
        prepared = self.state.prepared
        chosen = set(prepared.positions)
        (chosen.update if is_chosen else chosen.difference_update)(positions)
        names = column_names(prepared.frame)
        self.state.load(columns=[names[j] for j in sorted(chosen)])

    def _set_column_types(self, positions: Sequence[int], column_type: str) -> None:
        frame = self.state.prepared.frame
        names = column_names(frame)
        columns = {names[j]: frame.iloc[:, j] for j in positions}
        # `load` validates only the chosen columns, and these may be unticked.
        Schema.from_columns(columns, [column_type] * len(columns), {})
        for name, column in columns.items():
            if column_type not in MAX_LEVELS and not can_cluster(column):
                raise ValueError(
                    f"Column {name!r} holds {get_kind(column)}, not numbers, so it cannot be "
                    f"{column_type.replace('_', '-')}."
                )
        types = {**self.state.column_types, **dict.fromkeys(columns, column_type)}
        self.state.load(column_types=types)

    def _on_table_change(self) -> None:
        frame = self.state.prepared.frame
        if frame is not self._frame:
            self._frame, self._loaded_file = frame, None
            self._example = datasets.find_bundled_title(frame)
            self._title = self._example or "Your table"
            notes = [frame.attrs["credit"]] if self._example else get_reading_notes(frame)
            self._notes = Markup().join(map(render_note, notes))
            if source := get_unchanged_source(frame):
                self._title = source.name
                self._notes += _render_skipped_lines(get_skipped_lines(frame))
                self._loaded_file = _File(
                    source.name, source.content, source.path, source.options, source.sheets
                )
            self._is_numeric = [can_cluster(column) for _, column in frame.items()]
        # Types are inferred from the table as it was loaded, so edits do not change them.
        if (loaded_frame := self.state.table.loaded_revision.frame) is not self._loaded_frame:
            self._loaded_frame, self._defaults = loaded_frame, infer_column_defaults(loaded_frame)
        self._pending_file = None
        self.message.value = self.picker.error = ""
        self._draw()

    def _draw(self) -> None:
        state, prepared = self.state, self.state.prepared
        names = column_names(prepared.frame)
        examples = [("an example…", _NONE), *((title, title) for title in datasets.BUNDLED)]
        set_dropdown_options(self.example, examples, self._example or _NONE)
        self._draw_read_options(self._pending_file or self._loaded_file)
        weights = [(name, name) for name, ok in zip(names, self._is_numeric, strict=True) if ok]
        set_dropdown_options(self.weight, [("None", _NONE), *weights], prepared.weight or _NONE)
        custom = [("Chosen by column", state.scale)] if not isinstance(state.scale, str) else []
        set_dropdown_options(self.scale, _SCALES + custom, state.scale)
        has_gaps = len(prepared.rows) < len(prepared.frame) or state.data.has_missing_cells
        set_visible(self.missing, has_gaps)
        set_dropdown_options(self.missing, _MISSING, prepared.missing)
        set_visible(self.missing_codes, bool(prepared.missing_codes) or not state.missing_codes)
        set_dropdown_options(
            self.missing_codes,
            [("are missing cells", "auto"), ("are values", _NONE)],
            "auto" if state.missing_codes else _NONE,
        )
        self._draw_picker(names)
        self.report.value = Markup(
            "<b>{}</b>: clustering {:,} of {:,} rows on {} of {} columns.{}"
        ).format(
            self._title,
            len(prepared.rows),
            len(prepared.frame),
            len(prepared.names),
            len(names),
            self._notes,
        )

    def _draw_picker(self, names: Sequence[str]) -> None:
        prepared = self.state.prepared
        chosen_types = dict(zip(prepared.names, prepared.schema.types, strict=True))
        types = {**self.state.column_types, **chosen_types}
        columns = []
        for name, default, is_numeric in zip(names, self._defaults, self._is_numeric, strict=True):
            column_type, is_chosen = types.get(name, default.type), name in chosen_types
            is_date = default.reason == DATES and not is_numeric
            # One click never adds class labels or identifiers.
            is_eligible = is_chosen or default.reason in (None, CATEGORIES)
            columns.append(
                {
                    "name": name,
                    "chosen": is_chosen,
                    "allowed": not is_date and name != prepared.weight,
                    "reason": prepared.skipped.get(name, "").replace(NOT_CHOSEN, ""),
                    "type": column_type,
                    "isCategorical": column_type == CATEGORICAL and is_eligible,
                }
            )
        self.picker.columns = columns

    def _draw_read_options(self, file: _File | None) -> None:
        file_format = file and detect_format(file.content)
        has_cells = file_format in ("text", "workbook")
        set_visible(self.sheet, file is not None and len(file.sheets) > 1)
        set_visible(self.decimal, has_cells)
        set_visible(self.header, has_cells)
        set_visible(self.encoding, file_format not in (None, "workbook", "parquet"))
        if file is None:
            return
        sheets = [(sheet, sheet) for sheet in file.sheets]
        for name, options in (*_READ_OPTIONS.items(), ("sheet", sheets)):
            value = file.options.get(name)
            value = _NONE if value is None else "none" if value is False else str(value)
            is_listed = value in (_NONE, *dict(options).values())
            extra = [] if is_listed else [(f"{name}={value}", value)]
            set_dropdown_options(getattr(self, name), [_AUTOMATIC, *options, *extra], value)


def _render_skipped_lines(lines: pd.DataFrame) -> Markup:
    if lines.empty:
        return Markup()
    listed = lines.head(_MAX_LISTED_LINES).astype(str)
    table = render_table(["Line", "Why", "Text"], listed.itertuples(index=False))
    if len(lines) > len(listed):
        table += render_note("trimwidget.tables.get_skipped_lines lists the others.")
    return Markup("<details><summary>Lines left out: {:,}</summary>{}</details>").format(
        len(lines), table
    )
