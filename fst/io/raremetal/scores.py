"""The rows of a score file."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fst.errors import InputError, examples
from fst.io.layout import cells, find_layout, plain_name
from fst.io.lines import Lines, flags
from fst.io.raremetal.files import require_additive
from fst.io.raremetal.header import Header
from fst.io.variants import variant_table

_SITE = ("chrom", "pos", "ref", "alt")
_NUMBERS = {
    "n_informative": "n",
    "informative_alt_ac": "copies",
    "call_rate": "call_rate",
    "hwe_pvalue": "hwe_p",
    "n_ref": "n_ref",
    "n_het": "n_het",
    "n_alt": "n_alt",
    "u_stat": "u",
    "sqrt_v_stat": "sd",
}
_FREQUENCIES = ("all_af", "af")
_MOST_HEADER_LINES = 10_000


@dataclass(frozen=True)
class ScoreFile:
    path: Path
    header: Header
    variants: pd.DataFrame  # a variant table
    positions: np.ndarray  # as written, before alleles were trimmed
    numbers: pd.DataFrame  # see _NUMBERS; `frequency`; and from all:case:control, columns with case_ before
    ends_in_line: bool  # without a final line break

    @property
    def has_cases(self) -> bool:
        return "case_copies" in self.numbers


def trait_name(path: Path) -> str:
    """Empty if the file does not give it."""
    return _read_header(path)[0].trait


def read_scores(path: Path) -> ScoreFile:
    require_additive(path)
    header, names, separator, header_line = _read_header(path)
    wanted = [*_SITE, *_NUMBERS, *[name for name in _FREQUENCIES if name in names][:1]]
    if absent := [name.upper() for name in wanted if name not in names]:
        raise InputError(f"{path} lacks the columns {examples(absent, 9)} of a score file")
    places, batches, rows = {name: names.index(name) for name in wanted}, [], 0
    # Not `Table.read`: RAREMETALWORKER leaves its optional columns out of some rows.
    for lines in Lines.batches(path, 1 << 23):
        lines = lines.only(lines.numbers > header_line).split_at(separator)
        is_header = pc.or_(pc.starts_with(lines.text, "#"), pc.starts_with(lines.text, "CHROM"))
        if len(lines := lines.only(~flags(is_header))):  # files may be joined
            if (short := lines.counts <= max(places.values())).any():
                row = rows + short.argmax() + 1
                raise InputError(f"{path} is truncated or damaged: data row {row} lacks some of its fields")
            batches.append(_parse(lines, places))
            rows += len(lines)
    if not rows:
        raise InputError(f"{path} has no rows")
    variants, numbers = (pd.concat(parts, ignore_index=True) for parts in zip(*batches, strict=True))
    positions = numbers.pop("pos").to_numpy()
    if "case_copies" in numbers and not header.count("AnalyzedCases") and numbers.n.max() > 0:
        header = header.of_analysed(int(numbers.n.max()))
    return ScoreFile(path, header, variants, positions, numbers, not lines.is_ended)


def _read_header(path: Path) -> tuple[Header, list[str], str, int]:
    """The ## lines, the columns' plain names, the separator, and the number of the line with the names."""
    notes = []
    for lines in Lines.batches(path, 1 << 16, comment=None):
        for number, line in zip(lines.numbers, lines.text.to_pylist(), strict=True):
            if line.lstrip('"').startswith("##"):
                notes.append(line.replace('"', ""))
            elif "U_STAT" in line.upper():
                separator, _ = find_layout([line], lambda names: "u_stat" in names)
                return Header.of(notes), list(map(plain_name, cells(line, separator))), separator, number
        if number > _MOST_HEADER_LINES:
            break
    raise InputError(f"{path} is not a score file: no header names the column U_STAT")


def _parse(lines: Lines, places: dict[str, int]) -> tuple[pd.DataFrame, pd.DataFrame]:
    def parsed(column: str, text: pd.Series, whole: bool = False) -> np.ndarray:
        return lines.table(None, **{column.upper(): text}).numbers(column.upper(), whole)

    numbers = {"pos": parsed("pos", lines.column(places["pos"]), whole=True).astype(np.int64)}
    for column, name in (_NUMBERS | dict.fromkeys(_FREQUENCIES, "frequency")).items():
        if column in places:
            text = lines.column(places[column])
            if name == "sd":
                lines.require(text != "", "a value of SQRT_V_STAT")
            if text.str.contains(":", regex=False).any():
                parts = pc.split_pattern(pa.array(text + ":"), ":")
                text, of_cases = (pc.list_element(parts, index).to_pandas() for index in (0, 1))
                numbers[f"case_{name}"] = parsed(column, of_cases)
            numbers[name] = parsed(column, text)
            lines.require(~(numbers[name] < 0) | (name == "u"), f"a {column.upper()} that is not negative")
    ref, alt = (lines.column(places[name]).replace("", ".") for name in ("ref", "alt"))
    chrom = lines.table(CHROM=lines.column(places["chrom"])).text("CHROM")
    return variant_table(chrom, numbers["pos"], ref, alt), pd.DataFrame(numbers)
