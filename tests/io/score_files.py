"""Ways to make a small file of scores be read as a large one is."""

import pysam

from fst.cohort import scores as score_files
from fst.io.scores.tables import ScoreTable


def indexed(path, text, block=3000, **settings):
    """Small blocks, which end anywhere in a line, put every case of the bisection into a small file."""
    data = text.encode()
    with pysam.BGZFile(str(path), "wb") as file:
        for start in range(0, len(data), block):
            file.write(data[start : start + block])
            file.flush()
    pysam.tabix_index(str(path), force=True, **(settings or {"seq_col": 0, "start_col": 1, "end_col": 1}))
    return path


def stream_in_small_batches(monkeypatch, size):
    stream = ScoreTable._stream
    monkeypatch.setattr(score_files, "_MOST_BYTES_HELD", 0)
    monkeypatch.setattr(ScoreTable, "_stream", lambda self, columns, _=None: stream(self, columns, size))
