"""`merge`: joining the chunks of a job array into the files of one run."""

import glob
import json
import re
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from fst.errors import InputError, examples
from fst.io.output import check_writable, drafts, output_paths, write_together
from fst.scanning.fingerprint import Fingerprint, checksum, differences
from fst.scanning.journal import JOURNAL_SUFFIX
from fst.scanning.record import sorted_dropped

_RECEIPT = "For fst merge: "
_LOG, _DROPPED, _SUMMARY, _PAGE = ".log", ".dropped.tsv", ".h5", ".html"


class _Chunk(NamedTuple):
    prefix: str
    log: str
    fingerprint: Fingerprint
    suffixes: list[str]  # of its other files, the main one last


def add_receipt(part: str, outputs: Mapping[str, Path], fingerprint: Fingerprint) -> None:
    """End a finished chunk's log with a line that says what it read and wrote."""
    checksums = {suffix: checksum(path) for suffix, path in outputs.items() if suffix not in (_LOG, _PAGE)}
    receipt = json.dumps({"part": part, "checksums": checksums, "fingerprint": vars(fingerprint)})
    write_together({outputs[_LOG]: outputs[_LOG].read_bytes() + f"{_RECEIPT}{receipt}\n".encode()})


def merge(prefix: str | PathLike[str], *, ignore_times: bool = False) -> pd.DataFrame:
    """Join what `--chunk i/N` wrote under this prefix, as `fst merge` does, and list the new files.

    `ignore_times` is for chunks that each had their own copy of an input too large to be compared.
    """
    base = Path(prefix)
    chunks = [_finished_chunk(base, part) for part in _parts(base)]
    for chunk in chunks[1:]:
        _refuse_differences(chunks[0], chunk, ignore_times)
    suffixes = [_LOG, *chunks[0].suffixes]
    outputs = output_paths(prefix, *suffixes)
    check_writable(outputs, [])
    with drafts(*outputs) as temporary:
        for suffix, draft in zip(suffixes, temporary, strict=True):
            _join(chunks, suffix, draft)
        if _SUMMARY not in suffixes:
            Path(f"{base}{_PAGE}").unlink(missing_ok=True)  # an earlier run's
    return pd.DataFrame({"path": list(map(str, outputs)), "chunks": len(chunks)})


def _parts(base: Path) -> list[str]:
    """What each chunk adds to the prefix, in order."""
    pattern = re.compile(re.escape(base.name) + r"\.(\d+)of(\d+)\.(tsv|h5)")
    found = [
        m
        for path in base.parent.glob(f"{glob.escape(base.name)}.*of*")
        if (m := pattern.fullmatch(path.name))
    ]
    if not found:
        raise InputError(f"there is no finished chunk of {base}, such as {base}.1of10.tsv")
    if len(kinds := {(int(match[2]), match[3]) for match in found}) > 1:
        runs = examples(f"{count} chunks ending in .{extension}" for count, extension in sorted(kinds))
        raise InputError(f"the chunks of {base} are of several runs: {runs}")
    count, _ = kinds.pop()
    parts = {number: f".{number}of{count}" for number in range(1, count + 1)}
    written = {int(match[1]) for match in found}
    if unfinished := [
        f"{number}/{count}"
        for number, part in parts.items()
        if number not in written or Path(f"{base}{part}{JOURNAL_SUFFIX}").exists()
    ]:
        raise InputError(f"these chunks of {base} have not finished: {examples(unfinished, 20)}")
    return list(parts.values())


def _finished_chunk(base: Path, part: str) -> _Chunk:
    """Refuses one whose files are not, byte for byte, those that it wrote."""
    prefix = f"{base}{part}"

    def damaged(suffix: str) -> InputError:
        return InputError(f"{prefix}{suffix} is missing, cut short or changed; run that chunk again")

    try:
        log, _, last_line = Path(prefix + _LOG).read_bytes().decode().rpartition(_RECEIPT)
        receipt = json.loads(last_line)
        written_as, checksums = receipt["part"], receipt["checksums"]
        fingerprint = Fingerprint(**receipt["fingerprint"])
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        raise damaged(_LOG) from None
    if written_as != part:
        raise InputError(f"the files of {prefix} are those of {base}{written_as}; run that chunk again")
    for suffix, expected in checksums.items():
        if not (path := Path(prefix + suffix)).is_file() or checksum(path) != expected:
            raise damaged(suffix)
    return _Chunk(prefix, log, fingerprint, list(checksums))


def _refuse_differences(first: _Chunk, other: _Chunk, ignore_times: bool) -> None:
    both = f"{other.prefix} and {first.prefix}"
    if changed := differences(first.fingerprint.parts, other.fingerprint.parts):
        raise InputError(f"{both} were run with different inputs or options: {changed}")
    if not ignore_times and (changed := differences(first.fingerprint.stamps, other.fingerprint.stamps)):
        raise InputError(
            f"{both} differ in {changed}, so an input may have changed between them. "
            "If they read copies of the same files, give --ignore-times"
        )


def _join(chunks: list[_Chunk], suffix: str, out: Path) -> None:
    paths = [Path(chunk.prefix + suffix) for chunk in chunks]
    if suffix == _SUMMARY:
        from fst.io.summary import join_summaries

        join_summaries(paths, out)
    elif suffix == _LOG:
        out.write_bytes("\n".join(chunk.log for chunk in chunks).encode())
    elif suffix == _DROPPED:
        dropped = pd.concat(
            pd.read_csv(path, sep="\t", dtype=str, na_filter=False, lineterminator="\n") for path in paths
        )
        sorted_dropped(dropped).to_csv(out, sep="\t", index=False, lineterminator="\n")
    else:
        with out.open("wb") as file:
            for path in paths:
                header, newline, rows = path.read_bytes().partition(b"\n")
                file.write(header + newline + rows if path == paths[0] else rows)
