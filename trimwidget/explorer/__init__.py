"""The explorer, and the pieces from which a notebook can build a dashboard of its own."""

from ..plotting.planes import Plane
from .app import Explorer, explore
from .controls.methods import Controls, MethodControls
from .controls.sliders import Sliders
from .panels.clusters.cross_table import CrossTable
from .panels.clusters.matrix import ScatterMatrix
from .panels.clusters.profiles import Profiles
from .panels.clusters.selected_rows import SelectedRows
from .plots.main import MainView
from .plots.one_column import OneColumnView
from .plots.scatter import ScatterView
from .plots.summary import Summary
from .plots.trimming import TrimmingView
from .state import State
from .state.methods import METHODS
from .state.picture import Picture
from .widgets.job import Job
from .widgets.view import View

__all__ = [
    "METHODS",
    "Controls",
    "CrossTable",
    "Explorer",
    "Job",
    "MainView",
    "MethodControls",
    "OneColumnView",
    "Picture",
    "Plane",
    "Profiles",
    "ScatterMatrix",
    "ScatterView",
    "SelectedRows",
    "Sliders",
    "State",
    "Summary",
    "TrimmingView",
    "View",
    "explore",
]
