"""Writing files so that none is ever seen half finished."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile

import pandas as pd

from fst.errors import InputError
from fst.full_disk import naming_full_disk
from fst.prefixes import refuse_other_commands

_FORMULA = r"^([=+\-@\t\r])"


def output_paths(prefix: str | os.PathLike[str], *suffixes: str) -> list[Path]:
    if not os.path.basename(prefix).strip("."):  # noqa: PTH119 (a Path forgets a closing slash)
        raise InputError(f"the output prefix must end in a file name, such as {Path(prefix) / 'results'}")
    paths = [Path(f"{prefix}{suffix}") for suffix in suffixes]
    refuse_other_commands(paths)
    return paths


def check_writable(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Make the outputs' folder, and refuse outputs that could not be written or would replace an input."""
    inputs = [path for path in inputs if path.exists()]
    for path in outputs:
        if path.is_dir():
            raise InputError(f"the output {path} is a folder; choose another prefix")
        if path.exists() and any(map(path.samefile, inputs)):
            raise InputError(f"the output {path} would replace an input file; choose another prefix")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            TemporaryFile(dir=path.parent).close()
        except OSError as error:
            raise InputError(f"cannot write to {path.parent}: {error.strerror}") from None


def as_tsv(table: pd.DataFrame, users_text: Iterable[str]) -> str:
    """A leading apostrophe keeps a spreadsheet from running users' names as formulas."""
    quoted = {
        name: table[name].astype("str").str.replace(_FORMULA, r"'\1", regex=True) for name in users_text
    }
    return table.assign(**quoted).to_csv(
        sep="\t", index=False, na_rep="NA", float_format="%.10g", lineterminator="\n"
    )


@contextmanager
def drafts(*paths: Path) -> Iterator[list[Path]]:
    """Temporary names to write to, which are renamed in order once all are whole."""
    temporary = [path.with_name(f".{path.name.lstrip('.')}.{os.getpid()}.part") for path in paths]
    try:
        with naming_full_disk(*paths):
            yield temporary
            for draft in temporary:
                with draft.open("r+b") as file:
                    os.fsync(file.fileno())
        if len(paths) > 1:
            refuse_other_commands(paths)  # one may have finished since this run began
            paths[-1].unlink(missing_ok=True)  # or it would vouch for a mix of old and new files
        for draft, path in zip(temporary, paths, strict=True):
            draft.replace(path)
    finally:
        for draft in temporary:
            draft.unlink(missing_ok=True)


def write_together(contents: Mapping[Path, str | bytes]) -> None:
    """The last one to appear marks a finished run."""
    with drafts(*contents) as temporary:
        for draft, content in zip(temporary, contents.values(), strict=True):
            draft.write_bytes(
                content.encode(errors="backslashreplace") if isinstance(content, str) else content
            )
