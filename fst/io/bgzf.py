"""Files compressed by bgzip: a chain of gzip blocks of at most 64 KB, which ends in an empty one."""

import os
import re
import zlib
from contextlib import suppress
from pathlib import Path

from fst.errors import InputError

_HEADER_SIZE = 18
_GZIP, _GLIMPSE = 31, 2048
_LINE_END = re.compile(rb"\A[^\n]*+\n")
_LAST_BLOCK = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")


def _is_block_header(data: bytes) -> bool:
    return data[:4] == _LAST_BLOCK[:4] and data[12:14] == b"BC"


def require_whole(path: Path) -> None:
    """A bgzip file that is cut between two blocks is still valid gzip, and only lacks its last block."""
    if not path.is_file():  # a pipe can be read only once
        return
    with suppress(OSError), path.open("rb") as file:  # the reader that follows reports those
        if _is_block_header(file.read(_HEADER_SIZE)):
            file.seek(max(path.stat().st_size - len(_LAST_BLOCK), 0))
            if file.read() != _LAST_BLOCK:
                raise InputError(f"{path} is truncated: it lacks the end marker of a bgzip file")


class Stretch:
    """The whole lines between two of an index's virtual offsets, to be unpacked block by block.

    The lines of a block are those that follow its line ends, and for the first block also the first line.
    """

    def __init__(self, descriptor: int, begin: int, end: int) -> None:
        self._descriptor, self._skipped, self._last_size = descriptor, begin & 0xFFFF, end & 0xFFFF or None
        self._offsets = [begin >> 16]
        while self._offsets[-1] << 16 < end:
            header = os.pread(descriptor, _HEADER_SIZE, self._offsets[-1])
            if not _is_block_header(header):
                raise zlib.error("no block starts where the index says")
            self._offsets.append(self._offsets[-1] + int.from_bytes(header[-2:], "little") + 1)

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def lines(self, first: int, stop: int) -> bytes:
        """Those of a range of blocks."""
        texts = [self._text(block) for block in range(first, stop)]
        if stop < len(self) and (ending := self.search(stop, _LINE_END)):
            texts.append(ending[0])
        elif stop < len(self):
            texts += map(self._text, range(stop, len(self)))
        text = b"".join(texts)
        return text.partition(b"\n")[2] if first else text

    def search(self, block: int, pattern: re.Pattern[bytes]) -> re.Match[bytes] | None:
        """From the start of a block other than the first, unpacking little more than is needed."""
        packed = os.pread(self._descriptor, min(_GLIMPSE, self._size(block)), self._offsets[block])
        glimpse = zlib.decompressobj(_GZIP).decompress(packed, _GLIMPSE)
        match, text = pattern.search(glimpse[: self._end(block)]), b""
        while not match and block < len(self):
            text, block = text + self._text(block), block + 1
            match = pattern.search(text)
        return match

    def _text(self, block: int) -> bytes:
        packed = os.pread(self._descriptor, self._size(block), self._offsets[block])
        return zlib.decompress(packed, _GZIP, 1 << 16)[0 if block else self._skipped : self._end(block)]

    def _size(self, block: int) -> int:
        return self._offsets[block + 1] - self._offsets[block]

    def _end(self, block: int) -> int | None:
        return self._last_size if block == len(self) - 1 else None
