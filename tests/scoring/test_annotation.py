import gzip

import numpy as np
import pandas as pd
import pytest

import fst
import scoring
from scoring.tables import open_columns
from tests.helpers import write_pgen

pybigtools = pytest.importorskip("pybigtools")

SITES = pd.DataFrame({"chrom": ["2", "chr1", "1", "1", "1"], "pos": [5, 21, 20, 11, 10]})
EXPECTED = {
    "DNase-E1": [0, 0, 1.5, 1.5, 0],
    "peak-E1": [1, 0, 0, 0, 1],
    "H3K27ac-E2": [0, 2, 7, 7, 0],
    "E2": [np.nan, np.nan, 0.25, np.nan, np.nan],
    "score": [9, -1, -1, -1, -1],
}


@pytest.fixture
def manifest(tmp_path):
    pybigtools.open(str(tmp_path / "a.bw"), "w").write({"chr1": 100}, iter([("chr1", 10, 20, 1.5)]))
    (tmp_path / "b.bed").write_text('track name="my peaks"\n# made today\nchr1\t0\t10\t.\nchr2\t4\t5\t.\n')
    peaks = "".join(f"chr1\t10\t{end}\t.\t0\t.\t{signal}\t-1\t-1\t3\n" for end, signal in ((20, 7), (30, 2)))
    (tmp_path / "c.narrowPeak.gz").write_bytes(gzip.compress(peaks.encode()))
    (tmp_path / "d.bed").write_text("1 19 20 0.25\n")
    (tmp_path / "e.bed").write_text("2\t0\t9\tname\t9\n")
    (tmp_path / "tracks.csv").write_text(
        "Tissue,Mark,Path,gap,column\nE1,DNase,a.bw,,\nE1,peak,b.bed,,\nE2,H3K27ac,c.narrowPeak.gz,,\n"
        "E2,,d.bed,NA,\n,score,e.bed,-1,5\n"
    )
    return tmp_path / "tracks.csv"


def test_values_at_the_edges_of_intervals(manifest):
    table = scoring.annotate(manifest, variants=SITES.assign(label=list("abcde")), keep=["label"])
    assert list(table) == ["chrom", "pos", "label", *EXPECTED] and table.pos.equals(SITES.pos)
    np.testing.assert_array_equal(table[list(EXPECTED)], pd.DataFrame(EXPECTED))
    assert scoring.annotate(manifest, variants=SITES, gap=np.nan)["DNase-E1"].isna().sum() == 3


@pytest.mark.parametrize("name", ["x.tsv", "x.csv.gz", "x.parquet", "x.h5"])
def test_files_hold_the_same_table(manifest, monkeypatch, name):
    monkeypatch.setattr("scoring.annotation._BLOCK_VALUES", 128)
    scoring.annotate(manifest, variants=SITES, out=(path := manifest.parent / name))
    table = open_columns(path)
    assert table.numeric() == list(EXPECTED)
    np.testing.assert_array_equal(table.read(list(EXPECTED)), list(EXPECTED.values()))
    assert [v for block in table.blocks([], ["chrom"]) for v in block.text["chrom"].to_pylist()] == list(
        "21111"
    )


def test_variants_by_name_and_from_genotypes(manifest):
    folder, variants = manifest.parent, SITES.assign(ref="A", alt="C", id=list("vwxyz"))[::-1]
    (folder / "names.txt").write_text(
        "".join(f"{c}:{p}:A:C\n" for c, p in zip(variants.chrom, variants.pos, strict=True))
    )
    write_pgen(folder / "g", np.zeros((3, 5)), list("abc"), variants)
    table = scoring.annotate(manifest, genotypes=folder / "g.pgen")
    assert table["H3K27ac-E2"].tolist() == EXPECTED["H3K27ac-E2"][::-1]
    pd.testing.assert_frame_equal(scoring.annotate(manifest, variants=folder / "names.txt"), table)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("tracks.csv", "tissue,mark,path\nE1,a,a.bw\ne1,A,b.bed\n", "of its own"),
        ("tracks.csv", "tissue,mark,path\nE1,a,gone.bw\n", "do not exist: .*gone.bw"),
        ("tracks.csv", "tissue,path,column\nE1,d.bed,5\n", "no column 5"),
        ("d.bed", "1 20 20 0.25\n", "data row 1 does not end after its start"),
        ("a.bw", "text", "not a bigWig file"),
    ],
)
def test_bad_tracks_name_the_cause_and_write_nothing(manifest, name, text, message):
    (manifest.parent / name).write_text(text)
    before = set(manifest.parent.iterdir())
    with pytest.raises(fst.InputError, match=message):
        scoring.annotate(manifest, variants=SITES, out=manifest.parent / "x.tsv")
    assert set(manifest.parent.iterdir()) == before


def test_a_track_is_never_replaced(manifest):
    with pytest.raises(fst.InputError, match="would replace an input"):
        scoring.annotate(manifest, variants=SITES, out=manifest.parent / "b.bed")


def test_the_background_sample(tmp_path):
    (sizes := tmp_path / "x.sizes").write_text("chr1\t3000250\nchrM\t499\nchr1_alt\t9000000\nchrX\t1000000\n")
    sample = scoring.sample_background(sizes, segments=2000)
    assert len(sample) == 40_000 and not sample.duplicated().any()
    assert (np.diff(sample.pos.to_numpy().reshape(-1, 20)) == 25).all()
    assert sample.chrom.value_counts(normalize=True).to_dict() == pytest.approx(
        {"1": 0.75, "X": 0.25}, abs=0.03
    )
    assert sample.pos.min() >= 1 and 990_000 < sample.pos[sample.chrom == "X"].max() <= 1_000_000
    with pytest.raises(fst.InputError, match="from 1 to 8,000"):
        scoring.sample_background(sizes)
