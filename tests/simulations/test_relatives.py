import numpy as np
import pytest
from scipy import sparse

import fst
from simulations import simulate_null, simulate_power
from simulations.families import Families
from simulations.panel import Panel
from simulations.population import Origin
from simulations.traits import TraitKind
from tests.helpers import write_table

SMALL = {"preset": "small", "tests": "burden,skat", "threads": 1}


def test_inherited_genotypes_have_the_pedigrees_relationships():
    rng = np.random.default_rng(0)
    families = Families(np.zeros(20), 0.75, 3, rng)
    genes = [families.inherit(sparse.csc_array(rng.binomial(2, 0.02, (20, 200))), rng) for _ in range(500)]
    np.testing.assert_allclose(
        np.corrcoef(sparse.hstack(genes).toarray()), families.kinship().toarray(), atol=0.06
    )
    assert families.kinship().nnz == 20 + 3 * 18


def test_the_mixed_model_is_calibrated_where_ignoring_kinship_is_not():
    options = SMALL | {"families": 1, "heritability": 0.7, "traits": "normal,binary:0.05", "alphas": [0.02]}
    rates = simulate_null(**options, replicates=2400)
    assert ((rates.low < 1.25 * 0.02) & (rates.high > 0.6 * 0.02)).all()
    assert (simulate_null(**options, replicates=1200, ignore_kinship=True).low > 1.25 * 0.02).all()


@pytest.mark.parametrize("design", [{"families": 0.8}, {"studies": [3, 1], "traits": "binary:0.03/0.3"}])
def test_the_screen_loses_no_rejection(design):
    options = SMALL | design | {"replicates": 480, "alphas": [0.05]}
    screened = simulate_null(**options).rejections
    assert screened.min() > 10
    assert screened.tolist() == simulate_null(**options, screen=False).rejections.tolist()


def test_studies_have_their_sizes_and_shares_and_are_added():
    panel = Panel(Origin(preset="small", max_sets=2).load(None, 0, []), None, [3, 1], 0)
    kind, gene = TraitKind.parse("binary:0.05/0.5"), panel.sets[0]
    phenotype = panel.draw(kind, panel.means(kind, panel.predictor), np.random.default_rng(0))
    models = phenotype.models
    assert [model.n for model in models] == [1500, 500]
    assert [model.cases.mean() for model in models] == pytest.approx([0.05, 0.5], rel=0.3)
    parts = [model.score(gene.genotypes.T) for model in models]
    u, cov = sum(part.u for part in parts), sum(np.asarray(part.cov) for part in parts)
    pooled = panel.evidence(gene, phenotype).scored(gene.kept)[0]
    np.testing.assert_allclose(pooled.u, u, atol=1e-5)
    np.testing.assert_allclose(pooled.cov, cov, atol=1e-5)


def test_a_study_without_cases_is_left_out_of_that_draw():
    panel = Panel(Origin(preset="small", max_sets=1).load(None, 0, []), None, [1, 30], 0)
    kind, rng = TraitKind.parse("binary:1e-9/0.1"), np.random.default_rng(0)
    assert [model.n for model in panel.draw(kind, panel.means(kind, panel.predictor), rng).models] == [1935]
    with pytest.raises(fst.InputError, match="too few"):
        panel.draw(kind, np.zeros(2000), rng)


def test_splitting_a_sample_into_studies_costs_little_power():
    options = SMALL | {"replicates": 100, "alpha": 1e-3, "effect": 0.015}
    whole, split = (simulate_power(**options, studies=count).power for count in (1, 3))
    assert whole.max() > 0.4
    np.testing.assert_allclose(split, whole, atol=0.15)


def test_own_people_take_a_kinship_file(tmp_path, study):
    files = {name: value for name, value in study.write(tmp_path).items() if name != "trait"}
    ids, study.g[300:600] = study.pheno.IID.to_numpy(), study.g[:300]
    twins = study.pheno[:300].assign(ID1=ids[:300], ID2=ids[300:600], Kinship=0.5)
    study.write(tmp_path)
    options = files | {"kinship": write_table(twins, tmp_path / "a.kin0"), "tests": "skat", "alphas": [0.05]}
    assert simulate_null(**options, replicates=300).low[0] < 0.05
    assert simulate_null(**options, replicates=300, ignore_kinship=True).low[0] > 0.05


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"heritability": 0.3}, "need relatives"),
        ({"families": 2}, "from 0 to 1"),
        ({"kinship": "a.kin0"}, "need the genotypes"),
        ({"studies": 2.5}, "relative size"),
        ({"studies": [100, 1]}, "at least 50"),
        ({"studies": 3, "traits": "binary:0.1/0.2"}, "for each study"),
    ],
)
def test_designs_that_make_no_sense_are_refused(options, message):
    with pytest.raises(fst.InputError, match=message):
        simulate_null(**SMALL | options, max_sets=1)
