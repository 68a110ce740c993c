import pysam
import pytest

import fst
from tests.helpers import assert_same
from tests.io.set_files import Planned, catalog_of, vcf

# Gene P is on the plus strand of chromosome 1, at 200-400, and M on the minus strand at 300-500.
GENES = [("P", "+", "protein_coding", 200, 400), ("M", "-", "lncRNA", 300, 500)]


def rows(attributes, chrom="chr1", kinds=("gene", "mRNA", "exon")):
    for name, strand, biotype, start, end in GENES:
        spans = [
            ("gene", start, end),
            ("mRNA", start, end),
            ("exon", start, start + 9),
            ("exon", end - 9, end),
        ]
        for kind, first, last in spans:
            if kind in kinds:
                details = attributes(kind, name, biotype)
                yield f"{chrom}\tsrc\t{kind}\t{first}\t{last}\t.\t{strand}\t.\t{details}\n"


def gtf(kind, name, biotype):
    return f'gene_id "ID{name}"; note "a gene variant x"; gene_biotype "{biotype}"; gene_name "{name}";'


def gff3(kind, name, biotype):
    return {
        "gene": f"ID=gene:ID{name};Name={name};biotype={biotype}",
        "mRNA": f"ID=t{name};Parent=gene:ID{name};Name={name}-201;biotype=other",
        "exon": f"Parent=t{name},t2;Name=exon1",
    }[kind]


MODELS = {
    "GTF": "#!build x\n" + "".join(rows(gtf)),
    "GTF of exons": "".join(rows(gtf, "1", ["exon"])),
    "GFF3": "##gff-version 3\nNC_000001.11\tsrc\tregion\t1\t9999\t.\t+\t.\tID=chr;Name=1\n"
    + "".join(rows(gff3, "NC_000001.11"))
    + "##FASTA\n>1\nACGT\n",
    "refFlat": "P\tt1\tchr1\t+\t199\t400\t205\t400\t2\t199,390,\t209,400,\n"
    "M\tt2\tchr1\t-\t299\t500\t500\t500\t2\t299,490,\t309,500,\n",
}


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, {"P": "rs2 rs3 rs4", "M": "rs3 rs4 rs5"}),
        ({"features": "exon"}, {"P": "rs2 rs4", "M": "rs3 rs5"}),
        ({"flank": 99}, {"P": "rs2 rs3 rs4", "M": "rs3 rs4 rs5"}),
        ({"flank": "100,0"}, {"P": "rs1 rs2 rs3 rs4", "M": "rs3 rs4 rs5 rs6"}),
        ({"promoter": 100}, {"P": "rs1", "M": "rs6"}),
        ({"promoter": "99,1"}, {"P": "rs2", "M": "rs5"}),
        ({"promoter": "1kb", "features": "exon"}, {"P": "rs1 rs2 rs4", "M": "rs3 rs5 rs6"}),
    ],
)
def test_gene_models(tmp_path, model, options, expected):
    planned = Planned(tmp_path, sets=MODELS[model], **options)
    assert (planned.sets(), planned.dropped()) == (expected, [])


@pytest.mark.parametrize("model", ["GTF", "GFF3"])
def test_gene_types_and_parts_as_labels(tmp_path, model):
    options = {"features": "gene,exon", "promoter": 100, "masks": "exon+promoter"}
    planned = Planned(tmp_path, sets=MODELS[model], gene_types="protein_coding", **options)
    assert (planned.sets(), planned.dropped()) == ({"P": "rs1 rs2 rs4"}, [("rs3", "P", "in_no_mask")])


def test_a_gene_without_the_feature_is_reported(tmp_path):
    planned = Planned(tmp_path, sets=MODELS["refFlat"], features="cds")
    assert (planned.sets(), planned.dropped()) == ({"P": "rs4"}, [("M", "M", "lacks_the_features")])


def test_genes_that_share_a_name_stay_apart(tmp_path):
    assert list(Planned(tmp_path, sets=MODELS["GTF"].replace('"M"', '"P"')).sets()) == ["P_IDP", "P_IDM"]


VEP = vcf(
    "CSQ",
    "Consequence annotations from Ensembl VEP. Format: Allele|Consequence|IMPACT|SYMBOL|Gene|CANONICAL",
    (
        100,
        "A",
        "G,T",
        "T|stop_gained|HIGH|P|g1|YES,G|synonymous|LOW|P|g1|YES,G|missense&splice|MODERATE|P|g1|",
    ),
    (200, "AC", "A,ACC", "CC|intron|MODIFIER|P|g1|YES,-|frameshift|HIGH|P|g1|YES,-|intron|MODIFIER||g2|YES"),
    (300, "A", "C", "G|stop_gained|HIGH|P|g1|YES,C|missense|MODERATE|P|g1|YES"),
    (400, "A", "G", "G|intergenic_variant|MODIFIER|||"),
    (500, "A", "G", ""),
)
SNPEFF = vcf(
    "ANN",
    "Functional annotations: 'Allele | Annotation | Annotation_Impact | Gene_Name | Gene_ID | Feature_Type' ",
    (100, "A", "G,T", "T|stop_gained|HIGH|P|g1|t,G|synonymous|LOW|P|g1|t,G|missense&splice|MODERATE|P|g1|t"),
    (200, "AC", "A,ACC", "ACC|intron|MODIFIER|P|g1|t,A|frameshift|HIGH|P|g1|t,A|intron|MODIFIER||g2|t"),
    (300, "A", "C", "G|stop_gained|HIGH|P|g1|t,C|missense|MODERATE|P|g1|t"),
    (400, "A", "G", "G|intergenic_region|MODIFIER|P-M|g1-g3|intergenic_region"),
)
ALLELES = catalog_of(
    ["1:100:A:G", "1:100:A:T", "1:200:AC:A", "1:200:A:AC", "1:300:A:C", "1:400:A:G"],
    ["G", "T", "del", "ins", "C", "far"],
)


