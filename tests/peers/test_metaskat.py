"""Agreement of the meta-analysis with MetaSKAT 0.90, which is a reference for p above 1e-4."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fst
from tests.peers.meta_cases import case

STORED = pd.read_csv(Path(__file__).with_name("metaskat.tsv"), sep="\t")
EFFECTS = {"common": {}, "study": {"effects": "study"}, "groups": {"groups": "a,b,a"}}
# MetaSKAT approximates SKAT-O. Where we differ most, it has 0.00563, we 0.00653, and a simulation 0.00657.
TOLERANCES = {"burden": 1e-6, "skat": 1e-4, "skato": 0.17}


@pytest.mark.parametrize("index", STORED.case.unique())
def test_p_values_agree(index, tmp_path):
    consortium = case(index, tmp_path)
    files = consortium.summarize(trait="LDL")
    for effects, theirs in STORED[STORED.case == index].groupby("effects"):
        ours = fst.meta_analyze(files, consortium.sets, max_maf=0.5, **EFFECTS[effects])
        for test, tolerance in TOLERANCES.items():
            assert (theirs[test] > 1e-4).all()
            np.testing.assert_allclose(ours[f"p_{test}"], theirs[test], rtol=tolerance)
