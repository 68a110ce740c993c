"""The consequences that VEP, SnpEff or ANNOVAR wrote, under VEP's names for their fields."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from fst.errors import InputError
from fst.io.annotators import converter, is_vep_header
from fst.io.delimited import plain_name
from fst.io.table import Table
from fst.io.variants import CHROM
from fst.io.vcf_info import SitesFile, is_sites_file
from fst.options.group import Source

_SNPEFF = {
    "Annotation": "Consequence",
    "Annotation_Impact": "IMPACT",
    "Gene_Name": "SYMBOL",
    "Gene_ID": "Gene",
    "Feature_Type": "Feature_type",
    "Transcript_BioType": "BIOTYPE",
}
FIELDS = [*_SNPEFF.values(), "CANONICAL", "LoF"]


def is_annotator_header(names: set[str]) -> bool:
    is_annovar = {"start", "end", "ref", "alt"} <= names and any(name.startswith("func.") for name in names)
    return (is_annovar or (is_vep_header(names) and "consequence" in names)) and "set" not in names


def read_consequences(source: Source) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """Batches of entries, with the `FIELDS` that there are, and of the alleles that they name by row."""
    if is_sites_file(source):
        file = SitesFile.open(Path(source))
        if (name := file.consequences) is None:
            raise InputError(
                f"{source} has no consequences: its header defines neither VEP's CSQ nor SnpEff's ANN"
            )
        for sites in file.batches():
            entries = sites.annotations(name, file.fields[name], [*FIELDS, *_SNPEFF])
            yield entries.rename(columns=_SNPEFF), sites.alleles
        return
    convert = None
    for table in Table.batches(source, is_annotator_header, {*CHROM, "gene", "ref", "alt"}, "VEP's columns"):
        if not (convert := convert or converter(table)):
            raise InputError(f"{table.label} has ANNOVAR's columns, but not its way of counting bases")
        entries = _table_entries(table := convert(table))
        alleles = table.columns.select(["chrom", "pos", "ref", "alt"]).to_pandas()
        firsts = alleles.reset_index().groupby(list(alleles))["index"].transform("min").to_numpy()
        yield entries.assign(allele=firsts[entries.index]).reset_index(drop=True), alleles


def _table_entries(table: Table) -> pd.DataFrame:
    if not (func := next((name for name in table.names if plain_name(name).startswith("func.")), None)):
        columns = {name: found for name in FIELDS if (found := table.find(name))}
        return pd.DataFrame({name: table.labels(found).fillna("") for name, found in columns.items()})
    names = (func.replace(func[:4], name, 1) for name in ("Func", "ExonicFunc", "Gene"))  # as in Func.refGene
    part, effect, genes = (table.labels(table.require(name)).fillna("") for name in names)
    terms = part + "&" + effect + "&" + effect.str.replace(" ", "_")
    entries = pd.DataFrame({"Consequence": terms, "SYMBOL": genes.str.replace(",", ";").str.split(";")})
    return entries[part != "intergenic"].explode("SYMBOL").astype("str")  # else it names the genes beside
