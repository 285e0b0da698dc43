"""Ctrl-C, SIGTERM and a closed terminal wait for the step to finish and be saved."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_STOPS = [number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGHUP")]


@contextmanager
def deferred_signals(patient: bool = False) -> Iterator[list[int]]:
    """Yields the list of signals received. The first is delivered on leaving; a second is delivered at once.

    Unless `patient`: under a launcher, one request to stop may arrive twice.
    """
    received: list[int] = []
    numbers = _STOPS if threading.current_thread() is threading.main_thread() else []
    previous = {number: signal.getsignal(number) for number in numbers}
    previous = {number: handler for number, handler in previous.items() if handler not in (None, signal.SIG_IGN)}

    def restore() -> None:
        for number, handler in previous.items():
            signal.signal(number, handler)

    def defer(number: int, _frame: object) -> None:
        received.append(number)
        if not patient:
            restore()

    for number in previous:
        signal.signal(number, defer)
    try:
        yield received
    finally:
        restore()
    if received:
        signal.raise_signal(received[0])
        raise SystemExit(128 + received[0])  # the program's own handler returned, but training has stopped
