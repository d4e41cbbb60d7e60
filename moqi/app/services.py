"""Calls a registered handler with the collaborators that its parameters ask for, and no others.

A parameter asks by its type: `tabs: Tabs` gets the app's `Tabs`, and `composer: Composer` that of
the tab in question. The few plain values, such as a command's `argument`, go by name. Only the
functions in the tables are called in this way. All other code takes ordinary arguments.
"""

import inspect
from collections.abc import Callable
from functools import cached_property
from typing import Generic, TypeVar, cast

T = TypeVar("T")
R_co = TypeVar("R_co", covariant=True)

Parts = dict[type, object]  # of one tab, by their types


class Handler(Generic[R_co]):
    def __init__(self, function: Callable[..., R_co]) -> None:
        self.function = function

    @cached_property
    def parameters(self) -> dict[str, type]:
        """The annotations are taken as they stand, so a handler's cannot be quoted."""
        return {n: p.annotation for n, p in inspect.signature(self.function).parameters.items()}


SHARED: dict[type, Handler[object]] = {}
PER_TAB: dict[type, Handler[object]] = {}


def shared(kind: type[T]) -> type[T]:
    """The app has one of these. It is made when a handler first asks for it, and its constructor
    asks for collaborators as a handler does."""
    SHARED[kind] = Handler(kind)
    return kind


def per_tab(kind: type[T]) -> type[T]:
    """Like `shared`, but each tab has its own."""
    PER_TAB[kind] = Handler(kind)
    return kind


class Services:
    def __init__(self, *made: object) -> None:
        self.on_screen: Callable[[], Parts] = dict  # a handler gets these unless it is given others
        self._made: Parts = {}
        self.add(self, *made)

    def add(self, *made: object) -> None:
        self._made |= {kind: each for each in made for kind in type(each).__mro__[:-1]}

    def get(self, kind: type[T], parts: Parts | None = None) -> T:
        if kind in self._made:
            return cast(T, self._made[kind])
        if kind in SHARED:
            self._made[kind] = self.call(SHARED[kind])
            return cast(T, self._made[kind])
        parts = parts or self.on_screen()
        if kind not in parts:
            parts[kind] = self.call(PER_TAB[kind], parts)
        return cast(T, parts[kind])

    def call(self, handler: Handler[T], parts: Parts | None = None, /, **values: object) -> T:
        asked = handler.parameters.items()
        return handler.function(
            **{name: values[name] if name in values else self.get(k, parts) for name, k in asked}
        )
