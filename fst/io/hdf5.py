"""HDF5 files that say what they hold, and in which version of its format."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

import h5py

from fst import __version__
from fst.errors import InputError
from fst.full_disk import failing_afterwards
from fst.io.output import drafts


@contextmanager
def create_hdf5(path: str | PathLike[str], kind: str, version: int) -> Iterator[h5py.File]:
    """The file appears under its name only once it is whole. `kind` is a noun, such as "summary"."""
    # HDF5 crashes if a write fails while it closes a dataset or a file. So there is no chunk cache to be
    # emptied then, and the writes go through a Python file, which can hide a failure until afterwards.
    with drafts(Path(path)) as (draft,), draft.open("w+b") as stream:
        file = h5py.File(stream, "w", libver=("v110", "v110"), rdcc_nbytes=0)
        try:
            file.attrs.update(format=f"fst {kind}", format_version=version, written_by=f"fst {__version__}")
            yield file
        finally:
            with failing_afterwards(stream):
                file.close()


def open_hdf5(path: str | PathLike[str], kind: str, newest: int, **settings: object) -> h5py.File:
    """Refuses a file that is damaged, holds something else, or comes from a later release."""
    if not Path(path).is_file():
        raise InputError(f"there is no file {path}")
    with refusing_damage(path, kind):
        file = h5py.File(path, "r", locking=False, **settings)
        found, version = str(file.attrs.get("format", "")), file.attrs.get("format_version", 0)
    if found == f"fst {kind}" and version <= newest:
        return file
    file.close()
    if found != f"fst {kind}":
        raise InputError(f"{path} is not an fst {kind} file" + (f", but an {found} file" if found else ""))
    raise InputError(f"{path} has format version {version}, and this fst reads up to {newest}; upgrade fst")


@contextmanager
def refusing_damage(path: str | PathLike[str], kind: str) -> Iterator[None]:
    """For reads: damage shows only when the part that has it is read."""
    try:
        yield
    except PermissionError:
        raise InputError(f"cannot read {path}: permission denied") from None
    except (OSError, KeyError, RuntimeError):
        raise InputError(f"{path} is truncated, damaged, or not an fst {kind} file") from None
