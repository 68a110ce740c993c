"""Agreement with R's SKAT 2.2.5 and STAAR 0.9.8, which are references for p above 1e-4."""

from pathlib import Path

import pandas as pd
import pytest

import fst
from tests.helpers import TEXTBOOK
from tests.peers.cases import case

STORED = pd.read_csv(Path(__file__).with_name("values.tsv"), sep="\t", index_col="case")
TOLERANCES = {"burden": 1e-6, "skat": 1e-3, "skato": 0.15, "acatv": 0.1, "staar": 0.1}


@pytest.mark.parametrize("index", STORED.index)
def test_p_values_agree(index):
    y, x, g, phred = case(index)
    ours = fst.run_tests(
        fst.fit_null(y, x, **TEXTBOOK).score(g), scores=phred, phred=True, tests=list(TOLERANCES)
    ).p
    for test, tolerance in TOLERANCES.items():
        assert STORED[test][index] > 1e-4
        assert ours[test] == pytest.approx(STORED[test][index], rel=tolerance)
