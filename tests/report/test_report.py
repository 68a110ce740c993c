import base64
import html
import logging
import re
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy import stats

import fst
from fst.report import automatic
from fst.report.canvas import encoded
from fst.report.html import p_text
from fst.report.qq import inflation, null_band
from tests.report.runs import made_up, write


def rows(page, section):
    """The cells' texts, for each row of a section's tables."""
    body = re.search(f'<section id="{section}">(.*?)</section>', page, re.DOTALL)[1]
    cells = (re.findall("<td.*?>(.*?)</td>", row, re.DOTALL) for row in body.split("<tr"))
    return [[html.unescape(re.sub("<.*?>", "", cell)).strip() for cell in row] for row in cells if row]


def points(figure):
    lines = [line for line in figure.axes[0].lines if line.get_marker() == "o"]
    return np.concatenate([line.get_xydata() for line in lines])


def test_the_band_holds_95_percent_of_sorted_null_p_values():
    draws = -np.log10(np.sort(np.random.default_rng(0).random((20_000, 50))))
    expected, upper, lower = null_band(50)
    for place in (0, -1):
        inside = (lower[place] < draws[:, place]) & (draws[:, place] < upper[place])
        assert inside.mean() == pytest.approx(0.95, abs=0.005)
    assert expected[[0, -1]] == pytest.approx(-np.log10([1 / 51, 50 / 51]))


@pytest.mark.parametrize("at", [0.5, 0.05])
def test_lambda_is_the_factor_by_which_chi_squares_are_inflated(at):
    inflated = 1.3 * stats.chi2.ppf(np.linspace(0, 1, 10_001)[1:-1], 1)
    assert inflation(-np.log10(stats.chi2.sf(inflated, 1)), at) == pytest.approx(1.3, rel=2e-3)


def test_p_values_are_written_from_their_logarithms():
    values = [0, 1.30103, 5.60206, 7.00001, 811.5086, np.nan]
    assert list(map(p_text, values)) == ["1.0", "0.050", "2.5e-6", "1.0e-7", "3.1e-812", "\N{EN DASH}"]


def test_only_combined_rows_are_plotted_and_counted_however_small_p_is(tmp_path):
    table = made_up(traits=["LDL"], masks=["lof", "missense", "cauchy"])
    table.loc[[3, 5, 9], "mlog10p_fst_cauchy"] = [812, 811.5086, 9]  # the last is a mask's alone
    report = fst.make_report(write(table, tmp_path / "run"))
    combined = table[table["mask"] == "cauchy"].mlog10p_fst_cauchy.to_numpy()
    drawn = points(report.figures["LDL.manhattan"])
    assert drawn[np.argsort(drawn[:, 0]), 1] == pytest.approx(combined)
    assert points(report.figures["LDL.weighting"])[:, 1].max() == pytest.approx(811.5086)
    name, _, tested, median, _, significant, gained, best, p = rows(report.html, "traits")[0]
    assert (name, tested, significant, gained, best, p) == ("LDL", "300", "1", "1", "G1", "3.1e-812")
    assert float(median) == pytest.approx(np.median(stats.chi2.isf(10**-combined, 1)) / 0.4549, abs=0.006)
    assert "best mask, <b>lof</b>" in report.html


def test_files_and_memory_give_one_page_with_the_details_of_the_best_mask(meta_run, tmp_path):
    prefix, results = meta_run
    report = fst.make_report(prefix, most_hits=1)
    assert prefix.with_suffix(".html").read_text(encoding="utf-8") == report.html
    twin = fst.make_report(results, out=tmp_path / "meta.html", most_hits=1)
    assert all(rows(twin.html, part) == rows(report.html, part) for part in ("top-sets", "hits", "left-out"))

    best = results.table[results.table["mask"] != "cauchy"].nsmallest(1, "p")[["set", "trait", "mask"]]
    studies, variants, scores = (
        best.merge(t) for t in (results.studies, results.hit_variants, results.hit_scores)
    )
    name = f"{best.trait.item()}.S0"
    boxes = report.figures[f"{name}.forest"].axes[0].collections[1].get_offsets()
    assert boxes[:, 0].tolist() == pytest.approx(studies.beta.tolist())
    marks = np.concatenate(
        [c.get_offsets().data for c in report.figures[f"{name}.variants"].axes[0].collections]
    )
    assert marks[np.argsort(marks[:, 0])] == pytest.approx(variants[["pos", "mlog10p"]].to_numpy(float))
    assert sorted(points(report.figures[f"{name}.scores"])[:, 0]) == pytest.approx(
        sorted(scores.mlog10p_skat)
    )
    counts = {(kind, reason): int(count) for kind, reason, count, _ in rows(report.html, "left-out")}
    assert counts == {
        (kind.replace("_", " "), reason.replace("_", " ")): count
        for (kind, reason), count in results.dropped.groupby(["kind", "reason"]).size().items()
    }


