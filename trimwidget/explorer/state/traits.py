"""The traits of `State` and `Explorer`. Each exposes a value that a part of the state stores."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from operator import attrgetter
from typing import Any

import traitlets as t
from numpy.typing import ArrayLike
from traitlets.utils.bunch import Bunch

from ...data import Data
from ...model_selection import Suggestion
from ...plotting.planes import Plane
from ...preprocessing.scale_choice import Scale
from ...tables import Prepared
from ...tables.preparation import ColumnTypes, MissingCodes
from .picture import Picture
from .settings import OPTION_DEFAULTS
from .table import TableState


class DerivedTrait[Get, Set = Get](t.TraitType[Get, Set]):
    """An observable property: `getter(owner)` and, unless read-only, `setter(owner, value)`."""

    name: str

    def __init__(
        self, getter: Callable[[Any], Get], setter: Callable[[Any, Set], None] | None = None
    ) -> None:
        super().__init__(read_only=setter is None)
        self._getter, self._setter = getter, setter

    def get(self, obj: Any, cls: Any = None) -> Get:
        return self._getter(obj)

    def set(self, obj: Any, value: Set) -> None:
        # `hold_trait_notifications` assigns each changed trait its current value on exit.
        if self._setter is not None and value is not self._getter(obj):
            self._setter(obj, value)


class _Delegate[Get, Set = Get](DerivedTrait[Get, Set]):
    """The trait of the same name on the state's attribute `part`."""

    def __init__(self, part: str) -> None:
        get_part = attrgetter(f"state.{part}")
        super().__init__(
            lambda owner: getattr(get_part(owner), self.name),
            lambda owner, value: setattr(get_part(owner), self.name, value),
        )


class _Option[Value](DerivedTrait[Value, Value]):
    """An estimator parameter in `options`."""

    def __init__(self) -> None:
        super().__init__(
            lambda owner: owner.options.get(self.name, OPTION_DEFAULTS[self.name]),
            lambda owner, value: owner.state.update(**{self.name: value}),
        )


class _LoadArgument[Get, Set = Get](DerivedTrait[Get, Set]):
    """An argument of `State.load`, whose value is the table's attribute at `path`."""

    def __init__(self, path: str) -> None:
        super().__init__(
            attrgetter(f"table.{path}"), lambda owner, value: owner.state.load(**{self.name: value})
        )


class _Unsupported[Value](DerivedTrait[Value, Value]):
    """An estimator parameter whose assignment raises an error that states `remedy`."""

    def __init__(self, remedy: str) -> None:
        def reject(owner: Any, value: Value) -> None:
            raise AttributeError(f"{self.name} cannot be set on an explorer. {remedy}")

        super().__init__(lambda owner: owner.state.parameters[self.name], reject)


class StateTraits(t.HasTraits):
    """The traits of the `State` in the attribute `state`. The class of each part documents them."""

    table = DerivedTrait[TableState](attrgetter("state._table"))
    prepared = DerivedTrait[Prepared](attrgetter("table.prepared"))
    data = DerivedTrait[Data](attrgetter("table.data"))
    columns = _LoadArgument[tuple[str, ...], Iterable[Hashable] | None]("prepared.names")
    column_types = _LoadArgument[Mapping[str, str], ColumnTypes]("column_types")
    scale = _LoadArgument[Scale]("scale")
    weight = _LoadArgument[str | None, Hashable]("prepared.weight")
    missing = _LoadArgument[str]("missing")
    missing_codes = _LoadArgument[MissingCodes]("missing_codes")

    method = _Delegate[str]("fit_state")
    k = _Delegate[int]("fit_state")
    alpha = _Delegate[float]("fit_state")
    c = _Delegate[float]("fit_state")
    effort = _Delegate[str]("fit_state")
    random_state = _Delegate[int]("fit_state")
    options = _Delegate[dict[str, Any]]("fit_state")
    picture = _Delegate[Picture | None]("fit_state")
    pinned_picture = _Delegate[Picture | None]("fit_state")
    cluster_names = DerivedTrait[Mapping[int, str]](
        lambda owner: owner._get_cluster_names(),
        lambda owner, names: setattr(owner.state.fit_state, "cluster_names", names),
    )
    busy = _Delegate[bool]("fit_state")
    activity = _Delegate[str]("fit_state")
    error = _Delegate[str]("fit_state")
    is_closed = _Delegate[bool]("fit_state")

    c_shape = _Option[float | None]()
    cell_alpha = _Option[float]()
    constraint = _Option[str]()
    covariance_type = _Option[str]()
    equal_weights = _Option[bool]()
    fractional = _Option[bool]()
    huber_scale = _Option[float]()
    n_jobs = _Option[int | None]()
    penalty = _Option[str | float | Callable[[Any], Any]]()
    q = _Option[int]()
    skewness = _Option[str]()
    n_clusters = _Unsupported[int]("Set k instead.")
    init = _Unsupported[None]("Pass a fit to state.show_fit instead.")

    selection = _Delegate[list[int], ArrayLike]("view_state")
    highlighted_rows = _Delegate[list[int], ArrayLike]("view_state")
    picked_row = _Delegate[int | None]("view_state")
    projection = _Delegate[str]("view_state")
    axes = _Delegate[tuple[int, int], Iterable[int | str]]("view_state")
    plane = _Delegate[Plane | None]("view_state")
    viewport = _Delegate[tuple[float, ...] | None]("view_state")
    shows_all_rows = _Delegate[bool]("view_state")
    is_pointer_down = _Delegate[bool]("view_state")
    outline = _Delegate[str]("view_state")
    trimming_plot = _Delegate[bool]("view_state")
    colour_column = _Delegate[str | None]("view_state")
    posterior_colour_index = _Delegate[int | None]("view_state")
    posterior_map = _Delegate[bool]("view_state")
    tools = _Delegate[dict[str, tuple[str, Callable[[Any], None]]]]("view_state")
    tool = _Delegate[str]("view_state")

    suggestion = _Delegate[Suggestion | None]("suggestion_state")
    preliminary_suggestion = _Delegate[Suggestion | None]("suggestion_state")
    suggestion_progress = _Delegate[float | None]("suggestion_state")
    suggestion_error = _Delegate[str]("suggestion_state")
    auto_suggest = _Delegate[bool]("suggestion_state")

    state: Any
    _notification_depth = 0

    def notify_change(self, change: Bunch) -> None:
        self._notification_depth += 1
        try:
            super().notify_change(change)
        finally:
            self._notification_depth -= 1

    def _get_cluster_names(self) -> Mapping[int, str]:
        """An explorer waits for the settled fit, whose numbers `to_frame` and an assignment use.

        Observers and a `State` do not wait, as `hold_trait_notifications` reads changed traits.
        """
        state = self.state
        if self is not state and state.busy and not (self._notification_depth or state.is_closed):
            state.wait()
        return state.fit_state.cluster_names


@contextmanager
def notify_changes(owner: t.HasTraits, names: Iterable[str]) -> Iterator[None]:
    """Notify the observers of the named derived traits whose values change within the block."""
    old_values = {name: getattr(owner, name) for name in names}
    yield
    for name, old in old_values.items():
        if (new := getattr(owner, name)) != old:
            owner.notify_change(Bunch(name=name, old=old, new=new, owner=owner, type="change"))


def forward_notifications(target: t.HasTraits, proxy: t.HasTraits) -> Callable[[Any], None]:
    """Report each change of `target` as a change of `proxy`. Returns the observer."""

    def forward(change: Any) -> None:
        proxy.notify_change(Bunch(change, owner=proxy))

    target.observe(forward)
    return forward
