"""The decorator behind every compiled kernel, and its cache."""

import hashlib
import logging
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

# Lets sums be vectorised. Full fastmath would also break the tests for NaN and infinity.
_FLOAT_FLAGS = {"reassoc", "contract"}
_PACKAGES: set[str] = set()  # those that have kernels


def _package(function: Callable[..., Any]) -> str:
    return str(function.__module__).partition(".")[0]


@cache
def _cache_directory(package: str) -> str:
    """A folder named after a package's kernel sources: numba misses edits to a callee in another file."""
    digest = hashlib.sha256()
    for path in sorted({Path(__file__), *(Path(__file__).parents[1] / package).rglob("*.py")}):
        if b"@kernel" in (source := path.read_bytes()):
            digest.update(source)
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111 (never raises)
    return str(Path(numba.config.CACHE_DIR or home) / "fst" / digest.hexdigest()[:16])


def kernel(function: Function) -> Function:
    """Compile on first call, as a serial function that releases the GIL."""
    options = {"nogil": True, "error_model": "numpy", "fastmath": _FLOAT_FLAGS, "no_cfunc_wrapper": True}
    _PACKAGES.add(package := _package(function))
    ours, theirs = _cache_directory(package), numba.config.CACHE_DIR
    numba.config.CACHE_DIR = ours
    try:
        return cast(Function, numba.njit(function, cache=True, **options))
    except RuntimeError:  # no folder is writable
        return cast(Function, numba.njit(function, **options))
    finally:
        numba.config.CACHE_DIR = theirs


class _CompileNotice(event.Listener):
    given = False

    def on_start(self, started: Any) -> None:
        if not self.given and _package(started.data["dispatcher"].py_func) in _PACKAGES:
            self.given = True
            logging.getLogger("fst").warning(
                "Compiling kernels, which takes up to 25 s; later runs load them from the cache."
            )

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
