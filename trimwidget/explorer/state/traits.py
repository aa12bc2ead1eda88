"""Trait types that expose values stored elsewhere, so that no value is stored twice."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from operator import attrgetter
from typing import Any

import traitlets as t
from traitlets.utils.bunch import Bunch


class DerivedTrait(t.TraitType[Any, Any]):
    """An observable property: `getter(owner)` and, unless read-only, `setter(owner, value)`."""

    def __init__(
        self, getter: Callable[[Any], Any], setter: Callable[[Any, Any], None] | None = None
    ) -> None:
        super().__init__(read_only=setter is None)
        self._getter, self._setter = getter, setter

    def get(self, obj: Any, cls: Any = None) -> Any:
        return self._getter(obj)

    def set(self, obj: Any, value: Any) -> None:
        # `hold_trait_notifications` assigns each changed trait its current value on exit.
        if self._setter is not None and value is not self._getter(obj):
            self._setter(obj, value)


@contextmanager
def notify_changes(owner: t.HasTraits, names: Iterable[str]) -> Iterator[None]:
    """Notify the observers of the named derived traits whose values change within the block."""
    old_values = {name: getattr(owner, name) for name in names}
    yield
    for name, old in old_values.items():
        if (new := getattr(owner, name)) != old:
            owner.notify_change(Bunch(name=name, old=old, new=new, owner=owner, type="change"))


def make_proxy_base(attribute: str, target_class: type[t.HasTraits]) -> Any:
    """A base class with a proxy for each trait of the `target_class` instance in `attribute`."""

    def set_on_target(name: str, owner: Any, value: Any) -> None:
        setattr(getattr(owner, attribute), name, value)

    traits = {
        name: DerivedTrait(
            attrgetter(f"{attribute}.{name}"),
            None if trait.read_only else partial(set_on_target, name),
        )
        for name, trait in target_class.class_traits().items()
    }
    return type(f"{target_class.__name__}Proxy", (t.HasTraits,), traits)


def forward_notifications(target: t.HasTraits, proxy: t.HasTraits) -> Callable[[Any], None]:
    """Report each change of `target` as a change of `proxy`. Returns the observer."""

    def forward(change: Any) -> None:
        proxy.notify_change(Bunch(change, owner=proxy))

    target.observe(forward)
    return forward
