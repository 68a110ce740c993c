import numpy as np
import pandas as pd
import pytest

import fst
from fst.io.bigwig import Positions

pybigtools = pytest.importorskip("pybigtools")


@pytest.fixture
def track(tmp_path):
    """Intervals of 30 bases, 100 apart, each holding its own number."""
    rows = [(chrom, 100 * k, 100 * k + 30, float(k)) for chrom in ("chr1", "chrX") for k in range(9000)]
    pybigtools.open(str(tmp_path / "x.bw"), "w").write({"chr1": 900_000, "chrX": 900_000}, iter(rows))
    return tmp_path / "x.bw"


@pytest.mark.parametrize("count", [20, 5000])
def test_values_are_those_of_the_interval_that_holds_the_base(track, count):
    rng = np.random.default_rng(count)
    pos = np.r_[0, 1, 30, 31, 100, 101, 900_000, 900_001, 10**11, rng.integers(1, 950_000, count)]
    chrom = np.r_[["1"] * 9, rng.choice(["1", "2", "X"], count)]
    covered = ((pos - 1) % 100 < 30) & (pos <= 900_000) & (chrom != "2")
    values = Positions(pd.DataFrame({"chrom": chrom, "pos": pos})).look_up(track)
    np.testing.assert_array_equal(values, np.where(covered, (pos - 1) // 100, np.nan))


def test_damaged_files_are_named(track, capfd):
    whole, positions = track.read_bytes(), Positions(pd.DataFrame({"chrom": ["1"], "pos": [5]}))
    for content in (whole[: len(whole) // 2], b"chr1\t0\t30\t1\n" * 9, b""):
        track.write_bytes(content)
        with pytest.raises(fst.InputError, match="x.bw is truncated, damaged"):
            positions.look_up(track)
    assert not capfd.readouterr().err


def test_a_damaged_block_is_refused(tmp_path):
    path, places = tmp_path / "x.bw", pd.DataFrame({"chrom": ["1"], "pos": [5]})
    pybigtools.open(str(path), "w").write({"1": 1000}, [("1", i, i + 1, i / 7) for i in range(200)])
    data = bytearray(path.read_bytes())
    first_block = int.from_bytes(data[16:24], "little") + 8
    data[first_block + 50 : first_block + 54] = b"oops"
    path.write_bytes(data)
    with pytest.raises(fst.InputError, match="damaged"):
        Positions(places).look_up(path)
