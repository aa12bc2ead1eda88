"""The JavaScript modules and stylesheets in js/."""

from functools import cache
from pathlib import Path
from typing import Any
from weakref import WeakSet

import anywidget
import traitlets as t

from ..state import State
from .helpers import close_widgets

_PACKAGE_DIRECTORY = Path(__file__).parents[2]
# A wheel holds js/ as static/; an editable install reads the repository's directory.
_ASSET_DIRECTORY = (
    _PACKAGE_DIRECTORY / "static"
    if (_PACKAGE_DIRECTORY / "static").is_dir()
    else _PACKAGE_DIRECTORY.parent / "js"
)
_STYLED_STATES: WeakSet[State] = WeakSet()


@cache
def read_assets(*names: str) -> str:
    """The named files, concatenated: an anywidget module cannot import sibling modules."""
    return "\n".join((_ASSET_DIRECTORY / name).read_text(encoding="utf-8") for name in names)


def make_module_trait(*names: str) -> Any:
    """A widget's `_esm`, from files of which the last exports `defineWidget(...)`."""
    return t.Unicode(read_assets("define-widget.js", *names)).tag(sync=True)


class _Stylesheet(anywidget.AnyWidget):
    """Adds every stylesheet to the page when it is created, without being displayed."""

    _esm = t.Unicode("export default {};").tag(sync=True)
    _css = t.Unicode(
        read_assets(*sorted(path.name for path in _ASSET_DIRECTORY.glob("*.css")))
    ).tag(sync=True)


def ensure_stylesheet(state: State) -> None:
    """Create one stylesheet widget for all views of `state`, to be closed with it."""
    if state not in _STYLED_STATES:
        _STYLED_STATES.add(state)
        stylesheet = _Stylesheet()
        state.observe(lambda change: close_widgets(stylesheet), "is_closed")
