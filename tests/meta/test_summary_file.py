"""What a summary holds and hides, and which files are refused."""

from pathlib import Path

import h5py
import numpy as np
import pytest

import fst
from tests.helpers import dense_scores
from tests.meta.studies import Consortium, assert_matches

STORED = Path(__file__).with_name("version1.h5")  # of Consortium(sizes=[600]), with --condition rs20


@pytest.fixture
def consortium(tmp_path):
    return Consortium(tmp_path, [600])


def test_a_file_of_version_1_still_gives_its_results(consortium):
    table = fst.meta_analyze(STORED, consortium.sets)
    assert_matches(table.iloc[0], consortium.expected(list(range(12))))
    released = [8.268912956708868e-08, 1.3105125212990005e-06, 0.17213285879007698, 0.5052315682565109]
    np.testing.assert_allclose(table.p_skato, released, rtol=1e-6)
    given = fst.meta_analyze(STORED, consortium.sets, trait="T2D", condition="rs20")
    np.testing.assert_allclose(given.p_skato, [1.3902191013789712e-06, 0.6327349099744952], rtol=1e-6)
    row = fst.meta_analyze(STORED, consortium.sets, condition="rs20").iloc[0]
    assert_matches(row, consortium.expected(list(range(12)), given=[20]))


def test_a_file_of_version_2_still_gives_its_results(consortium):
    """The same study with the default models, and a trait with a floor. The p-values are its scan's."""
    stored = STORED.with_name("version2.h5")
    table = fst.meta_analyze(stored, consortium.sets)
    assert table.trait.tolist() == ["LDL", "T2D", "ZEROS"] * 2
    scanned = [4.1492938e-07, 1.2386621e-06, 4.8841937e-08, 0.15973823, 0.50401888, 0.36507614]
    np.testing.assert_allclose(table.p_skato, scanned, rtol=1e-5)
    given = fst.meta_analyze(stored, consortium.sets, trait="T2D", condition="rs20")
    np.testing.assert_allclose(given.p_skato, [1.2780603e-06, 0.62583808], rtol=1e-5)


def test_the_documented_layout_gives_the_covariance_and_keeps_every_frequency(consortium):
    member = consortium.members[0]
    member.g[:, 3], member.g[:, 5] = 0, np.arange(600) % 2
    with h5py.File(consortium.summarize()[0]) as file:
        rows, low_rank, pairs = (file[f"traits/0/{name}"][:] for name in ("variants", "low_rank", "pairs"))
    first, sparse = np.repeat(np.arange(24), rows["pairs"]), np.zeros((24, 24))
    sparse[first, first - pairs["back"]] = sparse[first - pairs["back"], first] = pairs["value"]
    u, cov, _ = dense_scores(member.pheno.LDL, member.pheno.age, member.g[:, :12])
    np.testing.assert_allclose(rows["u"][:12], u, atol=1e-9)
    np.testing.assert_allclose((sparse - low_rank @ low_rank.T)[:12, :12], cov, atol=1e-4)


def test_no_sample_id_or_covariate_can_be_read_off(tmp_path):
    consortium = Consortium(tmp_path, [600], sets=5, missing=0)
    member, rng = consortium.members[0], np.random.default_rng(0)
    member.g[:] = np.eye(600)[:, :60]
    covariates = ["age", *(f"PC{k}" for k in range(7))]
    member.pheno[covariates[1:]] = rng.normal(size=(600, 7))
    with h5py.File(consortium.summarize(covariates=covariates)[0]) as file:
        names = []
        file.visit(names.append)
        content = [
            (dict(file[n].attrs), file[n][:].tobytes() if hasattr(file[n], "shape") else b"") for n in names
        ]
        low_rank = file["traits/0/low_rank"][:]
    assert "person" not in str(content)
    assert np.abs(np.corrcoef(low_rank.T, member.pheno[covariates][:60].T)[:9, 9:]).max() < 0.95


def test_cut_damaged_foreign_and_newer_files_are_refused_by_name(consortium, tmp_path):
    (path,), bad = consortium.summarize(), tmp_path / "bad.h5"
    data = path.read_bytes()
    with h5py.File(path) as file:
        chunk = file["traits/1/pairs"].id.get_chunk_info(0)
    middle = chunk.byte_offset + chunk.size // 2
    for content in (
        data[:9],
        data[: len(data) // 2],
        data[:-1],
        data[:middle] + b"oops" + data[middle + 4 :],
    ):
        bad.write_bytes(content)
        with pytest.raises(fst.InputError, match="bad.h5 is truncated, damaged"):
            fst.meta_analyze(bad, consortium.sets)
    for name, value, message in [
        ("format_version", 3, "version 3.*upgrade"),
        ("format", "", "not an fst summary"),
    ]:
        other = tmp_path / f"{name}.h5"
        other.write_bytes(data)
        with h5py.File(other, "r+") as file:
            file.attrs[name] = value
        with pytest.raises(fst.InputError, match=f"{other.name} .*{message}"):
            fst.meta_analyze(other, consortium.sets)
