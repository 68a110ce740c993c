import gzip
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse

import fst
from tests.helpers import Study, assert_same, write_table
from tests.models.families import families

AMOUNT, STATUS, X, G, K = families()
IDS = np.array([f"{i:04}" for i in range(len(K))])
ORDER = np.random.default_rng(0).permutation(len(K))  # the files' order is not the genotypes'
NAMES, MATRIX = IDS[ORDER], K[ORDER][:, ORDER]
FIRST, SECOND = np.nonzero(np.tril(MATRIX, -1))
PAIRS = pd.DataFrame({"ID1": NAMES[FIRST], "ID2": NAMES[SECOND], "Kinship": MATRIX[FIRST, SECOND] / 2})


@pytest.fixture(scope="module")
def scan(tmp_path_factory):
    study = Study.make(len(K))
    study.g, study.pheno["LDL"], study.pheno["T2D"] = G[:, :36], AMOUNT, STATUS
    files = study.write(tmp_path_factory.mktemp("families")) | {"scores": None, "progress": False}
    return lambda **options: fst.scan(**files | options)


@pytest.fixture(scope="module")
def expected(scan):
    return scan(kinship=K)


def write(path, lines):
    path.write_text("".join(" ".join(map(str, np.atleast_1d(line))) + "\n" for line in lines))
    return path


def saige(folder):
    write(folder / "a.mtx.sampleIDs.txt", NAMES)
    io.mmwrite(folder / "a.mtx", sparse.coo_array(MATRIX), symmetry="symmetric")
    return folder / "a.mtx"


def gcta_sparse(folder):
    write(folder / "a.grm.id", [("F", name) for name in NAMES])
    lower = sparse.tril(MATRIX)
    return write_table(pd.DataFrame({0: lower.row, 1: lower.col, 2: lower.data}), folder / "a.grm.sp", False)


def gcta_dense(folder):
    write(folder / "a.grm.id", [("F", name) for name in NAMES])
    MATRIX[np.tril_indices(len(K))].astype("<f4").tofile(folder / "a.grm.bin")
    return folder / "a.grm.bin"


def king(folder):
    """With pairs that are unrelated, and one that both files have."""
    unrelated = pd.DataFrame({"ID1": IDS[:2], "ID2": "stranger", "Kinship": [0.25, -0.3]})
    a, b = np.argwhere(MATRIX == 0)[:2].T
    noise = pd.DataFrame({"ID1": NAMES[a], "ID2": NAMES[b], "Kinship": [0.01, -0.2]})
    write_table(pd.concat([PAIRS[:301], noise]).assign(FID="F"), folder / "a.kin")
    return write_table(pd.concat([PAIRS[300:], unrelated]), folder / "a.kin0")


def king_segments(folder):
    return write_table(PAIRS.assign(PropIBD=2 * PAIRS.Kinship, Kinship=0.1), folder / "a.seg")


def plink_table(folder):
    """It has -inf for a sample without a heterozygous call."""
    a, b = np.argwhere(MATRIX == 0)[0]
    pairs = pd.concat([PAIRS, pd.DataFrame([[NAMES[a], NAMES[b], -np.inf]], columns=PAIRS.columns)])
    return write_table(pairs.set_axis(["#IID1", "IID2", "KINSHIP"], axis=1), folder / "a.kin0.gz")


def plink_king_triangle(folder):
    write(folder / "a.king.id", ["#IID", *NAMES])
    return write(
        folder / "a.king", [np.where(MATRIX[i, :i], MATRIX[i, :i] / 2, -np.inf) for i in range(1, len(K))]
    )


def plink_rel(folder):
    write(folder / "a.rel.id", [("#FID", "IID"), *(("F", name) for name in NAMES)])
    return write(folder / "a.rel", MATRIX)


def plink_binary(folder, name, values):
    write(folder / f"{name}.id", [("#IID", "SID"), *((name, 0) for name in NAMES)])
    values.tofile(folder / f"{name}.bin")
    return folder / f"{name}.bin"


BINARY = [
    partial(plink_binary, name=name, values=values.astype(kind))
    for name, values, kind in [
        ("a.rel", MATRIX, "<f8"),
        ("a.rel", MATRIX[np.tril_indices(len(K))], "<f4"),
        ("a.king", np.where(MATRIX, MATRIX / 2, -np.inf), "<f4"),
        ("a.king", MATRIX[np.tril_indices(len(K), -1)] / 2, "<f8"),
    ]
]


