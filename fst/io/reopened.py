"""Readers that hold a library's open file, and open it again wherever they are unpickled."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock
from typing import Any


class Reopened:
    def __init__(self) -> None:
        self._lock = Lock()
        self._opened: Any = None

    def _open(self) -> Any:
        raise NotImplementedError

    @contextmanager
    def _handle(self) -> Iterator[Any]:
        """One handle and a lock: threads that took turns with the GIL at every variant would be slower."""
        with self._lock:
            if self._opened is None:
                self._opened = self._open()
            yield self._opened

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_lock", "_opened")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        Reopened.__init__(self)
