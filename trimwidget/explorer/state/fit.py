"""The settings, and the fit that follows them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import traitlets as t

from ..._utils.cluster_names import ClusterNames, check_cluster_names
from ...fit import Fit
from ..formatting import format_error
from .naming import NameMatcher
from .picture import Picture
from .scheduler import FitScheduler
from .settings import DEFAULT_SETTINGS, check_setting
from .table import TableState
from .traits import DerivedTrait, notify_changes

_NO_NAMES: ClusterNames = frozendict()


class FitState(t.HasTraits):
    """Settings and the picture of their fit.

    With `auto_refit=False` it never searches, and displays only the fits passed to `show_fit`.
    `postprocess` transforms each picture before it is displayed.
    """

    method: Any = t.Any(DEFAULT_SETTINGS["method"])
    k: Any = t.Any(DEFAULT_SETTINGS["k"])
    alpha: Any = t.Any(DEFAULT_SETTINGS["alpha"])
    c: Any = t.Any(DEFAULT_SETTINGS["c"])
    effort: Any = t.Any(DEFAULT_SETTINGS["effort"])
    random_state: Any = t.Any(DEFAULT_SETTINGS["random_state"])
    options = t.Dict()  # other estimator parameters; each method uses those that it has

    picture = t.Instance(Picture, allow_none=True)  # None until a table's first fit
    pinned_picture = t.Instance(Picture, allow_none=True)
    # By the cluster numbers of `picture`. An assignment waits for the settled fit, and names that.
    cluster_names: Any = DerivedTrait(
        lambda state: state.picture.cluster_names if state.picture else _NO_NAMES,
        lambda state, names: state.name_clusters(state.wait(), names),
    )
    busy = t.Bool(False)  # a search is pending or running
    activity = t.Unicode()  # progress message of a slow search or of compilation
    error = t.Unicode()
    is_closed = t.Bool(False)

    def __init__(
        self,
        *,
        auto_refit: bool = True,
        postprocess: Callable[[Picture], Picture] = lambda picture: picture,
    ) -> None:
        super().__init__()
        self._auto_refit, self._postprocess = auto_refit, postprocess
        self._scheduler = FitScheduler(
            self._on_picture, self._on_activity, self._on_error, self._assign_names
        )
        self._table: TableState | None = None
        self._exception: Exception | None = None
        self._is_suspended = False
        self._name_matcher: NameMatcher | None = None
        self.pinned_table: TableState | None = None  # of `pinned_picture`, if known

    @property
    def settings(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in DEFAULT_SETTINGS} | self.options

    @property
    def settled_picture(self) -> Picture | None:
        return None if self.busy or self._exception else self.picture

    @property
    def fit_error(self) -> str:
        """The message of the last search if it failed, or an empty string."""
        return format_error(self._exception) if self._exception else ""

    def update(self, **settings: Any) -> None:
        """Change settings or options with one refit. An invalid value changes nothing."""
        changes = {
            name: check_setting(name, settings.pop(name))
            for name in DEFAULT_SETTINGS
            if name in settings
        }
        if settings:
            changes["options"] = check_setting("options", self.options | settings)
        with self._batch_changes():
            for name, value in changes.items():
                setattr(self, name, value)

    def replace_settings(self, settings: dict[str, Any]) -> None:
        """Like `update`, but options that are not in `settings` return to their defaults."""
        with self._batch_changes():
            self.options = {}
            self.update(**settings)

    def set_table(
        self,
        table: TableState,
        settings: dict[str, Any] | None = None,
        picture: Picture | None = None,
    ) -> None:
        """Fit `table`, or display the given settled `picture` of it.

        After an edit, the picture remains as the next fit's warm start.
        """
        with self._suspend_refits():
            if settings is not None:
                self.replace_settings(settings)
            previous, self._table = self._table, table
            if previous is None or not table.is_version_of(previous):
                self._scheduler.reset()
                with notify_changes(self, ["cluster_names"]):
                    self.picture, self.error = None, ""
            if previous is not None and not table.has_same_source(previous):
                self.pinned_picture = self._name_matcher = None
            if picture is not None and picture.cluster_names:
                self._name_matcher = NameMatcher(picture)
        if picture is None:
            self.refit()
        else:
            self._scheduler.show_picture(table, picture)

    def name_clusters(self, picture: Picture, names: Any) -> None:
        """Replace all names by `names`, whose keys are clusters of the displayed `picture`."""
        names = check_cluster_names(names, picture.fit.k)
        picture = replace(picture, cluster_names=names)
        self._name_matcher = NameMatcher(picture) if names else None
        with notify_changes(self, ["cluster_names"]):
            self.picture = picture

    def pin(self, table: TableState | None, picture: Picture | None) -> None:
        """Set `pinned_picture` to a picture of `table`, which need not be the current one."""
        self.pinned_table, self.pinned_picture = table, picture

    def show_fit(self, fit: Fit, **settings: Any) -> None:
        """Apply `settings`, and display `fit` as their settled fit without a search."""
        assert self._table is not None
        with self._suspend_refits():
            self.update(**settings)
        self._scheduler.show_fit(self._table, self.settings, fit)

    def refit(self) -> None:
        """Request the search's fit for the current table and settings."""
        if self._table and self._auto_refit and not (self._is_suspended or self.is_closed):
            self._exception = None
            self.busy = True
            self._scheduler.request_fit(self._table, self.settings)

    def wait(self) -> Picture:
        """Block until the fit has settled, and return its picture or raise its exception."""
        if self.is_closed and self.busy:
            raise RuntimeError("The explorer was closed before its fit had settled.")
        while self.busy:  # an observer of one picture may request another
            self._scheduler.wait()
        if self._exception is not None:
            raise self._exception
        assert self.picture is not None
        return self.picture

    def close(self) -> None:
        self.is_closed = True
        self._scheduler.reset()

    @contextmanager
    def _suspend_refits(self) -> Iterator[None]:
        was_suspended, self._is_suspended = self._is_suspended, True
        try:
            yield
        finally:
            self._is_suspended = was_suspended

    @contextmanager
    def _batch_changes(self) -> Iterator[None]:
        old_settings = self.settings
        with self._suspend_refits():
            yield
        if self.settings != old_settings:
            self.refit()

    @t.validate(*DEFAULT_SETTINGS, "options")
    def _validate_setting(self, proposal: Any) -> Any:
        return check_setting(proposal.trait.name, proposal.value)

    @t.observe(*DEFAULT_SETTINGS, "options")
    def _on_setting_change(self, change: Any) -> None:
        self.refit()

    @t.observe("pinned_picture")
    def _store_pinned_table(self, change: Any) -> None:
        prepared = change.new and change.new.prepared
        tables = (self._table, self.pinned_table)
        self.pinned_table = next(
            (table for table in tables if table and table.prepared is prepared), None
        )

    def _assign_names(self, picture: Picture) -> Picture:
        if self._name_matcher is not None:
            return self._name_matcher.assign_names(picture)
        # A restored picture may have names that were removed since.
        return replace(picture, cluster_names=_NO_NAMES) if picture.cluster_names else picture

    def _on_picture(self, picture: Picture) -> None:
        self._exception = None
        with notify_changes(self, ["cluster_names"]), self.hold_trait_notifications():
            self.picture, self.busy = self._postprocess(picture), not picture.settled
            self.activity = self.error = ""

    def _on_activity(self, activity: str) -> None:
        if self.busy:
            self.activity = activity

    def _on_error(self, error: Exception) -> None:
        self._exception = error
        with self.hold_trait_notifications():
            self.busy, self.activity, self.error = False, "", format_error(error)
