"""No line of a table is lost: it is a row, a header or an error."""

import csv
import gzip
import zipfile

import numpy as np
import pandas as pd
import pysam
import pytest

import fst
from fst.io.lines import Lines
from fst.io.samples import Samples, read_sample_list
from fst.io.table import Table
from tests.helpers import assert_same

NAMES = ["IID", "b", "c"]


def rows_of(path, content, size=None):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    tables = Table.batches(path, lambda names: "iid" in names, {"iid", "b", "c"}, "IID", size=size)
    return [[cell.strip() for cell in row.values()] for t in tables for row in t.columns.to_pylist()]


@pytest.mark.parametrize("separator", ["\t", ",", ";", "|", " "])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_stray_quotes_anywhere_leave_every_row(tmp_path, separator, end):
    rng = np.random.default_rng(0)
    clean = [[f"P{i}", f"x{i}", f"y{i}"] for i in range(12)]
    for _ in range(40):
        typed = [list(row) for row in clean]
        for row in rng.choice(12, rng.integers(1, 5), replace=False):
            column = rng.integers(3)
            typed[row][column] = rng.choice(['"{}', '{}"']).format(typed[row][column])
        text = end.join(map(separator.join, [NAMES, *typed])) + end * rng.integers(2)
        assert rows_of(tmp_path / "x", text) == clean


@pytest.mark.parametrize("separator", ["\t", ",", ";"])
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_what_the_csv_module_writes_is_read_back(tmp_path, separator, quoting):
    rng = np.random.default_rng(1)
    words = ["plain", "a, b; c", 'a "b" c', '5"', '"', "a\tb", "two\nlines", "x\n\ny, z"]
    for _ in range(30):
        rows = [[f"P{i}", *map(str, rng.choice(words, 2))] for i in range(6)]
        with (tmp_path / "x").open("w", newline="") as file:
            csv.writer(file, delimiter=separator, quoting=quoting).writerows([NAMES, *rows])
        found = rows_of(tmp_path / "x", (tmp_path / "x").read_bytes())
        assert found == [[cell.replace("\n", " ") for cell in row] for row in rows]


def test_a_stray_quote_among_quoted_fields_and_in_a_late_batch(tmp_path):
    rows = [[f"P{i}", "a, b", "c"] for i in range(2000)]
    lines = [f'"{i}","{b}",{c}\n' for i, b, c in rows]
    lines[1500] = lines[1500].replace(",c", ',"c')
    for size in (None, 4000):
        assert rows_of(tmp_path / "x", "IID,b,c\n" + "".join(lines), size) == rows


def test_ditto_marks_are_empty_cells(tmp_path):
    found = rows_of(tmp_path / "x", 'IID\tb\tc\nP1\tx\t"\nP2\tx\ty\nP3\tx\t"\n')
    assert found == [["P1", "x", ""], ["P2", "x", "y"], ["P3", "x", ""]]


def test_stray_quotes_hide_no_uneven_line(tmp_path):
    with pytest.raises(fst.InputError, match="2 fields where 3 are expected: 'P2"):
        rows_of(tmp_path / "x", 'IID,b,c\nP1,x,"y\nP2,x\nP3,x,y"\n')


@pytest.mark.parametrize("separator", ["\t", ",", "|", " "])
def test_a_row_above_the_header_is_no_title(tmp_path, separator):
    with pytest.raises(fst.InputError, match="a row above its header: 'A1"):
        rows_of(tmp_path / "x", "A1,2,x\nIID,b,c\nP1,3,y\n".replace(",", separator))
    assert rows_of(tmp_path / "x", "Cohort 2024,,\nIID,b,c\nP1,,\n") == [["P1", "", ""]]


@pytest.mark.parametrize(
    "content",
    [
        'F\tP1\t"asked to leave\nF\tP2\tmoved\nF\tP3\tno consent any more\n',
        "F1\tP1\twithdrawn\nF2\tP2\tduplicate sample\nF3\tP3\twrong id\n",
        "F1\tP1\tduplicate sample\nF2\tP2\tconsent withdrawn\nF3\tP3\tconsent withdrawn\n",
        'P1\n"P2\nP3"\n',
        "P1\nIID\nP2\nP3\n",
        "\ufeffP1\n\ufeffP2\nP3",
        "# withdrawn in 2024\nP1\nP2\nP3\n",
        "# withdrawn by sample\nP1\nP2\nP3\n",
        "P1\t\nP2\t\nP3\t\n",
        '"IID"\n"1" "P1"\n"2" "P2"\n"3" "P3"\n',
        "F1, P1\nF2, P2\nF3, P3\n",
        "F1\tP1 0 0 1 -9\nF2\tP2 0 0 1 -9\nF3\tP3 0 0 1 -9\n",
    ],
)
def test_a_list_of_samples_names_all_of_them(tmp_path, content):
    (tmp_path / "x").write_bytes(content.encode())
    assert [i for i in read_sample_list(tmp_path / "x").ids if i != "IID"] == ["P1", "P2", "P3"]


@pytest.mark.parametrize("content", ["", "\r\n", "#FID\tIID\n"])
def test_a_list_may_name_nobody(tmp_path, content):
    (tmp_path / "x").write_text(content)
    assert read_sample_list(tmp_path / "x") is None


