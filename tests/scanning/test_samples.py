from fractions import Fraction
from math import factorial

import numpy as np
import pandas as pd
import pytest

import fst
from fst.models.counts import count_alleles
from fst.models.matrix import carriers_of
from fst.scanning.quality import hardy_weinberg_p
from tests.helpers import assert_same, write_bed, write_table
from tests.io.genotype_writers import write_vcf


def reasons(folder, options, kind="sample", **more):
    results = fst.scan(**options | more, out=folder / "out")
    dropped = pd.read_csv(folder / "out.dropped.tsv", sep="\t", dtype=str)
    return results, dropped[dropped.kind == kind].set_index("id").reason.to_dict()


@pytest.mark.parametrize("named", [None, "age,site"])
def test_covariates_may_have_their_own_file(tmp_path, study, clean, named):
    covar = study.pheno[["IID", "age", "site", "LDL"]].assign(FID="0")[::-1]
    study.pheno = study.pheno.drop(columns="age")
    if named:
        covar = covar.drop(columns="site").assign(other=np.arange(601) % 7)
    options = study.write(tmp_path) | {"covariates": named}
    assert_same(fst.scan(**options, covar=write_table(covar, tmp_path / "covar.txt")), clean)
    assert reasons(tmp_path, options, covar=covar[:-1])[1] == {"0000": "missing_covariate"}


def test_numbered_covariates_are_spelled_out(tmp_path, study, clean):
    study.pheno = study.pheno.rename(columns={"age": "PC9", "site": "PC10"})
    assert_same(fst.scan(**study.write(tmp_path) | {"covariates": "PC{9:10}"}), clean)


@pytest.mark.parametrize("layout", ["{}", "0 {}", "0,{}", "#FID\tIID\n0\t{}", "sample\n{}", "0 {} 0 0 1 -9"])
def test_keep_and_remove_lists(tmp_path, study, layout):
    options, (*header, line) = study.write(tmp_path), layout.split("\n")
    for name, numbers in (("keep", range(598)), ("remove", [3, 599, 777])):
        (tmp_path / name).write_text("\n".join([*header, *(line.format(f"{i:04}") for i in numbers)]))
    (tmp_path / "empty").touch()
    lists = {"keep": tmp_path / "keep", "remove": [tmp_path / "remove", tmp_path / "empty"]}
    results, dropped = reasons(tmp_path, options, **lists)
    assert dropped == {"0003": "removed"} | dict.fromkeys(["0598", "0599", "0600"], "not_kept")
    assert_same(results, fst.scan(**options | {"pheno": study.pheno.drop([3, 598, 599, 600])}))


def test_a_keep_list_must_name_somebody(tmp_path, study):
    with pytest.raises(fst.InputError, match=r"no sample is in both .*'7'.*'0000'"):
        fst.scan(**study.write(tmp_path), keep=pd.DataFrame({"IID": ["7"]}))


def test_a_remove_list_with_reasons_is_not_taken_for_fid_and_iid(tmp_path, study):
    (tmp_path / "remove").write_text("0003 withdrawn\n")
    with pytest.raises(fst.InputError, match="has IIDs where FIDs belong"):
        fst.scan(**study.write(tmp_path), remove=tmp_path / "remove")


def test_families_tell_equal_iids_apart(tmp_path, study, clean):
    options = study.write(tmp_path, write_bed)
    pheno = study.pheno.assign(FID=[f"F{i // 3}" for i in range(601)], IID=[str(i % 3) for i in range(601)])
    (tmp_path / "study.fam").write_text("".join(f"{p.FID} {p.IID} 0 0 0 -9\n" for p in pheno.itertuples()))
    options["pheno"] = pheno[::-1]
    assert_same(fst.scan(**options), clean)
    assert reasons(tmp_path, options, remove=pheno[4:5])[1] == {"F1_1": "removed"}
    with pytest.raises(fst.InputError, match="needs an FID column"):
        fst.scan(**options, remove=pd.DataFrame({"IID": ["1"]}))
    vcf = write_vcf(tmp_path / "x", study.g, pheno.FID + "_" + pheno.IID, study.variants)
    assert_same(fst.scan(**options | {"genotypes": vcf}), clean)


def test_the_same_iid_in_another_family_is_another_person(tmp_path, study, clean):
    options = study.write(tmp_path, write_bed)
    (tmp_path / "study.fam").write_text("".join(f"F {name} 0 0 0 -9\n" for name in study.pheno.IID))
    for families in ("0", study.pheno.IID, "another scheme"):
        assert_same(fst.scan(**options | {"pheno": study.pheno.assign(FID=families)}), clean)
    results = fst.scan(**options | {"pheno": study.pheno.assign(FID=["G"] + ["F"] * 600)})
    assert set(results.n) == {600}
    twice = pd.concat([study.pheno.assign(FID="F"), study.pheno[:1].assign(FID="G")])
    with pytest.raises(fst.InputError, match="repeats sample IDs"):
        fst.scan(**study.write(tmp_path) | {"pheno": twice})


def test_codes_for_missing_values(tmp_path, study):
    options = study.write(tmp_path)
    pheno = study.pheno.astype(str)
    pheno.loc[:3, "LDL"], pheno.loc[4:5, "age"] = ["-9", "-999", "-99.0", "refused"], ["-9999", "888.0"]
    pheno.loc[6, "site"] = "Refused"
    results = fst.scan(**options | {"pheno": pheno}, missing_codes="refused,888")
    assert_same(results, fst.scan(**options | {"pheno": study.pheno[7:]}))


def test_filters_on_call_rate_and_equilibrium(tmp_path, study):
    study.g[:20, 0], study.g[:, 1] = np.nan, 2 * (np.arange(601) < 9)
    options = study.write(tmp_path)
    assert not {"rs0", "rs1"} & reasons(tmp_path, options, "variant")[1].keys()
    dropped = reasons(tmp_path, options, "variant", min_call_rate=0.98, min_hwe_p=1e-10)[1]
    assert (dropped["rs0"], dropped["rs1"]) == ("missing_calls", "hardy_weinberg")


def exact_p(common, mixed, rare):
    n, minor = common + mixed + rare, mixed + 2 * min(common, rare)
    ways = {
        h: Fraction(2**h, factorial(h) * factorial((minor - h) // 2) * factorial(n - (minor + h) // 2))
        for h in range(minor % 2, minor + 1, 2)
    }
    return float(sum(w for w in ways.values() if w <= ways[mixed]) / sum(ways.values()))


def test_the_equilibrium_test_is_exact():
    rng = np.random.default_rng(0)
    for counts in [(5, 0, 0), (0, 9, 0), (1, 2, 1), (900, 0, 60), *rng.integers(0, 80, (40, 3)).tolist()]:
        g = np.repeat([0, 1, 2, np.nan], [*counts, 3])
        found = hardy_weinberg_p(count_alleles(carriers_of(g, len(g)), np.arange(len(g)), len(g)))
        assert found[0] == pytest.approx(exact_p(*counts), rel=1e-9, abs=0)
