"""Studies that write the same variants differently, and studies that cannot be added."""

import shutil

import numpy as np
import pandas as pd
import pytest

import fst
from tests.helpers import write_bed
from tests.meta.studies import Consortium


@pytest.fixture
def consortium(tmp_path):
    return Consortium(tmp_path, missing=0)


def by_site(consortium):
    v = consortium.variants
    return consortium.sets.assign(variant=v.chrom + ":" + v.pos.astype(str) + ":" + v.ref + ":" + v.alt)


def left_out(results):
    rows = results.dropped[results.dropped.kind == "study_variant"]
    return rows[["study", "id", "reason"]].drop_duplicates().values.tolist()


def frequencies(consortium, **options):
    results = consortium.meta(trait="LDL", hits=1, full=True, **options)
    return results.hit_variants.set_index("variant"), results


def test_swaps_prefixes_padding_and_order_change_nothing(consortium):
    for table in (consortium.variants, *(member.variants for member in consortium.members)):
        table.loc[2, "alt"] = "AT"
    expected, (first, second, third) = consortium.meta(), consortium.members
    first.swap([0, 2, 15])
    first.writer = write_bed  # which does not know its REF
    second.variants["chrom"] = "chr1"
    second.keep(np.random.default_rng(0).permutation(24))
    third.variants.loc[5, ["ref", "alt"]] = "ACC", "GCC"
    files = consortium.summarize()
    for order in (files, files[::-1]):
        pd.testing.assert_frame_equal(fst.meta_analyze(order, by_site(consortium)), expected, rtol=1e-4)


def test_sets_may_use_the_ids_of_any_study(consortium):
    expected = consortium.meta()
    consortium.members[0].variants["id"] = "."
    files = consortium.summarize(sets=by_site(consortium))
    pd.testing.assert_frame_equal(fst.meta_analyze(files, consortium.sets), expected)


def test_a_variant_that_was_not_assayed_differs_from_one_that_was_monomorphic(tmp_path):
    consortium = Consortium(tmp_path, [100, 100], missing=0)
    first, second = consortium.members
    first.g[:, :3], second.g[:, :3] = (np.arange(100) < 4)[:, None], 0
    second.variants.loc[2, "alt"] = "0"
    second.keep(np.arange(1, 24))
    table = frequencies(consortium)[0]
    assert table.loc[["rs0", "rs1", "rs2"], ["maf", "n"]].values.tolist() == [
        [0.02, 100],
        [0.01, 200],
        [0.01, 200],
    ]


def test_an_insertion_and_a_deletion_stay_apart_and_so_do_a_sites_alleles(consortium):
    first, second, third = consortium.members
    for member in consortium.members:
        member.g[:3, :2] = 1
    first.variants.loc[0, "alt"] = third.variants.loc[0, "alt"] = "AT"
    second.variants.loc[0, ["ref", "alt"]] = "AT", "A"
    second.variants.loc[1, "alt"] = "T"
    table, results = frequencies(consortium)
    assert table.loc[["rs0", "rs1"]].n.tolist() == [900, 300, 900, 300]
    assert not left_out(results)


def test_what_cannot_be_reconciled_is_listed_with_its_reason(consortium):
    odd = consortium.members[1]
    for member in consortium.members:
        member.variants.loc[3, "alt"] = "T"
    odd.variants.loc[1, ["ref", "alt"]] = "T", "C"
    odd.variants.loc[2, ["ref", "alt"]] = "C", "CA"
    odd.variants.loc[3, ["ref", "alt"]] = "T", "A"  # the other strand, which looks like a swap
    odd.g[:50, 4] = np.nan
    table, results = frequencies(consortium)
    reasons = ["opposite_strand", "alleles_differ", "frequency_differs", "missing_calls"]
    assert sorted(left_out(results)) == [["study1", f"rs{j}", reason] for j, reason in enumerate(reasons, 1)]
    assert set(table.n[table.index.isin(["rs1", "rs2", "rs3", "rs4"])]) == {900}


def test_two_genome_builds_are_refused(consortium):
    consortium.members[1].variants["pos"] += 1_000_003
    with pytest.raises(fst.InputError, match="^'study1' put .* genome builds"):
        consortium.meta()


def test_the_same_study_is_refused_under_any_name_but_may_come_in_pieces(consortium, tmp_path):
    files = consortium.summarize()
    expected, again = (
        fst.meta_analyze(files, consortium.sets),
        consortium.members[0].files(tmp_path / "again"),
    )
    fst.summarize(**again | {"covariates": None}, sets=consortium.sets, out=tmp_path / "refitted")
    for copy in (files[0], shutil.copy(files[0], tmp_path / "copy.h5"), tmp_path / "refitted.h5"):
        with pytest.raises(fst.InputError, match="same study is given twice"):
            fst.meta_analyze([*files, copy], consortium.sets)
    for name, sets in consortium.sets.groupby("set"):
        fst.summarize(**again, sets=sets, out=tmp_path / name)
    found = fst.meta_analyze([tmp_path / "S0", tmp_path / "S1", *files[1:]], consortium.sets)
    pd.testing.assert_frame_equal(found, expected, rtol=1e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"transform": "rank-normal"}, "'LDL' is under the transform"),
        ({"family": "linear"}, "'T2D' is binary in"),
    ],
)
def test_traits_on_different_scales_are_refused(consortium, tmp_path, options, message):
    files = consortium.summarize()
    fst.summarize(
        **consortium.members[2].files(tmp_path / "x") | options, sets=consortium.sets, out=tmp_path / "study2"
    )
    with pytest.raises(fst.InputError, match=message):
        fst.meta_analyze(files, consortium.sets)


def test_a_trait_or_a_set_that_some_studies_lack_uses_the_others(consortium, tmp_path, caplog):
    files, third = consortium.summarize(), consortium.members[2].files(tmp_path / "x")
    fst.summarize(**third | {"trait": "ldl"}, sets=consortium.sets[:12], out=tmp_path / "study2")
    sets = pd.concat([consortium.sets, pd.DataFrame({"set": ["absent"], "variant": ["rs999"]})])
    results = fst.meta_analyze(files, sets, full=True)
    assert results.table.n.tolist() == [1200, 800, 800, 800, 0, 0]
    assert "not_in_studies" in set(results.dropped.reason) and "Trait T2D is not in" in caplog.text


def test_a_study_in_pieces_counts_once_and_a_near_copy_is_refused(tmp_path):
    consortium = Consortium(tmp_path, [800], width=40)
    (member,), options = consortium.members, {"sets": consortium.sets, "out": tmp_path / "fewer"}
    for name, sets in consortium.sets.groupby("set"):
        fst.summarize(**member.files(tmp_path / "x"), sets=sets, out=tmp_path / name)
    pieces = [tmp_path / "S0", tmp_path / "S1"]
    row = fst.meta_analyze(pieces, consortium.sets.assign(set="both")).iloc[0]
    assert (row.n, row.n_studies) == (800, 1)
    fst.summarize(**member.files(tmp_path / "x") | {"pheno": member.pheno[30:], "covariates": None} | options)
    with pytest.raises(fst.InputError, match="same study is given twice"):
        fst.meta_analyze([*pieces, tmp_path / "fewer"], consortium.sets)
