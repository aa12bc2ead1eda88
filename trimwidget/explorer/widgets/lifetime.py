"""Garbage collection of views that a notebook no longer displays or refers to.

ipywidgets keeps every open widget alive, and IPython keeps every cell's result, so rerunning a cell
would keep the previous explorer and its table. After each cell that creates an explorer or replaces
its output, those references are dropped for one garbage collection, and then restored for the
widgets that the user's own references kept alive.
"""

import gc
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary, WeakSet, ref

import ipywidgets as w
from IPython import get_ipython
from ipywidgets.widgets.widget import _instances

from ..state import State
from .helpers import iter_subwidgets

_RECENT_RESULT_NAMES = ("_", "__", "___")


@dataclass
class _Usage:
    widgets: WeakSet[w.Widget] = field(default_factory=WeakSet)
    request_by_cell: dict[str | None, str | None] = field(default_factory=dict)  # of each display
    needs_collection: bool = True


_USAGE_BY_STATE: WeakKeyDictionary[State, _Usage] = WeakKeyDictionary()


def track_explorer(state: State, explorer: w.Widget) -> None:
    """Close `explorer` once no cell displays a view of `state` and no variable refers to it."""
    shell = get_ipython()
    if shell is not None and hasattr(shell, "kernel"):
        _USAGE_BY_STATE.setdefault(state, _Usage()).widgets.add(explorer)
        shell.events.register("post_run_cell", _collect_unused_explorers)  # idempotent


def record_display(state: State) -> None:
    """Record that the running cell displays a view of `state`."""
    if shell := get_ipython():
        cell_id, request_id = _get_request(shell)
        _USAGE_BY_STATE.setdefault(state, _Usage()).request_by_cell[cell_id] = request_id


def _get_request(shell: Any) -> tuple[str | None, str | None]:
    """The IDs of the running cell, if the frontend sends one, and of its execute request."""
    request = getattr(shell, "parent_header", {})
    return request.get("metadata", {}).get("cellId"), request.get("header", {}).get("msg_id")


def _collect_unused_explorers(result: Any) -> None:
    shell = get_ipython()
    cell_id, request_id = _get_request(shell)
    usages = list(_USAGE_BY_STATE.values())
    for usage in usages:
        if cell_id is not None and usage.request_by_cell.get(cell_id, request_id) != request_id:
            del usage.request_by_cell[cell_id]
            usage.needs_collection = True
    undisplayed = [usage for usage in usages if not usage.request_by_cell]
    if not any(usage.needs_collection for usage in undisplayed):
        return
    references = [reference for usage in undisplayed for reference in _detach_widgets(shell, usage)]
    try:
        gc.collect()  # `Widget.__del__` closes each unreachable widget
    finally:
        for reference in references:
            if (widget := reference()) is not None and widget.comm is not None:
                _instances[widget.model_id] = widget
                widget.comm.on_msg(widget._handle_msg)


def _detach_widgets(shell: Any, usage: _Usage) -> list[ref[w.Widget]]:
    """Drop the references that ipywidgets and IPython hold to the explorers and their parts."""
    usage.needs_collection = False
    pending, widgets = list(usage.widgets), set()
    for explorer in pending:
        _forget_result(shell, explorer)
    while pending:
        widget = pending.pop()
        if widget not in widgets and widget.comm is not None:
            widgets.add(widget)
            del _instances[widget.model_id]
            widget.comm.on_msg(None)
            pending += iter_subwidgets(widget)
            pending += [value for value in vars(widget).values() if isinstance(value, w.Widget)]
    return list(map(ref, widgets))


def _forget_result(shell: Any, widget: w.Widget) -> None:
    """Remove `widget` from IPython's cache of cell results."""
    results = shell.user_ns.get("_oh", {})
    numbers = [number for number, result in results.items() if result is widget]
    for number in numbers:
        del results[number]
    for name in (*_RECENT_RESULT_NAMES, *(f"_{number}" for number in numbers)):
        for namespace in (shell.user_ns, shell.user_ns_hidden, vars(shell.displayhook)):
            if namespace.get(name) is widget:
                namespace[name] = None
