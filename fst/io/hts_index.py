"""Tabix and CSI indexes, and whether one belongs to its file.

htslib trusts any index, and with one left over from an earlier file it finds too few records.
"""

import gzip
import struct
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

_MOST_LEFT = 1 << 17  # bytes: a compressed block and the end marker
_TABIX_FIELDS = struct.Struct("<4x3i8xI")  # three columns, and the length of the names that follow
_MOST_BITS = 60  # of a position


@dataclass(frozen=True)
class Index:
    path: Path
    # Each contig's chunks, as their bin's first and last base and their two virtual offsets.
    chunks: list[np.ndarray]
    names: list[str]  # of the contigs, unless the file is a BCF
    columns: list[int] | None  # of text, from 0: contig, start and end


def fitting_index(index: Path, path: Path) -> Index | None:
    """None if it is damaged, or does not end where the file does."""
    try:
        found = _read(index)
        end = max((int(chunks[:, 3].max(initial=0)) for chunks in found.chunks), default=0)
        with path.open("rb") as file:
            file.seek(end >> 16)
            rest = file.read(_MOST_LEFT)
        fits = end >> 16 <= path.stat().st_size < (end >> 16) + _MOST_LEFT
        return found if fits and len(gzip.decompress(rest).rstrip(b"\n")) <= end & 0xFFFF else None
    except (OSError, EOFError, ValueError, struct.error, zlib.error):
        return None


def _read(path: Path) -> Index:
    data = gzip.decompress(path.read_bytes())
    if is_csi := data.startswith(b"CSI\1"):
        shift, depth, size = struct.unpack_from("<3I", data, 4)
        settings, (count,), place = data[16 : 16 + size], struct.unpack_from("<I", data, 16 + size), 20 + size
    elif data.startswith(b"TBI\1"):
        place = 8 + _TABIX_FIELDS.size + _TABIX_FIELDS.unpack_from(data, 8)[-1]
        shift, depth, settings, (count,) = 14, 5, data[8:place], struct.unpack_from("<I", data, 4)
    else:
        raise ValueError("not an index")
    if shift + 3 * depth > _MOST_BITS:
        raise ValueError("too deep")
    contigs = []
    for _ in range(count):
        chunks, place = _read_bins(data, place, is_csi, shift, depth)
        contigs.append(chunks)
    if len(settings) < _TABIX_FIELDS.size:
        return Index(path, contigs, [], None)
    names = settings[_TABIX_FIELDS.size :].decode(errors="replace").split("\0")[:-1]
    return Index(path, contigs, names, [column - 1 for column in _TABIX_FIELDS.unpack_from(settings)[:3]])


def _read_bins(data: bytes, place: int, is_csi: bool, shift: int, depth: int) -> tuple[np.ndarray, int]:
    """A contig's chunks, and the next place."""
    header, numbers, counts, offsets = struct.Struct("<I8xI" if is_csi else "<II"), [], [], []
    (bin_count,), place = struct.unpack_from("<I", data, place), place + 4
    for _ in range(bin_count):
        number, count = header.unpack_from(data, place)
        place += header.size + 16 * count
        numbers.append(number)
        counts.append(count)
        offsets.append(data[place - 16 * count : place])
    if not is_csi:
        place += 4 + 8 * struct.unpack_from("<I", data, place)[0]
    bins, firsts = np.repeat(np.array(numbers, np.int64), counts), (8 ** np.arange(depth + 2) - 1) // 7
    level = np.searchsorted(firsts, bins, side="right") - 1
    real = level <= depth  # one more bin holds counts
    width = 1 << (shift + 3 * (depth - level[real]))
    start = (bins - firsts[level])[real] * width
    pairs = np.frombuffer(b"".join(offsets), "<i8").reshape(-1, 2)[real]
    return np.column_stack([start, start + width, pairs]), place
