"""Turning a full disk into one error that names the file."""

import errno
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_WRITING = ("write", "seek", "truncate", "flush")  # each may empty a buffer onto the disk


class FullDisk(OSError):
    def __str__(self) -> str:
        return f"cannot write {self.filename}: {self.strerror}. Make room and repeat the command"


@contextmanager
def naming_full_disk(*paths: Path) -> Iterator[None]:
    """Names the last, main file. Other errors pass unchanged: they may be those of an input being read."""
    try:
        yield
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        raise FullDisk(error.errno, os.strerror(error.errno), str(paths[-1])) from None


@contextmanager
def failing_afterwards(stream: BinaryIO) -> Iterator[None]:
    """Inside the block every write seems to succeed. The first failure is raised when the block ends."""
    failures: list[OSError] = []

    def attempt(method: Callable[..., object], *arguments: object) -> object:
        try:
            return method(*arguments)
        except OSError as error:
            failures.append(error.with_traceback(None))
            return 0

    for name in _WRITING:
        setattr(stream, name, partial(attempt, getattr(stream, name)))
    try:
        yield
    finally:
        for name in _WRITING:
            delattr(stream, name)
        if failures:
            raise failures[0]
