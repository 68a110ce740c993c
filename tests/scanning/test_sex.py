import numpy as np
import pandas as pd
import pytest

import fst
from fst.models.counts import count_alleles
from fst.options.cohort import CohortOptions
from fst.scanning.cohort import read_cohort
from fst.scanning.record import Record
from tests.helpers import TEXTBOOK, assert_same, dense_scores, genotypes, write_bed, write_pgen, write_table
from tests.io.genotype_writers import HEADER, alt_copies, write_bgen, write_records, write_vcf

NON_PAR = 50_000_000


def cohort_of(folder, lines, sex=None, header=HEADER, **options):
    """The genotypes, the counts among everyone, and the log."""
    ids = [f"S{i}" for i in range(len(lines[0].split()) - 7)]
    pheno = pd.DataFrame({"IID": ids, "y": 1.0} | ({} if sex is None else {"sex": list(sex)}))
    path, record = write_records(folder / "x.vcf", ids, lines, header=header), Record()
    found, _ = read_cohort(CohortOptions(genotypes=path, pheno=pheno, trait="y", **options), None, record)
    counts = count_alleles(found.reader.read(np.arange(len(lines))), np.arange(len(ids)), len(ids))
    return found, counts, "\n".join(record.lines)


@pytest.mark.parametrize(("alt", "ref"), [("1", "0"), ("1/.", "0/."), ("1/1", "0/0")])
def test_only_x_outside_the_pseudoautosomal_regions_is_haploid(tmp_path, alt, ref):
    sites = ["1 100", "X 1000000", f"X {NON_PAR}"]
    calls = ["0/1 0/0 0/1 0/0 0/0"] * 2 + [f"{alt} {ref} 0/1 0/0 0/0"]
    lines = [f"{site} . A C . GT {call}" for site, call in zip(sites, calls, strict=True)]
    found, counts, log = cohort_of(tmp_path, lines, "MMFFF" if alt == "1/1" else None)
    assert alt_copies(found)[0].tolist() == [1, 1, 2]
    assert (counts.mac.tolist(), counts.alleles.tolist()) == ([2, 2, 2], [10, 10, 8])
    assert "males are coded 0 or 2" in log


def test_a_missing_call_is_set_from_the_frequency_in_both_sexes(tmp_path):
    line = f"X {NON_PAR} . A C . GT 1 . 0 0 0 0/1 0/0 0/0 0/0 0/0"
    _, counts, _ = cohort_of(tmp_path, [line], [1] * 5 + [2] * 5)
    assert (counts.called, counts.maf, counts.means) == (9, 2 / 14, 4 / 14)


def test_half_a_call_is_missing_in_a_female_and_in_a_pseudoautosomal_region(tmp_path):
    lines = ["X 1000000 . A C . GT 1/. 0/0 0/0 0/1 0/0", f"X {NON_PAR} . A C . GT 1/. 0/. 0/. 1/. 0/0"]
    found, _, _ = cohort_of(tmp_path, lines, "MMMFF", sex_column="sex")
    np.testing.assert_array_equal(alt_copies(found).T, [[np.nan, 0, 0, 1, 0], [2, 0, 0, np.nan, 0]])


def test_y_is_counted_among_males_and_mt_once_in_everyone(tmp_path):
    lines = ["Y 9000000 . A C . GT 1 0 0 . 0/0", "MT 5 . A C . GT 1/1 0/0 0/0 0/0 0/0"]
    found, counts, _ = cohort_of(tmp_path, lines, "MMMFF")
    assert np.isnan(alt_copies(found)[3:, 0]).all()
    assert (counts.maf.tolist(), counts.absent.tolist()) == ([1 / 3, 1 / 5], [2, 0])


@pytest.mark.parametrize(
    ("build", "edges"),
    [
        ("hg19", [60_001, 2_699_520, 154_931_044, 155_260_560]),
        ("GRCh38", [10_001, 2_781_479, 155_701_383, 156_030_895]),
    ],
)
def test_the_regions_end_where_the_build_says(tmp_path, build, edges):
    positions = sorted([*edges, *np.add(edges, [-1, 1, -1, 1])])
    lines = [f"chrX {pos} . A C . GT 0/0 0/1" for pos in positions]
    assert cohort_of(tmp_path, lines, "MF", build=build)[1].alleles.tolist() == [3, 4, 4, 3] * 2


@pytest.mark.parametrize(
    ("length", "second", "build"),
    [
        (",length=155270560", "X 155000000 . A C . GT 0/0 0/0 0/1", "GRCh37"),
        ("", "X 155000000 . A C . GT 0/1 0/0 0/1", "GRCh37"),
        ("", "XY 155000000 . A C . GT 0/0 0/0 0/1", "GRCh37"),
        ("", "X 2750000 . A C . GT 1/1 0/0 0/1", "GRCh37"),
        ("", "X 155000000 . A C . GT 1/1 0/0 0/1", "GRCh38"),
        ("", "X 156000000 . A C . GT 0/0 0/0 0/1", "GRCh38"),
    ],
)
def test_the_build_is_told_from_the_file(tmp_path, length, second, build):
    header, lines = f"{HEADER}##contig=<ID=X{length}>\n", [f"X {NON_PAR} . A C . GT 0/0 0/0 0/1", second]
    assert f"outside {build}" in cohort_of(tmp_path, lines, "MMF", header)[2]


def test_a_named_sex_column_must_hold_sexes(tmp_path):
    with pytest.raises(fst.InputError, match="must give sex as .* it has 'B'"):
        cohort_of(tmp_path, ["X 5 . A C . GT 0/0 0/1"], "MB", sex_column="sex")