def square_from_excel(folder):
    pd.DataFrame(MATRIX, NAMES, NAMES).to_csv(folder / "a.csv", sep=";", decimal=",", encoding="utf-16")
    return folder / "a.csv"


def square(folder):
    pd.DataFrame(MATRIX, NAMES, NAMES).to_csv(folder / "a.csv")
    return folder / "a.csv"


def square_from_r(folder):
    pd.DataFrame(MATRIX, NAMES, NAMES).to_csv(folder / "a.txt.bz2", sep=" ", index_label=False, quoting=2)
    return folder / "a.txt.bz2"


def square_with_a_header_alone(folder):
    return write_table(pd.DataFrame(MATRIX, columns=NAMES), folder / "a.tsv")


def saige_with_both_triangles(folder):
    whole = sparse.coo_array(MATRIX)
    header = [("%%MatrixMarket matrix coordinate real symmetric",), (*whole.shape, whole.nnz)]
    entries = zip(whole.row + 1, whole.col + 1, map(str, whole.data), strict=True)
    return write(saige(folder), [*header, *entries])


def gcta_with_pairs_either_way_round(folder):
    write(folder / "a.grm.id", [("F", name) for name in IDS])
    lower = sparse.tril(MATRIX)
    entries = pd.DataFrame({0: ORDER[lower.row], 1: ORDER[lower.col], 2: lower.data})
    return write_table(pd.concat([entries, entries[:50]]), folder / "a.grm.sp", False)


UNUSUAL = [square_with_a_header_alone, saige_with_both_triangles, gcta_with_pairs_either_way_round]
FORMS = [saige, gcta_sparse, gcta_dense, king, king_segments, plink_table, plink_king_triangle, plink_rel]
FORMS += [*BINARY, square_from_excel]


@pytest.mark.parametrize(
    "form",
    [*FORMS, *UNUSUAL, square, square_from_r, lambda _: PAIRS, lambda _: pd.DataFrame(MATRIX, NAMES, NAMES)],
)
def test_every_form_gives_the_same_results(tmp_path, scan, expected, form):
    assert_same(scan(kinship=form(tmp_path)), expected)


def test_a_square_data_frame_may_have_its_rows_in_another_order(scan, expected):
    assert_same(scan(kinship=pd.DataFrame(MATRIX, NAMES, NAMES).sort_index()), expected)


def with_families(folder, families, ids):
    """The options for the same cohort under other names."""
    study = Study.make(len(K))
    study.g, study.pheno["LDL"] = G[:, :36], AMOUNT
    study.pheno = study.pheno.assign(FID=families, IID=ids)
    files = study.write(folder)
    write_table(pd.DataFrame({"#FID": families, "IID": ids}), folder / "study.psam")
    return {name: files[name] for name in ("genotypes", "pheno")}


def test_families_tell_repeated_ids_apart(tmp_path, scan, expected):
    families, ids = np.divmod(np.arange(len(K)), 4)
    files, a, b = with_families(tmp_path, families, ids), ORDER[FIRST], ORDER[SECOND]
    pairs = PAIRS.assign(FID1=families[a], ID1=ids[a], FID2=families[b], ID2=ids[b])
    within = pairs.FID1 == pairs.FID2
    write_table(pairs[within].drop(columns="FID2").rename(columns={"FID1": "FID"}), tmp_path / "a.kin")
    matrix = gcta_sparse(tmp_path)
    write(tmp_path / "a.grm.id", zip(families[ORDER], ids[ORDER], strict=True))
    for kinship in (write_table(pairs[~within], tmp_path / "a.kin0"), matrix, pairs, K):
        assert_same(scan(**files, kinship=kinship), expected)
    with pytest.raises(fst.InputError, match="needs an FID column"):
        scan(**files, kinship=pairs[:1].drop(columns=["FID1", "FID2"]))


def test_namesakes_in_other_families_are_other_people(tmp_path, scan, expected):
    namesakes = pd.DataFrame({"ID1": IDS[:200], "ID2": IDS[-200:], "Kinship": 0.25, "FID": "other"})
    pairs = pd.concat([PAIRS.assign(FID="F"), namesakes])
    assert_same(scan(**with_families(tmp_path, "F", IDS), kinship=pairs), expected)
    with pytest.raises(fst.InputError, match="no FIDs that tell them apart"):
        scan(kinship=PAIRS.assign(FID1="F", FID2="other", ID2=PAIRS.ID1))


