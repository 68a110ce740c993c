"""Sets from annotations and gene models as their programs write them."""

import numpy as np
import pandas as pd
import pysam
import pytest
from pysam import bcftools

import fst
from fst.cli.app import main
from tests.io.set_files import ANNOVAR, KNOWN, VEP_TAB, VEP_TEXT, Planned, catalog_of, vcf

VEP_FORMAT = "Format: Allele|Consequence|IMPACT|SYMBOL|Gene|Feature_type|BIOTYPE"
SNPEFF_FORMAT = (
    "'Allele | Annotation | Annotation_Impact | Gene_Name | Gene_ID | Feature_Type | Transcript_BioType'"
)


def annotated(*records, form=VEP_FORMAT):
    return "x.vcf", vcf("CSQ", form, *records)


def random_site(rng, genome, pos):
    """Substitutions, insertions and deletions in one record, as a caller pads them."""
    ref = genome[pos - 1 : pos + rng.integers(4)]
    alts = {ref[0], rng.choice(list("GT")) + ref[1:]} if rng.random() < 0.5 else {ref[0]}
    for length in rng.choice(range(1, 6), 2, replace=False):
        alts.add(
            ref[0]
            + (ref[1 + length :] if length < len(ref) else "".join(rng.choice(list("AC"), length)) + ref[1:])
        )
    return ref, sorted(alts - {ref})


@pytest.mark.parametrize("form", [VEP_FORMAT, SNPEFF_FORMAT], ids=["VEP", "SnpEff"])
@pytest.mark.parametrize(("steps", "kept"), [("-m-", 1), ("-m- -f", 1), ("-f", 1), ("-m- -f", 0.6)])
def test_bcftools_norm_gives_no_allele_the_consequence_of_another(tmp_path, form, steps, kept):
    rng, records = np.random.default_rng(0), []
    genome = "".join(rng.choice(list("AACCGT"), 4000))
    for pos in range(20, 3900, 30):
        ref, alts = random_site(rng, genome, pos)
        is_cut = form == VEP_FORMAT and all(alt[0] == ref[0] for alt in alts)
        entries = (f"{(alt[1:] or '-') if is_cut else alt}|x|HIGH|{pos}{alt}|||" for alt in alts)
        records.append(
            (pos, ref, ",".join(alts), f"{','.join(entries)};OWN={','.join(f'{pos}{alt}' for alt in alts)}")
        )
    text = annotated(*records, form=form)[1].replace(
        "##contig", '##INFO=<ID=OWN,Number=A,Type=String,Description="">\n##contig'
    )
    (whole := tmp_path / "whole.vcf").write_text(text)
    (fasta := tmp_path / "genome.fa").write_text(f">chr1\n{genome}\n")
    pysam.faidx(str(fasta))
    lines = bcftools.norm(*steps.replace("-f", f"-f{fasta}").split(), str(whole)).splitlines()
    lines = [line for line in lines if line.startswith("#") or rng.random() < kept]
    own = {
        f"chr1:{row[1]}:{row[3]}:{alt}": name
        for row in (line.split("\t") for line in lines if not line.startswith("#"))
        for alt, name in zip(row[4].split(","), row[7].partition("OWN=")[2].split(","), strict=True)
    }
    planned = Planned(tmp_path, catalog_of(own, ref_known=True), sets=("x.vcf", "\n".join(lines) + "\n"))
    found = {variant: name for name, variant in planned.sets().items()}
    assert found.items() <= own.items()
    assert {
        name for name, _, reason in planned.dropped() if reason == "no_own_consequence"
    } == own.keys() - found.keys()
    assert len(found) >= (0.95 if kept == 1 else 0.3) * len(own)


