"""Imports, in threads, of extras that have libraries in common."""

import importlib
import threading
from types import ModuleType

_one_at_a_time = threading.Lock()


def import_alone(name: str) -> ModuleType:
    """Blocks. When two threads enter one package by different modules, Python avoids a deadlock by
    handing one of them a half-made module, and that import fails."""
    with _one_at_a_time:
        return importlib.import_module(name)
