"""Wherever the room ends, there is one error that names the file, and earlier files stay as they were."""

import resource
from contextlib import contextmanager

import h5py
import numpy as np
import pyarrow as pa
import pytest

import fst
from scoring.outputs import write_blocks
from scoring.stored import write_model
from scoring.tables import Block

# HDF5 reports a failure while it closes a dataset as an exception that cannot be raised.
pytestmark = pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")

VALUES = np.random.default_rng(0).random((2, 2000))


@contextmanager
def room_for(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def model(path):
    write_model(path, "model", 1, {"names": ["a"]}, {"values": VALUES, "none": np.zeros(0)})


def scores(path):
    ids = pa.array([f"rs{k}" for k in range(VALUES.shape[1])])
    write_blocks(path, ["a", "b"], [Block(VALUES, {"variant": ids})] * 3)


@pytest.mark.parametrize(
    ("write", "name"),
    [(model, "m.h5"), *((scores, f"s.{end}") for end in ("h5", "tsv", "tsv.gz", "parquet"))],
)
def test_models_and_scores(tmp_path, write, name):
    write(path := tmp_path / name)
    whole = path.read_bytes()
    for size in np.linspace(0, len(whole) - 1, 12, dtype=int).tolist():
        with pytest.raises(OSError, match=f"^cannot write {path}: File too large"), room_for(size):
            write(path)
        assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == whole


def test_a_summary_that_does_not_fit_leaves_no_new_log(tmp_path, study, monkeypatch):
    files = study.write(tmp_path) | {"out": tmp_path / "out/study"}
    del files["scores"]
    fst.summarize(**files)
    before = {path: path.read_bytes() for path in (tmp_path / "out").iterdir()}
    close = h5py.File.close

    def close_without_room(file):
        with room_for(1000):
            close(file)

    with monkeypatch.context() as patch, pytest.raises(OSError, match=f"^cannot write {files['out']}.h5:"):
        patch.setattr(h5py.File, "close", close_without_room)
        fst.summarize(**files, command="again")
    assert all(path.read_bytes() == content for path, content in before.items())
    assert fst.summarize(**files).n.tolist() == [601]
    assert set((tmp_path / "out").iterdir()) == before.keys()
