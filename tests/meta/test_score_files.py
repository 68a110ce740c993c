"""Studies from RAREMETALWORKER and rvtests, against our own summaries of the same people."""

import gzip
import pickle

import numpy as np
import pandas as pd
import pysam
import pytest

import fst
from fst.meta.consortium import open_studies
from fst.options.meta import MetaOptions
from tests.meta.score_files import assert_same_tests, keyed_sets, statistics, write_scores
from tests.meta.studies import Consortium, assert_matches

ML_VARIANCE = 0.01  # their residual variance divides by n, and ours by the degrees of freedom


@pytest.fixture
def consortium(tmp_path):
    consortium = Consortium(tmp_path)
    consortium.sets = keyed_sets(consortium)
    return consortium


def written(consortium, k=0, trait="LDL", **options):
    return write_scores(consortium.folder / f"s{k}.{trait}", consortium.members[k], trait, **options)


def opened(path, **options):
    return open_studies([path], MetaOptions(**options), print)[0]


def edit(path, change):
    path.write_text("".join(change(path.read_text().splitlines(keepends=True))))


def set_cells(path, position, **cells):
    def change(lines):
        names = next(line for line in lines if "U_STAT" in line).split()
        for line in lines:
            row = dict(zip(names, line[:-1].split("\t"), strict=False))
            yield "\t".join((row | cells).values()) + "\n" if row.get("POS") == str(position) else line

    edit(path, change)


def dense(member, columns):
    x = np.column_stack([np.ones(len(member.g)), member.pheno.age])
    u, cov, _ = statistics(member.pheno.LDL, x, member.g[:, columns], "linear")
    return fst.run_tests(fst.ScoreStats(u, cov, np.nanmean(member.g[:, columns], axis=0) / 2))


@pytest.mark.parametrize("layout", ["worker", "rvtests"])
def test_a_study_equals_the_dense_statistics_with_repeated_positions_and_major_alts(consortium, layout):
    member = consortium.members[0]
    member.g[:, 3] = 0
    member.variants.loc[2:5, ["pos", "alt"]] = [[120, alt] for alt in ("C", "G", "T", "AT")]
    member.variants.loc[10:11, ["pos", "alt"]] = [[200, "C"], [200, "T"]]
    consortium.variants, columns = member.variants.copy(), [0, 1, 4, 5, 7, 8, 11]
    expected = dense(member, columns)
    member.swap([1, 8])
    row = fst.meta_analyze(written(consortium, layout=layout)[0], keyed_sets(consortium).iloc[columns]).iloc[
        0
    ]
    assert_matches(row, expected)
    assert row.beta == pytest.approx(expected.beta, rel=1e-4)


def test_score_files_add_to_summaries(consortium, caplog):
    consortium.members[1].swap([2, 5])
    consortium.members[1].g[:, 7] = 0
    files = consortium.summarize(trait="LDL")
    worker, rvtests = written(consortium, 1)[0], written(consortium, 2, layout="rvtests")[0]
    set_cells(worker, 170, ALT="0")
    found = fst.meta_analyze([files[0], worker, rvtests], consortium.sets, trait="LDL", full=True)
    assert_same_tests(found.table, fst.meta_analyze(files, consortium.sets), ML_VARIANCE)
    assert "No trait is named" in caplog.text and not len(found.dropped)
    with pytest.raises(fst.InputError, match="same study is given twice"):
        fst.meta_analyze([*files, worker], consortium.sets)


@pytest.mark.parametrize(
    ("options", "tolerance"),
    [
        ({"layout": "rvtests", "model": "logistic"}, 0.01),
        ({"age": False}, 1e-4),
        ({"age": False, "model": "--binary"}, 1e-4),
    ],
)
def test_unbalanced_binary_studies_get_the_correction(tmp_path, options, tolerance):
    consortium = Consortium(tmp_path, [1500, 1000], missing=0)
    for member in consortium.members:
        member.pheno["T2D"] *= np.random.default_rng(0).random(len(member.g)) < 0.3
        member.swap([3])
    files = consortium.summarize(trait="T2D", covariates="age" if options.get("age", True) else None)
    theirs = [written(consortium, k, "T2D", **options)[0] for k in range(2)]
    found, expected = (fst.meta_analyze(f, keyed_sets(consortium), trait="T2D") for f in (theirs, files))
    assert_same_tests(found, expected, tolerance)
    assert found.mac_cases.tolist() == expected.mac_cases.tolist() and expected.p[0] < 0.01


