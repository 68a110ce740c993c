import gzip

import numpy as np
import pandas as pd
import pysam
import pytest

import fst
from fst.options.sets import SetOptions
from fst.scanning import members
from tests.helpers import assert_same
from tests.io.set_files import CATALOG, Planned, catalog_of

SETS = {"A": "rs1 rs2 rs4", "B": "rs7"}
FORMATS = {
    "table": "set\tvariant\nA\trs4\nB\trs7\nA\trs1\nA\trs2\n",
    "other names": "Gene,SNP,note\nA,rs4,x\nB,rs7,x\nA,rs1,x\nA,rs2,x\n",
    "alleles": "set chr pos ref alt\nA 1 400 A G\nB 2 100 A G\nA 1 100 G A\nA 1 200 A G\n",
    "SAIGE": "A var rs1 1:400:A:G chr1:200:A:G\nA anno lof lof syn\nB\tvar\trs7\nB\tanno\tlof\n",
    "SAIGE one-line": "A\tchr1:100_A/G\tchr1:400_A/G\tchr1:200_A/G\nB\tchr2:100_A/G\n",
    "RAREMETAL": "A 1:100:A:G  1:400:G:A\t1:200:A:G\nB 2:100:A:G\n",
    "EPACTS": "A\t1\t100\t400\t1:100_A/G\t1:200_A/G\t1:400_A/G\nB\t2\t100\t100\t2:100_A/G\n",
    "GMMAT": "A\t1\t100\tA\tG\t1\nA\t1\t200\tA\tG\t1\nA\t1\t4e+02\tA\tG\t1\nB\t2\t100\tA\tG\t1\n",
    "SKAT": "A rs1\nA rs4\nA rs2\nB rs7\n",
    "set list": "A 1 100 rs1,rs4,rs2\nB 2 100 rs7\n",
    "annotations": "rs1 A lof\nrs4 A lof\nrs2 A syn\nrs7 B lof\n",
    "BED": "track name=x\nchr1\t99\t200\tA\nchr1\t150\t299\tA\nchr1\t300\t400\tA\nchr2\t0\t199\tB\n",
    "regions": "name;chrom;start;end\nA;1;99;200\nA;1;399;400\nB;2;0;100\n",
}
SAVED = {
    "as is": lambda text: text,
    "Windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "comments and gaps": lambda text: "# my sets\n\n" + text.replace("\n", "\n\n"),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_sets(tmp_path, name, saved):
    planned = Planned(tmp_path, sets=SAVED[saved](FORMATS[name]))
    assert planned.sets() == SETS
    assert planned.dropped() == []
    assert planned.plan.masks == {}


@pytest.mark.parametrize("separator", [" ", ",", ";"])
@pytest.mark.parametrize("name", ["SAIGE", "GMMAT", "SKAT", "annotations", "set list"])
def test_quotes_from_r_and_separators_from_spreadsheets(tmp_path, name, separator):
    rows = (separator.join(f'"{cell}"' for cell in line.split()) for line in FORMATS[name].splitlines())
    assert Planned(tmp_path, sets="\n".join(rows)).sets() == SETS


@pytest.mark.parametrize("name", FORMATS)
def test_a_cut_compressed_file_is_refused(tmp_path, name):
    path = tmp_path / "sets.gz"
    with pysam.BGZFile(str(path), "wb") as file:
        file.write(FORMATS[name].encode())
    assert Planned(tmp_path, sets=path).sets() == SETS
    for content in (path.read_bytes()[:-28], gzip.compress(FORMATS[name].encode())[:-12]):
        path.write_bytes(content)
        with pytest.raises(fst.InputError, match="truncated|cannot read"):
            Planned(tmp_path, sets=path)


def test_a_pattern_joins_files(tmp_path):
    (tmp_path / "chr1.txt").write_text("A var rs1 rs2 rs4\n")
    (tmp_path / "chr2.txt").write_text("B var rs7\n")
    assert Planned(tmp_path, sets=tmp_path / "chr*.txt").sets() == SETS
    assert [path.name for path in SetOptions(sets=tmp_path / "chr*").paths()] == ["chr1.txt", "chr2.txt"]


@pytest.mark.parametrize(
    ("options", "multiply"),
    [
        ({"sets": "A var rs2 rs1\nA anno x y\nA weight 3 0.5\n"}, False),
        ({"sets": "A 1:200_A/G;3 1:100_A/G;0.5\n"}, False),
        ({"sets": "A 1 200 A G 3\nA 1 100 A G 0.5\n"}, True),
        ({"sets": "A rs2\nA rs1\n", "weight_file": "rs1 0.5\nrs2 3\nrs9 1\n"}, False),
        ({"sets": "1 0 250 A\n", "weight_file": "rs1 0.5\nrs2 3\n", "multiply_weights": True}, True),
        ({"sets": "set;variant;w\nA;rs2;3\nA;rs1;0,5\n", "weights_col": "w"}, False),
        ({"anno_file": "rs2 A x 9 3\nrs1 A x 9 0.5\n", "weights_col": 5}, False),
    ],
)
def test_weights_follow_their_variants(tmp_path, options, multiply):
    plan = Planned(tmp_path, **options).plan
    assert (plan.weights.tolist(), plan.multiply_weights) == ([0.5, 3], multiply)


def test_weights_are_used_only_when_meant(tmp_path):
    planned = Planned(tmp_path, sets="set variant weight label\nA rs1 heavy x\n")
    assert (planned.plan.weights, planned.plan.masks) == (None, {})
    assert "not used without --weights-col weight" in planned.log()
    assert Planned(tmp_path, sets="A var rs1\nA weight 2\n", weights_col="none").plan.weights is None


def test_regenie_files(tmp_path):
    planned = Planned(
        tmp_path,
        set_list="A 1 100 rs1,rs2,rs3,rs4,rs99\nB 2 100 rs7\n",
        anno_file="rs1 A lof\nrs1 A cadd\nrs2 A missense\nrs4 A syn\nrs5 A lof\nrs7,B,lof\nrs8 C lof\n",
        mask_def="M1 lof\nM2 cadd,missense\nM3 NULL\n",
        aaf_file="rs1 0.997 0\nrs2 0.01 0\n2:100:G:A 0 1\n",
    )
    assert planned.sets() == {"A": "rs1 rs2 rs3", "B": "rs7"}
    assert [planned.sets(mask)["A"] for mask in planned.plan.masks] == ["rs1", "rs1 rs2", "rs3"]
    np.testing.assert_array_equal(planned.plan.frequencies, [0.003, 0.01, np.nan, 0])
    assert "marks singletons is not used" in planned.log()
    assert planned.dropped() == [
        ("C", "C", "not_in_set_list"),
        ("rs4", "A", "in_no_mask"),
        ("rs5", "A", "not_in_set_list"),
        ("rs99", "A", "not_in_genotypes"),
    ]


def test_regenie_domains_are_sets_too(tmp_path):
    planned = Planned(tmp_path, anno_file="rs1 A N lof\nrs2 A C lof\nrs3 A C syn\n", masks="lof")
    assert planned.sets() == {"A": "rs1 rs2", "A.N": "rs1", "A.C": "rs2"}


@pytest.mark.parametrize(
    "masks",
    ["one=lof,two=lof+missense", ["one=lof", "two=missense;lof"], {"one": "lof", "two": ["lof", "missense"]}],
)
def test_a_variant_with_several_labels_counts_once(tmp_path, masks):
    table = "set variant label\nA rs2 missense\nA rs1 missense\nA 1:100:A:G lof\nA rs3 syn&lof\nA rs4 NA\n"
    planned = Planned(tmp_path, sets=table, masks=masks)
    assert (planned.sets("one"), planned.sets("two")) == ({"A": "rs1 rs3"}, {"A": "rs1 rs2 rs3"})
    assert planned.dropped() == [("1:100:A:G", "A", "listed_twice"), ("rs4", "A", "in_no_mask")]


def test_the_label_all_and_a_misspelt_one(tmp_path):
    planned = Planned(tmp_path, sets=FORMATS["SAIGE"], masks="all,lof:LoF")
    assert planned.sets("all") == SETS
    assert (
        "only in case are not in it: 'LOF'"
        in Planned(tmp_path, sets="rs1 A lof\nrs2 A LOF\n", masks="lof").log()
    )
    assert "Mask lof:LoF: no variant has 'LoF'; the labels are 'lof', 'syn'" in planned.log()


def test_excluded_variants_keep_the_readers_reason(tmp_path):
    keys = ["1:100:A:G", "1:200:A:G", "1:200:A:G", "1:300:A:G", "1:300:A:G"]
    catalog = catalog_of(keys, ["a", "b", "c", "d", "."], excluded=["failed_filter", "", "low", "", ""])
    planned = Planned(tmp_path, catalog, sets="A a\nA 1:200:A:G\nA 1:300:A:G\n")
    assert planned.sets() == {"A": "b"}
    assert {("a", "A", "failed_filter"), ("1:300:A:G", "A", "ambiguous")} <= set(planned.dropped())
    planned = Planned(tmp_path, catalog, sets="1 0 999 A\n")
    assert planned.sets() == {"A": "b"}
    assert [reason for _, _, reason in planned.dropped()] == [
        "ambiguous",
        "failed_filter",
        "low",
        "ambiguous",
    ]


def test_pathways_are_unions_of_genes(tmp_path):
    planned = Planned(
        tmp_path,
        sets="A var rs1 rs2 rs9\nA anno lof syn lof\nB var rs7 rs2\nB anno syn lof\nC var rs3\nC anno lof\n",
        pathways="first one\thttp://x\tB\tA\tZ\t\nsecond\t\tA\nthird\tna\tZ\n",
        masks="lof,syn",
    )
    assert planned.sets() == {"first one": "rs1 rs2 rs7", "second": "rs1 rs2", "third": ""}
    assert planned.sets("lof") == {"first one": "rs1 rs2", "second": "rs1", "third": ""}
    assert planned.sets("syn")["first one"] == "rs2 rs7"
    assert planned.dropped() == [
        ("C", "C", "in_no_pathway"),
        ("Z", "first one", "not_in_sets"),
        ("Z", "third", "not_in_sets"),
        ("rs9", "A", "not_in_genotypes"),
    ]


@pytest.mark.parametrize(("window", "size", "step"), [(100, 100, 50), ("0.3kb,70", 300, 70), ("7,7", 7, 7)])
def test_windows_match_a_plain_loop(tmp_path, window, size, step):
    rng = np.random.default_rng(size)
    places = sorted({(chrom, int(pos)) for chrom in "1X" for pos in [1, *rng.integers(1, 900, 40)]})
    planned = Planned(tmp_path, catalog_of([f"{c}:{p}:A:G" for c, p in places]), window=window)
    expected = {
        f"{chrom}:{start + 1}-{start + size}": " ".join(
            f"{c}:{p}:A:G" for c, p in places if c == chrom and start < p <= start + size
        )
        for chrom in "1X"
        for start in range(0, 900, step)
    }
    assert planned.sets() == {name: held for name, held in expected.items() if held}
    assert planned.listing.wanted() is None


def test_windows_within_sets_and_flanks(tmp_path):
    planned = Planned(tmp_path, sets=FORMATS["SKAT"], window="200,200")
    assert planned.sets() == {"A:1:1-200": "rs1 rs2", "A:1:201-400": "rs4", "B:2:1-200": "rs7"}
    bed = "1 299 300 plus 0 +\n1 299 300 minus 0 -\n"
    planned = Planned(tmp_path, sets=bed, flank="200,100")
    assert planned.sets() == {"plus": "rs1 rs2 rs3 rs4", "minus": "rs2 rs3 rs4 rs5"}
    assert planned.listing.wanted().spans.to_numpy().tolist() == [["1", 99, 400], ["1", 199, 500]]
    assert Planned(tmp_path, sets="chr2 0 150\n").sets() == {"2:1-150": "rs7"}


@pytest.mark.parametrize("seed", range(5))
def test_listed_is_used_plus_dropped_in_any_order(tmp_path, seed):
    rng = np.random.default_rng(seed)
    number = rng.integers(1, 12, 60)
    table = pd.DataFrame({"set": rng.choice(list("ABCD"), 60), "variant": [f"rs{n}" for n in number]})
    table = table.assign(label=rng.choice(list("xyz"), 60), w=np.where(number == 3, np.nan, number % 5))
    first, second = (
        Planned(tmp_path, sets=rows, masks="x,x+y", weights_col="w") for rows in (table, table[::-1])
    )
    assert len(first.plan.variants) + len(first.dropped()) == len(table)
    assert (first.sets("x"), first.dropped()) == (second.sets("x"), second.dropped())
    usable = table[table.variant.isin(CATALOG.variants.id) & (table.w > 0) & (table.label != "z")]
    for name, held in first.sets("x+y").items():
        assert held.split() == sorted(set(usable.variant[usable.set == name]))


def test_a_set_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(members, "LARGEST_SET", 2)
    with pytest.raises(fst.InputError, match="may have 2 variants, but 'A' has up to 3"):
        Planned(tmp_path, sets=FORMATS["SKAT"])
    assert len(Planned(tmp_path, sets=FORMATS["SKAT"], window="200,200").plan.sets) == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "give the sets"),
        ({"sets": "\n"}, "is empty"),
        ({"sets": "snp1 A lof\n"}, "cannot tell the format.*--anno-file"),
        ({"sets": ("x.gmt", "P\tna\tA\n")}, "--pathways"),
        ({"sets": "A var rs1 rs2\nA anno lof\n"}, "line 2: expected as many entries"),
        ({"sets": "A var rs1\nA anno lof\nB var rs2\n"}, "line 3: expected one anno line"),
        ({"sets": "A var rs1\nB anno lof\n"}, "line 2: expected the set's var line"),
        ({"sets": "A var rs1\nA anno x\nA weight heavy\n"}, "'heavy' in column 'weight', line 3"),
        ({"sets": "A var rs1\nA weight -1\n"}, "negative weight"),
        ({"sets": "A var rs1 1:100:A:G\nA weight 1 2\n"}, "two weights in 'A', 1 and 2"),
        ({"sets": "A 1:100_A/G;1 1:200_A/G\n"}, "line 1: expected a ;weight"),
        ({"sets": "A 1 100 A G 1\nA 1 200 A G 1\nA 1 300\n"}, "line 3: expected set, chromosome"),
        ({"sets": "A rs1\nA rs2\nA\n"}, "line 3: expected a set and a variant"),
        ({"sets": "A rs1\n", "weight_file": "rs1 1\nrs1 2\n"}, "two different values"),
        ({"sets": "A rs1\n", "aaf_file": "rs1 5\n"}, "not between 0 and 1"),
        ({"sets": "A rs1\n", "aaf_file": "other 0.1\n"}, "no variant of --aaf-file"),
        ({"sets": "A rs1\n", "masks": "lof"}, "these sets have no labels"),
        ({"sets": "A rs1\n", "masks": "M=x,M=y"}, "defined twice"),
        ({"sets": "A rs1\n", "mask_def": "M1\n"}, "line 1: expected a mask's name"),
        ({"sets": "A rs1\n", "flank": 5}, "--flank needs"),
        ({"sets": "A rs1\n", "promoter": 5}, "--promoter needs"),
        ({"sets": "A rs1\n", "weights_col": 3}, "--weights-col needs"),
        ({"sets": "A rs1\n", "pathways": "P\tna\t7157\n"}, "no gene of .*'7157'.*'A'"),
        ({"sets": "A rs1\n", "pathways": "P na A\n"}, "separated by tabs"),
        ({"sets": "1 100 100 A\n"}, "line 1 does not end after its start"),
        ({"sets": "1 0 100 A\n1 200 300\n"}, "line 2: expected"),
        ({"sets": "9 0 100 A\n"}, "no region of the sets .* genome build"),
        ({"anno_file": "rs1 A lof 0.5\n"}, "--weights-col 4"),
        ({"anno_file": "rs1 A lof\nrs2 A\n"}, "line 2: expected 3 fields"),
        ({"anno_file": "rs1 A x 1\nrs1 A y 2\n", "set_list": "A 1 1 rs1\n", "weights_col": 4}, "two weights"),
        ({"anno_file": "rs1 B lof\n", "set_list": "A 1 1 rs1\n"}, "no variant has the same name and set"),
        ({"window": "2,000"}, "one or two lengths"),
        ({"window": "100,200"}, "the step of --window"),
    ],
)
def test_bad_sets_name_the_cause(tmp_path, options, message):
    with pytest.raises(fst.InputError, match=message):
        Planned(tmp_path, **options)


