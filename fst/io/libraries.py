"""Libraries that have no wheel on some platforms, where they are not installed."""

from importlib import import_module

from fst.errors import InputError


def require_library(name: str, path: object, otherwise: str) -> None:
    try:
        import_module(name)
    except ImportError:
        hint = f"run `pip install {name}`, which may need a compiler, {otherwise}"
        raise InputError(f"reading {path} needs the library {name}; {hint}") from None