def test_binary_traits_whose_risks_are_unknown_must_be_balanced(consortium):
    with pytest.raises(fst.InputError, match="controls under a linear model with covariates"):
        opened(written(consortium, 2, "T2D")[0])
    pheno = consortium.members[0].pheno
    pheno["T2D"] = 1 + pheno.LDL.gt(pheno.LDL.median())
    trait = opened(path := written(consortium, 0, "T2D")[0]).traits[0]
    assert (trait.family, trait.cases) == ("logistic", 250)
    path.write_text(path.read_text().replace("Normal=OFF", "Normal=ON"))
    with pytest.raises(fst.InputError, match="binary trait, and it was rank-normalised"):
        opened(path)
    pheno["T2D"] -= 1
    with pytest.raises(fst.InputError, match="half of the covariates"):
        opened(written(consortium, 0, "T2D", model="--binary")[0])


@pytest.mark.parametrize(
    ("trait", "options"),
    [("LDL", {}), ("LDL", {"layout": "rvtests"}), ("T2D", {"layout": "rvtests", "model": "logistic"})],
)
def test_males_have_one_allele_on_x(tmp_path, trait, options):
    consortium = Consortium(tmp_path, [600], missing=0)
    member, males = consortium.members[0], np.arange(600) < 250
    member.g[males] = 2 * (member.g[males] > 0)
    member.g[:, 0] = 2 * (np.arange(600) == 7)
    member.variants["chrom"] = "X"
    copies = np.where(males, 0.5, 1) @ member.g
    member.swap([4])
    figures = opened(written(consortium, 0, trait, males=males, **options)[0]).figures(0)
    assert set(figures["alleles"]) == {950} and figures["mac"][0] == 1
    np.testing.assert_allclose(figures["mac"], copies, rtol=0.25 if trait == "T2D" else 0)


def test_dosages_have_no_genotype_counts(consortium):
    member = consortium.members[0]
    member.g = 0.9 * member.g + 0.001
    row = fst.meta_analyze(written(consortium, dosages=True)[0], consortium.sets).iloc[0]
    assert_matches(row, dense(member, list(range(12))))


def test_each_variant_that_is_left_out_has_a_reason(consortium):
    consortium.members[0].g[0] = 1
    scores, covariances = written(consortium)
    set_cells(scores, 100, CALL_RATE="0.9")
    set_cells(scores, 110, HWE_PVALUE="1e-6")
    set_cells(scores, 120, U_STAT="NA")
    set_cells(scores, 130, SQRT_V_STAT="100")
    edit(covariances, lambda lines: [line for line in lines if not line.startswith("1\t140\t")])
    edit(scores, lambda lines: [line for line in lines if not line.startswith("1\t150\t")])
    results = fst.meta_analyze(scores, consortium.sets, full=True)
    reasons = "missing_calls hardy_weinberg no_statistic variances_differ no_covariance not_in_studies"
    assert results.dropped.sort_values("id").reason.tolist() == reasons.split()
    assert_matches(results.table.iloc[0], dense(consortium.members[0], list(range(6, 12))))
    assert fst.meta_analyze(scores, consortium.sets, min_call_rate=0.8, min_hwe_p=0).n_variants[0] == 8
    set_cells(scores, 160, ALT="")
    assert opened(scores).figures(0)["failure"][5] == b"unknown_allele"


