"""The score files that people download, as they are."""

import zipfile

import numpy as np
import pandas as pd
import pytest

import fst
from fst.cohort.scores import look_up_scores, read_score_table
from scoring.tables import open_columns
from tests.io.score_files import indexed, stream_in_small_batches
from tests.io.set_files import ANNOVAR, KNOWN, VEP_TAB, VEP_TEXT, catalog_of, vcf

NAN = np.nan


def scores_of(source, catalog, columns=()):
    found = look_up_scores(read_score_table(source, columns), catalog.variants, print)
    return pd.DataFrame(found.values.T, columns=found.names)


def assert_scores(found, **expected):
    pd.testing.assert_frame_equal(found, pd.DataFrame(expected), rtol=1e-12)


def saved(folder, text, name="x.txt"):
    (folder / name).write_text(text)
    return folder / name


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("text", [VEP_TAB, VEP_TEXT, ANNOVAR], ids=["VEP --tab", "VEP", "ANNOVAR"])
def test_the_tables_of_annotators(tmp_path, monkeypatch, text, streamed):
    if streamed:
        stream_in_small_batches(monkeypatch, 100)
    values = [0.1, 0.2, 0.3, 0.4, 0.5, NAN]
    assert_scores(scores_of(saved(tmp_path, text), KNOWN), SIFT=values, REVEL=values)


DBNSFP = """#chr pos(1-based) ref alt aaalt hg19_chr hg19_pos(1-based) hg18_pos(1-based) aapos \
Ensembl_transcriptid codonpos SIFT_pred REVEL_score MutPred_score GERP++_RS clinvar_id
1 1000 A G L 1 100 7 22;1 E1;E2 1;1 D;T 0.8;0.9 - -2.5 .
1 1010 A G L 1 1000 8 5 E1 2 T .;0.1 0.25 3 17
1 1010 A G M 1 1000 8 9 E3 2 T 0.3 - 3 17
1 1020 A G L . . . 7;8 E1;E2 3;3 .;. .;. - 1e-3 .
1 1030 A G L 2 300 9 -1 E1 1 D 1 0.5 . .
""".replace(" ", "\t")


@pytest.mark.parametrize("way", ["held", "stream", "index", "parquet"])
def test_dbnsfp(tmp_path, monkeypatch, way):
    path = indexed(tmp_path / "x.gz", DBNSFP) if way == "index" else saved(tmp_path, DBNSFP)
    if way == "stream":
        stream_in_small_batches(monkeypatch, 100)
    elif way == "parquet":
        pd.read_csv(path, sep="\t", na_values=".").to_parquet(path := tmp_path / "x.parquet")
    found = scores_of(path, catalog_of([f"1:{pos}:A:G" for pos in (1000, 1010, 1020, 1030)]))
    expected = {"REVEL_score": [0.9, 0.3, NAN, 1], "MutPred_score": [NAN, 0.25, NAN, 0.5]}
    assert_scores(found, **expected, **{"GERP++_RS": [-2.5, 3, 0.001, NAN]})
    if way != "index":
        older = catalog_of(["1:100:A:G", "1:1000:A:G", "2:300:A:G"])
        assert_scores(scores_of(path, older, ["REVEL_score"]), REVEL_score=[0.9, 0.3, 1])


REVEL = """chr,hg19_pos,grch38_pos,ref,alt,aaref,aaalt,REVEL,Ensembl_transcriptid
1,100,200,G,A,T,M,0.1,ENST1
1,100,200,G,A,T,S,0.2,ENST2;ENST3
1,150,.,G,A,T,M,0.3,ENST1
1,200,300,G,A,T,M,0.4,ENST1
"""


@pytest.mark.parametrize(
    ("positions", "values"), [((100, 150, 200), [0.2, 0.3, 0.4]), ((7, 200, 300), [NAN, 0.2, 0.4])]
)
def test_revel_is_matched_in_the_build_of_the_variants(tmp_path, positions, values):
    with zipfile.ZipFile(tmp_path / "revel.zip", "w") as archive:
        archive.writestr("revel_with_transcript_ids", REVEL)
    assert_scores(
        scores_of(tmp_path / "revel.zip", catalog_of([f"1:{p}:G:A" for p in positions])), REVEL=values
    )


def test_an_index_tells_the_build_and_a_tie_is_refused(tmp_path):
    catalog = catalog_of(["1:200:G:A"])
    with pytest.raises(fst.InputError, match="as many variants by 'hg19_pos' as by 'grch38_pos'"):
        scores_of(saved(tmp_path, REVEL), catalog)
    text = "#" + REVEL.replace("1,150,.,G,A,T,M,0.3,ENST1\n", "").replace(",", "\t")
    assert_scores(
        scores_of(indexed(tmp_path / "x.gz", text, seq_col=0, start_col=2, end_col=2), catalog), REVEL=[0.2]
    )


def test_the_files_of_a_pattern_share_one_build(tmp_path):
    saved(tmp_path, REVEL, "revel1.csv")
    saved(tmp_path, REVEL.replace("\n1,", "\n2,"), "revel2.csv")
    catalog = catalog_of(["1:100:G:A", "1:150:G:A", "2:300:G:A"])
    assert_scores(scores_of(tmp_path / "revel*.csv", catalog), REVEL=[0.2, 0.3, NAN])