@pytest.mark.parametrize(
    ("name", "alleles", "owner"),
    [
        ("T", ["C:T", "C:A"], 0),
        ("T", ["C:CT", "C:T"], 1),
        ("T", ["CA:C", "C:T"], 1),
        ("-", ["C:A", "CA:C"], 1),
    ],
)
def test_a_picked_consequence_stays_with_its_allele(tmp_path, name, alleles, owner):
    keys, entry = [f"chr1:200:{pair}" for pair in alleles], f"{name}|stop_gained|HIGH|G|1||"
    sets = annotated(*((200, *pair.split(":"), entry) for pair in alleles))
    planned = Planned(tmp_path, catalog_of(keys), sets=sets)
    assert planned.sets() == {"G": keys[owner]}
    assert [(name, reason) for name, _, reason in planned.dropped()] == [
        (keys[1 - owner], "no_own_consequence")
    ]


def test_a_trimmed_substitution_does_not_get_the_consequence_of_its_lost_fellow(tmp_path):
    """The record was CT>AT,CA at 200, and one of its parts is left."""
    entries, keys = (
        "AT|stop_gained|HIGH|A|1||,CA|synonymous_variant|LOW|B|2||",
        ["1:100:A:G", "1:200:C:A", "1:201:T:A"],
    )
    for record, expected in (((200, "C", "A"), {"A": keys[1]}), ((201, "T", "A"), {})):
        sets = annotated((100, "A", "G", "G|x|LOW|C|3||"), (*record, entries))
        assert Planned(tmp_path, catalog_of(keys), sets=sets).sets() == {"C": keys[0]} | expected


def test_records_that_were_annotated_apart_keep_equal_consequences(tmp_path):
    alleles = [("CA", "C", "-"), ("CAA", "C", "-"), ("CGG", "CG", "-"), ("C", "<DEL>", "deletion")]
    sets = annotated(
        *((200, ref, alt, f"{name}|frameshift_variant|HIGH|G|1||") for ref, alt, name in alleles)
    )
    catalog = catalog_of([f"1:200:{ref}:{alt}" for ref, alt, _ in alleles], list("abcd"))
    assert Planned(tmp_path, catalog, sets=sets).sets() == {"G": "a b c d"}


TRANSCRIPTS = [
    "stop_gained|HIGH|P|g1|Transcript|protein_coding",
    "stop_gained&NMD_transcript_variant|HIGH|P|g1|Transcript|",
    "splice_donor_variant|HIGH|P|g1|Transcript|retained_intron",
    "structural_interaction_variant|HIGH|P|g1|interaction|protein_coding",
    "stop_gained|HIGH|P|g1|Transcript|nonsense_mediated_decay,G|intron_variant|MODIFIER|P|g1|Transcript|protein_coding",
    "non_coding_transcript_exon_variant|MODIFIER|L|g2|Transcript|lncRNA",
]


@pytest.mark.parametrize("form", [VEP_FORMAT, SNPEFF_FORMAT], ids=["VEP", "SnpEff"])
def test_only_coding_transcripts_give_an_impact_by_default(tmp_path, form):
    sets = annotated(
        *((100 * (j + 1), "A", "G", f"G|{entry}") for j, entry in enumerate(TRANSCRIPTS)), form=form
    )
    planned = Planned(tmp_path, sets=sets, masks="HIGH,stop_gained,MODIFIER,all")
    assert planned.sets("HIGH") == planned.sets("stop_gained") == {"P": "rs1", "L": ""}
    assert planned.sets("MODIFIER") == {"P": "rs5", "L": "rs6"}
    assert planned.sets("all") == {"P": "rs1 rs2 rs3 rs4 rs5", "L": "rs6"}
    assert Planned(tmp_path, sets=sets, masks="HIGH", gene_types="retained_intron").sets() == {"P": "rs3"}


