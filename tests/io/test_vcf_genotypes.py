import gzip

import numpy as np
import pandas as pd
import pytest

import fst
from fst.io.genotypes import open_genotypes
from tests.helpers import write_table
from tests.io.genotype_writers import HEADER, alt_copies, write_records

NAN = np.nan


@pytest.fixture(params=[("x.vcf", None), ("x.vcf.gz", "tbi"), ("x.bcf", "csi")])
def opened(request, tmp_path):
    name, index = request.param
    return lambda *lines, **options: open_genotypes(
        write_records(tmp_path / name, "abc", lines, index), **options
    )


def assert_rows(genotypes, *expected):
    np.testing.assert_allclose(alt_copies(genotypes).T, expected, atol=1e-6)


def test_a_multi_allelic_record_is_split_and_reading_goes_on(opened):
    found = opened(
        "1 5 . A C . GT 0/0 0/1 1/1", "1 7 . AT CT,A . GT 0/1 1|2 2/2", "1 9 . a g . GT 1/0 ./. 0/0"
    )
    assert found.variants[["pos", "ref", "alt"]].to_numpy().tolist() == [
        [5, "A", "C"],
        [7, "A", "C"],
        [7, "AT", "A"],
        [9, "A", "G"],
    ]
    assert_rows(found, [0, 1, 2], [1, 1, 0], [0, 1, 2], [1, NAN, 0])


def test_records_at_one_position_and_long_alleles_keep_their_own_calls(opened):
    long = "A" + "CG" * 40_000
    found = opened(
        f"1 5 . {long} A . GT 0/1 0/0 0/0", *(f"1 5 . A C . GT 0/0 {c} 0/0" for c in ("0/1", "1/1"))
    )
    assert found.variants.ref[0] == long
    assert_rows(found, [1, 0, 0], [0, 1, 0], [0, 2, 0])
    assert alt_copies(found, [2])[1] == 2


def test_only_x_y_and_mt_may_be_haploid(opened):
    lines = (
        "1 5 . A C . GT 1 1/. 0/1/1",
        "X 5 . A C . GT 1 ./1 0/.",
        "Y 5 . A C . GT 1 . 0",
        "Y 6 . A C . DS . . .",
    )
    assert_rows(opened(*lines), [NAN] * 3, [2, 2, 0], [2, NAN, 0], [NAN] * 3)


def test_dosages_come_before_calls(opened):
    lines = (
        "1 5 . A C . GT:DS 0/0:0.1 0/1 ./.:1.5",
        "1 6 . A C,G . DS 0.25,1 .,. 0,2",
        "X 5 . A C . GT:DS 1:0.9 0/1:0.9 .:0.5",
        "X 6 . A C . GT:DS 1:1.8 0/1:0.9 0:0.2",
    )
    assert_rows(opened(*lines), [0.1, 1, 1.5], [0.25, NAN, 0], [1, NAN, 2], [1.8, 0.9, 1], [1.8, 0.9, 0.2])
    assert_rows(opened(lines[0], hard_calls=True), [0, 1, NAN])


def test_filtered_records_and_placeholders_have_a_reason(opened):
    lines = ("1 5 . A C low GT 0/1 0/0 0/0", "1 6 . A C,*,<DEL>,<NON_REF> PASS GT 0/1 0/2 0/3")
    assert opened(*lines).variants.excluded.tolist() == ["failed_filter", *["", "symbolic_allele"] * 2]
    assert opened(*lines, ignore_filter=True).variants.excluded[0] == ""


