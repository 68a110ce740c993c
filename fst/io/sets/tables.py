"""Tables with a header: of sets, and of one number for each variant."""

from dataclasses import replace

import pandas as pd
import pyarrow as pa

from fst.errors import InputError, examples
from fst.io.annotators import converter, is_vep_header
from fst.io.delimited import plain_name
from fst.io.sets.listing import Listing
from fst.io.sets.regions import regions_of
from fst.io.table import Table
from fst.io.variants import CHROM, END, KEY_PATTERN, POS, START, variant_keys
from fst.options.group import Source
from fst.options.sets import SetOptions

_SET = ("set", "setid", "set_id", "gene", "group")
_VARIANT = ("variant", "variant_id", "snp", "snp_id", "snpid", "rsid", "marker", "id")
_LABEL = ("label", "labels", "annotation", "anno", "consequence", "category")
_WEIGHT = ("weight", "weights")
_FREQUENCY = ("aaf", "af", "maf", "alt_freqs", "frequency", "freq", "allele frequency")
_REF, _ALT = ("ref", "reference", "ref_allele"), ("alt", "alternate", "alt_allele")
_ALLELES = (CHROM, POS, _REF, _ALT)
_TEXT = {*_SET, *_VARIANT, *CHROM, *_LABEL, *_REF, *_ALT, "name"}
EXPECTED = "the columns 'set' and 'variant'"


def _has(names: set[str], *keys: tuple[str, ...]) -> bool:
    return not any(names.isdisjoint(key) for key in keys)


def is_set_header(names: set[str]) -> bool:
    return _has(names, _SET, _VARIANT) or _has(names, _SET, *_ALLELES) or _has(names, CHROM, START, END)


def read_set_table(source: Source, options: SetOptions) -> Listing:
    """Weights are used only when asked for, and labels only by masks."""
    table = _converted(Table.read(source, is_set_header, _TEXT, EXPECTED))
    names = set(map(plain_name, table.names))
    extra, warnings = {}, []
    if (options.masks or options.mask_def) and (label := table.find(*_LABEL)):
        extra["label"] = table.labels(label).fillna("NULL")
    has_variants = _has(names - {"id"}, _SET, _VARIANT) or _has(names, _SET, *_ALLELES)
    if _has(names, CHROM, START, END) and not has_variants:
        sets = table.text(name) if (name := table.find(*_SET, "name", "id")) else None
        regions = regions_of(table, sets, table.text(*CHROM), table.require(*START), table.require(*END))
        return Listing(regions=regions.assign(**extra))
    if options.weights_col not in (None, "none"):
        extra["weight"] = table.numbers(table.require(str(options.weights_col)))
    elif options.weights_col is None and not names.isdisjoint(_WEIGHT):
        weight = table.require(*_WEIGHT)
        warnings.append(f"{table.label}: the column {weight!r} is not used without --weights-col {weight}.")
    return Listing(_variants(table).assign(set=table.text(*_SET), **extra), warnings=warnings)


def _converted(table: Table) -> Table:
    return convert(table) if not table.find("variant") and (convert := converter(table)) else table


def _variants(table: Table) -> pd.DataFrame:
    """Their names, and the alleles that narrow a name down."""
    names = set(map(plain_name, table.names))
    if _has(names, *_ALLELES) and "variant" not in names:
        keys = pd.DataFrame({"chrom": table.text(*CHROM), "pos": table.integers(*POS)})
        return variant_keys(keys.assign(ref=table.text(*_REF), alt=table.text(*_ALT))).to_frame("variant")
    alleles = {key[0]: table.labels(table.require(*key)) for key in (_REF, _ALT) if _has(names, _REF, _ALT)}
    return pd.DataFrame({"variant": table.text(*_VARIANT), **alleles})


def read_weights(source: Source) -> pd.DataFrame:
    return _variant_values(_value_table(source, _WEIGHT, 2), _WEIGHT)


def read_frequencies(source: Source, warnings: list[str]) -> pd.DataFrame:
    given = _value_table(source, _FREQUENCY, 3)
    if given.find("singleton"):
        warnings.append(
            f"{given.label}: the column that marks singletons is not used. Singletons are those of the "
            "cohort, as in regenie without --set-singletons."
        )
    table = _variant_values(_one_alt_each(given), _FREQUENCY)
    if len(wrong := table[(table.value < 0) | (table.value > 1)]):
        raise InputError(
            f"--aaf-file gives {examples(wrong.variant, 1)} the frequency {wrong.value.iloc[0]:g}, "
            "which is not between 0 and 1"
        )
    return table


def _one_alt_each(table: Table) -> Table:
    """PLINK 2's .afreq has a list of frequencies for a record with several ALT alleles."""
    if not (alt := table.find("alt")) or not (several := table.labels(alt).str.contains(",")).any():
        return table
    rows, lists = table.columns.to_pandas().astype("str"), [alt, table.require(*_FREQUENCY)]
    parts = rows[several].assign(**{name: rows[name][several].fillna("").str.split(",") for name in lists})
    if (uneven := parts[alt].str.len() != parts[lists[1]].str.len()).any():
        raise InputError(f"{table.label}: {table.place(uneven.idxmax())} needs a frequency for each ALT")
    parts = parts.explode(lists, ignore_index=True).astype("str")
    if name := table.find(*_VARIANT):  # PLINK names such a record for its first ALT
        own = parts[name].str.extract(KEY_PATTERN).assign(ref=parts[table.require("ref")], alt=parts[alt])
        parts[name] = variant_keys(own).fillna(parts[name])
    return replace(table, columns=pa.table(pd.concat([rows[~several], parts], ignore_index=True)))


def _value_table(source: Source, column: tuple[str, ...], most_columns: int) -> Table:
    def unnamed(count: int) -> list[str] | None:
        return ["variant", column[0], "singleton"][:count] if 2 <= count <= most_columns else None

    def is_header(names: set[str]) -> bool:
        has_alleles = _has(names, CHROM, (*POS, *START), _REF, _ALT) or is_vep_header(names)
        return _has(names, column) and (has_alleles or _has(names, _VARIANT))

    expected = f"the columns 'variant' and {column[0]!r}, or those two columns and no header"
    return _converted(Table.read(source, is_header, _TEXT, expected, unnamed))


def _variant_values(table: Table, column: tuple[str, ...]) -> pd.DataFrame:
    return _variants(table).assign(value=table.numbers(table.require(*column)))
