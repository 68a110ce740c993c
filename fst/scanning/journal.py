"""The finished jobs of a run, kept on disk so that a killed run can go on."""

import json
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from fst.errors import InputError

_SAVE_EVERY = 0.2  # seconds
_WORTH_KEEPING = 60  # seconds of work; after bad input, less than this is not worth a leftover file


class Journal:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database, self._saved = database, time.monotonic()
        self._waiting: list[tuple[int, bytes]] = []

    def finished(self) -> set[int]:
        return {job for (job,) in self._database.execute("SELECT job FROM outcomes")}

    def add(self, job: int, outcome: bytes) -> None:
        self._waiting.append((job, outcome))
        if time.monotonic() - self._saved > _SAVE_EVERY:
            self.save()

    def save(self) -> None:
        waiting, self._waiting = self._waiting, []
        self._database.executemany("INSERT INTO outcomes VALUES (?, ?)", waiting)
        self._database.commit()
        self._saved = time.monotonic()

    def outcomes(self) -> Iterator[bytes]:
        """In the order of the jobs."""
        return (outcome for (outcome,) in self._database.execute("SELECT outcome FROM outcomes ORDER BY job"))


@contextmanager
def open_journal(path: Path | None, identity: dict[str, str], resume: bool) -> Iterator[Journal]:
    """The file is removed when the block ends well. Without a path, nothing is kept."""
    started, spent = time.monotonic(), False
    try:
        with closing(sqlite3.connect(path or "", timeout=0)) as database:
            database.executescript(
                """
                PRAGMA locking_mode = EXCLUSIVE;
                BEGIN EXCLUSIVE;
                CREATE TABLE IF NOT EXISTS run (identity TEXT);
                CREATE TABLE IF NOT EXISTS outcomes (job INTEGER PRIMARY KEY, outcome BLOB);
                """
            )
            journal = Journal(database)
            if resumed := resume and bool(journal.finished()):
                _refuse_changes(
                    json.loads(database.execute("SELECT identity FROM run").fetchone()[0]), identity, path
                )
            else:
                database.execute("DELETE FROM outcomes")
                database.execute("DELETE FROM run")
                database.execute("INSERT INTO run VALUES (?)", [json.dumps(identity)])
            try:
                yield journal
                spent = True
            except InputError:
                spent = not resumed and time.monotonic() - started < _WORTH_KEEPING
                raise
            finally:
                with suppress(sqlite3.Error):
                    journal.save()
    except sqlite3.Error as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise InputError(f"another run is writing {path}; choose another prefix") from None
        if isinstance(error, sqlite3.OperationalError):
            raise OSError(
                f"cannot write {path}: {error}. Make room and repeat the command to go on"
            ) from None
        raise InputError(f"{path} is damaged; delete it to start again") from None
    finally:
        if spent and path:
            path.unlink(missing_ok=True)


def _refuse_changes(before: dict[str, str], now: dict[str, str], path: Path | None) -> None:
    if changed := [name for name in now | before if before.get(name) != now.get(name)]:
        raise InputError(
            f"{path} is from a stopped run that differed in {', '.join(changed[:3])}; "
            "restore that to go on, or give --no-resume to start again"
        )
