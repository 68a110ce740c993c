"""Which variants form each set, and which scores weight them."""

from dataclasses import dataclass

from fst.options.group import Group, Source, file, files, flag


@dataclass(frozen=True)
class SetOptions(Group):
    sets: Source = file("Table with the columns set and variant.", required=True)


@dataclass(frozen=True)
class ScoreOptions(Group):
    scores: list[Source] = files("Table of functional scores. May be repeated.")
    phred: bool = flag("The scores are PHRED-scaled.")
