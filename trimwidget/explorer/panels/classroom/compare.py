"""Plain k-means beside the explorer's fit, with editable rows and example scenes."""

from typing import Any

import ipywidgets as w
import traitlets as t

from ....datasets.scenes import PLAIN_KMEANS, SCENES, Scene
from ...plots.scatter import ScatterView
from ...plots.summary import Summary
from ...state import State
from ...state.analysis import Analysis
from ...state.linked import make_linked_state, synchronize_state
from ...state.table import TableState
from ...widgets.helpers import make_row, set_traits_silently, set_visible
from ...widgets.markup import render_note, render_text
from ...widgets.view import View
from .editor import Editor

_USER_DATA_TITLE = "Your data"
_HINT = (
    "Choose Move, Add or Delete above either picture. A point can be dragged past the edge. Edits "
    "change the explorer's copy and its exports, never your own table."
)


class Compare(View):
    """The scenes, the editing tools, and a non-robust fit to compare with the main one."""

    def __init__(self, state: State) -> None:
        super().__init__(state, "tw-classroom", "tw-compare")
        self.editor = Editor(state)
        self.linked_state = make_linked_state(state, self._get_comparison_settings())
        self.scatter, self.summary = ScatterView(self.linked_state), Summary(self.linked_state)
        self.scene = w.Dropdown(description="Scene", options=[_USER_DATA_TITLE, *SCENES])
        self.scene.add_class("tw-scene")
        self.undo_button = self.make_button("Undo", self.editor.undo, "Undo the last edit")
        self.restore_button = self.make_button("Restore", self.editor.restore, "Undo every edit")
        self.sentence = w.HTML().add_class("tw-sentence")
        self.title = w.HTML().add_class("tw-comparison-title")
        self._user_analysis: Analysis | None = None
        self._tool_link = t.link((state, "tool"), (self.linked_state, "tool"))
        self.children = [
            make_row(self.scene, self.undo_button, self.restore_button),
            *(self.sentence, self.title, self.scatter, self.summary),
        ]
        self.on_input(self.scene, self.load_scene)
        self.watch(self._refresh, "prepared", "plane", "method", "k", "alpha", "c", "options")
        self._update_tools()

    def load_scene(self, title: str) -> None:
        """Switch to a scene, or back to the user's analysis."""
        state = self.state
        if self._get_scene() is None:
            self._user_analysis = Analysis.from_state(state)
        if title != _USER_DATA_TITLE:
            table = TableState.from_frame(SCENES[title].data(), scale="none")
            state.set_table(table, SCENES[title].settings | {"random_state": 0})
        elif self._user_analysis is not None:
            self._user_analysis.apply_to(state)
        else:
            self._refresh()

    def close(self) -> None:
        if self.comm is not None:
            self.visible = False
            self._tool_link.unlink()
            self.linked_state.close()
        super().close()

    def _get_scene(self) -> Scene | None:
        return SCENES.get(str(self.state.prepared.frame.attrs.get("scene")))

    def _get_comparison_settings(self) -> dict[str, Any]:
        scene = self._get_scene()
        return self.state.settings | (scene.contrast if scene else PLAIN_KMEANS)

    def _refresh(self) -> None:
        scene, is_univariate = self._get_scene(), self.state.data.p == 1
        set_traits_silently(self.scene, value=scene.title if scene else _USER_DATA_TITLE)
        hint = "Moving points needs two columns: choose a scene." if is_univariate else _HINT
        self.sentence.value = render_text(scene.sentence) if scene else render_note(hint)
        self.title.value = render_text(scene.contrast_name if scene else "Plain k-means")
        self.undo_button.disabled = not self.state.table.undo_stack
        self.restore_button.disabled = not self.state.table.is_edited
        if not is_univariate:
            synchronize_state(self.linked_state, self.state, self._get_comparison_settings())
        for widget in (self.title, self.scatter, self.summary):
            set_visible(widget, not is_univariate)

    @t.observe("visible")
    def _update_tools(self, change: Any = None) -> None:
        tools: dict[str, Any] = self.editor.tools if self.visible else {}
        self.state.tools = self.linked_state.tools = tools
        if self.visible:
            self.state.tool = "move"
