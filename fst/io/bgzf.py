"""Files compressed by bgzip: a chain of gzip blocks of at most 64 KB, which ends in an empty one."""

from pathlib import Path

from fst.errors import InputError
from fst.io.delimited import unreadable

HEADER_SIZE = 18
_LAST_BLOCK = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")


def is_block_header(data: bytes) -> bool:
    return data[:4] == _LAST_BLOCK[:4] and data[12:14] == b"BC"


def require_whole(path: Path) -> None:
    """A bgzip file that is cut between two blocks is still valid gzip, and only lacks its last block."""
    if not path.is_file():
        return
    try:
        with path.open("rb") as file:
            if is_block_header(file.read(HEADER_SIZE)):
                file.seek(max(path.stat().st_size - len(_LAST_BLOCK), 0))
                if file.read() != _LAST_BLOCK:
                    raise InputError(f"{path} is truncated: it lacks the block that ends a bgzip file")
    except OSError as error:
        raise unreadable(path, error) from None
