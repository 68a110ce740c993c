"""What the readers of scores share: telling which columns are scores, and taking numbers from their cells."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fst.errors import InputError
from fst.io.scores.values import Values
from fst.io.table import Table
from fst.io.variants import Places

# Names such as aapos, cDNA_position, GeneID, hg19_chr, SpliceAI's DP_AG, and VEP's own bookkeeping.
_PLACE_OR_ID = re.compile(
    r"(?i:(?<![a-z])(chr|chrom|chromosome|bp|position|start|end|stop|coord|coordinate|strand|ids?)(?![a-z]))"
    r"|(?i:pos(?![a-z])|(gene|transcript|protein|feature|allele|variant|variation|snp|rs)id$|entrez)|[a-z]I[Dd]$"
    r"|(?i:^(|gene|transcript|feature|locus|site|marker|index|row|rs|rs_.*|unnamed.*)$)"
    r"|(?i:^(o?mim|hgnc|pmid|dbsnp|idx|uid|exon|intron)(_?(no|num|number))?$)|[a-z](Start|End)\d*$"
    r"|(?i:^(variant|snp|rs|row|line|locus|gene)[ ._]?(no|num|number|idx|index)$)"
    r"|(?i:^(hg|grch|b)(18|19|36|37|38)$)|DP_[AD][GL]$"
    r"|^(DISTANCE|TSL|PICK|PUBMED|SOMATIC|PHENO|MINIMISED|ALLELE_NUM|HGVS_OFFSET|REFSEQ_OFFSET)$"
)
_NO_SCORE = re.compile(
    r"(?i)(pos|position)?[ ._]?(cm|mb)|otherinfo\d*"
)  # maps, and ANNOVAR's copy of its input
_COUNTER = re.compile(r"(?i)x(\.\d)?|v1|\.{3}1|n[or]\.?|line|key")  # what R or people call rows' numbers
_LEAST_POSITION, _FEWEST_IN_ORDER = 100_000, 20
_BETWEEN_VALUES = r"[;&]|%3B|\\x3b"
_VERDICT = r"^[A-Za-z_ ]+\((.*)\)$"  # as in deleterious(0.01)
_SPLICEAI = r"[^|;&]*\|([\d.]+)\|([\d.]+)\|([\d.]+)\|([\d.]+)(?:\|-?[\d.]+){4}"  # gene, scores, distances


@dataclass(frozen=True, kw_only=True)
class _Parts(Table):
    """The values in a column's cells."""

    whole: Table
    rows: np.ndarray

    def place(self, row: int) -> str:
        return self.whole.place(self.rows[row])


class ScoreReader:
    def __init__(self, label: str, names: list[str]) -> None:
        self.label, self.names = label, names
        self.chosen: list[str] = []  # those of `names` that the user spelled out
        self.unused: list[str] = []  # those that prove to be no scores
        self.reduced: set[str] = set()  # those of which the largest of several values was taken
        self.warnings: list[str] = []
        self._proven: set[str] = set()

    def look_up(self, by_build: Mapping[str, Values], places: Places, threads: int) -> None:
        """The key is "", or the column of positions in a table that has one for each genome build."""
        raise NotImplementedError

    def numbers(self, table: Table, name: str, rows: np.ndarray | None = None, size: int = 0) -> np.ndarray:
        """The largest value of each cell; or, if the cells belong to these `rows`, of each of `size` rows."""
        parts, size = _parts(table, name), len(table.columns) if rows is None else size
        if name not in self._proven and not self._is_score(parts, name):
            self.unused.append(name)
            return np.full(size, np.nan)
        numbers = parts.numbers(name)
        if not np.isnan(numbers).all():  # a column's first values decide
            self._proven.add(name)
        if isinstance(parts, _Parts):
            rows = parts.rows if rows is None else rows[parts.rows]
        if rows is None:
            return numbers
        largest = np.full(size, np.nan)
        np.fmax.at(largest, rows, numbers)
        if (numbers < largest[rows]).any():
            self.reduced.add(name)
        return largest

    def _is_score(self, parts: Table, name: str) -> bool:
        """Positions and IDs are whole numbers, with a telling name or too large for a score."""
        if not (is_numeric := parts.is_numeric(name)) or name in self.chosen:
            return is_numeric
        if is_place_or_id(parts, name):
            return False
        numbers = parts.numbers(name)
        numbers = numbers[~np.isnan(numbers)]
        return not len(numbers) or np.mean(numbers >= _LEAST_POSITION) <= 0.5 or bool((numbers % 1).any())


def is_place_or_id(table: Table, name: str) -> bool:
    """By its name, unless its numbers are fractions; or by their order, as rows' numbers and positions."""
    if _NO_SCORE.fullmatch(name):
        return True
    if _PLACE_OR_ID.search(name):
        return not table.labels(name).str.contains(r"[.,]\d*[1-9]|e-").any()
    try:
        numbers = table.numbers(name)
    except InputError:  # whoever reads the column reports it
        return False
    steps = np.diff(numbers := numbers[~np.isnan(numbers)][:1000])
    if _COUNTER.fullmatch(name) and len(steps) > 3 and (steps == 1).all():
        return True
    if len(numbers) < _FEWEST_IN_ORDER or (numbers % 1).any():
        return False
    return bool(np.median(numbers) >= _LEAST_POSITION and np.mean(steps < 0) < 0.05 < np.mean(steps > 0))


def _parts(table: Table, name: str) -> Table:
    """dbNSFP and VEP list a value for each transcript, and write - where they have none."""
    if table.columns[name].type not in (pa.string(), pa.large_string()):
        return table
    if not pc.any(pc.match_substring_regex(table.columns[name], rf"{_BETWEEN_VALUES}|^-$|\)$|\|")).as_py():
        return table
    cells = table.labels(name).dropna().str.replace(f"^{_SPLICEAI}$", r"\1;\2;\3;\4", regex=True)
    parts = cells.str.replace(_BETWEEN_VALUES, ";", regex=True).str.split(";").explode().astype("str")
    text = parts.str.replace(_VERDICT, r"\1", regex=True).replace("-", "")
    return _Parts(table.label, pa.table({name: text.array}), whole=table, rows=parts.index.to_numpy(int))
