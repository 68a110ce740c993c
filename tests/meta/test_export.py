"""Exported summaries, read back."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pysam
import pytest

import fst
from tests.meta.score_files import assert_same_tests, keyed_sets
from tests.meta.studies import Consortium


def exported(files):
    for path in files:
        fst.export_raremetal(path, out=f"{path}x")
    return [f"{path}x" for path in files]


@pytest.mark.parametrize("condition", [None, "1:250:A:G"])
def test_export_and_import_give_the_summaries_results(tmp_path, monkeypatch, condition):
    monkeypatch.setattr("fst.meta.export._ROWS_AT_ONCE", 7)
    consortium = Consortium(tmp_path, [700, 500], sets=3)
    consortium.members[0].swap([1, 4])
    consortium.members[0].g[:100, 7] = np.nan
    consortium.members[1].g[:, 9] = 0
    sets = keyed_sets(consortium)
    sets = pd.concat([sets[::-1], sets[::5].assign(set="spread")])
    files, options = (
        consortium.summarize(sets=sets, condition=condition),
        {"full": True, "condition": condition, "trait": "LDL" if condition else None},
    )
    found, expected = (fst.meta_analyze(f, sets, **options) for f in (exported(files), files))
    for trait, tolerance in [("LDL", 1e-5), ("T2D", 0.01)][: 1 if condition else 2]:
        assert_same_tests(*(r.table[r.table.trait == trait] for r in (found, expected)), tolerance)
    pd.testing.assert_frame_equal(found.table.filter(like="mac"), expected.table.filter(like="mac"))
    pd.testing.assert_frame_equal(found.dropped.drop(columns="study"), expected.dropped.drop(columns="study"))


def test_score_files_cannot_be_conditioned_for_a_binary_trait_or_on_a_failed_variant(tmp_path):
    consortium = Consortium(tmp_path, [500])
    consortium.members[0].g[:100, 7] = np.nan
    files, sets = exported(consortium.summarize(condition="rs7,rs20")), keyed_sets(consortium)
    with pytest.raises(fst.InputError, match="no fit of the binary trait"):
        fst.meta_analyze(files, sets, trait="T2D", condition="1:300:A:G")
    with pytest.raises(fst.InputError, match="no statistics for '1:170:A:G'"):
        fst.meta_analyze(files, sets, trait="LDL", condition="1:170:A:G")
    assert set(fst.meta_analyze(files, sets).status) == {"ok"}


def test_pairs_that_the_summary_lacks_are_not_made_up(tmp_path):
    consortium = Consortium(tmp_path, [700])
    consortium.variants.loc[11:12, ["pos", "alt"]] = [[210, "T"], [210, "C"]]  # one site in two sets
    consortium.members[0].variants = consortium.variants
    sets = keyed_sets(consortium)
    files = consortium.summarize(sets=sets, trait="LDL")
    (prefix,) = exported(files)
    assert_same_tests(fst.meta_analyze(prefix, sets), fst.meta_analyze(files, sets), 1e-5)
    for rows in ([0, 12], [11, 12], [0, 20]):
        with pytest.raises(fst.InputError, match="no covariance between"):
            fst.meta_analyze(prefix, sets.iloc[rows].assign(set="across"))


def test_the_command_writes_indexed_files(tmp_path):
    consortium = Consortium(tmp_path, [400], missing=0)
    ((u, cov),), _ = consortium.dense(range(12))
    copies, signs = consortium.members[0].g[:, 2].sum(), np.where(np.arange(12) == 4, -1, 1)
    consortium.members[0].swap([4])
    command = [sys.executable, "-m", "fst", "export", consortium.summarize()[0], "--out", tmp_path / "x"]
    run = subprocess.run([*command, "--trait", "ldl"], capture_output=True, text=True, check=True)
    assert "test only these sets" in run.stderr and len(list(tmp_path.glob("x.*"))) == 4
    with pysam.TabixFile(str(tmp_path / "x.LDL.MetaScore.assoc.gz")) as scores:
        (row,) = (line.split("\t") for line in scores.fetch("1", 119, 120))
    genotypes = np.array(row[9:12], int)
    assert genotypes.sum() == 400 and genotypes @ [0, 1, 2] == copies
    np.testing.assert_allclose(np.array(row[12:14], float), [u[2], cov[2, 2] ** 0.5], rtol=1e-5)
    with pysam.TabixFile(str(tmp_path / "x.LDL.MetaCov.assoc.gz")) as covariances:
        (row,) = (line.split("\t") for line in covariances.fetch("1", 119, 120))
    assert row[:4] == ["1", "120", "210", "10"]
    np.testing.assert_allclose(400 * np.array(row[5].split(","), float), (signs * cov[2])[2:], atol=1e-5)