def test_a_gene_of_two_databases_is_one_set_and_distinct_genes_stay_apart(tmp_path):
    genes = [
        ["TNF|ENSG1", "TNF|7124"],
        ["TNF|7124"],
        ["Y_RNA|ENSG2"],
        ["Y_RNA|ENSG3"],
        ["M|ENSG4", "M|ENSG5"],
    ]
    records = [
        (100 * (j + 1), "A", "G", ",".join(f"G|x|LOW|{g}||" for g in own)) for j, own in enumerate(genes)
    ]
    planned = Planned(tmp_path, sets=annotated(*records))
    assert planned.sets() == {"TNF": "rs1 rs2", "Y_RNA_ENSG2": "rs3", "Y_RNA_ENSG3": "rs4", "M": "rs5"}
    assert planned.dropped() == []


def gene_lines(model, copies):
    for k, (chrom, start, end) in enumerate(copies):
        if model == "refFlat":
            yield f"DUP\tNM_1\t{chrom}\t+\t{start}\t{end}\t{start}\t{end}\t1\t{start},\t{end},\n"
            continue
        kind, details = {
            "RefSeq GFF3": ("gene", f"ID=gene-DUP{f'-{k + 1}' if k else ''};Name=DUP"),
            "RefSeq GTF": ("gene", f'gene_id "DUP{f"_{k}" if k else ""}"; transcript_id ""; gene "DUP";'),
            "UCSC GTF": ("exon", f'gene_id "DUP"; transcript_id "NM_1_{k}"; gene_name "DUP";'),
        }[model]
        yield f"{chrom}\tsrc\t{kind}\t{start + 1}\t{end}\t.\t+\t.\t{details}\n"


@pytest.mark.parametrize("model", ["refFlat", "RefSeq GFF3", "RefSeq GTF", "UCSC GTF"])
def test_the_copies_of_a_gene_are_one_set_without_the_stretch_between(tmp_path, model):
    copies = [
        ("chr1", 190, 210),
        ("chr1", 490, 510),
        ("chr1_KI270762v1_alt", 0, 999),
        ("NT_187515.1", 0, 999),
    ]
    text = "".join(gene_lines(model, copies))
    assert Planned(tmp_path, sets=text).sets() == {"DUP": "rs2 rs5"}
    assert Planned(tmp_path, sets=text, promoter=100).sets() == {"DUP": "rs1 rs4"}
    assert Planned(tmp_path, sets=text, pathways="P\tna\tDUP\n").sets() == {"P": "rs2 rs5"}


@pytest.mark.parametrize("other", ["chrY", "CHR_HSCHRX_1_CTG3"])
def test_a_copy_with_an_id_of_its_own_on_y_or_a_patch_does_not_rename_a_gene(tmp_path, other):
    lines = (
        f'{c}\ts\tgene\t1\t999\t.\t+\t.\tgene_id "ENSG{k}"; gene_name "SHOX";\n'
        for k, c in enumerate(["chrX", other])
    )
    assert Planned(tmp_path, catalog_of(["X:5:A:G"], ["v"]), sets="".join(lines)).sets() == {"SHOX": "v"}


def test_the_coding_sequence_of_a_gtf_has_its_stop_codon(tmp_path):
    parts = [("exon", 50, 450), ("CDS", 150, 297), ("stop_codon", 298, 300)]
    text = "".join(
        f'1\ts\t{kind}\t{a}\t{b}\t.\t+\t0\tgene_id "G"; transcript_id "T";\n' for kind, a, b in parts
    )
    assert Planned(tmp_path, sets=text, features="CDS", masks="CDS").sets() == {"G": "rs2 rs3"}


@pytest.mark.parametrize(
    ("text", "high"),
    [(VEP_TAB, "HIGH"), (VEP_TEXT, "HIGH"), (ANNOVAR, "stopgain+frameshift_deletion+frameshift insertion")],
    ids=["VEP --tab", "VEP", "ANNOVAR"],
)
def test_the_tables_of_annotators_are_sets(tmp_path, text, high):
    planned = Planned(tmp_path, KNOWN, sets=text, masks=[f"high={high}", "all"])
    assert planned.sets() == {"P": "G T del ins mnv"}
    assert planned.sets("high") == {"P": "T del ins"}
    assert planned.dropped() == []
    assert not planned.plan.names.str.contains("N").any()


