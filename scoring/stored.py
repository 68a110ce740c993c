"""Model files: HDF5 with a version, and a checksum on every array."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from typing import Any

import numpy as np

from fst.errors import InputError
from scoring.outputs import check_output


def write_model(
    path: str | PathLike[str], kind: str, version: int, description: Any, arrays: Mapping[str, np.ndarray]
) -> None:
    """Names and settings go in `description`, which is stored as the bytes of its JSON."""
    from fst.io.hdf5 import create_hdf5

    text = np.frombuffer(json.dumps(description).encode(), np.uint8)
    with create_hdf5(check_output(path), kind, version) as file:
        for name, array in {"description": text, **arrays}.items():
            file.create_dataset(name, data=array, fletcher32=bool(array.size))


@contextmanager
def read_model(path: str | PathLike[str], kind: str, newest: int) -> Iterator[tuple[Any, Any]]:
    """The description, and the open file."""
    from fst.io.hdf5 import open_hdf5, refusing_damage

    with open_hdf5(path, kind, newest) as file, refusing_damage(path, kind):
        try:
            yield json.loads(file["description"][:].tobytes()), file
        except (TypeError, ValueError):
            raise InputError(f"{path} is damaged: its description is not that of a {kind}") from None