def test_a_scan_from_regenie_files_or_regions(tmp_path, study, clean):
    arguments = study.write(tmp_path) | {"sets": None}
    anno, bed = tmp_path / "anno.txt", tmp_path / "genes.bed"
    study.sets.assign(label="x")[["variant", "set", "label"]].to_csv(anno, sep=" ", header=False, index=False)
    bed.write_text("chr1\t99\t210\tA\nchr2\t0\t999\tB\nchrX\t0\t999\tC\n")
    assert_same(fst.scan(**arguments, anno_file=anno), clean)
    assert_same(fst.scan(**arguments | {"sets": bed}), clean)


@pytest.mark.parametrize("pattern", ["chr#.txt", "chr{2,10}.txt", "chr{2..2,10}.tx*"])
def test_sets_take_the_patterns_of_genotypes(tmp_path, pattern):
    for name, text in {"10": "A var rs1 rs2 rs4\n", "2": "B var rs7\n", "_all": "C var rs3\n"}.items():
        (tmp_path / f"chr{name}.txt").write_text(text)
    assert Planned(tmp_path, sets=tmp_path / pattern).sets() == SETS
    assert [path.name for path in SetOptions(sets=tmp_path / pattern).paths()] == ["chr2.txt", "chr10.txt"]
    with pytest.raises(fst.InputError, match="chr3.txt"):
        Planned(tmp_path, sets=tmp_path / "chr{2..3}.txt")


