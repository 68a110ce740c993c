"""Score files with missing traits, and as a spreadsheet saves them."""

import re

import numpy as np
import pandas as pd
import pytest

import fst
from tests.meta.score_files import keyed_sets, write_scores
from tests.meta.studies import Consortium


@pytest.fixture
def study(tmp_path):
    consortium = Consortium(tmp_path, [1200], missing=0)
    member, sets = consortium.members[0], keyed_sets(consortium)
    path, _ = write_scores(tmp_path / "s", member, "T2D", layout="rvtests", model="logistic")
    return path, member.pheno.T2D.to_numpy(float), lambda: fst.meta_analyze(path, sets)


def summary_line(name, y):
    figures = (*np.quantile(y, [0, 0.25, 0.5, 0.75, 1]), y.mean(), y.var(ddof=1))
    return "\t".join([f"##{name}", *(f"{value:g}" for value in figures)])


@pytest.mark.parametrize(("code", "count"), [(-9, 40), (-9, 600), (0, 40), (0, 600)])
@pytest.mark.parametrize("analysed_line", [False, True])
def test_rvtests_header_counts_those_without_the_trait(study, code, count, analysed_line):
    path, y, run = study
    expected, stated = run(), np.append(y + 1, [code] * count)
    lines = [summary_line("Trait", stated), *[summary_line("AnalyzedTrait", y)] * analysed_line]
    text = re.sub("##Trait\t.*", "\n".join(lines), path.read_text())
    path.write_text(text.replace("Samples=1200", f"Samples={len(stated)}"))
    pd.testing.assert_frame_equal(run(), expected, rtol=1e-5)
    assert set(expected.n) == {1200}


@pytest.mark.parametrize(("separator", "encoding"), [("\t", "utf-16"), (",", "cp1252"), (";", "utf-8-sig")])
def test_a_score_file_saved_by_a_spreadsheet_with_a_stray_quote(study, separator, encoding):
    path, _, run = study
    expected, lines = run(), path.read_text().splitlines()
    lines[10] = lines[10].rpartition("\t")[0] + '\t"é'
    text = "\r\n".join([*lines, ""]).replace("\t", separator)
    if separator == ";":
        text = text.replace(".", ",").replace(";1200;", ";1.200;")
    path.write_bytes(text.encode(encoding))
    pd.testing.assert_frame_equal(run(), expected)
