import logging

import numpy as np
import pytest

import fst
from fst.io.genotypes import open_genotypes
from tests.helpers import assert_same
from tests.io.genotype_writers import alt_copies, write_bgen

bgen = pytest.importorskip("bgen")


@pytest.mark.parametrize("compression", [None, "zlib", "zstd"])
@pytest.mark.parametrize("bits", [8, 16, 12])
def test_dosages_come_back_as_the_library_decodes_them(tmp_path, study, bits, compression):
    g = study.g * np.random.default_rng(0).uniform(0.2, 1, study.g.shape)
    g[:, 1] = 2 - g[:, 1]
    path = write_bgen(tmp_path / "x", g, study.pheno.IID, study.variants, True, compression, bits=bits)
    found = alt_copies(open_genotypes(path))
    np.testing.assert_allclose(found, g, atol=2 / 2**bits)
    np.testing.assert_allclose(found.T, [record.alt_dosage for record in bgen.BgenReader(path)], atol=1e-6)


def test_the_order_of_the_alleles_changes_no_result(tmp_path, study, clean):
    g = study.g
    study.g, study.variants = 2 - g, study.variants.assign(ref="G", alt="A")
    options = study.write(tmp_path, write_bgen)
    assert_same(fst.scan(**options), clean)
    opened = open_genotypes(options["genotypes"], ref_last=True)
    assert set(opened.variants.ref) == {"A"}
    np.testing.assert_array_equal(alt_copies(opened), g)


@pytest.mark.parametrize("phased", [False, True])
@pytest.mark.parametrize("ref_last", [False, True])
def test_a_multi_allelic_record_is_split(tmp_path, phased, ref_last):
    pairs = np.array([(0, 0), (0, 1), (1, 1), (0, 2), (1, 2), (2, 2)])
    chances = np.eye(3)[pairs].reshape(6, 6) if phased else np.eye(6)
    chances = np.vstack([chances, np.full(6, np.nan)])
    with bgen.BgenWriter(tmp_path / "x.bgen", 7, list("abcdefg")) as out:
        out.add_variant("v", "v", "1", 5, ["A", "C", "G"], chances, phased=phased)
    opened, alts = open_genotypes(tmp_path / "x", ref_last=ref_last), [0, 1] if ref_last else [1, 2]
    assert opened.variants.alt.tolist() == ["ACG"[allele] for allele in alts]
    expected = [[*(pairs == allele).sum(axis=1), np.nan] for allele in alts]
    np.testing.assert_array_equal(alt_copies(opened).T, expected)


def test_samples_come_from_a_sample_file_or_a_list(tmp_path, study):
    path = write_bgen(tmp_path / "x", study.g[:3], "abc", study.variants, sample_file=True)
    sample_file = path.with_suffix(".sample")
    sample_file.write_text("ID_1 ID_2 missing sex\n0 0 0 D\nF 007 0 1\nF 7 0 2\nG -1 0 NA\n")
    people = open_genotypes(path).people
    assert (people.pairs.tolist(), people.sexes.tolist()) == (["F_007", "F_7", "G_-1"], [1, 2, 0])
    sample_file.unlink()
    with pytest.raises(fst.InputError, match="holds no sample IDs"):
        open_genotypes(path)
    (listed := tmp_path / "list.txt").write_text("0\n01\n2\n")
    assert open_genotypes(path, bgen_samples=listed).samples.tolist() == ["0", "01", "2"]


@pytest.mark.parametrize(("ids", "message"), [("ab", "2 samples, not 3"), ("acb", "in another order")])
def test_a_sample_file_must_fit(tmp_path, study, ids, message):
    path = write_bgen(tmp_path / "x", study.g[:3], "abc", study.variants)
    path.with_suffix(".sample").write_text("\n".join(["ID", "0", *ids]))
    with pytest.raises(fst.InputError, match=message):
        open_genotypes(path)


def test_logging_is_left_as_it_was(tmp_path, study, monkeypatch):
    path = write_bgen(tmp_path / "x", study.g[:3], "abc", study.variants)
    monkeypatch.setattr(logging.root, "handlers", [])
    alt_copies(open_genotypes(path))
    assert not logging.root.handlers
