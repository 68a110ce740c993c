"""Readers that hold a library's open file, and open it again wherever they are unpickled."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from threading import Lock
from typing import Any


class Reopened:
    # Whether threads queue for one handle, which beats taking turns with the GIL at every variant.
    shared = True

    def __init__(self) -> None:
        self._lock = Lock()
        self._idle: list[Any] = []

    def _open(self) -> Any:
        raise NotImplementedError

    @contextmanager
    def _handle(self) -> Iterator[Any]:
        """One that has met an error is not used again."""
        with self._lock if self.shared else nullcontext():
            try:
                handle = self._idle.pop()
            except IndexError:
                handle = self._open()
            yield handle
            self._idle.append(handle)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_lock", "_idle")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        Reopened.__init__(self)
