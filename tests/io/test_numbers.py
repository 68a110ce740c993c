"""A column's numbers are read by one convention, or refused."""

import numpy as np
import pytest

import fst
from fst.io.table import Table


def column(path, cells, separator, other="x", size=None):
    lines = [f"id{separator}y{separator}other", *(f'P{separator}"{c}"{separator}"{other}"' for c in cells)]
    path.write_bytes("\n".join(lines).encode())
    tables = list(Table.batches(path, lambda names: "id" in names, {"id"}, "id", size=size))
    assert all(table.is_numeric("y") for table in tables)
    return np.concatenate([table.numbers("y") for table in tables])


@pytest.mark.parametrize("separator", ["\t", ",", ";"])
@pytest.mark.parametrize(
    ("group", "mark"),
    [(".", ","), (",", "."), (" ", ","), (" ", "."), ("\xa0", ","), ("\u202f", ","), ("'", "."), ("", ",")],
)
def test_every_convention_gives_the_numbers_back(tmp_path, separator, group, mark):
    rng = np.random.default_rng(0)
    for digits, scale in ((0, 900), (0, 3e6), (1, 900), (3, 900), (3, 2)):
        values = np.round(scale * rng.lognormal(size=300) * rng.choice([-1, 1, 1], 300), digits)
        cells = [f"{v:,.{digits}f}".translate({ord(","): group, ord("."): mark}) for v in values]
        for size in (None, 1500):
            found = column(tmp_path / "x", cells, separator, f"50{mark}5", size)
            np.testing.assert_array_equal(found, values)


@pytest.mark.parametrize(
    ("cells", "separator", "other", "expected"),
    [
        (["25.123", "31.400"], "\t", "x", [25.123, 31.4]),
        (["3.123", "2.400"], "\t", "50,5", [3123, 2400]),
        (["25.123", "31.400"], ";", "0.5", [25.123, 31.4]),
        (["25,123", "31,400"], ";", "x", [25.123, 31.4]),
        (["0.950", "1.220"], ";", "1,5", [0.95, 1.22]),
        (["950", "1.221"], "\t", "x", [950, 1.221]),
        (["950", "1.220.000", "1.220"], "\t", "x", [950, 1220000, 1220]),
        (["NA"] * 200 + ["950", "1.220"], ";", "1,5", [np.nan] * 200 + [950, 1220]),
        (["950"] * 200 + ["1.220"], "\t", "1,5", [950] * 200 + [1220]),
    ],
)
def test_the_column_decides_and_then_the_table(tmp_path, cells, separator, other, expected):
    np.testing.assert_array_equal(column(tmp_path / "x", cells, separator, other), expected)


@pytest.mark.parametrize(
    ("cells", "separator", "other", "message"),
    [
        (["950", "1.220"], ";", "x", "'1.220' in column 'y', data row 2, may have"),
        (["950", "1.220"], "\t", "x", "'1.220' .* may have"),
        (["950", "1.220"], "\t", "0.5", "'1.220' .* may have"),
        (["950", "1,220"], "\t", "x", "'1,220' .* may have"),
        (["950", "1,220"], ";", "x", "'1,220' .* may have"),
        (["1,5", "1.220"], ";", "1,5", "'1.220' .* may have"),
        (["1.5", "2,5"], ";", "x", "'2,5' .* has a decimal comma, but '1.5' has a decimal point"),
        (["1", "2", "12 34"], "\t", "x", "'12 34' .* is not a number"),
        (["1", "2", "1.22.0"], ";", "1,5", "'1.22.0' .* is not a number"),
    ],
)
def test_a_doubtful_number_is_named(tmp_path, cells, separator, other, message):
    with pytest.raises(fst.InputError, match=message):
        column(tmp_path / "x", cells, separator, other)