def test_known_sets_are_told_apart_by_the_test_that_finds_them(tmp_path):
    table = made_up(traits=["LDL"])
    table.loc[:3, ["mlog10p_fst_cauchy", "mlog10p_skato"]] = [[9, 8], [8, 3], [5, 7], [2, 2]]
    known = ["G0", "G1", "G2", "G3", "G3", "other"]
    page = fst.make_report(write(table, tmp_path / "run"), known=known, note="Planted <b>.").html
    assert [(row[0], row[-1]) for row in rows(page, "known")] == [
        ("G0", "both"),
        ("G1", "only with scores"),
        ("G2", "only without scores"),
        ("G3", "missed"),
        ("other", "not tested"),
    ]
    assert "Planted &lt;b&gt;." in page


def test_names_stay_text_in_figures_and_make_safe_distinct_files(tmp_path):
    table = made_up(sets=3, traits=["../$x^$", "..\\$X^$"])
    table["set"] = table.set.replace({"G0": "=$\\bad{$<&\x01", "G1": "NA", "G2": "基因"})
    table.loc[[0, 2, 4], "mlog10p_fst_cauchy"] = [8, 9, 10]
    report = fst.make_report(write(table, tmp_path / "run"), figures=tmp_path / "figures")
    first = base64.b64decode(re.search('base64,(.*?)"', report.html)[1])
    texts = set(ElementTree.fromstring(first).itertext())
    assert {"=$\\bad{$<& ", "NA", "基因", "../$x^$: FST-Cauchy by position"} <= texts
    files = list((tmp_path / "figures").iterdir())
    assert len({path.name.lower() for path in files}) == 16
    assert all(path.read_bytes().startswith(b"\x89PNG") for path in files if path.suffix == ".png")
    assert encoded(next(iter(report.figures.values())), "svg") == first


def test_a_run_without_a_tested_set_still_has_a_page(tmp_path):
    table = made_up(sets=2).assign(
        status="no_variants", chrom=None, mlog10p_skato=np.nan, mlog10p_fst_cauchy=np.nan
    )
    page = fst.make_report(write(table, tmp_path / "run")).html
    assert rows(page, "left-out") == [["set, for a trait", "no variants", "4", ""]]


def test_bad_input_is_named(tmp_path):
    with pytest.raises(fst.InputError, match="there is no .*run.tsv"):
        fst.make_report(tmp_path / "run")
    prefix = write(made_up(sets=2), tmp_path / "run")
    with pytest.raises(fst.InputError, match="must end in .html"):
        fst.make_report(prefix, out=tmp_path / "run.tsv")
    with pytest.raises(fst.InputError, match="threshold"):
        fst.make_report(prefix, threshold=5)
    (tmp_path / "other.tsv").write_text("a\tb\n1\t2\n")
    with pytest.raises(fst.InputError, match="set trait mask status p"):
        fst.make_report(tmp_path / "other")


def test_a_run_writes_its_page_if_that_is_cheap_and_never_leaves_an_old_one(
    tmp_path, study, monkeypatch, caplog
):
    arguments, page = study.write(tmp_path) | {"out": tmp_path / "my run"}, tmp_path / "my run.html"
    caplog.set_level(logging.INFO, "fst")
    for seconds, report, written in [
        (0, None, True),
        (1e6, None, False),
        (1e6, True, True),
        (0, False, False),
    ]:
        monkeypatch.setattr(automatic, "expected_seconds", lambda table, seconds=seconds: seconds)
        fst.scan(**arguments, report=report)
        assert page.exists() == written
    assert caplog.text.count(f"run: fst report '{tmp_path}/my run'") == 1
    fst.scan(**arguments, report=True, chunk="1/2")
    assert not list(tmp_path.glob("*.html"))

    monkeypatch.setattr("fst.report.build.page", None)
    (tmp_path / "my run.tsv").unlink()
    assert len(fst.scan(**arguments, report=True)) == 3
    assert (tmp_path / "my run.tsv").exists() and not page.exists() and "not the report" in caplog.text


def test_hits_follow_the_runs_own_limit(tmp_path, study):
    results = fst.scan(**study.write(tmp_path), hits=1, max_maf="0.01,0.05", collapse_mac=3, full=True)
    assert {f"LDL.{name}.variants" for name in "ABC"} <= set(fst.make_report(results).figures)


def test_the_command_needs_only_the_main_table(meta_run, tmp_path):
    shutil.copy(meta_run[0].with_suffix(".tsv"), tmp_path / "old.tsv")
    subprocess.run([sys.executable, "-m", "fst", "report", tmp_path / "old"], check=True)
    page = (tmp_path / "old.html").read_text(encoding="utf-8")
    assert rows(page, "top-sets")[0][0] == "S0" and "was not found" in page