def test_an_output_cannot_replace_a_file_that_is_read_with_the_kinship(tmp_path, scan):
    path = saige(tmp_path)
    (tmp_path / "a.mtx.sampleIDs.txt").rename(tmp_path / "out.log")
    (tmp_path / "a.mtx.sampleIDs.txt").symlink_to(tmp_path / "out.log")
    with pytest.raises(fst.InputError, match="input"):
        scan(kinship=path, out=tmp_path / "out")


def test_both_of_kings_files_are_read_however_they_are_packed(tmp_path, scan, expected):
    write_table(PAIRS[:300], tmp_path / "a.kin.gz")
    assert_same(scan(kinship=write_table(PAIRS[300:], tmp_path / "a.kin0")), expected)


def test_a_scan_is_the_mixed_model_and_logs_it(tmp_path, scan, expected):
    results = scan(kinship=PAIRS, trait="LDL,T2D", covariates=None, out=tmp_path / "out", threads=2)
    for name, y in {"LDL": AMOUNT, "T2D": STATUS}.items():
        null = fst.fit_null(y, kinship=K)
        p = fst.run_tests(null.score(G[:, :12])).p["skato"]
        assert results[results.trait == name].p.iloc[0] == pytest.approx(p, rel=1e-5)
        assert f"{null.variance_components['genetic']:.5g} genetic" in (tmp_path / "out.log").read_text()
    assert not np.allclose(scan().p, expected.p, rtol=0.1)


def test_samples_that_a_matrix_lacks_are_listed(scan):
    results = scan(kinship=pd.DataFrame(MATRIX, NAMES, NAMES).iloc[5:, 5:], full=True)
    assert set(results.dropped.id[results.dropped.reason == "not_in_kinship"]) == set(NAMES[:5])
    assert (results.table.n == len(K) - 5).all()


def test_duplicates_that_leave_no_residual_variance_get_a_warning(scan, caplog):
    values = np.random.default_rng(0).standard_normal(len(K))
    values[1] = values[0]
    pheno = pd.DataFrame({"IID": IDS, "LDL": values})
    scan(pheno=pheno, covariates=None, kinship=pd.DataFrame({"ID1": ["0000"], "ID2": "0001", "Kinship": 0.5}))
    assert "sequenced twice" in caplog.text


def test_weak_relationships_can_be_left_out(scan, expected):
    assert_same(scan(kinship=np.where(K == 0, 0.03, K), min_relatedness=0.05), expected)


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        (PAIRS.assign(ID1="x" + PAIRS.ID1, ID2="x" + PAIRS.ID2), "no sample of .* is genotyped"),
        (PAIRS.assign(Kinship=4 * PAIRS.Kinship), "identical twins have 0.5"),
        (PAIRS.assign(Kinship=PAIRS.Kinship.shift()), "missing in data row 1"),
        (pd.concat([PAIRS, PAIRS[:1].assign(Kinship=0.1)]), "twice, with different values"),
        (PAIRS.rename(columns={"Kinship": "value"}), "needs the columns ID1, ID2 and Kinship"),
    ],
)
def test_a_wrong_table_is_refused(tmp_path, scan, pairs, message):
    with pytest.raises(fst.InputError, match=message):
        scan(kinship=write_table(pairs, tmp_path / "pairs.txt"))


@pytest.mark.parametrize("form", [saige, gcta_sparse, gcta_dense, plink_rel])
def test_a_matrix_must_fit_its_ids(tmp_path, scan, form):
    path = form(tmp_path)
    (ids,) = set(tmp_path.iterdir()) - {path}
    ids.write_text("".join(ids.read_text().splitlines(keepends=True)[:-1]))
    with pytest.raises(fst.InputError, match="674"):
        scan(kinship=path)
    ids.unlink()
    with pytest.raises(fst.InputError, match=f"cannot read .*{ids.name}"):
        scan(kinship=path)


def test_a_cut_file_is_refused(tmp_path, scan):
    path = saige(tmp_path)
    path.write_bytes(path.read_bytes()[:2000])
    packed = tmp_path / "a.csv.gz"
    packed.write_bytes(gzip.compress(square(tmp_path).read_bytes())[:2000])
    for cut in (path, packed):
        with pytest.raises(fst.InputError, match="cannot read"):
            scan(kinship=cut)
