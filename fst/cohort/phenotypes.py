"""Tables of traits and covariates."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from fst.errors import InputError, examples
from fst.io.delimited import MISSING
from fst.io.layout import plain_name
from fst.io.lines import Lines
from fst.io.samples import FEMALE, ID_COLUMNS, UNKNOWN, Samples, plink_sexes
from fst.io.table import Table
from fst.options.group import Source

_NUMERIC_CODES = (-9999, -999, -99, -9)  # for a missing value
_NO_SEX = ["0", "-9", "u", "unknown", "none", *map(str.lower, MISSING)]
_PEDIGREE = ["FID", "IID", "PAT", "MAT", "SEX"]
_MOST_CODES = 4  # beside a disease's own values
_RARE = 0.1  # of the samples, at most, have codes that pass for a scale's next steps


@dataclass(frozen=True)
class Phenotypes:
    """Both frames are indexed by sample ID. A column is of floats or of text, NaN where missing."""

    people: Samples
    traits: pd.DataFrame
    covariates: pd.DataFrame


@dataclass(frozen=True)
class SampleTable:
    table: Table
    id_column: str
    missing_codes: Sequence[str]
    warn: Callable[[str], None]
    is_plinks: bool  # where 0 is missing beside 1 and 2

    @classmethod
    def read(
        cls,
        source: Source,
        id_column: str | None,
        missing_codes: Sequence[str],
        warn: Callable[[str], None],
        *,
        any_id_column: bool = False,
        traits: Sequence[str] = (),
    ) -> "SampleTable":
        """With `any_id_column`, a usual name will do where the table lacks `id_column`.

        The one trait of a .fam file has no name, and takes that in `traits`.
        """
        id_names = [id_column, *ID_COLUMNS * any_id_column] if id_column else ID_COLUMNS
        plain_ids = set(map(plain_name, id_names))
        expected = (
            f"the column {id_column!r}"
            if id_column
            else "a sample column (IID, id or sample; or name it with --id-column)"
        )
        path = Path() if isinstance(source, pd.DataFrame) else Path(source)
        kinds = {suffix.lower() for suffix in path.suffixes[-2:]}
        names = _merlin_columns(path)

        def unnamed(count: int) -> list[str] | None:
            if ".fam" not in kinds or count < 6:
                return names if count == len(names) else None
            numbered = [f"PHENO{k}" for k in range(1, count - 4)]
            return [*_PEDIGREE, *(traits if count == 6 and len(traits) == 1 else numbered)]

        table = Table.read(
            source, lambda names: bool(names & plain_ids), {"fid", *plain_ids}, expected, unnamed
        )
        if names and table.names == names:
            missing_codes = [*missing_codes, "x"]
        return cls(table, table.require(*id_names), missing_codes, warn, bool(kinds & {".fam", ".psam"}))

    def take(
        self,
        traits: Sequence[str],
        covariates: Sequence[str],
        categorical: Sequence[str],
        sex_column: str | Literal[False] | None = None,
    ) -> Phenotypes:
        """Those in `categorical` are covariates too, and are categories even where they are numbers.

        Unless `sex_column` is False, the default is a column named sex, if its codes can be read.
        """
        people = Samples.of(self.table, self.id_column).require_distinct()
        traits, covariates, categorical = (
            [self.table.require(n) for n in names] for names in (traits, covariates, categorical)
        )

        def frame(names: Sequence[str]) -> pd.DataFrame:
            columns = {name: self._values(name, name in categorical, name in traits) for name in names}
            return pd.DataFrame(columns, index=people.names)

        sexes = None if sex_column is False else self._sexes(sex_column)
        return Phenotypes(replace(people, sexes=sexes), frame(traits), frame([*covariates, *categorical]))

    def _values(self, name: str, is_categorical: bool, is_trait: bool) -> object:
        table = self._without_codes(name)
        if is_categorical or not table.is_numeric(name):
            return _categories(table.labels(name), name, self.warn).array
        try:
            values = table.numbers(name)
        except InputError as error:
            hint = "" if is_trait else "; if its values are categories, give it with --categorical"
            raise InputError(f"{error}{hint}") from None
        values = np.where(np.isin(values, self._coded_numbers), np.nan, values)  # however they are written
        for code in _NUMERIC_CODES:
            values = _without_code(values, code, name, self.warn)
        if self.is_plinks and is_trait and set(values[~np.isnan(values)]) == {0, 1, 2}:
            self.warn(
                f"Column {name!r}: 0 is taken as missing, as in PLINK ({(values == 0).sum():,} samples)."
            )
            return np.where(values == 0, np.nan, values)
        return values

    @property
    def _coded_numbers(self) -> np.ndarray:
        return pd.to_numeric(np.array(self.missing_codes, object), errors="coerce").astype(float)

    def _without_codes(self, name: str) -> Table:
        if not self.missing_codes:
            return self.table
        labels = self.table.labels(name)
        coded = labels.str.casefold().isin([code.casefold() for code in self.missing_codes])
        coded |= np.isin(pd.to_numeric(labels, errors="coerce"), self._coded_numbers)
        return replace(self.table, columns=pa.table({name: pa.array(labels.mask(coded))}))

    def _sexes(self, column: str | None) -> np.ndarray | None:
        named = [name for name in self.table.names if plain_name(name) == "sex"]
        if not (column or named):
            return None
        name = self.table.require(column) if column else named[0]
        values = self._without_codes(name).columns[name].to_pandas()
        places, distinct = pd.factorize(values, use_na_sentinel=False)
        codes = pd.Series([str(code).strip().removesuffix(".0") for code in distinct])
        sexes = plink_sexes(codes)
        if FEMALE not in sexes and not self.is_plinks:
            sexes[codes == "0"] = FEMALE
        strays = (sexes == UNKNOWN) & ~codes.str.lower().isin(_NO_SEX).to_numpy()
        if column and strays.any():
            raise InputError(
                f"{self.table.label}: column {name!r} must give sex as 1 and 2, 1 and 0, M and F, or male "
                f"and female; it has {examples(codes[strays])}"
            )
        return None if strays[places].mean() > 0.1 else sexes[places]


def _merlin_columns(path: Path) -> list[str]:
    """Of a PED file as RAREMETALWORKER takes it, by the DAT file beside it. Otherwise none."""
    if path.suffix.lower() != ".ped" or not (dat := path.with_suffix(".dat")).is_file():
        return []
    items = Lines.read(dat).fields.to_pylist()
    return [*_PEDIGREE, *(item[-1] for item in items if item[0].upper() != "E")]


def _without_code(values: np.ndarray, code: int, name: str, warn: Callable[[str], None]) -> np.ndarray:
    """A code means missing where it stands apart from the other values, or piles up among them."""
    coded = values == code
    if not coded.any():
        return values
    near = values[~coded & (np.abs(values - code) <= 1)]
    commonest = np.unique(near, return_counts=True)[1].max(initial=0)
    apart = not (values[~coded] <= code * 7 / 9).any()
    if not apart and coded.sum() <= 4 * commonest + 5:
        warn(
            f"Column {name!r}: {code} is taken as a value, since its neighbours occur too. "
            "Write NA for missing."
        )
        return values
    warn(f"Column {name!r}: {code} is taken as missing ({coded.sum():,} samples).")
    return np.where(coded, np.nan, values)


def without_stray_codes(trait: pd.Series, warn: Callable[[str], None]) -> pd.Series:
    """A disease with a code for "do not know" has three values or more, and would pass for an amount."""
    if trait.dtype != float or not 2 < len(levels := np.sort(trait.dropna().unique())) <= 3 + _MOST_CODES:
        return trait
    is_status = np.isin(levels, (0, 1, 2))
    status, strays = levels[is_status].tolist(), levels[~is_status]
    is_scale = np.ptp(np.diff(levels)) < 1e-9 and (levels[0] >= 0 or levels[0] == -levels[-1] < -1)
    are_codes = (strays % 1 == 0).all() and ((strays < 0) | (strays >= 7)).all()
    codes, coded = ",".join(f"{code:g}" for code in strays), trait.isin(strays)
    are_rare = len(status) == 2 and coded.sum() <= _RARE * trait.count()  # as "do not know" in 1, 2 and 3
    is_short = len(levels) == 3
    is_doubtful = (are_rare and is_short) if is_scale else (are_codes or are_rare or is_short)
    if status not in ([0, 1], [1, 2], [0, 1, 2]) or not is_doubtful:
        return trait
    are_usual = are_codes and all(code < 0 or set(f"{code:g}") == {"9"} for code in strays)
    if len(status) == 3 or not are_usual or {-1, 0, 1} <= set(levels):
        raise InputError(
            f"trait {trait.name!r} has the values {', '.join(f'{level:g}' for level in levels)}: give "
            f"--missing-codes={codes} if it is a disease with a code for missing, or --family linear "
            "if they are amounts"
        )
    warn(
        f"Trait {trait.name} is a disease in which {codes} is taken as missing ({coded.sum():,} samples). "
        "If its values are amounts, give --family linear."
    )
    return trait.mask(coded)


def _categories(labels: pd.Series, name: str, warn: Callable[[str], None]) -> pd.Series:
    labels = labels.mask(labels.isin([str(code) for code in _NUMERIC_CODES]))
    folded = labels.str.normalize("NFKC").str.lower()
    if folded.nunique() == labels.nunique():
        return labels
    warn(f"Column {name!r}: labels that differ only in letter case or Unicode form are taken as one.")
    return folded
