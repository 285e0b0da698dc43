"""A thread-safe cache for a function that loads something, so that it runs only once."""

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