def test_spliceai(tmp_path):
    form = "SpliceAIv1.3 annotation. Format: ALLELE|SYMBOL|DS_AG|DS_AL|DS_DG|DS_DL|DP_AG|DP_AL|DP_DG|DP_DL"
    entry = "{}|P|{}|0.00|0.00|{}|43|3|-26|3".format
    records = [
        (100, "A", "G,T", f"{entry('T', 0.01, 0.2)},{entry('G', 0.1, 0.05)}"),
        (200, "ACG", "A", entry("A", 0.3, 0)),
        (200, "ACG", "A", entry("A", 0.25, 0.02)),
        (300, "CA", "TG", "TG|P" + "|." * 8),
    ]
    path = saved(tmp_path, vcf("SpliceAI", form, *records), "x.vcf")
    assert_scores(scores_of(path, KNOWN), SpliceAI=[0.1, 0.2, 0.3, NAN, NAN, NAN])
    found = scores_of(path, KNOWN, ["D?_AG", "DS_DL"])
    assert_scores(found, DS_AG=[0.1, 0.01, 0.3, NAN, NAN, NAN], DS_DL=[0.05, 0.2, 0.02, NAN, NAN, NAN])


def test_verdicts_in_a_vcf_give_their_numbers(tmp_path):
    text = vcf(
        "CSQ", "Format: Allele|Consequence|SIFT", (100, "A", "G,T", "G|x|deleterious(0.01),T|x|tolerated(1)")
    )
    assert_scores(scores_of(saved(tmp_path, text, "x.vcf"), KNOWN, ["SIFT"]), SIFT=[0.01, 1, *[NAN] * 4])


@pytest.mark.parametrize(
    "name",
    [
        "hg18_pos",
        "GENPOS",
        "cDNApos",
        "Protein_position",
        "GeneID",
        "entrez",
        "HGNC_ID",
        "Unnamed: 0",
        "b37",
        "txStart",
        "OMIM",
        "exon_number",
        "snp_index",
        "pos_Mb",
    ],
)
def test_a_position_or_an_id_is_no_score(name):
    table = pd.DataFrame({"variant": ["G", "T"], name: [12, 40], "lifted": [1_200_000, 1_200_345]})
    scores = {"CD34_pos": [0.5, 0.25], "myeloid": [1, 0], "adipose": [3, 20]}
    assert list(scores_of(table.assign(**scores), KNOWN)) == list(scores)
    assert list(scores_of(table.assign(**scores), KNOWN, ["*"])) == list(scores)
    with pytest.raises(fst.InputError, match="no numeric column"):
        scores_of(table, KNOWN)


def test_row_numbers_and_sorted_positions_are_neither_scores_nor_features():
    rows = np.arange(30)
    table = pd.DataFrame({"variant": ["G", *(f"v{row}" for row in rows[1:])], "X": rows + 1})
    table = table.assign(lifted=10**7 + rows // 3, rank=rows + 1, count=rows // 2)
    assert list(scores_of(table, KNOWN)) == open_columns(table).numeric() == ["rank", "count"]
    assert list(scores_of(table, KNOWN, ["X"])) == ["X"]


def test_older_annovar_names_only_the_first_column_that_it_copies(tmp_path):
    found = scores_of(saved(tmp_path, ANNOVAR.replace("1\tOtherinfo5", "")), KNOWN)
    assert found.equals(scores_of(saved(tmp_path, ANNOVAR), KNOWN))


def test_spliceai_as_a_plugin_of_vep(tmp_path):
    text = "Location\tAllele\tSpliceAI_pred\n1:100\tG\tP|0.00|0.31|0.02|0.00|43|3|-26|3\n1:100\tT\t-\n"
    assert_scores(scores_of(saved(tmp_path, text), KNOWN), SpliceAI_pred=[0.31, *[NAN] * 5])


def test_a_vcf_is_known_under_any_name(tmp_path):
    path = saved(tmp_path, vcf("REVEL", "", (100, "A", "G", 0.5)), "variant_effect_output.txt")
    assert_scores(scores_of(path, KNOWN), REVEL=[0.5, *[NAN] * 5])


def test_a_stray_word_in_a_list_is_named(tmp_path):
    with pytest.raises(fst.InputError, match="'high' in column 'z', data row 2"):
        scores_of(saved(tmp_path, "variant\tz\nG\t0.1;0.2\nT\t0.3;high\n"), KNOWN)


@pytest.mark.parametrize(
    ("keys", "value"),
    [
        ({"chr": 1, "pos": 200, "ref": "A", "alt": "AT"}, NAN),
        ({"chr": 1, "pos": 200, "alt": "AT"}, NAN),
        ({"variant": "1:200:A:AT"}, NAN),
        ({"rsid": "rs1", "ref": "A", "alt": "AT"}, NAN),
        ({"chr": 1, "start": 199, "end": 200, "ref": "A", "alt": "AT"}, NAN),
        ({"chr": 1, "pos": 200, "a1": "A", "a2": "AT"}, 0.5),
    ],
)
def test_a_deletion_does_not_get_the_score_of_the_insertion(keys, value):
    table = pd.DataFrame([keys | {"z": 0.5}])
    for is_known in (True, False):
        found = scores_of(table, catalog_of(["1:200:AT:A"], ["rs1"], ref_known=is_known))
        assert_scores(found, z=[value if is_known else 0.5])
