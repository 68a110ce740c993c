"""Codes for missing, columns of IDs, and IDs that a program has rewritten."""

import numpy as np
import pandas as pd
import pytest

import fst
from fst.cohort.phenotypes import without_stray_codes
from fst.io.samples import Samples
from fst.scanning.sample_places import places_among
from tests.helpers import assert_same, write_bed, write_table


def trait(levels):
    return pd.Series(np.resize([*levels, np.nan], 40), name="y")


@pytest.mark.parametrize("status", [(0, 1), (1, 2)])
@pytest.mark.parametrize("codes", [(-3,), (9,), (99,), (999,), (-818, -121), (-7, 9)])
def test_a_diseases_usual_codes_are_missing(status, codes):
    values, warnings = trait([*status, *codes]), []
    found = without_stray_codes(values, warnings.append)
    assert found.equals(values.where(values.isin(status))) and str(codes[0]) in warnings[0]


@pytest.mark.parametrize(
    ("levels", "codes"),
    [
        ((-1, 0, 1), "-1"),
        ((-3, -1, 0, 1), "-3,-1"),
        ((-3, -2, -1, 0, 1), "-3,-2,-1"),
        ((0, 1, 3), "3"),
        ((1, 2, 8, 9), "8,9"),
        ((0, 1, 2, 9), "9"),
        ((0, 0.137, 1), "0.137"),
    ],
)
def test_what_may_be_a_disease_or_an_amount_is_refused(levels, codes):
    with pytest.raises(fst.InputError, match=f"--missing-codes={codes} .* --family linear"):
        without_stray_codes(trait(levels), print)


@pytest.mark.parametrize(
    "levels",
    [
        range(4),
        range(1, 4),
        range(-2, 3),
        range(10),
        (0, 0.5, 1),
        (0, 1, 2, 5),
        (1, 2, 4, 8),
        (0, 1, 2, 3, 9),
    ],
)
def test_counts_and_scales_are_left_alone(levels):
    assert without_stray_codes(trait(levels), pytest.fail).equals(trait(levels))


@pytest.mark.parametrize(("status", "codes"), [((1, 2), (3,)), ((1, 2), (3, 9)), ((0, 1), (3, 4))])
def test_rare_codes_are_not_taken_for_a_scales_next_steps(status, codes):
    with pytest.raises(fst.InputError, match=f"--missing-codes={','.join(map(str, codes))} "):
        without_stray_codes(trait([*status * 10, *codes]), print)


def test_a_scan_of_a_disease_with_a_code(tmp_path, study):
    study.pheno["T2D"] = 1 * (study.pheno.LDL.median() < study.pheno.LDL)
    options, unknown = study.write(tmp_path) | {"trait": "T2D"}, np.arange(601) % 20 == 0

    def scan(code, **more):
        return fst.scan(
            **options | {"pheno": study.pheno.assign(T2D=study.pheno.T2D.mask(unknown, code))} | more
        )

    expected = scan(np.nan)
    assert_same(scan(9), expected)
    assert_same(scan(-1, missing_codes="-1"), expected)
    assert set(scan(-1, family="linear").n) == {601} and set(expected.n) == {570}
    with pytest.raises(fst.InputError, match="'T2D' has the values -1, 0, 1"):
        scan(-1)


@pytest.mark.parametrize("name", ["x.fam", "x.fam.gz"])
def test_a_trait_in_the_fam(tmp_path, study, name):
    study.pheno["T2D"] = 1 * (study.pheno.LDL.median() < study.pheno.LDL)
    options, pheno = study.write(tmp_path, write_bed) | {"covariates": None}, study.pheno
    fam = pheno[["IID"]].assign(own=pheno.IID, father=0, mother=0, sex=0)
    status = (pheno.T2D + 1).mask(pheno.index < 10, 0).mask(pheno.index > 590, -9)
    path = write_table(fam.assign(status=status), tmp_path / name, False)
    expected = fst.scan(**options | {"pheno": pheno[10:591], "trait": "T2D"})
    assert_same(fst.scan(**options | {"pheno": path, "trait": "T2D"}), expected)
    write_table(fam.assign(status=status, amount=pheno.LDL), path, False)
    found = fst.scan(**options | {"pheno": path, "trait": "PHENO2"})
    assert_same(found.assign(trait="LDL"), fst.scan(**options))


def test_ids_and_row_numbers_are_no_covariates(tmp_path, study, clean, caplog):
    rng, options = np.random.default_rng(0), study.write(tmp_path) | {"covariates": None}
    numbers = rng.choice(10**6, 601, replace=False)
    others = {
        "eid": numbers,
        "SampleID": pd.Series(numbers).mask(numbers % 9 == 0),
        "barcode": [f"X{n}" for n in numbers],
        "Unnamed: 0": np.arange(601),
        "order": rng.permutation(601) + 1,
        "family_id": np.arange(601) // 4,
        "household_id": np.arange(601) // 3,
        "MID": np.arange(601) // 2,
        "userId": np.maximum(numbers, 20_000),
    }
    covar = study.pheno[["IID", "age", "site"]].rename(columns={"site": "site_id", "age": "uric_acid"})
    for source in (covar.assign(**others), write_table(covar.assign(**others), tmp_path / "covar.tsv")):
        assert_same(fst.scan(**options, covar=source), clean)
    assert "not used as covariates: 'eid', 'SampleID', 'barcode', 'Unnamed: 0', 'order'" in caplog.text
    with pytest.raises(fst.InputError, match="'reads' has another whole number in every row.*--covariates"):
        fst.scan(**options, covar=covar.assign(reads=numbers))
    named = fst.scan(**options | {"covariates": "reads"}, covar=covar.assign(reads=numbers))
    assert_same(
        named, fst.scan(**options | {"covariates": "reads", "pheno": study.pheno.assign(reads=numbers)})
    )


def samples(ids, families=None):
    return Samples("a file", pd.Index(ids), families and pd.Index(families))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (samples(["007", "123"]), samples(["7", "123"])),
        (samples(["100000", "123"]), samples(["1e+05", "123"])),
        (samples(["7", "123"]), samples(["7.0", "123"])),
        (samples(["a", "b"], ["01", "11"]), samples(["a", "b"], ["1", "11"])),
        (samples(["1", "1"], ["01", "11"]), samples(["1", "1"], ["1", "11"])),
    ],
)
def test_ids_that_were_read_as_numbers_are_refused(first, second):
    for people, listed in ((first, second), (second, first)):
        with pytest.raises(fst.InputError, match="some samples are lost.*leading zeros"):
            places_among(people, listed)


def test_ids_in_another_letter_case_are_refused_unless_both_are_genotyped():
    with pytest.raises(fst.InputError, match="has 'p2' where a file has 'P2'.*letter case"):
        places_among(samples(["P1", "P2"]), samples(["P1", "p2"]))
    assert places_among(samples(["P2", "p2"]), samples(["p2", "x"])).tolist() == [1, -1]


def test_ids_that_differ_in_their_zeros_may_be_different_people():
    assert places_among(samples(["007", "7", "x"]), samples(["7", "8", "007"])).tolist() == [1, -1, 0]


@pytest.mark.parametrize("option", ["pheno", "remove"])
def test_a_scan_names_lost_zeros(tmp_path, study, option):
    ids = study.pheno.IID
    table = study.pheno.assign(IID=ids.mask(ids > "0299", ids.str.lstrip("0")))
    with pytest.raises(fst.InputError, match=r"has '300', .* has '0300', .*\(301 in all\).*leading zeros"):
        fst.scan(**study.write(tmp_path) | {option: table})
