"""Opening a VCF or BCF with htslib, and the faults and forms that it does not handle itself."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from io import BufferedReader
from itertools import dropwhile
from pathlib import Path
from tempfile import TemporaryFile

from cyvcf2 import VCF, Variant
from cyvcf2.cyvcf2 import set_htslib_log_level
from zlib_ng import gzip_ng

from fst.errors import InputError, examples
from fst.io.bgzf import require_whole
from fst.io.vcf_info import header_lines

_CONTIG = re.compile(rb"([^\t#][^\t]*)\t(?:[^\t]*\t){8}")  # of a line that has calls
_BUFFER = 1 << 20


def open_vcf(path: Path, *, index: Path | None = None) -> VCF:
    set_htslib_log_level(0)
    is_marked = not index and has_phase_marks(path, only_start=False)
    source = _without_phase_marks(path) if is_marked else str(path.absolute())
    try:
        vcf = VCF(source)
        if index:
            vcf.set_index(str(index.absolute()))
    except Exception:  # cyvcf2 raises the base class
        raise InputError(f"cannot read {path}: {_header_fault(path)}") from None
    return vcf


def has_phase_marks(path: Path, only_start: bool) -> bool:
    """Since VCF 4.4 a call may start with one, as in |0|1, which cyvcf2's htslib cannot parse."""
    with suppress(Exception):  # htslib's pass tells where the damage is
        lines, size = _lines(path), 0
        is_older = next(lines).rstrip() < b"##fileformat=VCFv4.4"
        for line in dropwhile(lambda line: line.startswith(b"#"), lines):
            if b"\t|" in line or b"\t/" in line:
                return True
            if (size := size + len(line)) > _BUFFER and (only_start or is_older):
                break
    return False


def _without_phase_marks(path: Path) -> int:
    """The descriptor of a nameless copy."""
    try:
        with TemporaryFile() as copy:
            with gzip_ng.GzipNGFile(fileobj=copy, mode="wb", compresslevel=1) as packed:
                packed.writelines(line.replace(b"\t|", b"\t").replace(b"\t/", b"\t") for line in _lines(path))
            copy.seek(0)
            return os.dup(copy.fileno())
    except Exception as error:
        raise InputError(f"cannot copy {path} to TMPDIR without its leading phase marks: {error}") from None


def require_end(path: Path) -> None:
    """htslib reads a file that was cut between blocks, or inside its last call, as a shorter one."""
    require_whole(path)
    with path.open("rb") as file:
        start = file.read(2)
        file.seek(max(path.stat().st_size - 4096, 0))
        end = file.read()
    if start == b"##" and not end.endswith(b"\n"):
        shapes = {re.sub(rb"[^/|:,]+", b"0", cell).replace(b"|", b"/") for cell in end.split(b"\t")[-2:]}
        if len(shapes) > 1 or b"/" not in min(shapes):  # a haploid call may be the start of another
            raise InputError(f"{path} is truncated: it ends in the middle of a line")


def checked(records: Iterable[Variant], path: Path) -> Iterator[Variant]:
    record = None
    try:
        for record in records:
            yield record
    except Exception:
        place = f"after the record at {record.CHROM}:{record.POS}" if record else "at the first record read"
        raise InputError(f"{path} is truncated, damaged or not valid VCF {place}") from None


def every_record(vcf: VCF, path: Path) -> Iterator[Variant]:
    """cyvcf2 overlooks the faults of a line whose contig is new to it, and may then crash."""
    for contig in _contigs_in_text(path):
        with suppress(Exception):  # a name that htslib cannot declare fails on its line too
            vcf.add_to_header(f"##contig=<ID={contig}>")
    for record in checked(vcf, path):
        if record.FORMAT:
            yield record
        elif record.CHROM.strip():
            raise InputError(
                f"{path} is truncated or damaged: a line that starts {examples([record.CHROM])} has no calls"
            )


def _lines(path: Path) -> Iterator[bytes]:
    """A BCF has none."""
    with BufferedReader(path.open("rb", 0), _BUFFER) as file:
        is_packed = file.peek(2).startswith(b"\x1f\x8b")
        text = BufferedReader(gzip_ng.GzipNGFile(fileobj=file), _BUFFER) if is_packed else file
        yield from () if text.peek(4).startswith(b"BCF\2") else text


def _contigs_in_text(path: Path) -> list[str]:
    contigs, start = dict[bytes, None](), b"\t"
    with suppress(Exception):  # htslib's pass tells where the damage is
        for line in _lines(path):
            if not line.startswith(start) and (match := _CONTIG.match(line)):
                contigs[match[1]], start = None, match[1] + b"\t"
    return [contig.decode() for contig in contigs]


def _header_fault(path: Path) -> str:
    """htslib gives its reason only on the terminal."""
    with suppress(Exception):
        counts = Counter(header_lines(path)[-1].split("\t")[9:])
        if repeated := [name for name in counts if counts[name] > 1]:
            return f"it repeats sample IDs: {examples(repeated)}"
    return "its header is truncated, damaged, or not that of a VCF or BCF"