def test_pairs_beyond_the_window_are_refused_unless_assumed_independent(consortium):
    member = consortium.members[0]
    member.variants.loc[6:, "pos"] += 2_000_000
    consortium.variants = member.variants
    scores, sets = written(consortium)[0], keyed_sets(consortium)
    with pytest.raises(fst.InputError, match="no covariance between .*set 'S0'"):
        fst.meta_analyze(scores, sets)
    found = fst.meta_analyze(scores, sets, assume_independent=True).se[0]
    assert found**-2 == pytest.approx(
        sum(dense(member, half).se ** -2 for half in np.split(np.arange(12), 2)), 1e-4
    )
    with pytest.raises(fst.InputError, match="no covariance between"):
        fst.meta_analyze(written(consortium, window=30)[0], sets, assume_independent=True)


def test_a_haplotype_that_outruns_the_window_is_completed(consortium):
    member = consortium.members[0]
    member.variants["pos"] = 200_000 * np.arange(1, 25)
    member.g[:, :12] = np.nan_to_num(member.g[:, [1]])
    consortium.variants = member.variants
    scores, sets = written(consortium)[0], keyed_sets(consortium)[:12]
    row = fst.meta_analyze(scores, sets, assume_independent=True).iloc[0]
    assert_matches(row, dense(member, list(range(12))), 1e-3)


def test_a_pathway_adds_sets_on_different_chromosomes(consortium, tmp_path):
    consortium.variants.loc[12:, "chrom"] = "2"
    consortium.members[0].variants, consortium.sets = consortium.variants, keyed_sets(consortium)
    (pathways := tmp_path / "pathways.gmt").write_text("both\tna\tS0\tS1\n")
    files = written(consortium)[0], consortium.summarize(trait="LDL", neighbours=True)[0]
    assert_same_tests(*(fst.meta_analyze(f, consortium.sets, pathways=pathways) for f in files), ML_VARIANCE)


def test_rounded_covariances_of_variants_in_perfect_ld_can_be_tested(consortium):
    member = consortium.members[0]
    member.g[:, 6:9] = np.nan_to_num(member.g[:, :3])
    member.g[:, :3], member.g[:, 9] = member.g[:, 6:9], np.minimum(member.g[:, 6] + member.g[:, 7], 2)
    scores = consortium.scores.assign(variant=consortium.sets.variant)
    row = fst.meta_analyze(written(consortium)[0], consortium.sets, scores=scores).iloc[0]
    assert_matches(row, dense(member, list(range(12))), 1e-3)
    assert row.status == "ok" and row.p_fst < 0.01


def bgzip(path):
    pysam.tabix_compress(str(path), f"{path}.gz")
    path.unlink()
    return path.with_name(f"{path.name}.gz")


def test_files_may_be_packed_listed_or_named_by_prefix(consortium, tmp_path):
    paths = [written(consortium, k) for k in range(3)]
    expected = fst.meta_analyze([scores for scores, _ in paths], consortium.sets)
    paths[0] = list(map(bgzip, paths[0]))
    for path in paths[1]:
        path.write_bytes(gzip.compress(path.read_bytes()))
    for path in paths[2]:
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n\r\n"))
    found = fst.meta_analyze([tmp_path / name for name in ("s0", "s1.LDL", "s2")], consortium.sets)
    pd.testing.assert_frame_equal(found, expected)
    for k, (_, covariances) in enumerate(paths):
        covariances.rename(tmp_path / f"moved{k}")
    (tmp_path / "list").write_text("\n".join(scores.name for scores, _ in paths))
    (tmp_path / "covs").write_text("moved0\nmoved1\n\nmoved2\n")
    with pytest.raises(fst.InputError, match="no covariance file beside it"):
        fst.meta_analyze(tmp_path / "list", consortium.sets)
    found = fst.meta_analyze(tmp_path / "list", consortium.sets, cov_files=tmp_path / "covs")
    pd.testing.assert_frame_equal(found, expected)