def test_every_source_of_sex_gives_the_textbook_result(tmp_path):
    n, m, rng = 800, 10, np.random.default_rng(0)
    males, ids = rng.random(n) < 0.5, [f"S{i}" for i in range(n)]
    g = genotypes(n, m, 5, missing=0.01, max_maf=0.1)
    g[males] = 2 * np.minimum(g[males], 1)
    g[:, 3] = 2 - g[:, 3]
    variants = pd.DataFrame({"chrom": "X", "pos": NON_PAR + np.arange(m), "id": [f"v{j}" for j in range(m)]})
    variants, pheno = variants.assign(ref="A", alt="C"), pd.DataFrame({"IID": ids, "y": rng.normal(size=n)})
    sets, ploidy = pd.DataFrame({"set": "G", "variant": variants.id}), (2 - males).astype(np.uint8)

    def results(path, table=pheno, **options):
        return fst.scan(path, table, "y", sets, **TEXTBOOK, max_maf=0.5, **options)

    path = write_pgen(tmp_path / "p", g, ids, variants)
    write_table(pd.DataFrame({"#IID": ids, "SEX": ploidy}), tmp_path / "p.psam")
    first = results(path)
    alleles, copies = ploidy.astype(int) @ ~np.isnan(g), np.nansum(g * ploidy[:, None] / 2, axis=0)
    u, cov, _ = dense_scores(
        pheno.y.to_numpy(), np.empty((n, 0)), np.where(np.isnan(g), 2 * copies / alleles, g)
    )
    mac = np.minimum(copies, alleles - copies)
    assert first.mac[0] == mac.sum()
    assert first.p_skat[0] == pytest.approx(fst.run_tests(fst.ScoreStats(u, cov, mac / alleles)).p["skat"])

    assert_same(results(write_bgen(tmp_path / "b", g, ids, variants, ploidy=ploidy)), first)
    path = write_bed(tmp_path / "f", g, ids, variants)
    for codes in (ploidy, 1 * males, 1 - males, np.where(males, "Male", "female")):
        assert_same(results(path, pheno.assign(Sex=codes)), first)
    (tmp_path / "f.fam").write_text("".join(f"0 {i} 0 0 {s} -9\n" for i, s in zip(ids, ploidy, strict=True)))
    assert_same(results(path), first)
    path = write_vcf(tmp_path / "v", g, ids, variants)
    assert_same(results(path, pheno.assign(gender=ploidy), sex_column="gender"), first)


def dosage_lines(chrom, dosages):
    return [
        f"{chrom} {NON_PAR + j} . A C . DS {' '.join(map(str, row))}"
        for j, row in enumerate(dosages.round(3))
    ]


@pytest.mark.parametrize("chrom", ["X", "Y"])
@pytest.mark.parametrize(("scale", "certainty"), [(1, 1), (1, 0.8), (2, 0.8)])
def test_male_dosages_may_run_to_one_or_to_two(tmp_path, chrom, scale, certainty):
    rng, males = np.random.default_rng(1), np.arange(200) < 100
    own = ((rng.random((4, 200)) < 0.03) * rng.uniform(certainty, 1, (4, 200))).round(2)
    own[3], own[0, 0] = np.where(males, 1, 2) - own[3], 0.2
    lines = dosage_lines(chrom, own * np.where(males, scale, 1))
    found, _, log = cohort_of(tmp_path, lines, np.where(males, "M", "F"))
    expected = np.where(males, 2 * own, own if chrom == "X" else np.nan)
    np.testing.assert_allclose(alt_copies(found).T, expected, atol=1e-6)
    assert ("run from 0 to 1" in log) == (scale == 1)


def test_a_pgen_made_of_such_dosages_is_doubled_only_outside_the_pseudoautosomal_region(tmp_path):
    rng, ids = np.random.default_rng(2), [f"S{i}" for i in range(200)]
    g = (rng.random((200, 3)) < 0.05) * rng.uniform(0.8, 1, (200, 3))
    variants = pd.DataFrame(
        {"chrom": "X", "pos": [1_000_000, NON_PAR, NON_PAR + 1], "id": ".", "ref": "A", "alt": "C"}
    )
    pheno = pd.DataFrame({"IID": ids, "y": 1.0, "sex": ["M", "F"] * 100})
    options = CohortOptions(genotypes=write_pgen(tmp_path / "x", g, ids, variants), pheno=pheno, trait="y")
    g[::2, 1:] *= 2
    np.testing.assert_allclose(alt_copies(read_cohort(options, None, Record())[0]), g, atol=2**-14)


def test_poorly_imputed_males_that_run_to_two_are_left_alone(tmp_path):
    rng, males = np.random.default_rng(3), np.arange(200) < 100
    dosages = ((rng.random((4, 200)) < 0.05) * rng.uniform(0.3, 0.5, (4, 200))).round(2) * (1 + males)
    found, _, _ = cohort_of(tmp_path, dosage_lines("X", dosages), np.where(males, "M", "F"))
    np.testing.assert_allclose(alt_copies(found).T, dosages, atol=1e-6)


def test_one_male_carrier_cannot_tell_the_scale(tmp_path):
    _, _, log = cohort_of(tmp_path, dosage_lines("X", np.array([[0.9, 0, 0.9, 0]])), "MMFF")
    assert "Warning: X: too few carriers to tell" in log


def test_dosages_that_run_to_one_are_no_sign_of_a_pseudoautosomal_region(tmp_path):
    dosages = "0.9 0.8 1 0.9 0 0.9"
    lines = [f"X {pos} . A C . DS {dosages}" for pos in (NON_PAR, 155_000_000)]
    found, _, log = cohort_of(tmp_path, lines, "MMMMFF")
    np.testing.assert_allclose(alt_copies(found).T, [[1.8, 1.6, 2, 1.8, 0, 0.9]] * 2, atol=1e-6)
    assert "outside GRCh38" in log
