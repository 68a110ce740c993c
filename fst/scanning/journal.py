"""The finished jobs of a run, kept on disk so that a killed run can go on."""

import json
import sqlite3
import time
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from fst.errors import InputError
from fst.scanning.fingerprint import differences

JOURNAL_SUFFIX = ".unfinished"
_SAVE_EVERY = 0.2  # seconds
_WORTH_KEEPING = 60  # seconds of work; after bad input, less than this is not worth a leftover file
_CANNOT_WRITE = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN", "SQLITE_READONLY")


class Journal:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database, self._saved = database, time.monotonic()
        self._waiting: list[tuple[int, bytes, int]] = []

    def finished(self) -> set[int]:
        return {job for job, _ in self._checked()}

    def add(self, job: int, outcome: bytes) -> None:
        self._waiting.append((job, outcome, zlib.crc32(outcome, job)))
        if time.monotonic() - self._saved > _SAVE_EVERY:
            self.save()

    def save(self) -> None:
        waiting, self._waiting = self._waiting, []
        self._database.executemany("INSERT INTO outcomes VALUES (?, ?, ?)", waiting)
        self._database.commit()
        self._saved = time.monotonic()

    def outcomes(self) -> Iterator[bytes]:
        """In the order of the jobs."""
        return (outcome for _, outcome in self._checked())

    def _checked(self) -> Iterator[tuple[int, bytes]]:
        """SQLite notices damage to its own structure, but not to what it stores."""
        with _unreadable_as_damage():
            for job, outcome, checksum in self._database.execute("SELECT * FROM outcomes ORDER BY job"):
                if zlib.crc32(outcome, job) != checksum:
                    raise sqlite3.DatabaseError("wrong checksum")
                yield job, outcome


@contextmanager
def open_journal(
    path: Path | None, identity: dict[str, str], *, resume: bool, restart: str, keep: bool = False
) -> Iterator[Journal]:
    """The file is locked inside the block, and removed when that ends well, unless it is to `keep`.

    Without a path, nothing is kept. `restart` tells the user how to discard a stopped run.
    """
    started, spent = time.monotonic(), False
    try:
        if path and not resume and path.exists():
            _discard(path)
        with closing(sqlite3.connect(path or "", timeout=0)) as database:
            with _unreadable_as_damage():
                before = _begin(database, identity)
            if before is not None and (changed := differences(before, identity)):
                raise InputError(
                    f"{path} is from a stopped run that differed in {changed}; "
                    f"restore that to go on, or {restart} to start again"
                )
            journal = Journal(database)
            try:
                yield journal
                spent = not keep
            except InputError:
                spent = before is None and time.monotonic() - started < _WORTH_KEEPING
                raise
            finally:
                with suppress(sqlite3.Error):
                    journal.save()
    except sqlite3.Error as error:
        if _cause(error) == "SQLITE_BUSY":
            raise InputError(f"another run is writing {path}; choose another prefix") from None
        if _cause(error).startswith(_CANNOT_WRITE):
            name = path or "a temporary file"
            raise OSError(
                f"cannot write {name}: {error}. Make room and repeat the command to go on"
            ) from None
        raise InputError(f"{path} is damaged; {restart} to start again") from None
    finally:
        if spent and path:
            path.unlink(missing_ok=True)


def _begin(database: sqlite3.Connection, identity: dict[str, str]) -> dict[str, str] | None:
    """Take the lock. Returns the identity of a stopped run, if that finished any job."""
    database.executescript(
        """
        PRAGMA locking_mode = EXCLUSIVE;
        BEGIN EXCLUSIVE;
        CREATE TABLE IF NOT EXISTS run (identity TEXT);
        CREATE TABLE IF NOT EXISTS outcomes (job INTEGER PRIMARY KEY, outcome BLOB, checksum INTEGER);
        """
    )
    if database.execute("SELECT checksum FROM outcomes LIMIT 1").fetchone() is None:
        database.execute("DELETE FROM run")
        database.execute("INSERT INTO run VALUES (?)", [json.dumps(identity)])
        return None
    return json.loads(database.execute("SELECT identity FROM run").fetchone()[0])


def _discard(path: Path) -> None:
    """Whatever state the file is in, unless a run is still writing it."""
    with closing(sqlite3.connect(path, timeout=0)) as database:
        try:
            with _unreadable_as_damage():
                database.execute("BEGIN EXCLUSIVE")
        except sqlite3.Error as error:
            if _cause(error) == "SQLITE_BUSY":
                raise
        path.unlink(missing_ok=True)


@contextmanager
def _unreadable_as_damage() -> Iterator[None]:
    """Damage also shows as a value of the wrong type, or as text that cannot be decoded."""
    try:
        yield
    except (TypeError, ValueError) as error:
        raise sqlite3.DatabaseError(error) from None


def _cause(error: sqlite3.Error) -> str:
    return getattr(error, "sqlite_errorname", "")  # only SQLite's own errors have one
