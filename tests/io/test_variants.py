import numpy as np
import pandas as pd
import pytest

import fst
from fst.cohort.scores import look_up_scores, read_score_table
from fst.io.variants import match_names, variant_table

RAW = pd.DataFrame(
    [
        ("chr1", 100, "A", "T"),
        ("chr1", 100, "A", "C"),
        ("chr1", 200, "A", "AT"),
        ("chr1", 200, "AT", "A"),
        ("23", 100, "GC", "G"),
    ]
)
VARIANTS = variant_table(RAW[0], RAW[1].to_numpy(), RAW[2], RAW[3]).assign(
    id=["rs1", "rs1", "ins", "del", "."]
)


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("ins", [2]),
        ("rs1", [0, 1]),
        ("1:100:A:T", [0]),
        ("chr1_100_a_c", [1]),
        ("CHR1:100_T/A", [0]),
        ("1-100-AG-TG", [0]),
        ("1:200:A:AT", [2]),
        ("1:200:AT:A", [3]),
        ("chrX:100:G:GC", [4]),
        ("1:100:A:G", []),
        ("2:100:A:T", []),
        ("rs9", []),
    ],
)
def test_names_find_their_variants(name, rows):
    assert match_names(pd.Series([name]), VARIANTS)[1].tolist() == rows


def scores_for(**columns):
    return look_up_scores(read_score_table(pd.DataFrame(columns)), VARIANTS, lambda message: None).values[0]


def test_each_way_of_keying_scores():
    nan = np.nan
    by_alleles = scores_for(
        chrom=[1, 1, 1], pos=[200, 100, 100], ref=["A", "C", "C"], alt=["AT", "A", "A"], z=[1, 2, nan]
    )
    np.testing.assert_array_equal(by_alleles, [nan, 2, 1, nan, nan])
    np.testing.assert_array_equal(scores_for(variant=["del", "X:100:GC:G"], z=[1, 2]), [nan, nan, nan, 1, 2])
    np.testing.assert_array_equal(scores_for(chr=["1"], pos=[200], gene=["G"], z=[1]), [nan, nan, 1, 1, nan])
    intervals = scores_for(chrom=["1", "1", "X"], start=[99, 100, 100], end=[100, 200, 125], z=[1, 2, 3])
    np.testing.assert_array_equal(intervals, [1, 1, 2, 2, nan])


def test_conflicting_scores_are_refused():
    with pytest.raises(fst.InputError, match="1:100:A:T more than one value of 'z'"):
        scores_for(chrom=[1, 1], start=[0, 50], end=[150, 120], z=[1, 2])


def test_a_score_column_without_a_name_is_reported():
    warnings, table = [], pd.DataFrame({"variant": ["ins"], "": [0.5], "z": [1.0]})
    assert look_up_scores(read_score_table(table), VARIANTS, warnings.append).names == ["z"]
    assert "without a name" in warnings[0]
