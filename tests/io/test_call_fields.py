"""Genotypes as imputation and sequencing pipelines write them."""

import gzip
import shutil
import sys
from itertools import combinations_with_replacement
from pathlib import Path

import numpy as np
import pandas as pd
import pgenlib
import pytest

import fst
from fst.io.genotypes import open_genotypes
from tests.helpers import write_bed, write_pgen
from tests.io.genotype_writers import HEADER, alt_copies, write_bgen, write_records

NAN = np.nan
DATA = Path(__file__).parent / "data"
FIELDS = [
    ("GP", "G", "Float"),
    ("HDS", 2, "Float"),
    ("DP", 1, "Integer"),
    ("AD", "R", "Integer"),
    ("FT", 1, "String"),
]
FULL_HEADER = HEADER + "".join(
    '##FORMAT=<ID={},Number={},Type={},Description="">\n'.format(*f) for f in FIELDS
)
FULL_HEADER += '##FILTER=<ID=GENOTYPED,Description="">\n##FILTER=<ID=GENOTYPED_ONLY,Description="">\n'


@pytest.fixture(params=[("x.vcf", None), ("x.vcf.gz", "tbi"), ("x.bcf", "csi")], ids=lambda p: p[0])
def opened(request, tmp_path):
    name, index = request.param
    return lambda *lines, **options: open_genotypes(
        write_records(tmp_path / name, "abc", lines, index, FULL_HEADER), **options
    )


def assert_rows(genotypes, *expected):
    np.testing.assert_allclose(alt_copies(genotypes).T, expected, atol=1e-6)


def test_phased_dosages_in_a_pgen_are_those_of_its_vcf(tmp_path):
    """The .pgen is from `plink2 --vcf imputed.vcf.gz dosage=DS --make-pgen`."""
    for name in ("imputed.pgen", "imputed.pvar"):
        shutil.copy(DATA / name, tmp_path)
    (tmp_path / "imputed.psam").write_text("#IID\n" + "".join(f"S{i}\n" for i in range(400)))
    with gzip.open(DATA / "imputed.vcf.gz", "rt") as file:
        rows = [line.split()[9:] for line in file if not line.startswith("#")]
    expected = np.array([[float(call.partition(":")[2]) for call in row] for row in rows])
    found = open_genotypes(tmp_path / "imputed.pgen")
    np.testing.assert_allclose(alt_copies(found).T, expected, atol=2**-15)
    assert (found.variants.excluded == "").all()


def test_a_pgen_may_list_few_calls_and_many_dosages(tmp_path):
    rng, g = np.random.default_rng(0), np.zeros((4000, 30))
    for j, count in enumerate(np.linspace(1, 1900, 30).astype(int)):
        g[rng.choice(4000, count, replace=False), j] = rng.uniform(0.01, 0.09, count)
        g[rng.choice(4000, 400, replace=False), j] = 1
    variants = pd.DataFrame({"chrom": 1, "pos": range(1, 31), "id": ".", "ref": "A", "alt": "C"})
    path = write_pgen(tmp_path / "x", g, range(4000), variants)
    np.testing.assert_allclose(alt_copies(open_genotypes(path)), g, atol=2**-15)


def test_minimac_marks_typed_variants_in_the_filter_column(opened):
    filters = ["PASS;GENOTYPED", "GENOTYPED", "GENOTYPED_ONLY", "GENOTYPED;low"]
    found = opened(*(f"1 {5 + j} . A C {name} GT 0/0 0/1 0/0" for j, name in enumerate(filters)))
    assert found.variants.excluded.tolist() == ["", "", "", "failed_filter"]


def test_the_alleles_reads_stand_in_for_a_missing_depth(opened):
    assert_rows(opened("1 5 . A C . GT:AD:DP 0/0:0,0:. 0/0:0,0:7 0/1:.:."), [NAN, 0, 1])


def test_calls_that_failed_their_filter_are_missing(opened):
    lines = (
        "1 5 . A C,G . GT:FT 0/1:PASS 0/2:lowGQ;lowDP 1/2:.",
        "1 6 . A C . GT:DS:FT 0/1:0.9:low 0/0:0:low 0/1",
    )
    assert_rows(opened(*lines), [1, NAN, 1], [0, NAN, 1], [NAN, NAN, 1])
    assert_rows(opened(*lines, ignore_filter=True), [1, 0, 1], [0, 1, 1], [0.9, 0, 1])


def test_calls_without_reads_are_missing_unless_imputed(opened):
    found = opened(
        "1 5 . A C . GT:AD:DP 0/0:0,0:0 0/0:0,0:7 0/1:.:.",
        "1 6 . A C . GT:AD 0/0:0,0 0/1:0,3 0/0:.",
        "1 7 . A C . GT:DP:DS 0/1:0:0.8 0/0:0:0 0/0:9:0",
        "1 8 . A C . GT:DP:GP 0/0:0:0.34,0.33,0.33 0/1:9:0,1,0 0/0:9:1,0,0",
    )
    assert_rows(found, [NAN, 0, 1], [NAN, 1, 0], [0.8, 0, 0], [NAN, 1, 0])
    assert "no reads or fail FT are missing" in found.notes[0]


