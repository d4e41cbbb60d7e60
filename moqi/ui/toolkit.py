"""The parts of urwid that moqi uses, without the rest.

`import urwid` loads every widget, the fonts and a terminal emulator, which is a fifth of moqi's
start-up. Here the two `__init__` files that do so are put off until something asks for a name
that only they provide, so a plugin still finds all of urwid. So is wcwidth, which urwid imports at
once and moqi needs only for wide text.
"""

import importlib
import importlib.util
import platform
import sys
from types import ModuleType
from typing import Any


def _defer(package: str, **homes: str) -> None:
    """`homes` gives the submodule of each name that may be had without the `__init__`."""
    spec = importlib.util.find_spec(package)
    assert spec and spec.loader
    loader, module = spec.loader, importlib.util.module_from_spec(spec)

    def missing(name: str) -> Any:
        if name in homes:
            return getattr(importlib.import_module(f"{package}.{homes[name]}"), name)
        if importlib.util.find_spec(f"{package}.{name}"):
            return importlib.import_module(f"{package}.{name}")
        del vars(module)["__getattr__"]
        loader.exec_module(module)
        return getattr(module, name)

    vars(module)["__getattr__"] = missing
    sys.modules[package] = module


class _Later(ModuleType):
    """Stands in for a module, and imports it when it is first used."""

    def withdraw(self) -> None:
        if sys.modules.get(self.__name__) is self:
            sys.modules.pop(self.__name__, None)

    def __getattr__(self, name: str) -> Any:
        self.withdraw()
        return getattr(importlib.import_module(self.__name__), name)


sys.modules.setdefault("wcwidth", _wcwidth := _Later("wcwidth"))
if "urwid" not in sys.modules:
    _defer("urwid")
    _defer("urwid.widget", MouseButton="constants", PopUpTarget="popup")

# urwid looks for "WSL" in the platform's name, which runs `uname`. The release says the same.
_describe, platform.platform = platform.platform, lambda *_: platform.release()
try:
    from urwid.canvas import Canvas
    from urwid.display.common import InputClosedError
    from urwid.display.raw import Screen as RawScreen
    from urwid.event_loop import AsyncioEventLoop, MainLoop
    from urwid.widget.constants import Sizing
    from urwid.widget.widget import Widget
finally:
    platform.platform = _describe
    _wcwidth.withdraw()

__all__ = [
    "AsyncioEventLoop",
    "Canvas",
    "InputClosedError",
    "MainLoop",
    "RawScreen",
    "Sizing",
    "Widget",
]
