"""The explorer: controls, main plot and tabs that share one state."""

from collections.abc import Hashable, Iterable
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

import ipywidgets as w
import pandas as pd

from ..preprocessing.scale_choice import Scale
from ..reporting.summary import FitSummary
from ..scoring.new_rows import label_rows
from ..tables.preparation import DEFAULT_MISSING, ColumnTypes, MissingCodes
from ..tables.results import predict_clusters
from .controls.methods import Controls
from .export import figure, files, script
from .export.static_preview import StaticPreview, add_static_preview
from .panels.tabs import Tabs
from .plots.main import MainView
from .state import State, reports
from .state.traits import StateTraits, forward_notifications
from .widgets.lifetime import record_display, track_explorer
from .widgets.view import View

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Explorer(View, StateTraits):
    """The complete explorer for a `State`; `explore` creates both.

    It has every trait of the state: the settings, the estimators' options, `columns`, `scale`,
    `weight`, `projection`, `axes`, `selection` and `cluster_names` can be set, linked and observed.
    """

    def __init__(self, state: State) -> None:
        super().__init__(state, "tw-explorer")
        self._state_observer = forward_notifications(state, self)
        self.view, self.tabs = MainView(state), Tabs(state)
        self.controls = Controls(
            state, self.tabs.open_gaussian_comparison, lambda: self.tabs.select("Choose", "Suggest")
        )
        self._static_preview = StaticPreview(state)
        self.children = [w.Box([self.controls, self.view, self.tabs], _dom_classes=("tw-grid",))]
        track_explorer(state, self)

    @property
    def model(self) -> Any:
        """The settled fit as a fitted estimator, whose methods take rows in the original units."""
        return self.state.model

    def wait(self) -> Self:
        """Block until the fit has settled; raise its exception if it failed."""
        self.state.wait()
        return self

    def apply_suggestion(self, rank: int = 0) -> Self:
        """Move to a proposal of Suggest: its settings, its scaling and the fit that was scored.

        It blocks until the proposals are found. `rank` is 0 for the best, up to 2.
        """
        self.state.apply_suggestion(rank)
        return self

    def to_frame(self, *, imputed: bool = False) -> pd.DataFrame:
        """The input table with `cluster`, `trimmed` and the posteriors of the settled fit.

        With `imputed`, further columns hold conditional means for missing and trimmed cells.
        """
        return self.state.to_frame(imputed=imputed)

    def summary(self, share_of: Hashable | None = None) -> FitSummary:
        """What was fitted to which rows and columns, and how the clusters differ.

        `share_of` names a column, of which the trimmed rows' share is reported.
        """
        picture = self.state.wait()
        description = reports.describe_picture(picture, self.state.table)
        share_of = reports.get_share_column(self.state, description, share_of)
        return reports.summarize_picture(picture, description, share_of)

    def describe_clusters(self) -> pd.DataFrame:
        """Observed statistics of every column, by cluster; see `trimwidget.describe_clusters`."""
        return reports.tabulate_picture(self.state.wait(), self.state.table)

    def describe_method(self) -> str:
        """A methods paragraph on the settled fit, followed by its references."""
        return reports.describe_method(self.state)

    def list_trimmed_cells(self) -> pd.DataFrame:
        """The cells that `cell_alpha` trims, by the table's index, the most deviant first.

        The columns are `column`, `observed` and `expected`, in the original units, and `cluster`.
        """
        return reports.tabulate_trimmed_cells(self.state.wait())

    def predict(self, new_rows: Any) -> pd.Series:
        """The clusters of new rows in the original units: −1 if trimmed, missing if empty.

        A table is matched by column name; an (m, p) array holds the clustered columns in order.
        """
        return predict_clusters(self.model, new_rows)

    def label_rows(self, table: Any) -> pd.DataFrame:
        """A table or file of new rows with the result columns of `to_frame`, without a refit.

        A `FitWarning` reports unknown levels, and a trimmed fraction far above alpha.
        """
        return label_rows(self.model, table)

    def to_code(self, data: str | None = None) -> str:
        """A script whose `model` and `result` equal this explorer's `model` and `to_frame()`.

        It reads the same file or variable, unless `data` gives an expression for the table.
        """
        return script.to_code(self.state.wait(), data)

    def to_figure(self) -> "Figure":  # noqa: UP037 (unquoted, `inspect.signature` would fail)
        """The settled fit as a matplotlib figure, in the displayed plane and colours."""
        return figure.to_figure(self.state)

    def save(
        self,
        path: str | PathLike[str],
        what: str | None = None,
        *,
        overwrite: bool = False,
        **options: Any,
    ) -> Path:
        """Save the labelled table (.csv, .xlsx), the parameters (.json) or the figure.

        A figure is .png, .svg or .pdf. With `what="parameters"`, a .csv or .xlsx file gets a row
        for each cluster instead; `what="imputed"` adds imputed columns to the labelled table.

        A .trimwidget file holds the whole analysis, for `load`. An .html file is a standalone
        interactive page; it takes `tooltip_columns` and `progress_callback`.

        `what="report"` gives a printable .html report, or the description as .xlsx. Both take
        `share_of`, as `summary` does, and hold no rows unless `include_rows` is true. The .html
        report also takes `title` and `max_columns`.

        An existing table file that lacks the result columns is replaced only with `overwrite`.
        """
        self.state.wait()
        self.tabs.record_checks()
        return files.save(self.state, path, what, overwrite=overwrite, **options)

    def close(self) -> None:
        """Stop fitting, and close every widget. `model` and `to_frame` still work."""
        if self.comm is not None:
            self.state.unobserve(self._state_observer)
            self._static_preview.close()
            self.state.close()
        super().close()

    def _ipython_display_(self) -> None:
        record_display(self.state)
        self._static_preview.show(self)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        return add_static_preview(super()._repr_mimebundle_(**options), self.state)

    def __repr__(self) -> str:
        return f"Explorer(method={self.method!r}, k={self.k}, alpha={self.alpha:g}, c={self.c:g})"