def test_a_study_can_be_pickled_and_needs_no_header_lines(consortium, capsys):
    scores = written(consortium)[0]
    expected = opened(scores).read(0, np.arange(5))
    edit(scores, lambda lines: [line for line in lines if not line.startswith("##")])
    np.testing.assert_equal(pickle.loads(pickle.dumps(opened(scores))).read(0, np.arange(5)), expected)
    assert "taken as quantitative" in capsys.readouterr().out


def test_traits_are_never_pooled_unasked(tmp_path):
    consortium = Consortium(tmp_path, [900, 800], width=30)
    consortium.members[0].pheno["HDL"] = np.random.default_rng(1).normal(size=900)
    ldl, hdl = (written(consortium, 0, trait, layout="rvtests")[0] for trait in ("LDL", "HDL"))
    other, sets = written(consortium, 1)[0], keyed_sets(consortium)
    with pytest.raises(fst.InputError, match="no trait is named"):
        fst.meta_analyze([ldl, other], sets)
    with pytest.raises(fst.InputError, match="have the same people"):
        fst.meta_analyze([ldl, hdl], sets)
    found = fst.meta_analyze([ldl, hdl, other], sets, file_traits="LDL,HDL,LDL")
    assert dict(zip(found.trait, found.n, strict=True)) == {"LDL": 1700, "HDL": 900}
    other.write_text(other.read_text().replace("Normal=OFF", "Normal=ON"))
    with pytest.raises(fst.InputError, match="under the transform"):
        fst.meta_analyze([ldl, other], sets, file_traits="LDL")


@pytest.mark.parametrize(
    ("which", "change", "message"),
    [
        (1, lambda text: text.replace("MARKERS_IN_WINDOW", "EXP"), "--newFormat"),
        (1, lambda text: text[: text.index("1\t200\t")], "is truncated.*ends before 1:330"),
        (1, lambda text: text[: text.index("1\t200\t") + 99], "truncated or damaged: data row 11"),
        (1, lambda text: text.replace(",-", ",x", 1), "truncated or damaged"),
        (1, lambda text: "", "not a covariance file"),
        (0, lambda text: text[: text.index("1\t200\t") + 20], "truncated or damaged: data row 11"),
        (0, lambda text: text[: text.index("1\t200\t") - 3], "truncated: it ends within a line"),
        (0, lambda text: text[: text.index("1\t100\t")], "has no rows"),
        (0, lambda text: text.replace("Samples=500", "Samples=700"), "not from the same run"),
        (0, lambda text: text.replace("\t500\t", "\tmany\t", 1), "'many' in column 'N_INFORMATIVE'"),
        (0, lambda text: text.replace("N_HET", "HET"), "lacks the columns 'N_HET'"),
    ],
)
def test_bad_files_are_refused_with_the_cause(consortium, which, change, message):
    paths = written(consortium)
    paths[which].write_text(change(paths[which].read_text()))
    with pytest.raises(fst.InputError, match=message):
        fst.meta_analyze(paths[0], consortium.sets)


@pytest.mark.parametrize("which", [0, 1])
def test_cut_or_damaged_bgzip_files_are_refused(consortium, which):
    paths = list(map(bgzip, written(consortium)))
    data = paths[which].read_bytes()
    for content in (data[:-28], data[:200], data[:200] + b"oops" + data[204:]):
        paths[which].write_bytes(content)
        with pytest.raises(fst.InputError, match=f"{paths[which].name} is truncated"):
            fst.meta_analyze(paths[0], consortium.sets)


def test_a_lost_row_at_a_repeated_position_does_not_shift_its_covariances(consortium):
    member = consortium.members[0]
    member.variants.loc[2:3, ["pos", "alt"]] = [[120, "C"], [120, "T"]]
    consortium.variants, columns = member.variants.copy(), [0, 1, 3, 4]
    scores, covariances = written(consortium)
    lines = covariances.read_text().splitlines(keepends=True)
    lines.remove(next(line for line in lines if line.startswith("1\t120\t")))
    covariances.write_text("".join(lines))
    assert_matches(
        fst.meta_analyze(scores, keyed_sets(consortium).iloc[columns]).iloc[0], dense(member, columns)
    )