@pytest.mark.parametrize("suffix", [".vcf", ".bcf"])
@pytest.mark.parametrize("text", [VEP, SNPEFF], ids=["VEP", "SnpEff"])
def test_each_allele_gets_its_own_consequences(tmp_path, text, suffix):
    (tmp_path / "plain.vcf").write_text(text)
    path = tmp_path / f"sites{suffix}"
    with (
        pysam.VariantFile(tmp_path / "plain.vcf") as source,
        pysam.VariantFile(path, "wb" if suffix == ".bcf" else "w", header=source.header) as out,
    ):
        for record in source:
            out.write(record)
    planned = Planned(tmp_path, ALLELES, sets=path, masks="HIGH,missense,all")
    assert planned.sets() == {"P": "G T del ins C", "g2": "del"}
    assert (planned.sets("HIGH"), planned.sets("missense")["P"]) == ({"P": "T del", "g2": ""}, "G C")
    assert planned.dropped() == []
    assert "1 consequences in" in planned.log()
    path.write_bytes(path.read_bytes()[:-5])
    with pytest.raises(fst.InputError, match="truncated"):
        Planned(tmp_path, ALLELES, sets=path)


def test_canonical_transcripts_and_numbered_alleles(tmp_path):
    assert (
        Planned(tmp_path, ALLELES, sets=("x.vcf", VEP), masks="missense", canonical=True).sets()["P"] == "C"
    )
    numbered = vcf(
        "vep", "Format: Allele|Consequence|Gene|ALLELE_NUM", (200, "AC", "A,ACC", "C|x|g|2,-|y|g|1")
    )
    assert Planned(tmp_path, ALLELES, sets=("x.vcf", numbered), masks="x").sets() == {"g": "ins"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sets": MODELS["GTF"][:-3]}, "line 9: expected closed quotes"),
        ({"sets": MODELS["GTF"] + "chr1\tsrc\tgene\t7"}, "line 10: expected 9 fields"),
        ({"sets": MODELS["GTF"], "features": "exons"}, "no feature 'exons'; it has 'exon', 'gene'"),
        ({"sets": MODELS["GTF"], "gene_types": "coding"}, "it has 'lncRNA', 'protein_coding'"),
        ({"sets": ("x.vcf", vcf("AF", "frequency"))}, "neither VEP's CSQ nor SnpEff's ANN"),
        ({"sets": ("x.vcf", SNPEFF), "canonical": True}, "has no CANONICAL"),
        ({"sets": ("x.vcf", VEP + "chr1\t700\n")}, "too few fields"),
    ],
)
def test_bad_gene_files_name_the_cause(tmp_path, options, message):
    with pytest.raises(fst.InputError, match=message):
        Planned(tmp_path, **options)


def test_an_annotated_vcf_is_genotypes_sets_and_scores_at_once(tmp_path, study):
    arguments = study.write(tmp_path) | {"scores": study.scores.drop(columns="brain")}
    study.sets["label"] = ["missense", "synonymous"] * 18
    expected = fst.scan(**arguments | {"sets": study.sets}, masks="missense")
    lines = [
        vcf("CSQ", "Format: Allele|Consequence|SYMBOL|liver")
        .removesuffix("\n")
        .replace("##contig=<ID=chr1>", '##FORMAT=<ID=GT,Number=1,Type=String,Description="Call">')
        + "\t".join(["", "FORMAT", *study.pheno.IID])
    ]
    for site, member, column in zip(
        study.scores.itertuples(), study.sets.itertuples(), study.g.T, strict=True
    ):
        calls = "\t".join({0: "0/0", 1: "0/1", 2: "1/1"}.get(copies, "./.") for copies in column)
        info = f"CSQ=G|{member.label}|{member.set}|{site.liver}"
        lines.append(f"{site.chrom}\t{site.pos}\t.\tA\tG\t.\tPASS\t{info}\tGT\t{calls}")
    (path := tmp_path / "cohort.vcf").write_text("\n".join(lines) + "\n")
    files = dict.fromkeys(["genotypes", "sets", "scores"], path)
    assert_same(fst.scan(**arguments | files, masks="missense", score_columns="liver"), expected)
    (bed := tmp_path / "x.bed").write_text("chr2 0 999 B\n")
    for options in ({"sets": bed}, {"sets": None, "window": "1kb,1kb"}):
        assert set(fst.scan(**arguments | {"genotypes": path} | options).n_variants) == {12}
