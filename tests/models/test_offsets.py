import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special

import fst
from fst.io.samples import Samples
from fst.options.model import ModelOptions
from fst.scanning.cohort import Cohort
from fst.scanning.record import Record
from fst.scanning.traits import fit_traits
from tests.helpers import TEXTBOOK, dense_scores, genotypes, write_table

N, RNG = 601, np.random.default_rng(0)
IDS, G = pd.Index([f"{i:04}" for i in range(N)]), genotypes(N, 10, 0)
PARTS, X = 0.15 * RNG.standard_normal((23, N)), RNG.standard_normal((N, 2))
LIABILITY = PARTS.sum(axis=0) + X[:, 0]
TRAITS = pd.DataFrame(
    {"LDL": 7 * (LIABILITY + RNG.standard_normal(N)), "T2D": 1.0 * (RNG.logistic(size=N) < LIABILITY)}, IDS
)
PEOPLE = Samples("the genotypes", IDS, pd.Index(["F"] * N))


def write_predictions(folder, family="F", missing=(), ids=IDS):
    """As regenie does: samples in its own order, and a space after each field. One file has moved."""
    table = pd.DataFrame(PARTS.sum(axis=0) - PARTS, range(1, 24), family + "_" + ids).iloc[:, ::-1]
    table[[f"{family}_{name}" for name in missing]] = np.nan
    table.to_csv(folder / "a_1.loco.gz", sep=" ", index_label="FID_IID", na_rep="NA", lineterminator=" \n")
    (folder / "a_pred.list").write_text("LDL /elsewhere/a_1.loco.gz\nT2D a_1.loco.gz\n")
    return folder / "a_pred.list"


def fitted(traits=TRAITS, covariates=X, people=PEOPLE, **options):
    cohort = Cohort(traits, pd.DataFrame(covariates, IDS), np.ones(N, bool), people=people)
    return pickle.loads(pickle.dumps(fit_traits(cohort, ModelOptions(**options), Record(), threads=2)))


@pytest.mark.parametrize(("chrom", "left_out"), [("2", [1]), ("Y", [22]), ("1,X", [0, 22]), ("MT", [])])
def test_the_offset_leaves_out_the_sets_chromosomes(tmp_path, chrom, left_out):
    amount, status = fitted(offsets=write_predictions(tmp_path), **TEXTBOOK)
    offset, x = np.delete(PARTS, left_out, axis=0).sum(axis=0), np.column_stack([np.ones(N), X])
    sd = np.sqrt(np.linalg.lstsq(x, TRAITS.LDL)[1] / (N - 3))
    u, cov, _ = dense_scores(TRAITS.LDL - sd * offset, X, G)
    stats = amount.model_on(chrom).score(G)
    np.testing.assert_allclose(stats.u, u, atol=1e-6)
    np.testing.assert_allclose(stats.cov, cov, atol=1e-6)

    beta = optimize.root(lambda beta: (TRAITS.T2D - special.expit(offset + x @ beta)) @ x, np.zeros(3)).x
    np.testing.assert_allclose(status.model_on(chrom).risks, special.expit(offset + x @ beta), atol=1e-6)


def test_a_scan_lists_samples_without_a_prediction(tmp_path, study):
    study.pheno["LDL"] = TRAITS.LDL.to_numpy()
    files = study.write(tmp_path) | {"scores": None}
    results = fst.scan(**files, offsets=write_predictions(tmp_path, "0", ["0007"]), full=True)
    assert results.dropped.id[results.dropped.reason == "no_prediction"].tolist() == ["0007"]
    assert (results.table.n == N - 1).all()
    assert (results.table.se < 0.95 * fst.scan(**files).se).all()


TRIOS, ROLES = pd.Index([f"f_{i // 3}" for i in range(N)]), pd.Index([str(i % 3) for i in range(N)])
OWN = pd.Index(np.where(np.arange(N) < 100, "family", IDS))


@pytest.mark.parametrize(
    ("people", "family", "ids"),
    [
        (Samples("repeated IIDs", ROLES, TRIOS), TRIOS, ROLES),
        (Samples("no FIDs", IDS), OWN, IDS),
        (Samples("FIDs of 0", IDS, pd.Index(["0"] * N)), OWN, IDS),
        (Samples("a VCF from PLINK", OWN + "_" + IDS), OWN, IDS),
        (Samples("underscores", "a_" + IDS), "a_" + IDS, "a_" + IDS),
    ],
)
def test_predictions_reach_their_own_samples(tmp_path, people, family, ids):
    amount, _ = fitted(people=people, offsets=write_predictions(tmp_path, family, ids=ids))
    np.testing.assert_allclose(amount.offsets.predictions, PARTS.sum(axis=0) - PARTS, atol=1e-6)


def test_many_samples_without_a_prediction_get_a_warning(tmp_path, caplog):
    fitted(offsets=write_predictions(tmp_path, missing=IDS[:100]))
    assert "lacks 100 samples with trait LDL" in caplog.text


def test_wrong_predictions_are_refused(tmp_path):
    with pytest.raises(fst.InputError, match="no sample of .* is genotyped"):
        fitted(offsets=write_predictions(tmp_path, ids="x" + IDS))
    listing = write_predictions(tmp_path)
    with pytest.raises(fst.InputError, match="no predictions for 'HDL'"):
        fitted(TRAITS.rename(columns={"LDL": "HDL"}), offsets=listing)
    with pytest.raises(fst.InputError, match="must be regenie's _pred.list"):
        fitted(offsets=tmp_path / "a_1.loco.gz")
    with pytest.raises(fst.InputError, match="give one"):
        fitted(offsets=listing, kinship=np.eye(N))
    for row, message in (("1 0.5", "has 1 values for 2 samples"), ("1 0.5 x", "'x' is not a number")):
        write_table(pd.DataFrame({"FID_IID F_0001 F_0002": [row]}), tmp_path / "a_1.loco.gz")
        with pytest.raises(fst.InputError, match=message):
            fitted(offsets=listing)


def test_traits_share_their_covariates_yet_fit_as_they_would_alone():
    """One trait is of women alone, and two lack the sample with a wild covariate."""
    covariates = np.column_stack([X, np.arange(N) % 2, np.append(1e9, RNG.random(N - 1))])
    traits = TRAITS.mask(RNG.random(TRAITS.shape) < 0.2).assign(
        women=TRAITS.LDL.where(covariates[:, 2] == 0), tame=TRAITS.LDL[1:]
    )
    traits.iloc[0, :2] = 1, np.nan
    models = {trait.name: trait.model for trait in fitted(traits, covariates)}
    for name, model in models.items():
        alone = fst.fit_null(traits[name], covariates)
        assert model.aliased == alone.aliased
        np.testing.assert_allclose(model.score(G).u, alone.score(G).u, atol=1e-7)
        np.testing.assert_allclose(model.score(G).cov, alone.score(G).cov, atol=1e-7)
        assert (model.design.columns is models["LDL"].design.columns) == (name in ("LDL", "women"))