def test_a_table_that_names_an_allele_labels_no_other(tmp_path):
    catalog = catalog_of(["1:5:A:C", "1:5:A:T"], ["rs1"] * 2)
    planned = Planned(tmp_path, catalog, sets="gene rsid ref alt label\nP rs1 A T lof\n", masks="lof")
    assert planned.plan.variants.tolist() == [1]


def test_rvtests_ranges_hold_both_ends(tmp_path):
    planned = Planned(tmp_path, sets="A 1:100-200,chr1:400-499\nB\t2:101-200\n")
    assert planned.sets() == {"A": "rs1 rs2 rs4", "B": "rs8"}
    with pytest.raises(fst.InputError, match="line 3: expected a set's name, then ranges"):
        Planned(tmp_path, sets="A 1:1-2\nB 1:1-2\nC 1:100-\n")


@pytest.mark.parametrize(
    ("mask", "name", "held"),
    [
        ("missense(>=1/5)+LoF", None, "rs1 rs2"),
        ("LoF+missense(>=1/5)", None, "rs1 rs2"),
        ("M=missense(>=1/5)", "M", "rs2"),
        ("CADD>=20+LoF", None, "rs1"),
        ("impact=HIGH", None, "rs3"),
        ("LoF+impact=HIGH", None, "rs1 rs3"),
        ("M=impact=HIGH+splice+5", "M", "rs3 rs4"),
        ("SO:0001583;LoF", None, "rs1 rs5"),
        ("LoF=LoF+splice+5", "LoF", "rs1 rs4"),
    ],
)
def test_a_label_may_have_the_marks_of_a_masks_definition(tmp_path, mask, name, held):
    labels = ["LoF", "missense(>=1/5)", "impact=HIGH", "splice+5", "SO:0001583"]
    sets = pd.DataFrame({"set": "A", "variant": [f"rs{j}" for j in range(1, 6)], "label": labels})
    assert Planned(tmp_path, sets=sets, masks=[mask]).sets(name or mask) == {"A": held}


@pytest.mark.parametrize("date", ["1-Mar", "Mar-01", "2024-03-01", "3/1/2024", "01. Mrz"])
def test_genes_that_became_one_date_are_refused(tmp_path, date):
    with pytest.raises(fst.InputError, match="several chromosomes; a spreadsheet has probably turned"):
        Planned(tmp_path, sets=f"gene,snp\n{date},rs1\n{date},rs7\n")
    planned = Planned(tmp_path, sets=f"gene,snp\n{date},rs1\nMARCH2,rs2\nMARCH2,rs7\n")
    assert f"Warning: Some sets are named {date!r};" in planned.log()


def test_more_files_of_sets_add_to_the_first(tmp_path):
    (saige := tmp_path / "saige.txt").write_text("A var rs1 rs2\nA anno lof syn\n")
    (bed := tmp_path / "more.bed").write_text("1 150 350 A\n2 0 999 B\n")
    table = pd.DataFrame({"set": "C", "variant": ["rs5"]})
    for sources in ([saige, bed, table], [table, bed, saige]):
        planned = Planned(tmp_path, sets=sources, masks="all,lof")
        assert planned.sets() == {"A": "rs1 rs2 rs3", "C": "rs5", "B": "rs7 rs8"}
        assert planned.sets("lof") == {"A": "rs1", "C": "", "B": ""}
        assert planned.plan.names.tolist().count("rs3") == 1
    saige.write_text("A var rs1\nA weight 2\n")
    with pytest.raises(fst.InputError, match="differ in their kind of weights"):
        Planned(tmp_path, sets=[saige, bed])
    assert Planned(tmp_path, sets=[saige, table], weights_col="none").sets() == {"A": "rs1", "C": "rs5"}


