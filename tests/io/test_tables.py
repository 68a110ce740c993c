"""A table as people save it gives the clean table's values, or a message that names the cause."""

import bz2
import gzip
import lzma

import numpy as np
import pandas as pd
import pysam
import pytest

import fst
from fst.cohort.phenotypes import SampleTable
from fst.io.lines import Lines, text_lines
from fst.io.table import Table

CLEAN = "IID\tLDL\tsite\n007\t1.5\tnorth\nNA\tNA\tsouth\n1e3\t-0.25\tNA\n"
SAVED = {
    "commas": CLEAN.replace("\t", ","),
    "decimal commas": CLEAN.replace("\t", ";").replace(".", ","),
    "spaces": CLEAN.replace("\t", " "),
    "aligned": "".join(f"  {line}  \n" for line in CLEAN.replace("\t", "   ").splitlines()),
    "padded": CLEAN.replace("\t", " , "),
    "quoted": '"IID" "LDL" "site"\n"007" 1.5 "north"\n"NA" NA "south"\n"1e3" -0.25 NA\n',
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "title": "Sample list 2024\n\nExported today\t\t\n" + CLEAN,
    "empty rows": CLEAN.replace("\nNA", "\n\n\t\t\n \nNA") + "\t\t\n",
    "letter case": CLEAN.replace("IID\tLDL\tsite", "#iid\tldl\tSITE"),
    "trailing separator": CLEAN.replace("\n", "\t\n"),
    "other missing codes": CLEAN.replace("\tNA\t", "\t-9\t").replace("\tNA\n", "\tn/a\n"),
    "no last line end": CLEAN.strip(),
}


def read(path, content, **options):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    table = SampleTable.read(path, options.get("id_column"), (), print).take(["LDL"], ["site"], [])
    return pd.concat([table.traits, table.covariates], axis=1).set_axis(["LDL", "site"], axis=1)


def assert_clean(table):
    assert table.index.tolist() == ["007", "NA", "1e3"]
    np.testing.assert_array_equal(table.LDL, [1.5, np.nan, -0.25])
    assert table.site.fillna("").tolist() == ["north", "south", ""]


@pytest.mark.parametrize("name", SAVED)
def test_ways_of_saving(tmp_path, name):
    assert_clean(read(tmp_path / "x.txt", SAVED[name]))


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bgz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed_files_are_read_whole_or_not_at_all(tmp_path, suffix, module):
    packed = module.compress(CLEAN[:20].encode()) + module.compress(CLEAN[20:].encode())
    assert_clean(read(tmp_path / f"x.{suffix}", packed))
    with pytest.raises(fst.InputError, match="cannot read"):
        read(tmp_path / f"x.{suffix}", packed[:-12])


def test_another_id_column(tmp_path):
    assert_clean(read(tmp_path / "x", CLEAN.replace("IID", "person"), id_column="person"))


def test_minus_nine_among_its_neighbours_is_a_value(tmp_path):
    rows = "".join(f"S{i}\t{value}\ta\n" for i, value in enumerate(range(-12, 5)))
    assert read(tmp_path / "x", "IID\tLDL\tsite\n" + rows).LDL.tolist() == list(range(-12, 5))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("IID\tLDL\tsite\n", "no rows"),
        (CLEAN.replace("IID", "who"), "--id-column"),
        (CLEAN.replace("LDL", "LDLc"), "did you mean 'LDLc'"),
        (CLEAN.replace("site", "LDL"), "more than one column"),
        (CLEAN + "008\thigh\tnorth\n", "'high' in column 'LDL', data row 4"),
        (CLEAN.replace("1.5", "(1.5)").replace("-0.25", "25%"), r"'\(1.5\)' in column 'LDL'"),
        (CLEAN + "008\t\uff11\tnorth\n", "data row 4, is not a number"),
        (CLEAN + "008\tinf\tnorth\n", "finite"),
        (CLEAN + "008\t1,234\tnorth\n", "thousands separator"),
        (CLEAN + "008\t1\n", "2 fields where 3"),
        (CLEAN + "007\t1\tnorth\n", "repeats sample IDs: '007'"),
        (CLEAN + "\t1\tnorth\n", "empty in data row 4"),
        (CLEAN.encode("utf-16")[:-1], "binary or damaged"),
        (CLEAN.encode() + bytes(100), "binary or damaged"),
    ],
)
def test_bad_tables_name_the_cause(tmp_path, content, message):
    with pytest.raises(fst.InputError, match=message):
        read(tmp_path / "x.tsv", content)