@pytest.mark.parametrize("alleles", [{"allele": [1, 2]}, {}], ids=["one record", "split"])
@pytest.mark.parametrize("name", ["chr1_5_A_C", "1_5_A_C;1_5_A_T", "1:905:A:C"])
def test_an_id_that_spells_one_allele_does_not_label_the_others(tmp_path, name, alleles):
    catalog, first = catalog_of(["1:5:A:C", "1:5:A:T"], [name] * 2, **alleles), name.partition(";")[0]
    options = {"anno_file": f"{first} A lof\n1:5:A:T A syn\n", "masks": "lof,syn"}
    planned = Planned(tmp_path, catalog, **options)
    assert [mask.tolist() for mask in planned.plan.masks.values()] == [[True, False], [False, True]]
    assert not planned.dropped()


@pytest.mark.parametrize(
    ("name", "members"), [("1:5:AT:A", [0]), ("1_5_AT_A;1_5_A_AT", [0, 1]), ("rs1", [0, 1])]
)
def test_an_id_of_a_deletion_is_not_the_insertion_too(tmp_path, name, members):
    catalog = catalog_of(["1:5:AT:A", "1:5:AT:ATT"], [name] * 2, allele=[1, 2])
    assert Planned(tmp_path, catalog, set_list=f"A 1 5 {name}\n").plan.variants.tolist() == members


def test_ids_joined_by_semicolons_are_not_taken_for_weights(tmp_path):
    ids = ["1_5_A_C;1_5_A_T", "1:7:G:T;esv12"]
    planned = Planned(tmp_path, catalog_of(["1:5:A:C", "1:7:G:T"], ids), set_list=f"A 1 5 {','.join(ids)}\n")
    assert planned.sets() == {"A": " ".join(ids)}
    assert planned.plan.weights is None


@pytest.mark.parametrize("weights", ["rs1,0.5\nrs2,3\n", "rs1;0,5\nrs2;3\n", '"rs1" 0.5\n"rs2" 3\n'])
def test_files_without_a_header_may_come_from_a_spreadsheet(tmp_path, weights):
    planned = Planned(
        tmp_path,
        anno_file="rs1,A,lof\n1.0:200:A:G,A,syn\n",
        mask_def='M1,lof\nM2,"lof,syn"\n',
        weight_file=weights,
    )
    assert (planned.sets("M1"), planned.sets("M2")) == ({"A": "rs1"}, {"A": "rs1 rs2"})
    assert planned.plan.weights.tolist() == [0.5, 3]
