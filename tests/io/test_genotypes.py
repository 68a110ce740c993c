import pickle

import numpy as np
import pandas as pd
import pgenlib
import pytest

import fst
from fst.io.genotypes import open_genotypes
from tests.helpers import genotypes, write_bed, write_pgen, write_table


def variant_table(m):
    return pd.DataFrame({"chrom": "1", "pos": np.arange(m) + 1, "id": ".", "ref": "A", "alt": "C"})


def assert_reads(path, g, rows, atol=0.0):
    carriers = pickle.loads(pickle.dumps(open_genotypes(path).reader)).read(np.array(rows))
    for j, row in enumerate(rows):
        entries, column = slice(*carriers.starts[j : j + 2]), np.zeros(len(g))
        column[carriers.samples[entries]] = carriers.copies[entries]
        column[column < 0] = np.nan
        assert any(np.allclose(x, g[:, row], 0, atol, equal_nan=True) for x in (column, 2 - column))


@pytest.mark.parametrize("writer", [write_bed, write_pgen])
@pytest.mark.parametrize("n", [3, 32, 33, 1001, 70_002])
def test_calls_come_back_in_any_order(tmp_path, writer, n):
    g = genotypes(n, 80, n, missing=0.01, max_maf=0.5)
    g[:, ::3] = 2 - g[:, ::3]
    g[:, 7], g[:, 8] = np.nan, g[:, 10]
    path = writer(tmp_path / "x", g, [f"S{i}" for i in range(n)], variant_table(80))
    assert_reads(path, g, [79, 3, *range(5, 70), 0])


def test_dosages_come_back(tmp_path):
    rng, g = np.random.default_rng(0), genotypes(2000, 12, 0, missing=0.002)
    g *= rng.uniform(0.2, 1, g.shape)
    g[:, 1], g[:, 2] = rng.uniform(0, 2, 2000), 2 - g[:, 2]
    assert_reads(write_pgen(tmp_path / "x", g, range(2000), variant_table(12)), g, range(12), atol=1e-4)


def test_a_multi_allelic_record_is_split(tmp_path):
    alleles = np.random.default_rng(0).choice(3, (3, 400), p=[0.94, 0.03, 0.03]).astype(np.int32)
    alleles[[0, 2]] %= 2
    write_pgen(tmp_path / "x", np.zeros((200, 3)), range(200), variant_table(3).assign(alt=["C", "C,T", "G"]))
    with pgenlib.PgenWriter(bytes(tmp_path / "x.pgen"), 200, 3, False, allele_ct_limit=3) as writer:
        for codes, count in zip(alleles, (2, 3, 2), strict=True):
            writer.append_alleles(codes, False, count)
    g = np.column_stack(
        [(alleles[r] == a).reshape(-1, 2).sum(axis=1) for r, a in ((0, 1), (1, 1), (1, 2), (2, 1))]
    )
    assert open_genotypes(tmp_path / "x").variants.alt.tolist() == ["C", "C", "T", "G"]
    assert_reads(tmp_path / "x", g, range(4))


@pytest.mark.parametrize("writer", [write_bed, write_pgen])
@pytest.mark.parametrize("kept", [0, 2, 20, -300, -1])
def test_a_truncated_file_is_refused_on_opening(tmp_path, study, writer, kept):
    path = study.write(tmp_path, writer)["genotypes"]
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(fst.InputError, match=path.name):
        open_genotypes(path)


@pytest.mark.parametrize(
    ("writer", "suffix"), [(write_bed, ".bim"), (write_pgen, ".pvar"), (write_pgen, ".psam")]
)
def test_a_companion_that_is_short_or_absent_is_refused(tmp_path, study, writer, suffix):
    path = study.write(tmp_path, writer)["genotypes"]
    companion = path.with_suffix(suffix)
    companion.write_text("".join(companion.read_text().splitlines(keepends=True)[:-1]))
    with pytest.raises(fst.InputError, match="does not belong"):
        open_genotypes(path)
    companion.unlink()
    with pytest.raises(fst.InputError, match=f"needs .*{suffix}"):
        open_genotypes(path)


def test_a_prefix_must_name_one_file(tmp_path, study):
    with pytest.raises(fst.InputError, match="no genotype file"):
        open_genotypes(tmp_path / "study")
    study.write(tmp_path, write_bed)
    assert len(open_genotypes(tmp_path / "study").samples) == 601
    study.write(tmp_path, write_pgen)
    with pytest.raises(fst.InputError, match="both exist"):
        open_genotypes(tmp_path / "study")


def test_a_pvar_may_have_metadata_and_more_columns(tmp_path, study):
    path = study.write(tmp_path)["genotypes"].with_suffix(".pvar")
    write_table(pd.read_csv(path, sep="\t").assign(INFO='AF=1;NOTE="a b"'), tmp_path / "plain")
    path.write_text("##contig=<ID=1>\n" * 500 + (tmp_path / "plain").read_text())
    assert open_genotypes(tmp_path / "study").variants.id.tolist() == study.variants.id.tolist()
