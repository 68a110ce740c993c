"""Genes and labels from the consequences that VEP or SnpEff wrote into a VCF."""

from pathlib import Path

import pandas as pd

from fst.errors import InputError
from fst.io.sets.listing import Listing, gene_names, one_row_each
from fst.io.variants import variant_keys
from fst.io.vcf_info import Sites, SitesFile
from fst.options.sets import SetOptions

# VEP's name for each subfield, and SnpEff's.
_SUBFIELDS = {
    "terms": ("Consequence", "Annotation"),
    "impact": ("IMPACT", "Annotation_Impact"),
    "symbol": ("SYMBOL", "Gene_Name"),
    "gene": ("Gene", "Gene_ID"),
    "feature": ("Feature_type", "Feature_Type"),
    "type": ("BIOTYPE", "Transcript_BioType"),
    "canonical": ("CANONICAL",),
    "loftee": ("LoF",),
}


def read_consequences(paths: list[Path], options: SetOptions) -> Listing:
    """A variant is in every gene that it has a consequence for, with the labels of all its transcripts."""
    pieces, alleles, annotated, strays = [], 0, 0, 0
    for file in map(SitesFile.open, paths):
        field = _field(file, options)
        for sites in file.batches():
            entries = _entries(sites, file, field)
            strays += int((entries.allele < 0).sum())
            members = _members(entries[entries.allele >= 0], sites.alleles, options)
            alleles, annotated = alleles + len(sites.alleles), annotated + members.variant.nunique()
            pieces.append(members)
    if not annotated:
        raise InputError(f"no variant of {options.sets} has a consequence for a chosen gene or transcript")
    table = pd.concat(pieces, ignore_index=True)
    table["set"] = gene_names(table.pop("symbol"), table.pop("gene"))
    note = f"Consequences: {annotated:,} of {alleles:,} ALT alleles are in a gene."
    warning = f"{strays:,} consequences in {options.sets} are for no ALT of their record, and are not used."
    return Listing(table, notes=[note], warnings=[warning] if strays else [])


def _field(file: SitesFile, options: SetOptions) -> str:
    if file.consequences is None:
        raise InputError(
            f"{file.path} has no consequences: its header defines neither VEP's CSQ nor SnpEff's ANN"
        )
    subfields = set(file.fields[file.consequences].subfields)
    for is_needed, names in (
        (True, _SUBFIELDS["symbol"] + _SUBFIELDS["gene"]),
        (options.gene_types, _SUBFIELDS["type"]),
        (options.canonical, _SUBFIELDS["canonical"]),
    ):
        if is_needed and subfields.isdisjoint(names):
            raise InputError(f"{file.path}: the field {file.consequences} has no {names[0]}")
    return file.consequences


def _entries(sites: Sites, file: SitesFile, field: str) -> pd.DataFrame:
    ours = {theirs: name for name, spellings in _SUBFIELDS.items() for theirs in spellings}
    entries = sites.annotations(field, file.fields[field], list(ours)).rename(columns=ours)
    return entries.assign(**{name: "" for name in _SUBFIELDS if name not in entries})


def _members(entries: pd.DataFrame, alleles: pd.DataFrame, options: SetOptions) -> pd.DataFrame:
    # SnpEff names an intergenic region for the genes on its two sides.
    chosen = ((entries.symbol != "") | (entries.gene != "")) & (entries.feature != "intergenic_region")
    if options.gene_types:
        chosen &= entries.type.str.lower().isin([name.lower() for name in options.gene_types])
    if options.canonical:
        chosen &= entries.canonical.isin(["YES", "1"])
    entries = entries[chosen]
    loftee = ("&LoF_" + entries.loftee).where(entries.loftee != "", "")
    labelled = entries[["allele", "symbol", "gene"]].assign(
        label=entries.terms + "&" + entries.impact + loftee
    )
    members = one_row_each(labelled)
    names = variant_keys(alleles).array.take(members.allele.to_numpy())
    return members.assign(variant=names).drop(columns="allele")
