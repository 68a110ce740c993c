import zlib

import numpy as np
import pandas as pd
import pysam
import pytest
from pyarrow import parquet

import fst
from fst.cohort.scores import look_up_scores, read_score_table
from fst.io import tabix
from fst.io.table import Table
from fst.options.sets import ScoreOptions
from fst.scanning.set_scores import open_scores
from tests.helpers import assert_same, write_table
from tests.io.score_files import indexed, stream_in_small_batches
from tests.io.set_files import catalog_of

NAN = np.nan


def look_up(source, keys, columns=(), warn=print):
    return look_up_scores(read_score_table(source, columns), catalog_of(keys).variants, warn, threads=2)


def as_text(table, header=True):
    return table.to_csv(sep="\t", index=False, header=header, na_rep="NA")


def cadd_table(seed, rows=3000):
    rng = np.random.default_rng(seed)
    edges = np.add.outer(16384 * np.arange(1, 9), np.arange(-2, 3)).ravel()
    pos = np.unique([*edges, *rng.integers(1, 150_000, rows), *rng.integers(1, 9_000_000, 50)])
    keys = pd.MultiIndex.from_product([["1", "2", "X"], pos, ["A"], ["T", "C"]])
    table = keys.to_frame(index=False, name=["#Chrom", "Pos", "Ref", "Alt"])
    return table.assign(RawScore=rng.normal(size=len(table)).round(4), PHRED=np.arange(len(table)) / 8)


def keys_of(table):
    return ["chr" + ":".join(map(str, row)) for row in table.iloc[:, :4].to_numpy()]


@pytest.mark.parametrize("count", [20, 2000])
@pytest.mark.parametrize("kind", ["held", "stream", "tbi", "csi", "long lines", "parquet", "chromosomes"])
def test_every_way_of_reading_finds_the_same_scores(tmp_path, monkeypatch, kind, count):
    monkeypatch.setattr(tabix, "_JOB_BITS", 16 + 14)
    monkeypatch.setattr(tabix, "_BATCH_BYTES", 20_000)
    table, path = cadd_table(count, 300 if kind == "long lines" else 3000), tmp_path / "cadd.tsv.gz"
    if kind == "parquet":
        table.to_parquet(path := tmp_path / "cadd.parquet", row_group_size=700)
    elif kind == "chromosomes":
        for name, rows in table.groupby("#Chrom"):
            indexed(tmp_path / f"cadd{name}.gz", as_text(rows))
        path = tmp_path / "cadd*"
    elif kind == "long lines":
        indexed(path, as_text(table.assign(note="x" * 300)), block=131)
    elif kind in ("tbi", "csi"):
        indexed(path, "## CADD\n" + as_text(table), seq_col=0, start_col=1, end_col=1, csi=kind == "csi")
    else:
        write_table(table, path)
        if kind == "stream":
            stream_in_small_batches(monkeypatch, 50_000)
    at_edges = table[(table["#Chrom"] == "2") & table.Pos.isin([16384, 32769, 49151])]
    wanted = pd.concat(
        [table.sample(count, random_state=0), table[:1], table[-1:], at_edges]
    ).drop_duplicates()
    scores = look_up(path, [*keys_of(wanted), "1:5:G:GT", "7:5:A:T", "X:99999999:A:T"])
    assert scores.names == ["RawScore", "PHRED"]
    np.testing.assert_array_equal(scores.values.T, [*wanted[scores.names].to_numpy(), *[[NAN, NAN]] * 3])


def test_only_what_is_needed_is_read(tmp_path, monkeypatch):
    table, unpacked, groups = cadd_table(0), [], []
    path, wanted = indexed(tmp_path / "x.gz", as_text(table)), table[9000:9001]
    table.to_parquet(tmp_path / "x.parquet", row_group_size=700)
    files = [read_score_table(name) for name in (path, tmp_path / "x.parquet")]
    decompress, batches = zlib.decompress, parquet.ParquetFile.iter_batches
    monkeypatch.setattr(zlib, "decompress", lambda *a: unpacked.append(a) or decompress(*a))
    monkeypatch.setattr(
        parquet.ParquetFile, "iter_batches", lambda *a, **k: groups.append(a) or batches(*a, **k)
    )
    monkeypatch.setattr(Table, "batches", None)
    for opened in files:
        assert look_up_scores(opened, catalog_of(keys_of(wanted)).variants, print).values[1] == [9000 / 8]
    assert len(unpacked) <= 2
    assert len(groups) == 3  # its own, and the two that span chromosomes


