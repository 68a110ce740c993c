"""Variant sets, from any of the files that define them."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from fst.cohort.consequences import consequence_sets
from fst.cohort.genes import gene_regions, widened
from fst.cohort.masks import read_masks
from fst.errors import InputError, examples
from fst.io.lines import Lines
from fst.io.sets import groups, regenie
from fst.io.sets.genes import read_gff, read_refflat
from fst.io.sets.listing import Listing, left_out
from fst.io.sets.pathways import read_gmt
from fst.io.sets.recognise import ANNOTATED, GFF, TABLE, VCF, recognise
from fst.io.sets.regions import read_bed, read_ranges
from fst.io.sets.tables import read_frequencies, read_set_table, read_weights
from fst.io.vcf_info import is_sites_file
from fst.options.group import Source
from fst.options.patterns import matching_files
from fst.options.sets import SetOptions, base_counts

_GENE_READERS = {GFF: read_gff, "refFlat": read_refflat}
_LINE_READERS: dict[str, Callable[[Lines], Listing]] = {
    "SAIGE": groups.read_saige,
    "GMMAT": groups.read_gmmat,
    "EPACTS with positions": groups.read_placed_groups,
    "RAREMETAL, EPACTS or SAIGE one-line": groups.read_one_line_groups,
    "SKAT SetID": groups.read_set_ids,
    "regenie set list": regenie.read_set_list,
    "BED": read_bed,
    "rvtests": read_ranges,
}


def read_sets(options: SetOptions) -> Listing:
    listing = _weighted(_read_files(options), options)
    masks = read_masks(options, listing)
    if options.flank:
        if listing.regions.empty:
            raise InputError("--flank needs sets that are regions or gene models")
        lengths = base_counts("--flank", options.flank)
        listing = replace(listing, regions=widened(listing.regions, lengths[0], lengths[-1]))
    if options.pathways:
        listing = _with_pathways(listing, _paths(options.pathways))
    warnings, window = list(listing.warnings), options.window_and_step()
    frequencies = [
        Path(source) if is_sites_file(source) else read_frequencies(source, warnings)
        for source in _sources(options.aaf_file)
    ]
    return replace(listing, masks=masks, frequencies=frequencies, window=window, warnings=warnings)


def _read_files(options: SetOptions) -> Listing:
    if not options.sets:
        _check_format_options(["regenie" if options.anno_file or options.set_list else "windows"], options)
        return _read_regenie(_paths(options.anno_file), _paths(options.set_list), options)
    # Files of one format are read together, so that their genes are named as those of one file.
    by_kind, notes = defaultdict[str, list[Source]](list), list[str]()
    for given in options.sets:
        sources = _sources([given])
        by_kind[kind := recognise(sources[0])] += sources
        notes += [] if kind == TABLE else [f"Format of {_label([given])}: {kind}."]
    _check_format_options(list(by_kind), options)
    listing = _joined([_read_kind(kind, sources, options) for kind, sources in by_kind.items()], options)
    return replace(listing, notes=notes + listing.notes)


def _read_kind(kind: str, sources: list[Source], options: SetOptions) -> Listing:
    if kind in (VCF, ANNOTATED):
        return consequence_sets(sources, _label(sources), options)
    if kind == TABLE:
        parts = [read_set_table(source, options) for source in sources]
    elif kind == "regenie annotation":
        parts = [_read_regenie(_paths(sources), [], options)]
    elif kind in _LINE_READERS:
        parts = [_LINE_READERS[kind](Lines.read(path)) for path in _paths(sources)]
    else:
        asked = {name.lower() for name in options.features}
        parts = [gene_regions(path, *_GENE_READERS[kind](path, asked), options) for path in _paths(sources)]
    if (listing := _joined(parts, options)).is_genome_wide:
        raise InputError(f"{_label(sources)} lists no variants")
    return listing


def _read_regenie(anno_files: list[Path], set_lists: list[Path], options: SetOptions) -> Listing:
    lists = [regenie.read_set_list(Lines.read(path)) for path in set_lists]
    listed = _joined(lists, options) if lists else None
    if not anno_files:
        return listed or Listing()
    parts = [regenie.read_annotations(Lines.read(path), options.weights_col) for path in anno_files]
    if len({"domain" in part.members for part in parts}) > 1:
        raise InputError("some of the annotation files have domains that others lack")
    return regenie.annotated(listed, _joined(parts, options))


def _check_format_options(found: list[str], options: SetOptions) -> None:
    """An option that no format can honour would otherwise be ignored in silence."""
    for option, given, kinds in (
        ("--features", options.features, [*_GENE_READERS]),
        ("--promoter", options.promoter, [*_GENE_READERS]),
        ("--gene-types", options.gene_types, [*_GENE_READERS, VCF, ANNOTATED]),
        ("--canonical", options.canonical, [VCF, ANNOTATED]),
    ):
        if given and set(found).isdisjoint(kinds):
            raise InputError(
                f"{option} needs --sets in one of the formats {examples(kinds, 4)}, not {examples(found)}"
            )


def _joined(parts: list[Listing], options: SetOptions) -> Listing:
    if len(parts) == 1:
        return parts[0]
    weighting = {("weight" in part.members, part.multiply_weights) for part in parts}
    if len(weighting) > 1 and options.weights_col != "none":
        raise InputError(
            "the sets' files differ in their kind of weights; add --weights-col none to use none"
        )
    return replace(
        parts[0],
        members=pd.concat([part.members for part in parts], ignore_index=True),
        regions=pd.concat([part.regions for part in parts], ignore_index=True),
        dropped=[table for part in parts for table in part.dropped],
        notes=[note for part in parts for note in part.notes],
        warnings=[warning for part in parts for warning in part.warnings],
    )


def _sources(given: Sequence[Source]) -> list[Source]:
    return [s for each in given for s in ([each] if isinstance(each, pd.DataFrame) else matching_files(each))]


def _paths(given: Sequence[Source]) -> list[Path]:
    return list(map(Path, _sources(given)))


def _label(sources: list[Source]) -> str:
    first = "the DataFrame" if isinstance(sources[0], pd.DataFrame) else str(sources[0])
    return f"{first} and {len(sources) - 1} more" if sources[1:] else first


def _weighted(listing: Listing, options: SetOptions) -> Listing:
    members, tables = listing.members, list(map(read_weights, _sources(options.weight_file)))
    weights = pd.concat(tables, ignore_index=True) if tables else None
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


def _with_pathways(listing: Listing, paths: list[Path]) -> Listing:
    """Keeps the sets that are genes of a pathway."""
    pathways = pd.concat(map(read_gmt, paths)).drop_duplicates(ignore_index=True)
    members, regions = listing.members, listing.regions
    sets = pd.concat([members.set, regions.set]).drop_duplicates()
    lacking, unused = pathways[~pathways.gene.isin(sets)], sets[~sets.isin(pathways.gene)]
    if len(lacking) == len(pathways):
        raise InputError(
            f"no gene of --pathways ({examples(pathways.gene)}) is the name of a set ({examples(sets)})"
        )
    dropped = [
        left_out("gene", lacking.gene, lacking.pathway, "not_in_sets"),
        left_out("set", unused, unused, "in_no_pathway"),
    ]
    return replace(
        listing,
        members=members[~members.set.isin(unused)].reset_index(drop=True),
        regions=regions[~regions.set.isin(unused)].reset_index(drop=True),
        pathways=pathways,
        dropped=listing.dropped + dropped,
    )
