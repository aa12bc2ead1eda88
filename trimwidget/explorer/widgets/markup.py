"""HTML fragments. Every argument is escaped, unless it is already `Markup`."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal

import numpy as np
from markupsafe import Markup, escape

from ..formatting import format_value
from ..state.picture import Picture

type NoteKind = Literal["note", "warning", "error"]
type Severity = Literal["success", "caution", "danger", "neutral"]


def render_text(value: Any) -> Markup:
    """A value, formatted by `format_value` and escaped."""
    return value if isinstance(value, Markup) else escape(format_value(value))


def render_block(kind: Literal["lead", "heading", "wrap"], *parts: Any) -> Markup:
    """A lead paragraph, a heading, or the content of a table cell that may wrap."""
    return Markup('<div class="tw-{}">{}</div>').format(
        kind, Markup().join(map(render_text, parts))
    )


def render_note(message: str, kind: NoteKind = "note") -> Markup:
    """A paragraph, or nothing if `message` is empty."""
    return Markup('<div class="tw-{}">{}</div>' if message else "").format(kind, message)


def render_swatch(colour: str, label: Any = "") -> Markup:
    """A coloured dot before a label."""
    return Markup('<span class="tw-swatch" style="background:{}"></span>{}').format(
        colour, render_text(label)
    )


def render_cluster_label(picture: Picture, label: int) -> Markup:
    """A cluster's swatch and name, or the marker of trimmed rows for `label` −1."""
    if label < 0:
        return Markup("× Trimmed")
    return render_swatch(picture.colours[label], picture.format_cluster(label))


def render_badge(label: str, severity: Severity) -> Markup:
    return Markup('<span class="tw-badge tw-{}">{}</span>').format(severity, label)


def render_bar(label: str, fraction: float, severity: Severity = "neutral") -> Markup:
    """A label before a horizontal bar that is filled to `fraction`."""
    return Markup('{}<span class="tw-bar tw-{}" style="--tw-fraction:{:.0%}"></span>').format(
        label, severity, np.nan_to_num(fraction).clip(0, 1)
    )


def render_table(header: Sequence[Any], rows: Iterable[Sequence[Any]]) -> Markup:
    """A scrollable table."""
    head = "".join(f"<th>{render_text(cell)}</th>" for cell in header)
    body = "".join(
        "<tr>" + "".join(f"<td>{render_text(cell)}</td>" for cell in row) + "</tr>" for row in rows
    )
    return Markup(
        '<div class="tw-table" tabindex="0">'
        f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>"
    )
