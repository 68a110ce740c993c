"""Checking that a tabix or CSI index belongs to its file.

htslib trusts any index, and with one left over from an earlier file it finds too few records.
"""

import gzip
import struct
import zlib
from pathlib import Path

_MOST_LEFT = 1 << 17  # bytes: a compressed block and the end marker
_TABIX_FIELDS = 28  # bytes before the names


def index_fits(index: Path, path: Path) -> bool:
    """Whether it ends where the file does."""
    try:
        end = _last_offset(gzip.decompress(index.read_bytes()))
        with path.open("rb") as file:
            file.seek(end >> 16)
            rest = file.read(_MOST_LEFT)
        fits = end >> 16 <= path.stat().st_size < (end >> 16) + _MOST_LEFT
        return fits and len(gzip.decompress(rest).rstrip(b"\n")) <= end & 0xFFFF
    except (OSError, EOFError, ValueError, struct.error, zlib.error):
        return False


def _last_offset(data: bytes) -> int:
    """The virtual offset at which the last record ends."""

    def integer(place: int) -> int:
        return struct.unpack_from("<I", data, place)[0]

    if is_csi := data.startswith(b"CSI\1"):
        depth, contig_count, place = integer(8), integer(16 + integer(12)), 20 + integer(12)
    elif data.startswith(b"TBI\1"):
        depth, contig_count, place = 5, integer(4), 8 + _TABIX_FIELDS + integer(4 + _TABIX_FIELDS)
    else:
        raise ValueError("not an index")
    summary_bin, end = 8 ** (min(depth, 20) + 1) // 7 + 1, 0
    bin_header = struct.Struct("<I8xI" if is_csi else "<II")
    for _ in range(contig_count):
        bin_count, place = integer(place), place + 4
        for _ in range(bin_count):
            number, chunk_count = bin_header.unpack_from(data, place)
            place += bin_header.size + 16 * chunk_count
            if chunk_count and number != summary_bin:
                end = max(end, struct.unpack_from("<Q", data, place - 8)[0])
        if not is_csi:
            place += 4 + 8 * integer(place)
    return end
