"""Variant sets, from any of the files that define them."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import pandas as pd

from fst.errors import InputError, examples
from fst.io.bgzf import require_whole
from fst.io.lines import Lines
from fst.io.sets import groups, regenie
from fst.io.sets.consequences import read_consequences
from fst.io.sets.genes import read_gff, read_refflat
from fst.io.sets.listing import Listing
from fst.io.sets.masks import read_masks
from fst.io.sets.pathways import with_pathways
from fst.io.sets.recognise import GFF, TABLE, VCF, recognise
from fst.io.sets.regions import read_bed, widened
from fst.io.sets.tables import read_frequencies, read_set_table, read_weights
from fst.options.group import Source
from fst.options.patterns import matching_files
from fst.options.sets import SetOptions, base_counts

__all__ = ["Listing", "read_sets"]

_GENE_READERS = {GFF: read_gff, "refFlat": read_refflat}
_LINE_READERS: dict[str, Callable[[Lines], Listing]] = {
    "SAIGE": groups.read_saige,
    "GMMAT": groups.read_gmmat,
    "EPACTS with positions": groups.read_placed_groups,
    "RAREMETAL, EPACTS or SAIGE one-line": groups.read_one_line_groups,
    "SKAT SetID": groups.read_set_ids,
    "regenie set list": regenie.read_set_list,
    "BED": read_bed,
}


def read_sets(options: SetOptions) -> Listing:
    masks = read_masks(options)
    listing = _weighted(_read_files(options), options)
    if options.flank:
        if listing.regions.empty:
            raise InputError("--flank needs sets that are regions or gene models")
        lengths = base_counts("--flank", options.flank)
        listing = replace(listing, regions=widened(listing.regions, lengths[0], lengths[-1]))
    if options.pathways is not None:
        listing = with_pathways(listing, Path(options.pathways))
    warnings, window = list(listing.warnings), options.window_and_step()
    frequencies = _read_each(options.aaf_file, lambda source: read_frequencies(source, warnings))
    return replace(listing, masks=masks, frequencies=frequencies, window=window, warnings=warnings)


def _read_files(options: SetOptions) -> Listing:
    if isinstance(options.sets, pd.DataFrame):
        _check_format_options(TABLE, options)
        return read_set_table(options.sets, options)
    if options.sets is None:
        _check_format_options("regenie" if options.anno_file or options.set_list else "windows", options)
        return _read_regenie(options.anno_file, options.set_list, options)
    paths = matching_files(options.sets)
    require_whole(paths[0])  # or it would only be said to have no known format
    kind = recognise(paths[0])
    _check_format_options(kind, options)
    if kind == VCF:
        listing = read_consequences(paths, options)
    elif kind == "regenie annotation":
        listing = _read_regenie(Path(options.sets), None, options)
    elif kind in _LINE_READERS:
        listing = _joined([_LINE_READERS[kind](Lines.read(path)) for path in paths])
    else:
        listing = _joined([_GENE_READERS.get(kind, read_set_table)(path, options) for path in paths])
    if listing.is_genome_wide:
        raise InputError(f"{options.sets} lists no variants")
    notes = [] if kind == TABLE else [f"Format of {options.sets}: {kind}."]
    return replace(listing, notes=notes + listing.notes)


def _read_regenie(anno_file: Path | None, set_list: Path | None, options: SetOptions) -> Listing:
    listed = None
    if set_list is not None:
        listed = _joined([regenie.read_set_list(Lines.read(path)) for path in matching_files(set_list)])
    if anno_file is None:
        return listed or Listing()
    parts = [regenie.read_annotations(Lines.read(p), options.weights_col) for p in matching_files(anno_file)]
    return regenie.annotated(listed, _joined(parts))


def _check_format_options(kind: str, options: SetOptions) -> None:
    """An option that the format cannot honour would otherwise be ignored in silence."""
    for option, given, kinds in (
        ("--features", options.features, [*_GENE_READERS]),
        ("--promoter", options.promoter, [*_GENE_READERS]),
        ("--gene-types", options.gene_types, [*_GENE_READERS, VCF]),
        ("--canonical", options.canonical, [VCF]),
    ):
        if given and kind not in kinds:
            raise InputError(f"{option} needs --sets in one of the formats {examples(kinds)}, not {kind!r}")


def _joined(parts: list[Listing]) -> Listing:
    if len(parts) == 1:
        return parts[0]
    if len({tuple(sorted(part.members)) for part in parts}) > 1:
        raise InputError("some of the sets' files have labels or weights that others lack")
    return replace(
        parts[0],
        members=pd.concat([part.members for part in parts], ignore_index=True),
        regions=pd.concat([part.regions for part in parts], ignore_index=True),
        dropped=[table for part in parts for table in part.dropped],
        warnings=[warning for part in parts for warning in part.warnings],
    )


def _read_each(source: Source | None, read: Callable[[Source], pd.DataFrame]) -> pd.DataFrame | None:
    if source is None or isinstance(source, pd.DataFrame):
        return None if source is None else read(source)
    return pd.concat(map(read, matching_files(source)), ignore_index=True)


def _weighted(listing: Listing, options: SetOptions) -> Listing:
    members, weights = listing.members, _read_each(options.weight_file, read_weights)
    if options.weights_col == "none":
        members = members.drop(columns="weight", errors="ignore")
    elif options.weights_col is not None and "weight" not in members:
        raise InputError("--weights-col needs --anno-file, or a table of sets with a row for each variant")
    if "weight" in members and weights is not None:
        raise InputError("the sets have weights of their own; add --weights-col none to use --weight-file")
    given = members.rename(columns={"weight": "value"}) if "weight" in members else weights
    if given is None and options.multiply_weights:
        raise InputError("--multiply-weights needs weights, from the sets' file or from --weight-file")
    if given is not None and len(negative := given[given.value < 0]):
        raise InputError(
            f"variant {negative.variant.iloc[0]!r} has a negative weight, {negative.value.iloc[0]:g}"
        )
    multiply = options.multiply_weights or (listing.multiply_weights and "weight" in members)
    return replace(listing, members=members, weights=weights, multiply_weights=multiply)
