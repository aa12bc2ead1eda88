"""Assembles the page from its template, scripts and compressed data."""

import base64
import gzip
import json
from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from string import Template
from typing import Any

from markupsafe import escape

from ....plotting.planes import Plane
from ...controls.sliders import ALPHA, C, K
from ...plots.scatter import SCRIPTS
from ...plots.summary import format_status, get_fit_notes, render_legend
from ...state import State
from ...state.methods import METHODS
from ...state.picture import Picture
from ...widgets.assets import read_assets
from .content import HistogramContent, ScatterContent
from .stops import choose_stops, fit_stops, get_stop_index

_SCRIPTS = (
    "define-widget.js",
    *SCRIPTS,
    "page-axes.js",
    "page-scatter.js",
    "page-histogram.js",
    "page.js",
)


def encode_page(
    state: State,
    tooltip_columns: Iterable[Hashable] = (),
    progress_callback: Callable[[float], None] | None = None,
) -> bytes:
    """The page of the settled fit. By default, progress is reported in the status line."""

    def show_progress(fraction: float) -> None:
        state.activity = f"Building the page… {fraction:.0%}"

    picture = state.wait()
    columns: list[Hashable] = (
        [tooltip_columns] if isinstance(tooltip_columns, str) else list(tooltip_columns)
    )
    try:
        report_progress = progress_callback or show_progress
        return build_page(picture, state.plane, state.outline, report_progress, columns)
    finally:
        state.activity = ""


def build_page(
    picture: Picture,
    plane: Plane | None,
    outline: str,
    report_progress: Callable[[float], None],
    tooltip_columns: list[Hashable] | None = None,
) -> bytes:
    """The page that opens on `picture`. It reads no state, so it can run on any thread."""
    picture = replace(picture, elapsed_seconds=0.0)
    if plane is None and tooltip_columns:
        raise ValueError("tooltip_columns needs a scatter plot, but one column is clustered.")
    content = (
        HistogramContent(picture)
        if plane is None
        else ScatterContent(picture, plane, outline, tooltip_columns or [])
    )
    stops, prepared = choose_stops(picture), picture.prepared
    fits = {
        ",".join(map(str, index)): (
            {"error": result}
            if isinstance(result, str)
            else _describe_fit(result) | content.encode_fit(result)
        )
        for index, result in fit_stops(picture, stops, report_progress)
    }
    sliders = [
        {
            "name": spec.name,
            "label": spec.label,
            "hint": spec.hint,
            "values": [f"{value:g}" for value in stops[spec.name]],
        }
        for spec in (ALPHA, K, C)
    ]
    scaling_note = prepared.scaling.describe(prepared.names, prepared.schema.types)
    notes = [*content.notes, prepared.frame.attrs.get("edits"), scaling_note]
    data = {
        "sliders": sliders,
        "initialIndex": get_stop_index(stops, picture),
        "plot": content.plot,
        "fits": fits,
    }
    page = Template(read_assets("page.html")).substitute(
        title=escape(f"{METHODS[picture.settings['method']].label}: {content.title}"),
        notes=escape(" ".join(filter(None, notes))),
        credit=escape(prepared.frame.attrs.get("credit", "")),
        styles=read_assets("explorer.css", "scatter.css"),
        scripts=read_assets(*_SCRIPTS),
        data=_pack_data(data),
    )
    return page.encode()


def _describe_fit(picture: Picture) -> dict[str, Any]:
    return {
        "legendHtml": render_legend(picture),
        "status": format_status(picture),
        "notes": " ".join(get_fit_notes(picture)),
        "clusters": [[j, picture.colours[j], picture.mention_cluster(j)] for j in picture.clusters],
        "posteriorNote": picture.fit.posterior_note,
    }


def _pack_data(data: dict[str, Any]) -> str:
    """Base64 of the gzip of: JSON, a line feed, and the distinct `bytes` values that it refers to.

    Base64 has no markup characters, so no text in `data` can end the script element.
    """
    spans: dict[bytes, tuple[int, int]] = {}
    buffer = bytearray()

    def refer_to_bytes(content: bytes) -> dict[str, tuple[int, int]]:
        if content not in spans:
            spans[content] = len(buffer), len(content)
            buffer.extend(content)
        return {"$bytes": spans[content]}

    text = json.dumps(data, separators=(",", ":"), allow_nan=False, default=refer_to_bytes)
    return base64.b64encode(gzip.compress(text.encode() + b"\n" + buffer, 6, mtime=0)).decode()
