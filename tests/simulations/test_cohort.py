import numpy as np
import pandas as pd
import pytest

import fst
from simulations import simulate_cohort


def test_files_hold_the_cohort_and_its_planted_genes(tmp_path):
    cohort = simulate_cohort("small", studies=3, case_share=0.2, out=tmp_path)
    arguments = {
        "trait": "LDL,T2D",
        "covariates": "age,sex,PC1",
        "sets": tmp_path / "sets.tsv",
        "max_maf": 0.5,
    }
    results = fst.scan(
        tmp_path / "cohort", tmp_path / "cohort.pheno.tsv", scores=tmp_path / "scores.tsv", **arguments
    )
    assert results.mac.sum() == 2 * cohort.genotypes.sum()
    assert results.merge(cohort.truth).p.max() < 0.01
    assert cohort.traits.T2D.mean() == pytest.approx(0.2, abs=0.03)
    studies = [
        fst.scan(tmp_path / f"study{k}", tmp_path / f"study{k}.pheno.tsv", **arguments) for k in (1, 2, 3)
    ]
    assert sum(study.mac for study in studies).equals(results.mac)


def test_genotypes_have_growth_ld_and_structure():
    cohort = simulate_cohort("exome", samples=2000, genes=20, populations=2)
    counts, first = cohort.genotypes.sum(axis=0), (cohort.covariates.PC1 > 1).to_numpy()
    assert (counts == 1).mean() > 0.4
    assert (first @ cohort.genotypes[:, counts == 2] != 1).mean() > 0.8
    sites = [np.count_nonzero(group @ cohort.genotypes) for group in (first, ~first)]
    assert sites[0] < sites[1]  # the first population went through a bottleneck
    linked = []
    for seed in range(4):  # a cohort this small has one genealogy, whose LD varies threefold
        g = simulate_cohort("exome", samples=2000, genes=20, populations=2, seed=seed).genotypes
        correlation = np.corrcoef(g[:, g.sum(axis=0) > 5].toarray().T)
        linked.append(np.mean(np.abs(np.triu(correlation, 1)).max(axis=1) > 0.5))
    assert np.mean(linked) > 0.1


def test_a_seed_fixes_the_cohort():
    first, again, other = (simulate_cohort("small", genes=3, seed=seed) for seed in (1, 1, 2))
    assert (first.genotypes != again.genotypes).nnz == 0
    pd.testing.assert_frame_equal(first.traits, again.traits)
    assert not first.traits.equals(other.traits)


def test_only_an_earlier_simulation_is_replaced(tmp_path):
    (tmp_path / "sets.tsv").write_text("mine")
    with pytest.raises(fst.InputError, match="not from a simulation"):
        simulate_cohort("small", genes=2, out=tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
    for genes in (2, 3):
        simulate_cohort("small", genes=genes, out=tmp_path / "new")
    assert pd.read_csv(tmp_path / "new" / "sets.tsv", sep="\t").set.nunique() == 3


@pytest.mark.parametrize(
    "arguments", [{"preset": "x"}, {"samples": 10**9}, {"studies": 0}, {"case_share": 1}]
)
def test_bad_arguments_are_refused(arguments):
    with pytest.raises(fst.InputError):
        simulate_cohort(**arguments)