def test_a_pvar_has_a_filter_too_and_the_reason_is_listed(tmp_path, study):
    options = study.write(tmp_path)
    path = options["genotypes"].with_suffix(".pvar")
    write_table(pd.read_csv(path, sep="\t").assign(FILTER=["PASS", ".", "q10;s50"] * 12), path)
    results = fst.scan(**options, out=tmp_path / "out")
    dropped = pd.read_csv(tmp_path / "out.dropped.tsv", sep="\t")
    assert set(dropped.id[dropped.reason == "failed_filter"]) == set(study.variants.id[2::3])
    assert results.n_variants.sum() + len(dropped) == 36


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("GT 0/0 0/1", "not valid VCF after the record at 1:5"),
        ("GT 0/0 A/C 0/0", "not valid VCF after the record at 1:5"),
        ("GT 0/0 0/2 0/0", "1:7 has a call of allele 2, but 1 in ALT"),
        ("DS 0 2.5 0", "1:7 has the dosage 2.5"),
        ("GP 1,0,0 1,0,0 0,1,0", "1:7 has GP, but needs GT"),
        ("DS 0 -9 0", "1:7 has the dosage -9"),
    ],
)
@pytest.mark.parametrize(("name", "index"), [("x.vcf", None), ("x.vcf.gz", "tbi")])
def test_a_bad_record_is_named(tmp_path, name, index, line, message):
    lines = ["1 5 . A C . GT 0/0 0/0 0/1", f"1 7 . A C . {line}", "1 9 . A C . GT 0/0 0/0 0/1"]
    with pytest.raises(fst.InputError, match=message):
        alt_copies(open_genotypes(write_records(tmp_path / name, "abc", lines, index)))


@pytest.mark.parametrize(("ids", "message"), [("aba", "repeats sample IDs: 'a'"), ("abc", "has no variants")])
def test_a_file_without_distinct_samples_or_without_variants_is_refused(tmp_path, ids, message):
    with pytest.raises(fst.InputError, match=message):
        open_genotypes(write_records(tmp_path / "x.vcf", ids, []))


@pytest.mark.parametrize("line", ["not a record", "2\t7\t.\tA", "1\t7\t.\tA\tC\t.\t.\t."])
def test_a_line_without_calls_is_refused_unless_it_is_empty(tmp_path, line):
    path = write_records(tmp_path / "x.vcf", "abc", ["1 5 . A . . GT 0/0 0/1 0/0"])
    path.write_text(path.read_text() + "\n")
    assert_rows(open_genotypes(path), [0, NAN, 0])
    path.write_text(path.read_text() + line + "\n")
    with pytest.raises(fst.InputError, match="has no calls"):
        open_genotypes(path)


def test_plain_gzip_windows_line_ends_and_a_bare_header_are_read(tmp_path):
    path = write_records(tmp_path / "x.vcf", "abc", ["1 5 . A C . GT 0/0 0/1 1/1"] * 2)
    lines = [line for line in path.read_bytes().splitlines() if not line.startswith((b"##F", b"##c"))]
    path.write_bytes(b"\r\n".join(lines))
    assert_rows(open_genotypes(path), [0, 1, 2], [0, 1, 2])
    (packed := tmp_path / "y.vcf.gz").write_bytes(gzip.compress(path.read_bytes()))
    assert_rows(open_genotypes(packed), [0, 1, 2], [0, 1, 2])
    packed.write_bytes(packed.read_bytes()[:-10])
    path.write_bytes(path.read_bytes().replace(b"0/1", b"x"))
    for damaged in (packed, path):
        with pytest.raises(fst.InputError, match="truncated"):
            open_genotypes(damaged)


@pytest.mark.parametrize("name", ["x.vcf", "x.vcf.gz"])
@pytest.mark.parametrize("contig", ["2", "scaffold_9"])
def test_a_bad_call_that_starts_an_undeclared_contig_is_refused(tmp_path, name, contig):
    def opened(call):
        lines = ["1 5 . A C . GT 0/0 0/0 0/1", f"{contig} 7 . A C . GT {call} 0/0 0/0"]
        return open_genotypes(
            write_records(tmp_path / name, "abc", lines, header=HEADER + "##contig=<ID=1>\n")
        )

    assert_rows(opened("1/1"), [0, 0, 1], [2, 0, 0])
    with pytest.raises(fst.InputError, match="not valid VCF after the record at 1:5"):
        opened("0/x")


def test_a_last_call_cut_to_a_haploid_one_is_refused(tmp_path):
    path = write_records(tmp_path / "x.vcf", "abc", ["X 5 . A C . GT 0/0 0 0/1"])
    path.write_bytes(path.read_bytes()[:-3])
    with pytest.raises(fst.InputError, match="truncated"):
        open_genotypes(path)
