"""Holds the garbage collector back during large imports, which may overlap in threads.

They make many lasting objects and no garbage, and a collection among those stops every thread.
"""

import gc

_loading: set[str] = set()


def hold(loading: str) -> None:
    _loading.add(loading)
    gc.disable()


def release(loading: str) -> None:
    """No later collection looks at what has been made so far."""
    gc.freeze()
    _loading.discard(loading)
    if not _loading:
        gc.enable()