def batches(source, **options):
    return list(Table.batches(source, lambda names: "iid" in names, {"iid"}, "a column IID", **options))


@pytest.mark.parametrize("suffix", ["txt", "gz"])
@pytest.mark.parametrize("name", [*SAVED, "old Mac"])
def test_batches_hold_the_rows_of_the_whole_table(tmp_path, name, suffix):
    text = SAVED.get(name, CLEAN.replace("\n", "\r"))
    content = text + ("\n" + text[text.rindex("\n" if name in SAVED else "\r", 0, text.index("007")) :]) * 80
    path = tmp_path / f"x.{suffix}"
    path.write_bytes(gzip.compress(content.encode()) if suffix == "gz" else content.encode())
    (whole,) = batches(path, size=None)
    for size in (7, 100):
        parts = batches(path, size=size, columns=["ldl", "IID"])
        assert len(parts) > 5 and {len(part.names) for part in parts} == {2}
        assert [i for part in parts for i in part.text("iid")] == ["007", "NA", "1e3"] * 81
        values = np.concatenate([part.numbers(part.require("LDL")) for part in parts])
        np.testing.assert_array_equal(values, whole.numbers(whole.require("LDL")))


def test_a_batch_names_its_row_in_the_file(tmp_path):
    (tmp_path / "x").write_text("IID\tLDL\n" + "a\t1\n" * 500 + "b\thigh\n")
    with pytest.raises(fst.InputError, match="data row 501"):
        batches(tmp_path / "x", size=64)[-1].numbers("LDL")


def test_parquet_and_data_frames(tmp_path):
    frame = pd.DataFrame({"IID": ["007", "NA", "1e3"], "LDL": [1.5, None, -0.25]}, index=[4, 2, 9])
    frame["site"] = ["north", "south", None]
    frame.to_parquet(path := tmp_path / "x.parquet")
    assert batches(path)[0].names == ["IID", "LDL", "site"]
    for source in (path, frame):
        parts = batches(source, size=16, columns=["iid", "ldl"])
        assert [(part.names, part.text("iid")[0]) for part in parts] == [
            (["IID", "LDL"], i) for i in frame.IID
        ]
    assert_clean(read(path, path.read_bytes()))
    with pytest.raises(fst.InputError, match="cannot read .*x.parquet"):
        read(path, path.read_bytes()[:-20])


def test_a_bgzip_table_cut_between_blocks_is_refused(tmp_path):
    path = tmp_path / "x.tsv.gz"
    with pysam.BGZFile(str(path), "wb") as file:
        file.write(CLEAN.encode())
    assert_clean(read(path, path.read_bytes()))
    cut = path.read_bytes()[:-28]
    assert gzip.decompress(cut).decode() == CLEAN
    for reader in (lambda path: read(path, cut), Lines.read, text_lines):
        with pytest.raises(fst.InputError, match="truncated"):
            list(reader(path))


def test_a_ped_file_takes_its_names_from_the_dat_file(tmp_path):
    (tmp_path / "x.dat").write_text("T LDL\nC site\nE END-OF-DATA\n")
    assert_clean(read(tmp_path / "x.ped", "f 007 0 0 1 1.5 north\nf NA 0 0 2 x south\ng 1e3 0 0 1 -0.25 x\n"))
