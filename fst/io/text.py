"""A file's bytes as text, however they are packed and encoded."""

import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa
from bs4 import UnicodeDammit

from fst.errors import InputError
from fst.io.bgzf import require_whole

PADDING = " \t,;\x1a"  # a line of nothing else is blank
_CODECS = {rb"\x1f\x8b": "gzip", rb"BZh\d": "bz2", rb"\x28\xb5\x2f\xfd|.\x2a\x4d\x18": "zstd"}
_ENCODINGS = ["utf-8", "windows-1252", "latin-1"]  # of text without a byte-order mark
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_BLOCK = 1 << 18  # small enough to be decoded within the processor's cache


class NotText(InputError):
    """A binary file, which a caller may know another way to read."""


def unreadable(path: Path, error: Exception) -> InputError:
    cause = getattr(error, "strerror", None) or f"{error}".partition("\n")[0]
    return InputError(f"cannot read {path}: {cause}")


def decoded(data: bytes, path: Path, known: Sequence[str] = ()) -> tuple[str, str]:
    """The text and its encoding. `known` holds that of the text before it."""
    found = UnicodeDammit(data, known, user_encodings=_ENCODINGS)
    if "\0" in (text := found.unicode_markup or ""):
        raise NotText(f"{path} is binary or damaged, where text is expected")
    # Files that were joined have a byte-order mark at each joint.
    return text.replace("\N{BYTE ORDER MARK}", ""), str(found.original_encoding)


def text_chunks(path: Path, size: int | None = 1 << 24) -> Iterator[bytes]:
    """The content as UTF-8, whole or in pieces of about `size` bytes that end with a line. None is empty."""
    held = BytesIO()
    for block in _blocks(path, min(2 * size, _BLOCK) if size else _BLOCK):
        is_full = size and held.tell() + len(block) >= size
        if is_full and (end := (block.rfind(b"\n") + 1) or (block.rfind(b"\r", 0, -1) + 1)):
            held.write(block[:end])
            yield held.getvalue()
            held, block = BytesIO(), block[end:]
        held.write(block)
    if held.tell():
        yield held.getvalue()


def count_in(text: pa.Buffer | None, character: str) -> int:
    """Several times faster than a search by Arrow or by `bytes`."""
    codes = np.frombuffer(text or b"", np.uint8)
    blocks = (codes[start : start + _BLOCK] for start in range(0, len(codes), _BLOCK))
    return sum(int(np.count_nonzero(block == ord(character))) for block in blocks)


def _blocks(path: Path, size: int) -> Iterator[bytes]:
    known: list[str] = []
    with unpacked(path) as stream:
        while block := stream.read(size):
            # An even length that ends in two ASCII bytes cuts no character of any encoding.
            while not block[-2:].isascii() and len(block) < size + 4096 and (more := stream.read(2)):
                block += more
            text, *known = decoded(block, path, known)
            yield text.encode()


@contextmanager
def unpacked(path: Path) -> Iterator[IO[bytes]]:
    """A file's content, unpacked as its first bytes say."""
    if path.suffix.lower() in _WORKBOOKS:
        raise InputError(f"{path} is an Excel or other workbook; save its sheet as CSV or as text")
    require_whole(path)
    try:
        with path.open("rb") as packed:
            start = packed.peek(6)
            codec = next((name for magic, name in _CODECS.items() if re.match(magic, start)), None)
            if start.startswith(b"\xfd7zXZ"):
                yield lzma.open(packed)  # noqa: SIM115 (closed with the file)
            elif start.startswith(b"PK\x03\x04"):
                archive = zipfile.ZipFile(packed)
                # A folder is listed too, and macOS adds one of its own.
                names = [name for name in archive.namelist() if not re.search("^__MACOSX/|/$", name)]
                if len(names) != 1:
                    raise InputError(f"{path} is a zip archive or a workbook, and must hold exactly one file")
                yield archive.open(names[0])
            else:
                yield pa.CompressedInputStream(packed, codec) if codec else packed
    except (OSError, EOFError, lzma.LZMAError, zipfile.BadZipFile, zlib.error) as error:
        if getattr(error, "errno", None):
            raise unreadable(path, error) from None
        raise InputError(f"cannot read the text: {path} is truncated or damaged") from None
