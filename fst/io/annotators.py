"""VEP's text tables and ANNOVAR's, given the columns chrom, pos, ref and alt.

Both leave out the base before an indel, and VEP may not give REF at all. An N stands in for such bases.
"""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fst.io.delimited import plain_name
from fst.io.table import Table
from fst.io.variants import CHROM, END, POS, START
from fst.io.vcf_info import header_lines

_REPLACED = {*CHROM, *POS, *START, *END, "ref", "alt", "location", "allele", "uploaded_variation"}


def is_vep_header(names: set[str]) -> bool:
    has_others = not names.isdisjoint({"variant", "snp", "rsid", *POS}) and "uploaded_variation" not in names
    return {"location", "allele"} <= names and not has_others


def converter(head: Table) -> Callable[[Table], Table] | None:
    """For the batches of a table that starts with this one. None if it is of neither kind."""
    if is_vep_header(set(map(plain_name, head.names))):
        return partial(_from_vep, extra_keys=_extra_keys(head))
    has_interval = all(head.find(*key) for key in (CHROM, START, END)) and not head.find(*POS)
    if has_interval and head.find("ref") and (alt := head.find("alt")):
        # In BED's way of counting, no row starts where it ends.
        is_point, is_deletion = head.integers(*START) == head.integers(*END), head.labels(alt) == "-"
        return _from_one_based if (is_point | is_deletion).mean() > 0.5 else None
    return None


def _from_one_based(table: Table) -> Table:
    ref, alt = (table.text(name).replace("-", "") for name in ("ref", "alt"))
    first = table.integers(*START) + (ref == "").to_numpy()
    return _keyed(table, pd.DataFrame({"chrom": table.text(*CHROM), "pos": first, "ref": ref, "alt": alt}))


def _extra_keys(head: Table) -> list[str]:
    """Unless VEP ran with --tab, most of its fields share the column Extra."""
    if not (extra := head.find("extra")):
        return []
    lines = header_lines(path) if (path := Path(head.label)).is_file() and path.suffix != ".parquet" else []
    used = head.labels(extra).dropna().str.replace("=[^;]*", "", regex=True).unique()
    keys = [*re.findall(r"^## (\S+) : ", "\n".join(lines), re.MULTILINE), *";".join(used).split(";")]
    return [key for key in dict.fromkeys(keys) if key.strip("-") and not head.find(key)]


def _from_vep(table: Table, extra_keys: list[str]) -> Table:
    columns = dict(zip(table.names, table.columns.columns, strict=True))
    if extra := table.find("extra"):
        pairs = columns.pop(extra).cast(pa.string())
        for key in extra_keys:
            found = pc.extract_regex(pairs, f"(?:^|;){re.escape(key)}=(?P<value>[^;]*)")
            columns[key] = pc.struct_field(found, 0)
    for name, column in columns.items():  # as in VEP's VCF: empty if missing, and with & in lists
        if column.type in (pa.string(), pa.large_string()):
            columns[name] = pc.replace_substring(pc.replace_substring_regex(column, "^-$", ""), ",", "&")
    table = replace(table, columns=pa.table(columns))
    return _keyed(table, _vep_alleles(table))


def _vep_alleles(table: Table) -> pd.DataFrame:
    location, alt = table.text("location"), table.labels(table.require("allele")).fillna("")
    chrom, span = (location.str.replace(other, "", regex=True) for other in (":[^:]*$", "^.*:"))
    first, last = (span.str.replace(other, "", regex=True) for other in ("-.*", "^.*-"))
    ends = replace(table, columns=pa.table({"Location": first, "end": last}))
    first, last = ends.integers("Location"), ends.integers("end")
    length = np.where(alt.str.fullmatch("[ACGTN]*"), np.maximum(last - first + 1, 0), 1)
    # Without REF_ALLELE, the name that VEP gives a variant has REF, perhaps after one more base.
    given = table.labels(table.require("ref_allele", "uploaded_variation", "location")).fillna("")
    ref = given.str.replace(r"^.*_\d+_([ACGT]+)/.*|^([ACGT]+)$|.+", r"\1\2", regex=True)
    ref = ref.mask(ref.str.len() == length + 1, ref.str.slice(1))
    is_known = ref.str.len() == length
    ref = ref.where(is_known, pc.binary_repeat("N", length).to_pandas())
    is_insertion = (length == 2) & (alt != "") & ~is_known  # its location is that of the bases beside it
    ref = ref.mask(is_insertion, "")
    return pd.DataFrame({"chrom": chrom, "pos": first + is_insertion, "ref": ref, "alt": alt})


def _keyed(table: Table, keys: pd.DataFrame) -> Table:
    is_indel = keys.ref.str.len() != keys.alt.str.len()
    keys.loc[is_indel, ["ref", "alt"]] = "N" + keys.loc[is_indel, ["ref", "alt"]]
    keys["pos"] -= is_indel
    columns = zip(table.names, table.columns.columns, strict=True)
    others = {name: column for name, column in columns if plain_name(name) not in _REPLACED}
    return replace(table, columns=pa.table(dict(keys.items()) | others))
