"""Which columns of a table of covariates are covariates, and which only say who a row is."""

import re
from collections.abc import Sequence

import numpy as np

from fst.cohort.phenotypes import SampleTable
from fst.errors import InputError, examples
from fst.io.layout import plain_name
from fst.io.table import Table
from fst.scanning.record import Record

_PEDIGREE = re.compile(r"[fis]id|pat|mat|(fam|fat|mat|family|father|mother)[ ._-]?id|")
_ID_NAME = re.compile(
    r"(?i:(.*[^a-z])?([eimpu]|sample|subject|participant|patient|person|study)?id([^a-z].*)?)|.*[a-z]I[Dd]"
    r"|(?i:barcode.*|family|father|mother)"
)
_LARGEST_FAMILY = 5  # on average; batches and sites are larger
_FEWEST_ROWS = 50  # in fewer, ages and the like may all differ by chance


def covariates_besides(source: SampleTable, named: Sequence[str], record: Record) -> list[str]:
    """The columns that are not `named`, nor IDs, nor the rows' numbers."""
    table, taken = source.table, set(map(plain_name, [*named, source.id_column]))
    names = [n for n in table.names if plain_name(n) not in taken and not _PEDIGREE.fullmatch(plain_name(n))]
    if ids := [name for name in names if _is_id(table, table.require(name), source.id_column)]:
        record.warn(f"{table.label}: IDs and row numbers are not used as covariates: {examples(ids, 10)}.")
    return [name for name in names if name not in ids]


def _is_id(table: Table, name: str, id_column: str) -> bool:
    """A batch's or a site's ID is shared by many samples, and is a covariate."""
    first, is_named = table.columns[name][:1000].to_pandas().dropna(), _ID_NAME.fullmatch(name.strip())
    if 2 * first.nunique() <= len(first) and not is_named:
        return False
    if first.dtype == float and (first % 1).any():
        return False
    labels = table.labels(name).dropna()
    distinct = labels.nunique()
    if is_named:
        return (_LARGEST_FAMILY if distinct >= _FEWEST_ROWS else 2) * distinct > len(labels)
    if distinct < max(len(labels), 3):
        return False
    if not table.is_numeric(name) or (labels == table.labels(id_column)[labels.index]).all():
        return True
    values = table.numbers(name)[labels.index]
    if (values % 1).any():
        return False
    if np.ptp(values) == distinct - 1:
        return True
    if distinct >= _FEWEST_ROWS:
        raise InputError(
            f"{table.label}: column {name!r} has another whole number in every row, as IDs do; "
            "name the columns to use with --covariates"
        )
    return False
