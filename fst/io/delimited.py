"""Delimited text, as people save it, to Arrow tables. No line below the header is lost."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

import pyarrow as pa
from pyarrow import csv

from fst.errors import InputError, examples
from fst.io.layout import MOST_TITLE_LINES, SPACES, cells, find_layout, plain_name, with_sound_quotes
from fst.io.numbers import decimal_marks, doubtful_columns
from fst.io.text import PADDING, count_in, text_chunks, unreadable

MISSING = ["", ".", "NA", "N/A", "#N/A", "NaN", "nan", "NULL"]
_SAMPLE_LINES = 2 * MOST_TITLE_LINES
_REMARK = re.compile(r"#\s|track \w+=|browser (position|hide|pack|dense|full) ")  # as above a BED file's rows
_UNEVEN_SPACES = (b"\t", b"  ", b" \n", b"\n ", b" \r", b"\r ")
_COMMENT = re.compile(r'"?#(?!N/A|\w*\d)')  # Excel's #N/A and an ID such as #12 start rows
_LINE = re.compile(rb"([^\r\n]+)[\r\n]*")

Headerless = Callable[[int], Sequence[str] | None]


class NoRows(InputError):
    """Some tables may be empty, as that of the samples who failed a check is."""


def read_delimited(
    path: Path,
    is_header: Callable[[set[str]], bool],
    text_columns: Collection[str],
    expected: str,
    headerless: Headerless | None,
    is_wanted: Callable[[str], bool],
    size: int | None,
) -> Iterator[tuple[pa.Table, str, str]]:
    """The rows in each `size` bytes, or in all, with the separator and decimal marks. See `Table.read`."""
    chunks = text_chunks(path, size)
    data, starts, lines = _head(chunks, path)
    separator, names, first = _columns(path, lines, is_header, expected, headerless)
    sample = [cells(line, separator) for line in lines[first:] if not line.startswith("#")]
    marks = decimal_marks(sample)
    doubtful = doubtful_columns(sample, marks, separator)
    as_text = {
        i for i, name in enumerate(names) if plain_name(name) in text_columns or (name and i in doubtful)
    }
    kept = [i for i, name in enumerate(names) if is_wanted(name)] or range(len(names))
    start, header = starts[first], lines[first - 1] if first else ""
    while data:
        table = parse_rows(path, data, separator, len(names), kept, as_text, start)
        # Files that were joined repeat their header, which turns every column into text.
        if header and set(table.schema.types) == {pa.string()} and data.find(header.encode(), start) >= 0:
            rows = b"\n".join(line for line in data[start:].splitlines() if line != header.encode())
            table = parse_rows(path, rows, separator, len(names), kept, as_text)
        yield table.rename_columns([names[i] for i in kept]), separator, marks
        data, start = next(chunks, b""), 0


def _head(chunks: Iterator[bytes], path: Path) -> tuple[bytes, list[int], list[str]]:
    """Text enough for a header, with its first lines that are neither blank nor ##, and their bounds."""
    data, found = b"", []
    for chunk in chunks:
        data += chunk
        filled = (line for line in _LINE.finditer(data) if line[1].strip(PADDING.encode()))
        found = list(islice((line for line in filled if not line[1].startswith(b"##")), _SAMPLE_LINES))
        if len(found) == _SAMPLE_LINES:
            break
    if not found:
        raise NoRows(f"{path} is empty")
    return data, [found[0].start(), *(line.end() for line in found)], [line[1].decode() for line in found]


def _columns(
    path: Path,
    lines: list[str],
    is_header: Callable[[set[str]], bool],
    expected: str,
    headerless: Headerless | None,
) -> tuple[str, Sequence[str], int]:
    """The separator, the names, and which of the lines is the first row."""
    rows = [line for line in lines if not line.startswith("#") and not _REMARK.match(line)] or lines
    plain, _ = find_layout(rows)
    width = len(cells(rows[0], plain))
    default = _default_names(rows, plain, headerless) if headerless else None
    separator, header = find_layout(lines, is_header)
    if header is not None and not (default and separator == SPACES and _REMARK.match(lines[header])):
        names = [name.strip() for name in cells(lines[header], separator)]
        mark = plain if separator == SPACES else separator  # spaces may be those within a note
        shapes = {_shape(line, mark) for line in lines[header + 1 :]}
        above = [line for line in lines[:header] if line in rows and _shape(line, mark) in shapes]
        above = [line for line in above if len(names) == 1 or any(cells(line, mark)[1:])]  # or it is a title
        # A note such as "duplicate sample" holds a column's name, but follows an ID.
        has_id = re.search(r"\d", names[0]) and not is_header({plain_name(names[0])})
        if not above and not (default and has_id and _shape(lines[header], mark) in shapes):
            if len(names) == 1 and _for_every_field(names, lines[header:], plain) != names:
                separator = plain  # which a single name does not show
            return separator, _for_every_field(names, lines[header:], separator), header + 1
        if not default:
            raise InputError(f"{path} has a row above its header: {examples(above[:1])}")
    if not default:
        raise InputError(f"{path} needs a header with {expected}; it starts {examples(lines[:1])}")
    is_row = [not _REMARK.match(line) and len(cells(line, plain)) == width for line in lines]
    return plain, default, is_row.index(True) if any(is_row) else 0


