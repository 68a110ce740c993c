import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import fst
from fst.loci.classes import cutoffs
from tests.helpers import write_table

GWAS = pd.DataFrame(
    [
        ("10", 5000, "rs1", "A", "G", 1e-9),
        ("2", 1000, "rs2", "C", "T", 1e-8),
        ("2", 400_000, "rs3", "A", "C", 1e-20),
        ("2", 410_000, "rs4", "G", "T", 0.2),
        ("2", 900_001, "rs5", "G", "A", 2e-8),
        ("X", 77, "rs6", "T", "A", 6e-8),
    ],
    columns=["chrom", "pos", "rsid", "ref", "alt", "p"],
)
SCORES = GWAS[["chrom", "pos", "ref", "alt"]].assign(
    joint_00=0.95, conserved=[0.1, 0.92, 0.2, 1, np.nan, 1], regulatory=[0.9, 0.99, 0.3, 1, 0.5, 1]
)
SITE = "chr" + GWAS.chrom + ":" + GWAS.pos.astype(str)
MLOG10P = -np.log10(GWAS.p)
COVARIATE = GWAS.assign(p=1e-50, TEST="age")


def named(table=GWAS, **names):
    return table.rename(columns=names)


FORMS = {
    "GLGC 2013": named(GWAS.drop(columns=["chrom", "pos"]), ref="A2", alt="A1", p="P-value").assign(
        SNP_hg18="chr1:1", SNP_hg19=SITE
    ),
    "GLGC 2021": named(pos="POS_b37", p="pvalue").assign(pvalue_neg_log10=MLOG10P),
    "GWAS Catalog": named(
        chrom="chromosome", pos="base_pair_location", ref="effect_allele", alt="other_allele", p="p_value"
    ),
    "GWAS Catalog's associations": pd.concat(
        [
            named(GWAS.drop(columns=["ref", "alt"]), chrom="CHR_ID", pos="CHR_POS", p="P-VALUE"),
            pd.DataFrame({"CHR_ID": ["1;1", ""], "CHR_POS": ["5;9", ""], "P-VALUE": 1e-9}),
        ]
    ),
    "regenie": named(
        GWAS.assign(p=MLOG10P, TEST="ADD"), pos="GENPOS", rsid="ID", ref="ALLELE0", alt="ALLELE1", p="LOG10P"
    ),
    "PLINK 2": named(pd.concat([GWAS.assign(TEST="ADD"), COVARIATE]), chrom="#CHROM", rsid="ID"),
    "PLINK 1": named(
        GWAS.drop(columns="ref").replace("X", "23"), chrom="CHR", pos="BP", rsid="SNP", alt="A1"
    ),
    "saved as floats": GWAS.assign(chrom=GWAS.chrom.replace("X", "23") + ".0", pos=GWAS.pos * 1.0),
    "BOLT-LMM": named(pos="BP", p="P_BOLT_LMM").assign(GENPOS=0.5),
    "METAL": pd.DataFrame(
        {
            "MarkerName": SITE,
            "Allele1": GWAS.alt.str.lower(),
            "Allele2": GWAS.ref.str.lower(),
            "log(P)": -MLOG10P,
        }
    ),
    "alleles in the name": pd.DataFrame({"variant": SITE + ":" + GWAS.ref + ":" + GWAS.alt, "pval": GWAS.p}),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_programs_table_gives_the_same_loci_and_classes(form, tmp_path):
    found = fst.prioritize(write_table(FORMS[form], tmp_path / "gwas.tsv.gz"), SCORES)
    assert found[["locus", "chrom", "pos", "is_lead", "classes"]].fillna("").to_numpy().tolist() == [
        [1, "2", 400_000, True, ""],
        [1, "2", 1000, False, "regulatory,conserved"],
        [2, "2", 900_001, True, ""],
        [3, "10", 5000, True, "regulatory"],
    ]
    assert found.p.tolist() == pytest.approx([1e-20, 1e-8, 2e-8, 1e-9], abs=0, rel=1e-6)


def test_loci_and_classes_agree_with_plain_loops():
    rng = np.random.default_rng(0)
    gwas = pd.DataFrame(
        {"chrom": rng.choice(["1", "2"], 3000), "pos": rng.choice(10**7, 3000, replace=False) + 1}
    )
    scores = gwas.assign(liver=rng.random(3000), raw=rng.normal(size=3000))
    gwas["p"] = rng.random(3000) ** 5
    found = fst.prioritize(gwas, scores, distance=100_000, full=True)
    loci = []
    for row in scores[gwas.p < 5e-8].sort_values(["chrom", "pos"]).itertuples():
        if not loci or loci[-1][-1].chrom != row.chrom or row.pos - loci[-1][-1].pos > 100_000:
            loci.append([])
        loci[-1].append(row)
    assert [sorted(pos) for _, pos in found.variants.groupby("locus").pos] == [
        [row.pos for row in rows] for rows in loci
    ]
    for name, limit in (("liver", 0.9), ("raw", np.sort(scores.raw)[2700])):
        own = found.classes[found.classes.score == name]
        assert own.n_in_class.tolist() == [sum(getattr(row, name) >= limit for row in rows) for rows in loci]
        assert own.top_value.tolist() == [max(getattr(row, name) for row in rows) for rows in loci]


def test_p_values_below_the_smallest_float_keep_their_order(tmp_path, caplog):
    gwas = GWAS.assign(p=["2e-900", "1e-400", "0", "NA", "0", "1"], beta=[1, 1, 50, 1, np.nan, 1], se=1)
    found = fst.prioritize(
        write_table(gwas, tmp_path / "gwas.tsv"), SCORES, out=tmp_path / "out", most_loci=0
    )
    from_z = -(stats.norm.logsf(50) + np.log(2)) / np.log(10)
    assert found.mlog10p.tolist() == pytest.approx([from_z, 400, 308, 900 - np.log10(2)])
    assert "\t2.000e-900\t" in (tmp_path / "out.tsv").read_text()
    assert "without a p-value, left out: 1." in caplog.text and "taken as 1e-308: 1." in caplog.text


def test_a_table_of_several_traits_or_odd_names_needs_an_option():
    both = named(p="P.value.LDL").assign(**{"P.value.TG": 1e-9})
    with pytest.raises(fst.InputError, match="'LDL', 'TG'; choose one with --trait"):
        fst.prioritize(both, SCORES)
    assert [len(fst.prioritize(both, SCORES, trait=trait)) for trait in ("ldl", "TG")] == [4, 6]
    assert len(fst.prioritize(named(p="chance", pos="where"), SCORES, columns="p=chance,pos=where")) == 4


@pytest.mark.parametrize(
    ("gwas", "options", "message"),
    [
        (GWAS.drop(columns=["chrom", "pos"]), {}, "has no positions"),
        (GWAS.assign(p=MLOG10P), {}, "not a p-value.*mlog10p=p"),
        (GWAS.assign(pos=GWAS.pos + 1), {}, "genome build"),
        (GWAS, {"trait": "LDL"}, "no p-values of 'LDL'"),
        (GWAS, {"tracks": "liver"}, "no score 'liver'"),
        (GWAS, {"columns": "beta"}, "ROLE=NAME"),
    ],
)
def test_bad_input_is_named(gwas, options, message):
    with pytest.raises(fst.InputError, match=message):
        fst.prioritize(gwas, SCORES, **options)


def test_a_gwas_without_a_significant_variant_gives_empty_tables(tmp_path):
    assert fst.prioritize(GWAS, SCORES, threshold=1e-30, out=tmp_path / "out").empty
    assert (tmp_path / "out.classes.tsv").read_text().count("\n") == 1


def test_the_figure_has_the_window_and_the_chosen_tracks():
    association, track = (
        fst.prioritize(GWAS, SCORES, tracks="regulatory", full=True).figures["locus1.rs3"].axes
    )
    assert sorted(x for line in association.lines[:3] for x in line.get_xdata()) == [0.001, 0.4, 0.41]
    assert track.get_title("left") == "regulatory"
    assert [line.get_ydata()[1] for line in track.lines[:3]] == [1, 0.3, 0.99]


def test_the_command_keeps_names_as_text_and_its_inputs_whole(tmp_path):
    gwas = write_table(GWAS.replace("rs2", "=<i>$a^$"), tmp_path / "gwas.tsv")
    scores = write_table(SCORES.rename(columns={"regulatory": "@<i>$b_$"}), tmp_path / "scores.tsv")
    command = [sys.executable, "-m", "fst", "prioritize", gwas, "--scores", scores, "--figures", tmp_path]
    subprocess.run([*command, "--out", tmp_path / "out"], check=True)
    cells = ((tmp_path / "out.tsv").read_text() + (tmp_path / "out.classes.tsv").read_text()).split()
    assert "'=<i>$a^$" in cells and not any(cell[0] in "=@" for cell in cells)
    assert "<i>" not in (tmp_path / "out.html").read_text(encoding="utf-8")
    assert "@&lt;i&gt;$b_$" in (tmp_path / "locus1.rs3.svg").read_text(encoding="utf-8")
    with pytest.raises(fst.InputError, match="would replace an input"):
        fst.prioritize(gwas, scores, out=tmp_path / "gwas")


def test_a_p_rounded_to_zero_is_as_small_as_its_effect_says():
    sites = pd.DataFrame({"chrom": "1", "pos": [100, 200, 300]})
    gwas = sites.assign(P=0.0, BETA=[4.5, 15, 20], SE=1)
    found = fst.prioritize(gwas, sites.assign(liver=0.5))
    assert found.pos.tolist() == [300, 200]


def test_a_score_that_is_mostly_tied_has_only_its_higher_values_in_class():
    scores = pd.DataFrame({"signal": np.repeat([-1.0, 0, 3], [20, 940, 40])})
    assert 0 < cutoffs(scores, pd.Series(True, scores.index), None, print).signal <= 3


@pytest.mark.parametrize("columns", [["chrom", "pos", "rsid"], ["chrom", "pos", "ref", "alt"], ["snp"]])
def test_a_gwas_without_hits_has_no_loci(tmp_path, columns):
    path = write_table(GWAS.assign(snp=SITE, p=0.3)[[*columns, "p"]], tmp_path / "gwas.tsv")
    assert fst.prioritize(path, SCORES, out=tmp_path / "out").empty
    assert "Loci: 0" in (tmp_path / "out.log").read_text()


def test_batches_without_hits_or_without_usable_rows_do_not_matter(tmp_path, monkeypatch):
    dull = pd.DataFrame({"chrom": "3", "pos": np.arange(1, 601), "p": [0.5] * 300 + [np.nan] * 300})
    table = pd.concat([dull.assign(rsid="rs0"), GWAS.drop(columns=["ref", "alt"]), dull.assign(chrom="4")])
    path = write_table(table, tmp_path / "gwas.tsv")
    expected = fst.prioritize(path, SCORES)
    monkeypatch.setattr("fst.io.gwas._BATCH_BYTES", 1000)
    pd.testing.assert_frame_equal(fst.prioritize(path, SCORES), expected)
    assert expected.variant.tolist() == ["rs3", "rs2", "rs5", "rs1"]
