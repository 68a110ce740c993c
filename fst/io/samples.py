"""Sample IDs, with or without families, and finding one file's samples in another."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from fst.errors import InputError, examples
from fst.io.delimited import MISSING, NoRows, plain_name
from fst.io.table import Table
from fst.options.group import Source

ID_COLUMNS = ("IID", "id", "sample", "sample_id", "eid")
UNKNOWN, MALE, FEMALE = 0, 1, 2
_NO_FAMILY = "0"


@dataclass(frozen=True)
class Samples:
    label: str  # how messages name their file
    ids: pd.Index
    families: pd.Index | None = None
    sexes: np.ndarray | None = None  # UNKNOWN, MALE or FEMALE

    @classmethod
    def of(cls, table: Table, *id_columns: str) -> "Samples":
        column, family = table.require(*id_columns), table.find("FID")
        families = None
        if family and family != column:
            stated = pd.Index(table.columns[family].to_pandas().astype("str").str.strip())
            families = stated.where(stated.notna() & ~stated.isin(MISSING), _NO_FAMILY)
        return cls(table.label, pd.Index(table.text(column)), families)

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def pairs(self) -> pd.Index:
        return self.ids if self.families is None else self.families + "_" + self.ids

    @property
    def names(self) -> pd.Index:
        """The IIDs, or FID_IID if it takes both to tell the samples apart."""
        return self.ids if self.ids.is_unique else self.pairs

    def require_distinct(self) -> "Samples":
        if self.names.has_duplicates:
            raise InputError(
                f"{self.label} repeats sample IDs: {examples(self.ids[self.names.duplicated()])}"
            )
        return self

    def find(self, listed: "Samples") -> np.ndarray:
        """Each listed sample's place among these, or -1."""
        if not self.ids.is_unique:
            if listed.families is None and len(shared := listed.ids.intersection(self.ids)):
                raise InputError(
                    f"{listed.label} needs an FID column, since {self.label} repeats IIDs in different "
                    f"families; both have {examples(shared)}"
                )
            return self.pairs.get_indexer(listed.pairs)
        places = np.arange(len(self)) if self.ids.equals(listed.ids) else self.ids.get_indexer(listed.ids)
        if listed.families is None:
            return places
        if self.families is None:  # PLINK names a VCF's samples FID_IID
            return places if (places >= 0).any() else self.ids.get_indexer(listed.pairs)
        ours, theirs = self.families[places], listed.families
        if ours.equals(theirs):
            return places
        differ = ours != theirs
        if listed.ids.is_unique:  # 0, or the IID again, only fills the column
            for families in (ours, theirs):
                differ &= (families != _NO_FAMILY) & (families != listed.ids)
        # If no family agrees, the two files name families in different ways.
        return np.where(differ, -1, places) if (places[~differ] >= 0).any() else places


def plink_sexes(codes: pd.Series) -> np.ndarray:
    """1 or M is male, 2 or F is female, and anything else is unknown."""
    places, distinct = pd.factorize(codes, use_na_sentinel=False)
    meanings = {"1": MALE, "m": MALE, "male": MALE, "2": FEMALE, "f": FEMALE, "female": FEMALE}
    plain = (str(code).lower().removesuffix(".0") for code in distinct)
    return np.array([meanings.get(code, UNKNOWN) for code in plain], np.int8)[places]


def read_sample_list(
    source: Source, id_column: str | None = None, among: Samples | None = None
) -> Samples | None:
    """A table with a sample column, or lines of IID or of FID and IID. None if it lists nobody."""
    id_columns = [*([id_column] if id_column else []), *ID_COLUMNS]
    plain = set(map(plain_name, id_columns))

    def columns(count: int) -> list[str]:
        return ["iid"] if count == 1 else ["fid", "iid", *map(str, range(count - 2))]

    try:
        table = Table.read(
            source, lambda names: bool(names & plain), {"fid", *plain}, "the column IID", columns
        )
    except NoRows:
        return None
    if among and table.names[:3] == columns(3):
        # A pedigree has IDs in its other columns too, but repeats its families and codes.
        fields = [table.labels(name) for name in table.names if name]
        if all(field.isin(among.ids).any() for field in fields) and pd.concat(fields).dropna().is_unique:
            raise InputError(f"{table.label} has several samples on a line; give each a line of its own")
    return Samples.of(table, *id_columns)
