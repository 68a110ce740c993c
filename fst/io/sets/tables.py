"""Tables with a header: of sets, and of one number for each variant."""

import pandas as pd

from fst.errors import InputError, examples
from fst.io.delimited import plain_name
from fst.io.sets.listing import Listing
from fst.io.sets.regions import regions_of
from fst.io.table import Table
from fst.io.variants import variant_keys
from fst.options.group import Source
from fst.options.sets import SetOptions

_SET = ("set", "setid", "set_id", "gene", "group")
_VARIANT = ("variant", "variant_id", "snp", "snp_id", "snpid", "rsid", "marker", "id")
_CHROM, _POS = ("chrom", "chr", "chromosome"), ("pos", "position", "bp")
_START, _END = ("start", "chromstart"), ("end", "chromend")
_LABEL = ("label", "labels", "annotation", "anno", "consequence", "category")
_WEIGHT = ("weight", "weights")
_FREQUENCY = ("aaf", "af", "maf", "alt_freqs", "frequency", "freq")
_TEXT = {*_SET, *_VARIANT, *_CHROM, *_LABEL, "name", "ref", "alt"}
EXPECTED = "the columns 'set' and 'variant'"


def _has(names: set[str], *keys: tuple[str, ...]) -> bool:
    return not any(names.isdisjoint(key) for key in keys)


def _has_alleles(names: set[str]) -> bool:
    return _has(names, _SET, _CHROM, _POS, ("ref",), ("alt",))


def is_set_header(names: set[str]) -> bool:
    return _has(names, _SET, _VARIANT) or _has_alleles(names) or _has(names, _CHROM, _START, _END)


def read_set_table(source: Source, options: SetOptions) -> Listing:
    """Weights are used only when asked for, and labels only by masks."""
    table = Table.read(source, is_set_header, _TEXT, EXPECTED)
    names = set(map(plain_name, table.names))
    extra, warnings = {}, []
    if (options.masks or options.mask_def) and (label := table.find(*_LABEL)):
        extra["label"] = table.labels(label).fillna("NULL")
    if _has_alleles(names) and "variant" not in names:
        keys = pd.DataFrame({"chrom": table.text(*_CHROM), "pos": table.integers(*_POS)})
        variants = variant_keys(keys.assign(ref=table.text("ref"), alt=table.text("alt")))
    elif _has(names - {"id"}, _SET, _VARIANT) or not _has(names, _CHROM, _START, _END):
        variants = table.text(*_VARIANT)
    else:
        sets = table.text(name) if (name := table.find(*_SET, "name", "id")) else None
        regions = regions_of(table, sets, table.text(*_CHROM), table.require(*_START), table.require(*_END))
        return Listing(regions=regions.assign(**extra))
    if options.weights_col not in (None, "none"):
        extra["weight"] = table.numbers(table.require(str(options.weights_col)))
    elif options.weights_col is None and not names.isdisjoint(_WEIGHT):
        weight = table.require(*_WEIGHT)
        warnings.append(f"{table.label}: the column {weight!r} is not used without --weights-col {weight}.")
    return Listing(pd.DataFrame({"set": table.text(*_SET), "variant": variants, **extra}), warnings=warnings)


def read_weights(source: Source) -> pd.DataFrame:
    return _variant_values(_value_table(source, _WEIGHT, 2), _WEIGHT)


def read_frequencies(source: Source, warnings: list[str]) -> pd.DataFrame:
    """Of the minor allele."""
    given = _value_table(source, _FREQUENCY, 3)
    if given.find("singleton"):
        warnings.append(
            f"{given.label}: the column that marks singletons is not used. Singletons are those of the "
            "cohort, as in regenie without --set-singletons."
        )
    table = _variant_values(given, _FREQUENCY)
    if len(wrong := table[(table.value < 0) | (table.value > 1)]):
        raise InputError(
            f"--aaf-file gives {examples(wrong.variant, 1)} the frequency {wrong.value.iloc[0]:g}, "
            "which is not between 0 and 1"
        )
    return table.assign(value=table.value.where(table.value <= 0.5, (1 - table.value).round(15)))


def _value_table(source: Source, column: tuple[str, ...], most_columns: int) -> Table:
    def unnamed(count: int) -> list[str] | None:
        return ["variant", column[0], "singleton"][:count] if 2 <= count <= most_columns else None

    expected = f"the columns 'variant' and {column[0]!r}, or those two columns and no header"
    return Table.read(source, lambda names: _has(names, _VARIANT, column), _TEXT, expected, unnamed)


def _variant_values(table: Table, column: tuple[str, ...]) -> pd.DataFrame:
    return pd.DataFrame({"variant": table.text(*_VARIANT), "value": table.numbers(table.require(*column))})
