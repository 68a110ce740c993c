"""A stopped run's file: damaged, discarded, or still in use."""

import sqlite3
import threading
from contextlib import closing

import pandas as pd
import pytest

import fst
from fst.scanning.journal import open_journal
from fst.scanning.one_set import SetJob


def foreign_database(journal):
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript("CREATE TABLE outcomes (other); INSERT INTO outcomes VALUES (1);")
        return database.serialize()


DAMAGE = {
    "text": lambda journal: b"not a database\n" * 100,
    "cut short": lambda journal: journal[:5000],
    "a page of zeros": lambda journal: journal[:-4096] + bytes(4096),
    "a changed schema": lambda journal: journal.replace(b"CREATE TABLE run", b"CREATE \xe4ABLE run"),
    "another database": foreign_database,
    "a changed result": lambda journal: journal.replace(b'"n": 601', b'"n": 602'),
    "a changed identity": lambda journal: journal.replace(b'{"the version', b"\0" * 13),
}


def stop_after_two_sets(monkeypatch, files, out):
    work = SetJob.__call__

    def interrupted(tester, variant_set):
        if variant_set.name == "C":
            raise KeyboardInterrupt
        return work(tester, variant_set)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(SetJob, "__call__", interrupted)
        fst.scan(**files, out=out, threads=1)


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_is_refused_until_it_is_discarded(tmp_path, study, clean, monkeypatch, damage):
    files, out, journal = study.write(tmp_path), tmp_path / "out", tmp_path / "out.unfinished"
    stop_after_two_sets(monkeypatch, files, out)
    journal.write_bytes(DAMAGE[damage](journal.read_bytes()))
    with pytest.raises(fst.InputError, match=r"out\.unfinished is damaged; give --no-resume"):
        fst.scan(**files, out=out)
    pd.testing.assert_frame_equal(fst.scan(**files, out=out, resume=False), clean)
    assert not list(tmp_path.glob("out.unfinished*"))


def test_no_resume_does_not_discard_a_run_that_is_going(tmp_path, study):
    path = tmp_path / "out.unfinished"
    with open_journal(path, {}, resume=True, restart="") as journal:
        journal.add(0, b"done")
        journal.save()
        with pytest.raises(fst.InputError, match="another run is writing"):
            fst.scan(**study.write(tmp_path), out=tmp_path / "out", resume=False)
        assert path.exists() and list(journal.outcomes()) == [b"done"]


def test_an_interrupted_run_does_not_wait_for_a_long_set(tmp_path, study, clean, monkeypatch):
    files, work = study.write(tmp_path), SetJob.__call__
    may_end, has_ended = threading.Event(), threading.Event()

    def first_is_long(tester, variant_set):
        if variant_set.name == "A":
            may_end.wait(60)
            has_ended.set()
        elif variant_set.name == "B":
            return work(tester, variant_set)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(SetJob, "__call__", first_is_long)
        fst.scan(**files, out=tmp_path / "out", threads=2)
    assert not has_ended.is_set()
    may_end.set()
    pd.testing.assert_frame_equal(fst.scan(**files, out=tmp_path / "out"), clean)
