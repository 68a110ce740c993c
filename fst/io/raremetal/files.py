"""Finding score files, and the covariance file of each."""

import glob
import os
import re
from pathlib import Path

from fst.errors import InputError
from fst.io.bgzf import require_whole
from fst.io.lines import text_lines
from fst.io.text import NotText, text_chunks

_SCORE_NAME = re.compile(r"\.(singlevar\.score\.txt|MetaScore\.assoc|scores\.assoc)(\.anno)?(\.b?gz)?$", re.I)
_OTHER_CODING = re.compile(r"(\.(recessive|dominant)\.singlevar\.score|\.Meta(Recessive|Dominant)\.)")
_COVARIANCE_WORDS = {"score": "cov", "scores": "cov", "Score": "Cov"}
_HEAD_BYTES = 1 << 20
_GZIP, _BGZIP_FIELD = b"\x1f\x8b", b"BC"


def packing(path: Path) -> str:
    """bgzip, gzip or plain."""
    with path.open("rb") as file:
        if not (start := file.read(14)).startswith(_GZIP):
            return "plain"
        if not start.endswith(_BGZIP_FIELD):
            return "gzip"
    require_whole(path)
    return "bgzip"


def score_files(path: Path) -> list[Path]:
    """What a name stands for: itself, the files that it lists, or those with that prefix. May be none."""
    if not path.is_file():
        return _with_prefix(path)
    if path.suffix == ".h5":
        return []
    try:
        head = next(text_chunks(path, _HEAD_BYTES), b"").upper()
    except NotText:
        return []
    if b"U_STAT" in head or _SCORE_NAME.search(path.name):
        return [path]
    if re.search(rb"\b(COV_MATRICES|MARKER_POS)\b", head):
        raise InputError(f"{path} is a covariance file; name the study by its score file")
    return listed_files(path) if b"SCORE" in next(iter(head.split()), b"") else []


def listed_files(path: Path) -> list[Path]:
    """One on each line, from the current folder as for RAREMETAL, or else from that of the list."""
    found = []
    for name in (line.strip('"') for line in text_lines(path)):
        if not (file := next(filter(os.path.isfile, (Path(name), path.parent / name)), None)):
            raise InputError(f"there is no file {name[:200]}, which {path} lists")
        found.append(file)
    return found


def _with_prefix(prefix: Path) -> list[Path]:
    """One for each trait. A packed file goes before its plain copy."""
    by_trait = {
        short_name(path): path
        for path in sorted(prefix.parent.glob(f"{glob.escape(prefix.name)}.*"), key=lambda p: len(p.name))
        if _SCORE_NAME.search(path.name) and not _OTHER_CODING.search(path.name)
    }
    return [by_trait[prefix.name]] if prefix.name in by_trait else sorted(by_trait.values())


def short_name(scores: Path) -> str:
    return _SCORE_NAME.sub("", scores.name)


def require_additive(scores: Path) -> None:
    if _OTHER_CODING.search(scores.name):
        raise InputError(f"{scores} is of a dominant or recessive model; give the additive model's file")


def covariance_beside(scores: Path) -> Path:
    names = []
    if parts := re.fullmatch(r"(.*)(scores?|Score)(.*?)(?:\.anno)?(?:\.b?gz)?", scores.name):
        names = [parts[1] + _COVARIANCE_WORDS[parts[2]] + parts[3] + ending for ending in (".gz", ".bgz", "")]
    for path in map(scores.with_name, names):
        if path.is_file():
            return path
    example = f", such as {names[0]}," if names else ""
    raise InputError(f"{scores} has no covariance file beside it; put one there{example} or use --cov-files")
