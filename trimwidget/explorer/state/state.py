"""The facade through which views and controls read, observe and change the state."""

from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, Self, Unpack

import numpy as np
import pandas as pd
import traitlets as t
from traitlets.utils.bunch import Bunch

from ... import datasets
from ..._utils.validation import check_integer
from ...fit import Fit
from ...models import Family
from ...models.categorical.family import add_discrete_columns
from ...models.options import Option
from ...preprocessing.scale_choice import Scale
from ...tables import Prepared, as_frame
from ...tables.preparation import DEFAULT_MISSING, ColumnTypes, MissingCodes
from ...tables.results import append_columns, tabulate_fit
from ..formatting import format_error
from .executor import schedule_expiry
from .fit import FitState
from .methods import METHODS
from .picture import Picture
from .settings import DEFAULT_SETTINGS, OPTION_DEFAULTS, get_estimator_parameters, make_estimator
from .suggestion import SuggestionState, make_proposal_picture
from .table import ROW_CHANGE_LABELS, TableArguments, TableState
from .traits import StateTraits, forward_notifications, notify_changes
from .view import ViewState

_MAX_PROPOSAL_RANK = 2
_TABLE_TRAITS = ("table", "prepared", "data", *TableArguments.__annotations__)


class State(StateTraits):
    """A `TableState`, `FitState`, `ViewState` and `SuggestionState`, with the traits of all four.

    It takes the arguments of `explore`. `data` may also be another state's `table`, and
    `picture` a settled picture of it with these settings, which is displayed without a search.

    >>> state = State(k=2)
    >>> state.alpha = 0.1
    >>> state.wait().fit.n_trimmed
    28
    """

    is_dragging = False  # True while a slider's move is being handled

    def __init__(
        self,
        data: Any = None,
        *,
        columns: Iterable[Hashable] | None = None,
        column_types: ColumnTypes = None,
        scale: Scale = "auto",
        weight: Hashable | None = None,
        missing: str = DEFAULT_MISSING,
        missing_codes: MissingCodes = "auto",
        auto_suggest: bool = False,
        fit_state: FitState | None = None,
        picture: Picture | None = None,
        **settings: Any,
    ) -> None:
        super().__init__()
        self.fit_state = fit_state or FitState()
        is_automatic = isinstance(settings.get("k"), str) and settings["k"] == "auto"
        if is_automatic:
            del settings["k"]
        self.fit_state.update(**settings)
        self.suggestion_state = SuggestionState()
        self.auto_suggest, self._initial_settings = auto_suggest, self.settings
        self._is_awaiting_proposal = self._is_applying_settings = False
        needs_proposal = auto_suggest and data is not None and picture is None
        if not isinstance(data, TableState):
            frame = as_frame(datasets.geyser2() if data is None else data)
            data = TableState.from_frame(
                frame, columns, scale, weight, missing, missing_codes, column_types
            )
        self._table: TableState = data
        self._input_error: Exception | None = None
        self.view_state = ViewState(data, self.fit_state)
        forward_notifications(self.fit_state, self)
        forward_notifications(self.view_state, self)
        forward_notifications(self.suggestion_state, self)
        self.fit_state.observe(self._on_setting_change, [*DEFAULT_SETTINGS, "options"])
        self.suggestion_state.observe(self._on_suggestion_progress, "suggestion_progress")
        self.suggestion_state.observe(self._on_preliminary_suggestion, "preliminary_suggestion")
        if is_automatic:
            self.apply_suggestion()
            self.update(**settings)
            if data.scale not in ("auto", self.scale):
                self.scale = data.scale
        else:
            self.fit_state.set_table(data, picture=picture)
            if needs_proposal:
                self._request_first_proposal()

    @property
    def state(self) -> Self:
        """Itself, as `StateTraits` requires."""
        return self

    @property
    def settings(self) -> dict[str, Any]:
        """method, k, alpha, c, effort, random_state and the options that have been set."""
        return self.fit_state.settings

    @property
    def parameters(self) -> dict[str, Any]:
        """The constructor arguments of the current estimator."""
        return get_estimator_parameters(self.settings)

    @property
    def family(self) -> Family:
        """The model for the current settings and rows, which declares its capabilities."""
        estimator, data = self.make_estimator(), self.data
        family = estimator.check_settings().adapt_to(data)
        if data.numeric_count or not family.has_density:
            return family
        # With categorical columns alone, a model has neither a constraint nor skewness.
        return add_discrete_columns(estimator._make_family_for(data, ()).adapt_to(data), data)

    @property
    def applicable_options(self) -> list[Option]:
        """The options of the current estimator that apply to its parameters and the columns."""
        parameters, schema = self.parameters, self.prepared.schema
        return [
            option
            for option in METHODS[self.method].estimator.options
            if option.is_applicable(parameters)
            and (not option.column_types or schema.has_type(*option.column_types).any())
        ]

    @property
    def settled_picture(self) -> Picture | None:
        """The picture, if it is final for the current table and settings."""
        return self.fit_state.settled_picture

    @property
    def model(self) -> Any:
        """The settled fit as a fitted estimator, whose methods take rows in the original units."""
        return self.wait().to_model()

    @property
    def proposal_rank(self) -> int | None:
        """The rank of the proposal whose fit is displayed, if any."""
        proposals = self.suggestion.proposals if self.suggestion and self.picture else ()
        fit = self.picture and self.picture.fit
        return next((rank for rank, one in enumerate(proposals) if one.fit is fit), None)

    def request_suggestion(self) -> None:
        """Start the search for proposals in the background, unless `suggestion` is up to date."""
        self.suggestion_state.request(self._table, self.random_state)

    def apply_suggestion(self, rank: int = 0) -> None:
        """Display the fit of a proposal, with its settings and scaling. It waits for the search."""
        check_integer("rank", rank, 0, _MAX_PROPOSAL_RANK)
        self._is_awaiting_proposal = False
        self.request_suggestion()
        proposals = (self.suggestion or self.suggestion_state.wait()).proposals
        if rank >= len(proposals):
            raise ValueError(
                f"rank={rank} is not valid: this table has {len(proposals)} distinct proposal(s)."
            )
        self._show_proposal(proposals[rank])

    def make_estimator(self, **overrides: Any) -> Any:
        """An unfitted estimator for the current settings, with `overrides` applied."""
        return make_estimator(self.settings | overrides)

    def update(self, **settings: Any) -> None:
        """Change settings or options with one refit. An invalid value changes nothing."""
        self.fit_state.update(**settings)

    def show_fit(self, fit: Fit, **settings: Any) -> None:
        """Apply `settings`, and display this `fit` of `data` without a search."""
        self.fit_state.show_fit(fit, **settings)

    def refit(self) -> None:
        """Request the search's fit, as every change of a setting does."""
        self.fit_state.refit()

    def load(self, data: Any = None, **arguments: Unpack[TableArguments]) -> None:
        """Switch to other data, columns, scaling, weights or handling of missing cells.

        Omitted arguments keep their values, or return to their defaults if `data` is given. A
        table that the current settings cannot fit raises `ValueError` and changes nothing.
        """
        is_new = data is not None
        if is_new:
            table = TableState.from_frame(as_frame(data), **arguments)
        else:
            table = self._table.reprepare(**arguments)
        if is_new and self.auto_suggest:  # the previous table's proposal does not apply
            make_estimator(self._initial_settings).check_data(table.data)
            self._set_table_automatically(table, self._initial_settings)
            self._request_first_proposal()
        else:
            self.make_estimator().check_data(table.data)
            self.set_table(table)

    def edit(
        self, prepared: Prepared, row_changes: np.ndarray | None = None, *, amend: bool = False
    ) -> None:
        """Replace the rows, keeping columns and scaling. See `TableState.apply_edit`."""
        self.set_table(self._table.apply_edit(prepared, row_changes, amend=amend))

    def set_table(
        self,
        table: TableState,
        settings: dict[str, Any] | None = None,
        picture: Picture | None = None,
    ) -> None:
        """Switch to `table` and `settings` before any observer is notified.

        A settled `picture` of that table with those settings is displayed without a search.
        """
        with self.hold_trait_notifications(), notify_changes(self, _TABLE_TRAITS):
            self._table, self._is_awaiting_proposal = table, False
            self.suggestion_state.discard_if_stale(table, self.random_state)
            self.view_state.set_table(table)
            self.fit_state.set_table(table, settings, picture)

    def wait(self) -> Picture:
        """Block until the fit has settled, and return its picture or raise its exception."""
        return self.fit_state.wait()

    def to_frame(self, *, imputed: bool = False) -> pd.DataFrame:
        """The input table with the settled fit's `cluster`, `trimmed` and posterior columns.

        See `tabulate_fit` for `imputed`. After edits, a last column `edited` marks the rows that
        were moved or added.
        """
        picture = self.wait()
        frame = tabulate_fit(picture.prepared, picture.fit, picture.cluster_names, imputed=imputed)
        if self._table.is_edited:
            changes = np.array(ROW_CHANGE_LABELS)[self._table.revision.row_changes]
            frame = append_columns(frame, {"edited": changes})
        return frame

    @contextmanager
    def report_errors(self) -> Iterator[None]:
        """Display exceptions in the status line, as those of widget handlers are not shown."""
        try:
            yield
        except Exception as error:
            self.error = format_error(error)

    @contextmanager
    def report_input_errors(self) -> Iterator[None]:
        """Like `report_errors` for user input: the message ends at the next input, or expires."""
        self._clear_input_error(self._input_error)
        try:
            yield
        except Exception as error:
            self._input_error, self.error = error, format_error(error)
            schedule_expiry(partial(self._clear_input_error, error))

    def _clear_input_error(self, error: Exception | None) -> None:
        if error is not None and error is self._input_error:
            self._input_error = None
            if self.error == format_error(error):
                self.error = self.fit_state.fit_error

    def close(self) -> None:
        """Stop fitting. The last settled fit can still be read."""
        self.suggestion_state.cancel()
        self.fit_state.close()

    def _set_table_automatically(
        self, table: TableState, settings: dict[str, Any], picture: Picture | None = None
    ) -> None:
        """`set_table`, without counting as the user's change of a setting."""
        self._is_applying_settings = True
        try:
            self.set_table(table, settings, picture)
        finally:
            self._is_applying_settings = False

    def _show_proposal(self, proposal: Any) -> None:
        table, picture = make_proposal_picture(self._table, self.settings, proposal)
        self._set_table_automatically(table, picture.settings, picture)
        self.view_state.show_best_plane()  # as in the proposal's thumbnail

    def _request_first_proposal(self) -> None:
        self.request_suggestion()
        self._is_awaiting_proposal = True

    def _on_setting_change(self, change: Any) -> None:
        self.suggestion_state.discard_if_stale(self._table, self.random_state)
        if not self._is_applying_settings:
            self.auto_suggest = self._is_awaiting_proposal = False

    @t.observe("options")
    def _notify_option_observers(self, change: Any) -> None:
        old, new = OPTION_DEFAULTS | change.old, OPTION_DEFAULTS | change.new
        for name in OPTION_DEFAULTS:
            if old[name] != new[name]:
                self.notify_change(Bunch(change, name=name, old=old[name], new=new[name]))

    def _on_preliminary_suggestion(self, change: Any) -> None:
        if change.new is not None and self._is_awaiting_proposal:
            with self.report_errors():
                self._show_proposal(change.new.proposals[0])
            self._is_awaiting_proposal = True

    def _on_suggestion_progress(self, change: Any) -> None:
        if change.new is None and self._is_awaiting_proposal:  # finished, failed or cancelled
            self._is_awaiting_proposal = False
            if self.suggestion is not None:
                with self.report_errors():
                    self.apply_suggestion()