def _default_names(rows: list[str], separator: str, headerless: Headerless) -> Sequence[str] | None:
    """Separators that end every line leave columns without a name."""
    width = len(cells(rows[0], separator))
    filled = min(width, max(len(cells(row.rstrip(PADDING), separator)) for row in rows))
    names = headerless(filled)
    return [*names, *[""] * (width - filled)] if names else headerless(width)


def _for_every_field(names: list[str], lines: list[str], separator: str) -> list[str]:
    """R's write.table gives its row names no header, and older ANNOVAR has one for all that it copies."""
    rows = [cells(line, separator) for line in lines[1:]]
    spare = min(map(len, rows), default=0) - len(names)
    if names[-1] == "Otherinfo":
        return [*names, *(f"Otherinfo{number + 2}" for number in range(spare))]
    is_from_r = all(line.startswith('"') for line in lines) and len({row[0] for row in rows}) == len(rows)
    return ["", *names] if spare == 1 and is_from_r and any(row[-1] for row in rows) else names


def _shape(line: str, separator: str) -> tuple[bool, ...]:
    """Which cells have a digit."""
    return tuple(bool(re.search(r"\d", cell)) for cell in cells(line, separator))


def parse_rows(
    path: Path,
    data: bytes,
    separator: str,
    width: int,
    kept: Sequence[int],
    as_text: Collection[int],
    start: int = 0,
) -> pa.Table:
    """The `kept` columns, named by their numbers, of the lines from byte `start` on."""
    uneven: list[str] = []

    def on_uneven_row(row: csv.InvalidRow) -> str:
        if _COMMENT.match(row.text) or not row.text.strip(PADDING):
            return "skip"
        uneven.append(f"{row.actual_columns} fields where {width} are expected: {examples([row.text])}")
        return "error"

    def read(text: pa.Buffer, handler: Callable[[csv.InvalidRow], str] | None) -> pa.Table:
        keys = list(map(str, range(width)))  # the real names may repeat
        return csv.read_csv(
            text,
            # The handler is a Python object, which Arrow's threads must not hold.
            csv.ReadOptions(column_names=keys, block_size=1 << 22, use_threads=handler is None),
            csv.ParseOptions(delimiter=separator, invalid_row_handler=handler),
            csv.ConvertOptions(
                check_utf8=False,
                include_columns=[keys[i] for i in kept],
                column_types={keys[i]: pa.string() for i in kept if i in as_text},
                null_values=MISSING,
                true_values=[],
                false_values=[],
            ),
        )

    if separator == SPACES and (data.startswith(b" ", start) or any(run in data for run in _UNEVEN_SPACES)):
        data, start = b"\n".join(b" ".join(line.split()) for line in data[start:].splitlines()), 0
    text, has_quotes = _in_arrow(memoryview(data)[start:]), data.find(b'"', start) >= 0
    with suppress(pa.ArrowInvalid):
        table = read(text, None)
        lines = count_in(text, "\n") - data.endswith(b"\n") if has_quotes else len(table)
        if len(table) == lines and not (has_quotes and _keeps_quotes(table)):
            return table
    if has_quotes:
        text = _in_arrow(with_sound_quotes(data[start:].decode(), separator, width).encode())
    try:
        return read(text, on_uneven_row)
    except pa.ArrowInvalid as error:
        raise unreadable(path, ValueError(f"a line has {uneven[0]}") if uneven else error) from None


def _in_arrow(body: bytes | memoryview) -> pa.Buffer:
    """Arrow's threads may outlive a read, and abort a program that exits as they free a Python object."""
    text = pa.allocate_buffer(len(body) + 1)
    with memoryview(text).cast("B") as view:
        view[:-1], view[-1] = body, ord("\n")
    return text


def _keeps_quotes(table: pa.Table) -> bool:
    texts = (part for column in table.columns if column.type == pa.string() for part in column.chunks)
    return any(count_in(part.buffers()[2], '"') for part in texts)
