import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from fst.io import parquet
from fst.io.table import Table


def batches(path, size):
    return Table.batches(path, lambda names: True, (), "", size=size)


@pytest.fixture(autouse=True)
def every_wide_file_in_strips(monkeypatch):
    monkeypatch.setattr(parquet, "_MOST_OPEN_BYTES", 0)


@pytest.mark.parametrize("group", [5, 37, 1000])
def test_strips_of_columns_give_the_files_rows(tmp_path, group):
    frame = pd.DataFrame(np.random.default_rng(0).random((100, 170))).rename(columns=str)
    frame = frame.mask(frame < 0.1).assign(
        id=list(map(str, range(100))), kind=pd.Categorical(["a", "b"] * 50)
    )
    frame.to_parquet(tmp_path / "x.parquet", row_group_size=group)
    read = pa.concat_tables(table.columns for table in batches(tmp_path / "x.parquet", 8 * 172 * 12))
    pd.testing.assert_frame_equal(read.to_pandas(), frame)


def test_a_wide_row_group_is_never_held_whole(tmp_path):
    values = np.random.default_rng(0).random((4000, 400))
    pd.DataFrame(values).rename(columns=str).to_parquet(tmp_path / "x.parquet")
    before = pa.total_allocated_bytes()
    held = [pa.total_allocated_bytes() - before for _ in batches(tmp_path / "x.parquet", 1 << 20)]
    assert len(held) > 10 and max(held) < values.nbytes / 3
