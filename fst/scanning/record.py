"""What a run tells its user: the log, and the list of what was left out."""

import logging
from collections.abc import Iterable

import pandas as pd

EVERY_TRAIT = "all"
_COLUMNS = ["kind", "id", "set", "trait", "reason", "study"]
_logger = logging.getLogger("fst")


def sorted_dropped(table: pd.DataFrame) -> pd.DataFrame:
    return table.sort_values(["kind", "trait", "set", "id", *table.columns[4:]], ignore_index=True)


class Record:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.by_study = False  # whether the list of what was left out has a column for the study
        self._dropped: list[pd.DataFrame] = []

    def detail(self, message: str) -> None:
        """For the log file only."""
        self._log(logging.DEBUG, message)

    def info(self, message: str) -> None:
        self._log(logging.INFO, message)

    def warn(self, message: str) -> None:
        self._log(logging.WARNING, message)

    def drop(
        self,
        kind: object,
        ids: Iterable[str],
        reason: object,
        trait: object = EVERY_TRAIT,
        sets: object = None,
        study: object = None,
    ) -> None:
        """Each argument but `ids` is one value, or one for each ID."""
        columns = dict(zip(_COLUMNS, (kind, ids, sets, trait, reason, study), strict=True))
        if len(table := pd.DataFrame(columns)):
            self._dropped.append(table.astype("str"))

    def rename_reason(self, old: str, new: str) -> None:
        self._dropped = [table.replace({"reason": {old: new}}) for table in self._dropped]

    def forget_dropped(self) -> None:
        self._dropped.clear()

    def dropped(self) -> pd.DataFrame:
        table = pd.concat([pd.DataFrame(columns=_COLUMNS, dtype="str"), *self._dropped])
        return sorted_dropped(table if self.by_study else table.drop(columns="study"))

    def report_dropped(self, warn: bool) -> pd.DataFrame:
        """Also logs the counts. `warn` is for runs that write no list."""
        dropped = self.dropped()
        for kind, reasons in dropped.groupby("kind").reason:
            counts = ", ".join(f"{count:,} {reason}" for reason, count in reasons.value_counts().items())
            (self.warn if warn else self.info)(f"Dropped {kind.replace('_', ' ')}s: {counts}.")
        return dropped

    def _log(self, level: int, message: str) -> None:
        self.lines.append(f"Warning: {message}" if level == logging.WARNING else message)
        _logger.log(level, message)