def test_genonet_bins_without_a_header(tmp_path):
    start = np.arange(15_000, 35_000, 25)
    values = np.add.outer(start, np.arange(127) / 1000)
    bins = pd.DataFrame({"chrom": "chr1", "start": start, "end": start + 25, "name": 1})
    path = indexed(
        tmp_path / "GenoNet_1.bed.gz", as_text(bins.join(pd.DataFrame(values)), False), preset="bed"
    )
    pos = np.array([15_001, 15_025, 15_026, 16_384, 16_385, 16_400, 32_769, 35_000])
    scores = look_up(path, [f"1:{p}:A:G" for p in [*pos, 15_000, 35_001]], ["E001", "e06?", "E129"])
    assert scores.names == ["E001", "E061", "E062", "E063", *(f"E06{n}" for n in range(5, 10)), "E129"]
    np.testing.assert_allclose(scores.values[-1], [*(pos - 1) // 25 * 25 + 0.126, NAN, NAN], rtol=1e-12)


@pytest.mark.parametrize("end_column", [2, 1])
def test_a_long_interval_is_found_far_from_its_start(tmp_path, end_column):
    start = np.arange(100, 90_000, 30)
    short = pd.DataFrame({"#chrom": 1, "start": start, "end": start + 10, "a": start, "b": NAN})
    table = pd.concat([pd.DataFrame([[1, 0, 80_000, NAN, 7]], columns=short.columns), short])
    path = indexed(
        tmp_path / "x.gz", as_text(table), seq_col=0, start_col=1, end_col=end_column, zerobased=True
    )
    warnings = []
    scores = look_up(path, ["1:60101:A:G", "1:60100:A:G", "1:80001:A:G"], warn=warnings.append)
    np.testing.assert_array_equal(scores.values, [[60_100, NAN, NAN], [7, 7, NAN]])
    assert bool(warnings) == (end_column == 1)


def test_alphamissense_and_macie(tmp_path):
    alpha = (
        "# Title\n#\n# Terms\n#CHROM\tPOS\tREF\tALT\tgenome\ttranscript_id\tam_pathogenicity\tam_class\n"
        "chr1\t100\tA\tT\thg38\tt1\t0.2\tbenign\nchr1\t100\tA\tC\thg38\tt1\t0.5\tambiguous\n"
        "chr1\t100\tA\tT\thg38\tt2\t0.9\tpathogenic\nchr1\t198\tGGA\tGGC\thg38\tt2\t0.1\tbenign\n"
    )
    scores = look_up(indexed(tmp_path / "am.tsv.gz", alpha), ["1:100:A:T", "1:100:A:C", "1:200:A:C"])
    assert scores.names == scores.reduced == ["am_pathogenicity"]
    assert scores.values.tolist() == [[0.9, 0.5, 0.1]]
    macie = "chr\tpos\tref\talt\t(0, 0)\t(0, 1)\n1\t100\tA\tT\t0.75\t0.25\n"
    path = indexed(tmp_path / "MACIE.tab.bgz", macie, seq_col=0, start_col=1, end_col=1, line_skip=1)
    assert look_up(path, ["1:100:A:T"], ["(0*1)"]).values.tolist() == [[0.25]]


def test_batches_do_not_change_what_matches(tmp_path, monkeypatch):
    stream_in_small_batches(monkeypatch, 12)
    filler = "".join(f"1 {pos} A C 0 NA\n" for pos in range(1, 70))
    rows = f"chrom pos ref alt z late\n{filler}1 200 A AT 1 NA\n1 200 AT A 2 word\n1 300 A AT 3 NA\n"
    (path := tmp_path / "x.txt").write_text(rows)
    scores = look_up(path, ["1:200:AT:A", "1:300:AT:A"])
    assert (scores.names, scores.values.tolist()) == (["z"], [[2, 3]])
    path.write_text(rows + "1 200 AT A 4 NA\n")
    with pytest.raises(fst.InputError, match="1:200:AT:A more than one value"):
        look_up(path, ["1:200:AT:A"])


VCF = """##fileformat=VCFv4.2
##contig=<ID=chr1>
##contig=<ID=chr2>
##INFO=<ID=A,Number=A,Type=Float,Description="x">
##INFO=<ID=R,Number=R,Type=Integer,Description="x">
##INFO=<ID=SITE_A,Number=1,Type=Float,Description="x">
##INFO=<ID=LIST,Number=.,Type=String,Description="x">
##INFO=<ID=CSQ,Number=.,Type=String,Description="Format:Allele|Consequence|REVEL">
#CHROM POS ID REF ALT QUAL FILTER INFO
chr1 100 . A G,T . . SITE_A=9;A=0.5,.;R=1,2,3;LIST=4,5;CSQ=T|x|0.25,T|y|0.125&0.75,G|x|
chr1 199 . GA GC . . A=1.5;LIST=6,.,7
chr2 100 . A G . . .
""".replace(" ", "\t")


@pytest.mark.parametrize("name", ["x.vcf", "x.vcf.gz", "x.bcf", "indexed.bcf"])
def test_info_fields(tmp_path, name):
    path, plain = tmp_path / name, tmp_path / "x.vcf"
    plain.write_text(VCF)
    if name.endswith(".gz"):
        indexed(path, VCF, preset="vcf")
    elif name.endswith(".bcf"):
        with pysam.VariantFile(plain) as source, pysam.VariantFile(path, "wb", header=source.header) as out:
            for record in source:
                out.write(record)
        if name == "indexed.bcf":
            pysam.tabix_index(str(path), preset="bcf", csi=True)
    keys = ["1:100:A:G", "1:100:A:T", "1:200:A:C", "2:100:A:G", "2:101:A:G"]
    scores = look_up(path, keys, ["A", "R", "SITE_A", "LIST", "REVEL"])
    expected = [[0.5, NAN, 1.5], [2, 3, NAN], [9, 9, NAN], [4, 5, 7], [NAN, 0.75, NAN]]
    np.testing.assert_array_equal(scores.values, [[*row, NAN, NAN] for row in expected])
    assert (scores.matched.sum(), scores.reduced) == (4, ["LIST", "REVEL"])
    with pytest.raises(fst.InputError, match="choose the fields .* 'A', 'R'"):
        read_score_table(path)


def test_damaged_files_and_stale_indexes_are_refused(tmp_path):
    table = cadd_table(0)
    path, keys = indexed(tmp_path / "x.gz", as_text(table)), keys_of(table[::20])
    whole, middle = path.read_bytes(), path.stat().st_size * 3 // 4
    longer = indexed(tmp_path / "y.gz", as_text(table) + "Y\t1\tA\tC\t1\t1\n").read_bytes()
    for content, message in [
        (whole[:-28], "truncated"),
        (whole[:middle], "truncated"),
        (whole[:middle] + bytes(40) + whole[middle + 40 :], "damaged"),
        (longer, "index it again"),
    ]:
        path.write_bytes(content)
        with pytest.raises(fst.InputError, match=message):
            look_up(path, keys)
    table.to_parquet(path := tmp_path / "x.parquet")
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(fst.InputError, match="cannot read"):
        look_up(path, keys)
    words = table.astype({"PHRED": str}).replace({"PHRED": {"2000.0": "high"}})
    with pytest.raises(fst.InputError, match="'high' in column 'PHRED', the row that starts 'X "):
        look_up(indexed(tmp_path / "z.gz", as_text(words)), keys)


def test_several_kinds_of_file_join_in_a_scan(tmp_path, study):
    pybigtools = pytest.importorskip("pybigtools")
    study.scores["liver"] = study.scores.liver.astype(np.float32).astype(float)
    arguments, table = study.write(tmp_path), study.scores
    spans = [(f"chr{c}", p - 1, p, z) for c, p, z in zip(table.chrom, table.pos, table.liver, strict=True)]
    pybigtools.open(str(tmp_path / "liver.bw"), "w").write({f"chr{c}": 999 for c in "12X"}, iter(spans))
    phred = table.drop(columns="liver").assign(brain=10 * table.brain.abs(), raw=-1.0)
    cadd = indexed(tmp_path / "cadd.gz", "#" + as_text(phred))
    options = {"scores": [tmp_path / "liver.bw", cadd], "score_columns": "brain", "phred_columns": "brain"}
    expected = fst.scan(**arguments | {"scores": table.assign(brain=1 - 10 ** -table.brain.abs())})
    assert_same(fst.scan(**arguments | options), expected)


def test_an_unscored_indel_leaves_the_other_scores_on(tmp_path, study):
    study.variants.loc[2, "alt"] = "AGT"
    study.sets = study.sets[:3]
    results = fst.scan(**study.write(tmp_path), out=tmp_path / "out")
    assert "Score liver: known for 2 of 3 variants" in (tmp_path / "out.log").read_text()
    study.scores.loc[2, ["alt", "liver", "brain"]] = ["AGT", *study.scores[["liver", "brain"]][:2].mean()]
    assert_same(results, fst.scan(**study.write(tmp_path)))


def test_low_coverage_is_refused_unless_allowed(tmp_path, study):
    study.scores = study.scores[:1]
    with pytest.raises(fst.InputError, match="matches 1 of .* --min-score-coverage"):
        fst.scan(**study.write(tmp_path))
    assert set(fst.scan(**study.write(tmp_path), min_score_coverage=0).status) == {"ok"}


@pytest.mark.parametrize(
    ("width", "options", "message"),
    [
        (2001, {}, "may have 2,000 scores, not 2,001"),
        (2, {"score_columns": "z0,y"}, "no score is named 'y'"),
        (2, {"score_columns": "y"}, "none of the --score-columns; it has 'z0', 'z1'"),
        (2, {"phred_columns": "y"}, "no score is named 'y'"),
    ],
)
def test_bad_choices_of_scores_are_refused_at_once(width, options, message):
    table = pd.DataFrame(np.ones((1, width))).add_prefix("z").assign(variant="rs1")
    with pytest.raises(fst.InputError, match=message):
        open_scores(ScoreOptions(scores=table, **options))


@pytest.mark.parametrize("kind", ["text", "parquet"])
@pytest.mark.parametrize(
    "keys",
    [
        {"chr": "1", "bp": 5, "A1": "T", "A2": "A"},
        {"chr": "1", "pos": 5, "Reference": "A", "Alternate": "T"},
        {"chr": "1", "pos": 5, "alt": "t"},
        {"chrom": "1", "start": 4, "end": 5, "ref": "A", "alt": "T"},
        {"rsid": "rs1", "ref": "A", "alt": "T"},
    ],
    ids=" ".join,
)
def test_a_row_that_names_an_allele_scores_no_other(tmp_path, keys, kind):
    table, path = pd.DataFrame([keys | {"score": 0.5}]), tmp_path / f"x.{kind}"
    table.to_parquet(path) if kind == "parquet" else path.write_text(as_text(table))
    variants = catalog_of(["1:5:A:C", "1:5:A:T", "1:5:AG:A"], ["rs1"] * 3).variants
    scores = look_up_scores(read_score_table(path), variants, pytest.fail)
    np.testing.assert_array_equal(scores.values, [[NAN, 0.5, NAN]])


def test_numbers_under_the_names_of_alleles_are_scores():
    scores = look_up(pd.DataFrame({"chr": "1", "pos": [5], "a1": 0.5, "a2": 2}), ["1:5:A:C"])
    np.testing.assert_array_equal(scores.values, [[0.5], [2]])
