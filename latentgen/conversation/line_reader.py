"""Reading lines of input with a timeout."""

import os
import queue
import threading
from collections.abc import Iterator

from latentgen.files.text import decode, iter_lines

_CHUNK = 1 << 20
_LONGEST_WAIT = 3600.0  # seconds; a lock's timeout has an upper limit


class LineReader:
    """Lines of input, read by a thread so that waiting for one can time out, on any system."""

    def __init__(self, descriptor: int) -> None:
        self.is_terminal = os.isatty(descriptor)
        self._descriptor = descriptor
        self._lines: queue.SimpleQueue[str | Exception] = queue.SimpleQueue()
        threading.Thread(target=self._read, daemon=True).start()

    def line(self, timeout: float | None) -> str | None:
        """Return the next line, or None on a timeout. Raises EOFError at the end of the input."""
        try:
            line = self._lines.get(timeout=None if timeout is None else min(max(timeout, 0), _LONGEST_WAIT))
        except queue.Empty:
            return None
        if isinstance(line, Exception):
            raise line
        return line

    @property
    def typed_ahead(self) -> int:
        """The number of typed lines not yet read. Piped input has none: each of its lines follows a reply."""
        return self._lines.qsize() if self.is_terminal else 0

    def _read(self) -> None:
        try:
            for block in self._blocks():
                for line in iter_lines(self._decode(block).replace("\r\n", "\n").replace("\r", "\n")):
                    self._lines.put(line)
            self._lines.put(EOFError())
        except Exception as error:  # for the main thread to raise, or it would wait for ever
            self._lines.put(error)

    def _blocks(self) -> Iterator[bytes]:
        # Not sys.stdin: a thread that holds its lock at exit aborts Python.
        block = b""
        while chunk := os.read(self._descriptor, _CHUNK):
            block += chunk
            if block.endswith((b"\n", b"\n\0")):
                yield block
                block = b""
        yield block

    def _decode(self, block: bytes) -> str:
        if self.is_terminal:
            return block.decode(os.device_encoding(self._descriptor) or "utf-8", "replace")
        text = block.decode("utf-8-sig", "replace")
        # One short line is too little to detect an encoding from, so valid UTF-8 is accepted.
        return decode(block, "standard input") if "\ufffd" in text or "\0" in text else text
