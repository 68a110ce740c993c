"""Delimited text, as people save it, to Arrow tables."""

import csv
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice, pairwise
from pathlib import Path
from typing import IO

import pyarrow as pa
from pyarrow import csv as arrow_csv

from fst.errors import InputError, examples
from fst.io.bgzf import require_whole

MISSING = ["", ".", "NA", "N/A", "#N/A", "NaN", "nan", "NULL"]
_SEPARATORS = ("\t", ",", ";", "|", " ")
_CODECS = {".gz": "gzip", ".bgz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
_MOST_TITLE_LINES = 60
_PREAMBLE = re.compile(r"#|track \w+=|browser (position|hide|pack|dense|full) ")  # above a BED file's rows
_LINE = re.compile(rb"[^\r\n]+")


def plain_name(name: str) -> str:
    """A column name without case, padding or the # that starts some headers."""
    return name.strip().lstrip("#").strip().casefold()


def unreadable(path: Path, error: Exception) -> InputError:
    cause = getattr(error, "strerror", None) or f"{error}".partition("\n")[0]
    return InputError(f"cannot read {path}: {cause}")


def read_delimited(
    path: Path,
    is_header: Callable[[set[str]], bool],
    text_columns: Collection[str],
    expected: str,
    headerless: Callable[[int], Sequence[str] | None] | None,
    is_wanted: Callable[[str], bool],
    size: int | None,
) -> Iterator[tuple[pa.Table, str]]:
    """The rows in each `size` bytes of text, or in all of it, and the separator. See `Table.read`."""
    chunks = whole_lines(path, size)
    data, lines = _head(chunks, path)
    if not lines:
        raise InputError(f"{path} is empty")
    first = next((line for line in lines if not _PREAMBLE.match(line[2])), lines[0])
    if found := _find_header(lines, is_header):
        start, separator, names = found
    elif headerless and (default := headerless(len(_cells(first[2], _separator_of(first[2]))))):
        start, separator, names = first[0], _separator_of(first[2]), list(default)
    else:
        raise InputError(f"{path} needs a header with {expected}; it starts {examples([lines[0][2]])}")

    names = [name.strip() for name in names]
    kept = [i for i, name in enumerate(names) if is_wanted(name)] or range(len(names))
    keys = [str(i) for i in range(len(names))]  # the real names may repeat
    conversion = arrow_csv.ConvertOptions(
        include_columns=[keys[i] for i in kept],
        column_types={keys[i]: pa.string() for i in kept if plain_name(names[i]) in text_columns},
        null_values=MISSING,
        true_values=[],
        false_values=[],
    )
    while data:
        text, data = _arrow_text(data, start, separator), b""  # frees the original before parsing
        table = _parse(path, text, separator, keys, conversion)
        yield table.rename_columns([names[i] for i in kept]), separator
        data, start = next(chunks, b""), 0


@contextmanager
def _unpacked(path: Path) -> Iterator[IO[bytes]]:
    """A file's content, unpacked as its extension says."""
    suffix = path.suffix.lower()
    with path.open("rb") as packed:
        if suffix == ".xz":
            yield lzma.open(packed)  # noqa: SIM115 (closed with the file)
        elif suffix == ".zip":
            archive = zipfile.ZipFile(packed)
            if len(archive.namelist()) != 1:
                raise InputError(f"{path} must hold exactly one file")
            yield archive.open(archive.namelist()[0])
        else:
            yield pa.CompressedInputStream(packed, _CODECS[suffix]) if suffix in _CODECS else packed


def whole_lines(path: Path, size: int | None) -> Iterator[bytes]:
    """The content in pieces of about `size` bytes, each ending with a line."""
    require_whole(path)
    try:
        with _unpacked(path) as stream:
            rest = b""
            while size and (data := stream.read(size)):
                if end := (data.rfind(b"\n") + 1) or (data.rfind(b"\r") + 1):
                    yield rest + memoryview(data)[:end]
                    rest = b""
                rest += data[end:]
            yield rest + stream.read()
    except (OSError, EOFError, lzma.LZMAError, zipfile.BadZipFile, zlib.error) as error:
        raise unreadable(path, error) from None


def _head(chunks: Iterator[bytes], path: Path) -> tuple[bytes, list[tuple[int, int, str]]]:
    """Enough of the text to hold the header, and its first lines."""
    data, lines = b"", []
    for chunk in chunks:
        data += chunk
        if len(lines := list(islice(_lines(data, path), _MOST_TITLE_LINES))) == _MOST_TITLE_LINES:
            break
    return data, lines


def _arrow_text(data: bytes, start: int, separator: str) -> pa.Buffer:
    """A copy in Arrow's memory.

    Arrow's threads may outlive a read, and abort the program if they free a Python object while it exits.
    """
    body = memoryview(data)[start:]
    if separator == " " and any(run in data for run in (b"\t", b"  ", b" \n", b"\n ", b" \r", b"\r ")):
        body = memoryview(b"\n".join(b" ".join(line.split()) for line in data[start:].splitlines()))
    text = pa.allocate_buffer(len(body) + 1)
    with memoryview(text).cast("B") as view:
        view[:-1], view[-1] = body, ord("\n")
    return text


def _parse(
    path: Path, text: pa.Buffer, separator: str, keys: list[str], conversion: arrow_csv.ConvertOptions
) -> pa.Table:
    """Uneven rows get a second read, without threads because their handler is a Python object."""
    uneven: list[str] = []

    def on_uneven_row(row: arrow_csv.InvalidRow) -> str:
        if row.text.startswith("#") or not row.text.strip(" \t,;\x1a"):
            return "skip"
        uneven.append(f"{row.actual_columns} fields where {len(keys)} are expected: {examples([row.text])}")
        return "error"

    def read(handler: Callable[[arrow_csv.InvalidRow], str] | None) -> pa.Table:
        return arrow_csv.read_csv(
            text,
            arrow_csv.ReadOptions(column_names=keys, block_size=1 << 22, use_threads=handler is None),
            arrow_csv.ParseOptions(delimiter=separator, invalid_row_handler=handler),
            conversion,
        )

    with suppress(pa.ArrowInvalid):
        return read(None)
    try:
        return read(on_uneven_row)
    except pa.ArrowInvalid as error:
        raise unreadable(path, ValueError(f"a line has {uneven[0]}") if uneven else error) from None


def _lines(data: bytes, path: Path) -> Iterator[tuple[int, int, str]]:
    """The start, end and text of each line that is neither blank nor ## metadata."""
    for match in _LINE.finditer(data):
        if not match[0].startswith(b"##"):
            try:
                text = match[0].decode("utf-8-sig")
            except UnicodeDecodeError:
                raise InputError(
                    f"{path} is not UTF-8 text; save it as UTF-8, separated by tabs or commas"
                ) from None
            if text.strip(" \t,;"):
                yield match.start(), match.end(), text


def _find_header(
    lines: list[tuple[int, int, str]], is_header: Callable[[set[str]], bool]
) -> tuple[int, str, list[str]] | None:
    """Where the data start, the separator and the names."""
    best, found = (False, False), None
    for (_, end, text), (_, _, following) in pairwise([*lines, lines[-1]]):
        for separator in _SEPARATORS:
            names = _cells(text, separator)
            if is_header({plain_name(name) for name in names}):
                # A title may use a column's name too, but seldom has the table's shape and separator.
                merit = (len(_cells(following, separator)) == len(names), separator != " ")
                if found is None or merit > best:
                    best, found = merit, (end, separator, names)
                if all(merit):
                    return found
    return found


def _separator_of(line: str) -> str:
    """Of a table without a header."""
    if (count := len(line.split())) > 1:
        return "\t" if line.count("\t") == count - 1 else " "
    return next((mark for mark in ";," if mark in line), "\t")


def _cells(line: str, separator: str) -> list[str]:
    line = " ".join(line.split()) if separator == " " else line
    if '"' not in line or len(line) > csv.field_size_limit():
        return line.split(separator)
    return next(csv.reader(io.StringIO(line), delimiter=separator, skipinitialspace=True))