def test_the_command_takes_sets_twice(tmp_path, monkeypatch, study, clean):
    arguments = [f"--{name}={value}" for name, value in study.write(tmp_path).items() if name != "sets"]
    for name, rows in (("a.tsv", study.sets[:17]), ("b.tsv", study.sets[17:])):
        rows.to_csv(tmp_path / name, sep="\t", index=False)
        arguments.append(f"--sets={tmp_path / name}")
    monkeypatch.setattr("sys.argv", ["fst", "test", *arguments, "--no-report", f"--out={tmp_path / 'out'}"])
    with pytest.raises(SystemExit, match="0"):
        main()
    assert pd.read_csv(tmp_path / "out.tsv", sep="\t").p.tolist() == pytest.approx(clean.p.tolist(), rel=1e-6)


AFREQ = """#CHROM ID REF ALT ALT_FREQS OBS_CT
1 rs1 A G,T 0.125,0.25 8
1 1:200:AC:A AC A,ACC 0.125,0.375 8
1 rs3 A C 0.875 8
"""
GNOMAD = vcf(
    "AF",
    "",
    (100, "A", "G", 0.125),
    (100, "A", "T", 0.25),
    (200, "AC", "A,ACC", "0.125,0.375"),
    (300, "A", "C", 0.875),
)


@pytest.mark.parametrize(
    "given",
    [
        AFREQ.replace(" ", "\t"),
        "CHROM POS ID REF ALT ALT_FREQS\n1 100 . A G,T .125,.25\n"
        "1 200 . AC A,ACC .125,.375\n1 300 . A C .875\n",
        ("gnomad.vcf", GNOMAD.replace("Number=.", "Number=A")),
        ("gnomad.vcf", GNOMAD.replace("AF", "AF_joint")),
    ],
    ids=["afreq", "with positions", "gnomAD", "joint"],
)
def test_each_allele_gets_its_own_frequency(tmp_path, given):
    keys = ["1:100:A:G", "1:100:A:T", "1:200:AC:A", "1:200:AC:ACC", "1:300:A:C", "1:300:A:G"]
    catalog = catalog_of(
        keys, ["rs1", "rs1", keys[2], keys[2], "rs3", "rs3"], allele=[1, 2] * 3, ref_known=True
    )
    planned = Planned(tmp_path, catalog, sets="1 0 999 A\n", aaf_file=given)
    np.testing.assert_array_equal(planned.plan.frequencies, [0.125, 0.25, 0.125, 0.375, 0.125, np.nan])


@pytest.mark.parametrize(
    "given",
    [
        "1:100:G:A 0.75\n1:200:A:AC 0.1\n",
        ("x.vcf", vcf("AF", "", (100, "A", "G", 0.25), (200, "A", "AC", 0.1))),
    ],
)
def test_a_deletion_does_not_get_the_frequency_of_the_insertion(tmp_path, given):
    catalog = catalog_of(["1:100:A:G", "1:200:AC:A"], ["a", "b"], ref_known=True)
    np.testing.assert_array_equal(
        Planned(tmp_path, catalog, sets="A a\nA b\n", aaf_file=given).plan.frequencies, [0.25, np.nan]
    )


@pytest.mark.parametrize(
    "given",
    [
        "gnomAD ID,Chromosome,Position,Reference,Alternate,Allele Frequency\nx,1,100,A,T,0.25\n",
        "#Uploaded_variation\tLocation\tAllele\tAF\nrs1\t1:100\tT\t0.25\nrs1\t1:100\tG\t-\n",
        "1:100:A:T\t0.25\t\t\n",
    ],
    ids=["gnomAD's browser", "VEP", "empty columns"],
)
def test_tables_of_frequencies(tmp_path, given):
    planned = Planned(tmp_path, KNOWN, sets="A G\nA T\n", aaf_file=given)
    np.testing.assert_array_equal(planned.plan.frequencies, [np.nan, 0.25])