def explore(
    data: Any = None,
    *,
    columns: Iterable[Hashable] | None = None,
    column_types: ColumnTypes = None,
    method: str | None = None,
    k: int | Literal["auto"] = 3,
    alpha: float | None = None,
    c: float | None = None,
    scale: Scale = "auto",
    weight: Hashable | None = None,
    missing: str = DEFAULT_MISSING,
    missing_codes: MissingCodes = "auto",
    random_state: int = 0,
    auto_suggest: bool = False,
    **options: Any,
) -> Explorer:
    """A live robust clustering of an array, a data frame, a Series or a file.

    Without `data` it shows Old Faithful. `columns` are those to cluster, by default every
    measurement, and `weight` names a column of frequencies. `scale` is "auto", "none", "robust",
    "standard", "log", a `Scaling`, or a dictionary from column name to "none", "log" or "asinh",
    which precedes robust scaling. `missing` and `missing_codes` are as in `tables.prepare`.
    Further keywords, such as `covariance_type`, `cell_alpha`, `effort` or `penalty`, go to the
    methods that have them.

    The defaults are method="tclust", alpha=0.05 and c=12. With k="auto" the explorer opens on the
    first proposal of Suggest, which chooses every setting that is not given. With `auto_suggest`,
    each newly loaded table moves to its first proposal in the background, until a setting is
    changed.

    >>> explorer = explore(k=2, alpha=0.1)
    >>> int(explorer.to_frame()["trimmed"].sum())
    28
    """
    optional = {"method": method, "alpha": alpha, "c": c}
    settings: dict[str, Any] = {
        name: value for name, value in optional.items() if value is not None
    }
    settings |= {"k": k, "random_state": random_state, "auto_suggest": auto_suggest}
    settings |= {"missing": missing, "missing_codes": missing_codes, "column_types": column_types}
    return Explorer(State(data, columns=columns, scale=scale, weight=weight, **settings, **options))