def test_depths_and_filters_need_no_declaration(tmp_path):
    path = write_records(tmp_path / "x.vcf", "abcd", ["1 5 . A C . GT:DP:FT 0/0:0 0/1:10 0/0:. 0/1:5:low"])
    assert_rows(open_genotypes(path), [NAN, 1, 0, NAN])


def test_probabilities_and_haplotype_dosages_give_dosages(opened):
    lines = (
        "1 5 . A C . GT:GP 0/0:0.8,0.15,0.05 0/1:. ./.:0,0,0",
        "1 6 . A C . GP 0,0.5,0.5 1,0,0 0,0,0",
        "1 7 . A C . GT:GP 0/0:0,30,60 0/1:45,0,50 1/1:70,20,0.04",
        "1 8 . A C . HDS 0.1,0.7 0,0 .",
        "X 5 . A C . GT:GP 1:0.1,0.9 0/1:0.1,0.9,0 0:1,0",
        "X 6 . A C . GT:HDS 1:0.9 0|1:0,0.9 0:0.1",
    )
    expected = [0.25, 1, NAN], [1.5, 0, NAN], [0, 1, 2], [0.8, 0, NAN], [1.8, 0.9, 0], [1.8, 0.9, 0.2]
    assert_rows(opened(*lines), *expected)
    assert_rows(opened(lines[0], hard_calls=True), [0, 1, NAN])


@pytest.mark.parametrize("count", [3, 4])
def test_probabilities_of_several_alleles_follow_the_specifications_order(tmp_path, count):
    pairs = list(combinations_with_replacement(range(count), 2))
    chances, expected = (
        np.random.default_rng(count).dirichlet(np.ones(len(pairs)), 3).round(4),
        np.zeros((count, 3)),
    )
    for j, k in pairs:
        for allele in (j, k):
            expected[allele] += chances[:, k * (k + 1) // 2 + j]
    line = f"1 5 . A {','.join('CGT'[: count - 1])} . GP " + " ".join(
        ",".join(map(str, row)) for row in chances
    )
    assert_rows(
        open_genotypes(write_records(tmp_path / "x.vcf", "abc", [line], header=FULL_HEADER)), *expected[1:]
    )


@pytest.mark.parametrize(("name", "index"), [("x.vcf", None), ("x.vcf.gz", None), ("x.vcf.gz", "tbi")])
def test_a_call_may_start_with_a_phase_mark(tmp_path, name, index):
    lines = ["1 5 . A C . GT 0/0 0/1 1|1", "1 6 . A C . GT |0|1 /1/1 /./.", "X 5 . A C . GT |1 /0 |0/1"]
    path = write_records(tmp_path / name, "abc", lines, index, HEADER.replace("4.2", "4.4"))
    assert_rows(open_genotypes(path), [0, 1, 2], [1, 2, NAN], [2, 0, 1])


def write_provisional_pgen(prefix, g, ids, variants):
    path = write_pgen(prefix, g, ids, variants)
    with pgenlib.PgenWriter(bytes(path), len(ids), len(variants), True) as out:
        out.append_biallelic_batch(np.ascontiguousarray(g.T, np.int8))
    return path


def write_plain_vcf(prefix, g, ids, variants, header=HEADER):
    calls = (" ".join(np.where(column, "0/1", "0/0")) for column in g.T)
    lines = [
        f"1 {v.pos} . {v.ref} {v.alt} . GT {c}" for v, c in zip(variants.itertuples(), calls, strict=True)
    ]
    return write_records(f"{prefix}.vcf", ids, lines, header=header)


def write_plink_vcf(*arguments):
    mark = '##INFO=<ID=PR,Number=0,Type=Flag,Description="Provisional reference allele">\n'
    return write_plain_vcf(*arguments, HEADER + mark)


@pytest.mark.parametrize(
    ("writer", "knows_ref"),
    [
        (write_plain_vcf, True),
        (write_pgen, True),
        *((w, False) for w in (write_plink_vcf, write_provisional_pgen, write_bed, write_bgen)),
    ],
)
def test_an_insertion_is_the_deletion_only_where_ref_is_unknown(tmp_path, writer, knows_ref):
    rng, ids = np.random.default_rng(0), [f"S{i}" for i in range(300)]
    g = (np.arange(300)[:, None] < [2, 5]).astype(float)
    variants = pd.DataFrame(
        {"chrom": "1", "pos": [100, 300], "id": ["a", "b"], "ref": ["C", "AT"], "alt": ["T", "A"]}
    )
    sets = pd.DataFrame({"set": "G", "variant": ["1:100:T:C", "1:300:A:AT"]})
    pheno = pd.DataFrame({"IID": ids, "y": rng.normal(size=300)})
    assert fst.scan(writer(tmp_path / "x", g, ids, variants), pheno, "y", sets).mac[0] == (
        2 if knows_ref else 7
    )


@pytest.mark.parametrize(
    ("library", "option", "name"), [("bgen", "genotypes", "x.bgen"), ("pybigtools", "scores", "x.bw")]
)
def test_a_library_that_is_not_installed_costs_only_its_format(
    tmp_path, monkeypatch, study, library, option, name
):
    monkeypatch.setitem(sys.modules, library, None)
    (tmp_path / name).write_bytes(b"")
    with pytest.raises(fst.InputError, match=f"{name} needs .* `pip install {library}`"):
        fst.scan(**study.write(tmp_path) | {option: tmp_path / name})
