"""Genes and labels from variants' consequences."""

import numpy as np
import pandas as pd

from fst.cohort.genes import gene_names
from fst.errors import InputError
from fst.io.sets.consequences import FIELDS, read_consequences
from fst.io.sets.listing import Listing, left_out, one_row_each
from fst.io.variants import chromosomes, variant_keys
from fst.options.group import Source
from fst.options.sets import SetOptions

_CODING_TYPES = "(?i)|protein_coding|coding|mRNA|(?:IG|TR)_._gene"
_NON_CODING_TERMS = "NMD_transcript_variant|non_coding_transcript"
# SnpEff rates these by where they lie in the protein, whatever they do to it.
_PLACES_IN_PROTEIN = ["structural_interaction_variant", "protein_protein_contact", "sequence_feature"]


def consequence_sets(sources: list[Source], label: str, options: SetOptions) -> Listing:
    """A variant is in every gene that it has a consequence for, with the labels of its coding transcripts."""
    pieces, dropped, strays, muted = [], [], 0, 0
    for entries, alleles in (batch for source in sources for batch in read_consequences(source)):
        if "record" in entries:
            strays += int((entries.allele < 0).sum())
            bare = alleles[~alleles.index.isin(entries.allele) & alleles.record.isin(entries.record)]
            dropped.append(
                left_out("variant", variant_keys(bare[bare.alt != "*"]), None, "no_own_consequence")
            )
        entries = _chosen(entries[entries.allele >= 0], label, options)
        is_muted = _claims_too_much(entries) & (not options.gene_types)
        muted += int(is_muted.sum())
        pieces.append(_members(entries, is_muted, alleles))
    if not any(map(len, pieces)):
        raise InputError(f"no variant of {label} has a consequence for a chosen gene or transcript")
    table = pd.concat(pieces, ignore_index=True)
    members = one_row_each(table[["variant", "label"]].assign(set=gene_names(table)))
    notes = [f"Consequences: {members.variant.nunique():,} ALT alleles are in a gene."]
    if muted:
        notes.append(f"{muted:,} consequences for non-coding transcripts give no label; see --gene-types.")
    warning = f"{strays:,} consequences in {label} are for no ALT of their record, and are not used."
    return Listing(members, notes=notes, warnings=[warning] if strays else [], dropped=dropped)


def _chosen(entries: pd.DataFrame, label: str, options: SetOptions) -> pd.DataFrame:
    needs = {"SYMBOL": "Gene" not in entries, "BIOTYPE": options.gene_types, "CANONICAL": options.canonical}
    if lacking := [name for name, is_needed in needs.items() if is_needed and name not in entries]:
        raise InputError(f"{label} has no {lacking[0]} among the fields of its consequences")
    entries = entries.assign(**{name: "" for name in FIELDS if name not in entries})
    # SnpEff names an intergenic region for the genes on its two sides.
    chosen = ((entries.SYMBOL != "") | (entries.Gene != "")) & (entries.Feature_type != "intergenic_region")
    if options.gene_types:
        chosen &= entries.BIOTYPE.str.lower().isin([name.lower() for name in options.gene_types])
    if options.canonical:
        chosen &= entries.CANONICAL.isin(["YES", "1"])
    return entries[chosen]


def _claims_too_much(entries: pd.DataFrame) -> np.ndarray:
    """Whether an entry has an impact on a transcript that makes no protein."""
    type_codes, types = pd.factorize(entries.BIOTYPE)
    term_codes, terms = pd.factorize(entries.Consequence)
    by_type, by_term = ~types.str.fullmatch(_CODING_TYPES), terms.str.contains(_NON_CODING_TERMS)
    return (by_type[type_codes] | by_term[term_codes]) & (entries.IMPACT != "MODIFIER").to_numpy()


def _members(entries: pd.DataFrame, is_muted: np.ndarray, alleles: pd.DataFrame) -> pd.DataFrame:
    impact = entries.IMPACT.mask(entries.Consequence.isin(_PLACES_IN_PROTEIN), "")
    loftee = ("&LoF_" + entries.LoF).where(entries.LoF != "", "")
    labels = (entries.Consequence + "&" + impact + loftee).mask(is_muted, "")
    members = one_row_each(entries[["allele"]].assign(symbol=entries.SYMBOL, gene=entries.Gene, label=labels))
    alleles = alleles.iloc[members.pop("allele")].set_axis(members.index)
    places = {"chrom": chromosomes(alleles.chrom).array, "start": alleles.pos - 1, "end": alleles.pos}
    return members.assign(variant=variant_keys(alleles), **places)
