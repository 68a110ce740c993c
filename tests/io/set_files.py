"""A small catalog, and the plan that set files give for it."""

import pandas as pd

from fst.cohort.sets import read_sets
from fst.io.variants import Catalog, variant_table
from fst.options.sets import SetOptions
from fst.scanning.plan import plan_sets
from fst.scanning.record import Record


def catalog_of(keys, ids=None, **columns):
    chrom, pos, ref, alt = (pd.Series(part) for part in zip(*(key.split(":") for key in keys), strict=True))
    variants = variant_table(chrom, pos.to_numpy(int), ref, alt)
    return Catalog("the genotypes", variants.assign(id=ids or list(keys), **columns))


# rs1 to rs6 are at 1:100 to 1:600, and rs7 and rs8 at 2:100 and 2:200.
CATALOG = catalog_of(
    [f"{1 + i // 6}:{100 + 100 * (i % 6)}:A:G" for i in range(8)], [f"rs{i}" for i in range(1, 9)]
)


class Planned:
    """Options whose value has a line end are a file's text, and (name, text) also names the file."""

    def __init__(self, folder, catalog=CATALOG, **options):
        for option, value in options.items():
            name, text = value if isinstance(value, tuple) else (f"{option}.txt", value)
            if isinstance(text, str) and "\n" in text:
                options[option] = folder / name
                options[option].write_bytes(text.encode())
        self.record, self.catalog = Record(), catalog
        self.listing = read_sets(SetOptions(**options))
        self.plan = plan_sets(self.listing, catalog, self.record)

    def sets(self, mask=None):
        ids = self.catalog.variants.id.to_numpy()[self.plan.variants]
        chosen = pd.Series(ids if mask is None else pd.Series(ids).where(self.plan.masks[mask]))
        return {s.name: " ".join(chosen[s.members].dropna()) for s in self.plan.sets}

    def dropped(self):
        return sorted(map(tuple, self.record.dropped()[["id", "set", "reason"]].to_numpy()))

    def log(self):
        return "\n".join(self.record.lines)


def vcf(field, description, *records):
    header = (
        f'##fileformat=VCFv4.2\n##contig=<ID=chr1>\n##INFO=<ID={field},Number=.,Type=String,Description="{description}">\n'
        "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"
    )
    return header + "".join(
        f"chr1\t{p}\t.\t{r}\t{a}\t.\t.\t{c and f'{field}={c}' or '.'}\n" for p, r, a, c in records
    )


KNOWN = catalog_of(
    ["1:100:A:G", "1:100:A:T", "1:200:ACG:A", "1:200:A:ACG", "1:300:CA:TG", "1:400:A:G"],
    ["G", "T", "del", "ins", "mnv", "far"],
    ref_known=True,
)
# The same variants as VEP and ANNOVAR name them, with the score 0.1 for the first, 0.2 for the second...
_VEP_ROWS = [
    ("rs1 1:100 G g1 missense_variant,splice_region_variant 17", "MODERATE P deleterious(0.1) 0.1,.,0.05"),
    ("rs1 1:100 G g1 intron_variant -", "MODIFIER P - -"),
    ("rs1 1:100 T g1 stop_gained 17", "HIGH P tolerated_low_confidence(0.2) 0.2"),
    ("1_201_CG/- 1:201-202 - g1 frameshift_variant 50-51", "HIGH P tolerated(0.3) 0.3"),
    ("rs4 1:200-201 CG g1 frameshift_variant 50", "HIGH P tolerated(0.4) 0.4"),
    ("1_300_CA/TG 1:300-301 TG g1 missense_variant 84", "MODERATE P tolerated(0.5) 0.5"),
    ("rs6 1:400 G - intergenic_variant -", "MODIFIER - - -"),
]
_VEP_HEADER = "#Uploaded_variation Location Allele Gene Consequence Protein_position"
_VEP_EXTRA = ["IMPACT", "SYMBOL", "SIFT", "REVEL"]


def _tabbed(*lines):
    return "".join(line.replace(" ", "\t").replace("~", " ") + "\n" for line in lines)


def _pairs(values):
    return ";".join(
        f"{key}={value}" for key, value in zip(_VEP_EXTRA, values.split(), strict=True) if value != "-"
    )


VEP_TAB = "## ENSEMBL VARIANT EFFECT PREDICTOR\n" + _tabbed(
    " ".join([_VEP_HEADER, *_VEP_EXTRA, "STRAND"]), *(f"{row} {extra} -1" for row, extra in _VEP_ROWS)
)
VEP_TEXT = "## Extra column keys:\n## SIFT : SIFT prediction\n" + _tabbed(
    f"{_VEP_HEADER} Extra", *(f"{row} {_pairs(extra)};STRAND=-1" for row, extra in _VEP_ROWS)
)
ANNOVAR = _tabbed(
    "Chr Start End Ref Alt Func.refGene Gene.refGene ExonicFunc.refGene SIFT REVEL Otherinfo1 Otherinfo5",
    "chr1 100 100 A G exonic;splicing P;P nonsynonymous~SNV 0.1 0.1 0.5 100",
    "chr1 100 100 A T exonic P stopgain 0.2 0.2 0.5 100",
    "chr1 201 202 CG - exonic P frameshift~deletion 0.3 0.3 0.5 200",
    "chr1 200 200 - CG exonic P frameshift~insertion 0.4 0.4 0.5 200",
    "chr1 300 301 CA TG exonic P nonframeshift~substitution 0.5 0.5 0.5 300",
    "chr1 400 400 A G intergenic P;Q . . . 0.5 400",
)
