"""Loading a tagger once, however many threads ask for it together."""

import threading
from collections.abc import Callable
from functools import cache
from typing import TypeVar

Loaded = TypeVar("Loaded")


def once(load: Callable[[], Loaded]) -> Callable[[], Loaded]:
    cached, lock = cache(load), threading.Lock()

    @cache
    def loaded() -> Loaded:
        with lock:
            return cached()

    return loaded