def test_a_line_of_many_samples_is_not_taken_for_one(tmp_path):
    people = Samples("the genotypes", pd.Index([str(number) for number in range(1, 9)]))
    for content in ("1,2,3,4\n", "1 2 3\n4 5 6\n"):
        (tmp_path / "x").write_text(content)
        with pytest.raises(fst.InputError, match="several samples on a line"):
            read_sample_list(tmp_path / "x", among=people)
    (tmp_path / "x").write_text("1 3 1 2 1 2\n1 4 1 2 2 1\n")
    assert read_sample_list(tmp_path / "x", among=people).ids.tolist() == ["3", "4"]


def test_a_row_that_starts_with_a_hash_is_no_comment(tmp_path):
    found = rows_of(tmp_path / "x", "b,IID,c\n## units\n####,P1,y\n#checked, twice\nx,P2,y\n")
    assert found == [["####", "P1", "y"], ["x", "P2", "y"]]
    for first in ("#N/A", "#12"):
        with pytest.raises(fst.InputError, match="2 fields where 3 are expected"):
            rows_of(tmp_path / "x", f"b,IID,c\nx,P1,y\n{first},P2\n")


@pytest.mark.parametrize("size", [None, 200])
def test_joined_files_repeat_their_header(tmp_path, size):
    rows = [[f"P{i}", "x", "y"] for i in range(300)]
    parts = ("".join(",".join(row) + "\r\n" for row in [NAMES, *rows[i : i + 100]]) for i in (0, 100, 200))
    assert rows_of(tmp_path / "x", "".join(parts), size) == rows


@pytest.mark.parametrize("separator", [" ", "\t"])
def test_r_writes_no_header_for_its_row_names(tmp_path, separator):
    lines = ['"IID","b","c"', '"7","P1","x","y"', '"9","P2","x","y"']
    (tmp_path / "x").write_text("\n".join(lines).replace(",", separator))
    table = Table.read(tmp_path / "x", lambda names: "iid" in names, (), "IID")
    assert table.text("IID").tolist() == ["P1", "P2"] and table.text("c").tolist() == ["y", "y"]


def test_a_zip_archive_from_macos(tmp_path):
    with zipfile.ZipFile(tmp_path / "x.zip", "w") as archive:
        for name, content in (("a/", ""), ("a/x.csv", "IID\nP1\n"), ("__MACOSX/a/._x.csv", "\0")):
            archive.writestr(name, content)
    assert read_sample_list(tmp_path / "x.zip").ids.tolist() == ["P1"]


def test_a_dataframe_indexed_by_family_and_sample():
    found = read_sample_list(pd.DataFrame({"FID": ["F"], "IID": ["P1"], "y": 1}).set_index(["FID", "IID"]))
    assert found.pairs.tolist() == ["F_P1"]


def test_no_break_spaces_are_spaces_in_lines(tmp_path):
    (tmp_path / "x").write_bytes("M1\xa0lof missense\xa0\n".encode("cp1252"))
    assert Lines.read(tmp_path / "x").fields.to_pylist() == [["M1", "lof", "missense"]]


def test_an_id_may_start_with_a_hash(tmp_path):
    (tmp_path / "x").write_text("#12\n13\n#14\n")
    assert read_sample_list(tmp_path / "x").ids.tolist() == ["#12", "13", "#14"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_encodings_in_pieces_of_any_size(tmp_path, encoding, pack):
    word = "Zoë’s €" if encoding == "cp1252" else "Zoë 上海 🧬"
    rows = [[f"P{i}", word * (i > 150), "x" * (i % 3)] for i in range(200)]
    text = "\ufeff" * (encoding == "utf-16-be") + "".join("\t".join(r) + "\r\n" for r in [NAMES, *rows])
    for size in (None, 33, 500):
        assert rows_of(tmp_path / "x", pack(text.encode(encoding)), size) == rows
    assert Lines.read(tmp_path / "x").by_tabs().text[-1].as_py() == "\t".join(rows[-1])


def test_workbooks_are_named_for_what_they_are(tmp_path):
    with zipfile.ZipFile(tmp_path / "x.xlsx", "w") as archive:
        archive.writestr("[Content_Types].xml", "")
        archive.writestr("xl/workbook.xml", "")
    for name in ("x.xlsx", "renamed.csv"):
        with pytest.raises(fst.InputError, match=f"{name} is .*workbook"):
            rows_of(tmp_path / name, (tmp_path / "x.xlsx").read_bytes())


@pytest.mark.parametrize("indexed", [False, True])
def test_a_scan_with_a_stray_quote_in_every_table(tmp_path, study, clean, indexed):
    def typed(table, name):
        notes = ["none", '"likely benign', *["none"] * (len(table) - 2)]
        text = table.assign(note=notes).to_csv(sep="\t", index=False, quoting=csv.QUOTE_NONE)
        (tmp_path / name).write_text(text)
        return tmp_path / name

    options = study.write(tmp_path)
    path = typed(study.scores, "quoted_scores.tsv")
    if indexed:
        path = pysam.tabix_index(str(path), seq_col=0, start_col=1, end_col=1, line_skip=1)
    options |= {"scores": path, "pheno": typed(study.pheno, "p.tsv"), "sets": typed(study.sets, "s.tsv")}
    assert_same(fst.scan(**options), clean)
    assert set(fst.scan(**options, remove=typed(study.pheno[["IID"]][:100], "r.tsv")).n) == {501}
