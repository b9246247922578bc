"""Holding Python's garbage collector back while a process starts."""

import contextlib
import gc
from collections.abc import Iterator


@contextlib.contextmanager
def collection_paused() -> Iterator[None]:
    """For work that makes many lasting objects. In importing torch, a seventh of the time goes to looking them over."""
    if not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():
            # This moves every object to the oldest generation, so that the next collection need not look at it.
            gc.freeze()
            gc.unfreeze()
        gc.enable()
