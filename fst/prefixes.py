"""Telling which command's run a file belongs to, so that no other command replaces it."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from fst.errors import InputError

SCORING = "annotate, genonet or macie"  # their outputs are single files, named in full
_START_BYTES = 4096


@dataclass(frozen=True)
class _Command:
    name: str
    suffixes: tuple[
        str, ...
    ]  # the first tells it from the commands listed after it; the last is the main one
    function: str = ""  # its Python twin, if it writes a log
    header: str = ""  # how the main file starts, where users' own files may well have these suffixes

    def is_logged(self, prefix: str) -> bool:
        line = rf"^Command: fst( {self.name}|\.{self.function})\b"
        return bool(self.function and re.search(line, _start(f"{prefix}.log"), re.MULTILINE))

    def left_its_files(self, prefix: str) -> bool:
        mark, main = Path(prefix + self.suffixes[0]), Path(prefix + self.suffixes[-1])
        return mark.exists() and main.exists() and _start(main).startswith(self.header)


_RESULTS = (".hit_variants.tsv", ".hit_scores.tsv", ".dropped.tsv", ".html", ".log", ".tsv")
_COMMANDS = (
    _Command("meta", (".studies.tsv", *_RESULTS), "meta_analyze"),
    _Command("test", _RESULTS, "scan"),
    _Command("summarize", (".h5", ".log", ".dropped.tsv"), "summarize"),
    _Command("prioritize", (".classes.tsv", ".html", ".log", ".tsv"), "prioritize"),
    _Command("evaluate", (".metrics.tsv", ".enrichment.tsv", ".png")),
    _Command("simulate power", (".sample_size.tsv", ".png", ".tsv")),
    _Command("simulate null", (".png", ".tsv"), header="trait\ttest\t"),
)


def refuse_other_commands(outputs: Sequence[Path], command: str | None = None) -> None:
    """By default, `command` is the one that writes all these files under one prefix."""
    command = command or _writer(outputs)
    for path in outputs:
        if (owner := _owner(path)) and owner != command:
            raise InputError(
                f"the output {path} belongs to a run of fst {owner}; "
                "choose another --out, or remove all of that run's files"
            )


def _writer(outputs: Sequence[Path]) -> str | None:
    prefix = os.path.commonprefix([path.name for path in outputs]).removesuffix(".")
    suffixes = {path.name.removeprefix(prefix) for path in outputs}
    return next((command.name for command in _COMMANDS if command.suffixes[0] in suffixes), None)


def _owner(path: Path) -> str | None:
    if (stored := _stored_format(path)).startswith("fst "):
        return "summarize" if stored.startswith("fst summary") else SCORING
    possible = [
        (command, str(path).removesuffix(suffix))
        for command in _COMMANDS
        for suffix in command.suffixes
        if path.name.endswith(suffix)
    ]
    # The log is the surest sign, but not every command writes one, and a shell's `2>` empties it.
    owners = [command for command, prefix in possible if command.is_logged(prefix)]
    owners += [command for command, prefix in possible if command.left_its_files(prefix)]
    return owners[0].name if owners else None


def _stored_format(path: Path) -> str:
    if path.suffix == ".h5" and path.is_file():
        import h5py

        with suppress(OSError, KeyError, RuntimeError), h5py.File(path, "r", locking=False) as file:
            return str(file.attrs["format"])
    return ""


def _start(path: str | Path) -> str:
    if Path(path).is_file():
        with suppress(OSError), Path(path).open("rb") as file:
            return file.read(_START_BYTES).decode(errors="replace")
    return ""
