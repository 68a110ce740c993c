"""An unsupervised prior for tissues that have no published one: one-class MACIE on their active marks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from fst.errors import InputError, examples
from scoring.macie.fit import fit_columns
from scoring.macie.model import Macie
from scoring.macie.spec import make_spec
from scoring.scorer import Scorer
from scoring.tables import Columns, Source, open_columns
from scoring.threads import workers

ACTIVE_MARKS = ("DNase", "H3K27ac", "H3K4me1", "H3K4me3", "H3K9ac")
_SAMPLE = 50_000


@dataclass(frozen=True, eq=False, repr=False)
class MaciePrior(Scorer):
    models: dict[str, Macie]  # by tissue

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(column for model in self.models.values() for column in model.columns))

    @property
    def array_columns(self) -> None:
        return None

    @property
    def outputs(self) -> list[str]:
        return list(self.models)

    def predict(self, values: np.ndarray) -> np.ndarray:
        place = {name: row for row, name in enumerate(self.columns)}
        return np.array([m.predict(values[[place[c] for c in m.columns]])[-1] for m in self.models.values()])


def fit_macie_prior(
    background: Source,
    marks: Sequence[str] | Mapping[str, Sequence[str]] = ACTIVE_MARKS,
    *,
    threads: int | None = None,
    seed: int = 0,
) -> MaciePrior:
    """A `prior` for `fit_genonet`, from log1p of the signals of a sample of the background.

    `marks` lists marks, whose columns are named mark-tissue, or maps each tissue to its columns.
    """
    source = open_columns(background)
    tissues = marks if isinstance(marks, Mapping) else _by_tissue(source, marks)
    tissues = {str(tissue): source.find(list(own)) for tissue, own in tissues.items()}
    names = list(dict.fromkeys(column for own in tissues.values() for column in own))
    columns = dict(zip(names, _sample(source, names, np.random.default_rng(seed)), strict=True))
    models = {}
    with workers(threads) as pool:
        for tissue, own in tissues.items():
            spec = make_spec({"classes": {f"active in {tissue}": own}, "transforms": {"log1p": own}})
            models[tissue] = fit_columns(
                {name: columns[name].astype(float) for name in own}, spec, pool, seed
            )
    return MaciePrior(models)


def _by_tissue(source: Columns, marks: Sequence[str]) -> dict[str, list[str]]:
    tissues: dict[str, list[str]] = {}
    for name in source.head.names:
        for mark in [marks] if isinstance(marks, str) else marks:
            if name.casefold().startswith(f"{mark.casefold()}-"):
                tissues.setdefault(name[len(mark) + 1 :], []).append(name)
    if not tissues:
        raise InputError(f"{source.label} has no column named mark-tissue for the marks {examples(marks, 8)}")
    return tissues


def _sample(source: Columns, names: list[str], rng: np.random.Generator) -> np.ndarray:
    """A reservoir sample: the n-th row takes a random one of n places, of which only the first exist."""
    sample, seen = np.empty((_SAMPLE, len(names)), np.float32), 0
    for block in source.blocks(names):
        rows = seen + np.arange(block.values.shape[1])
        places = np.where(rows < _SAMPLE, rows, (rng.random(len(rows)) * (rows + 1)).astype(int))
        sample[places[places < _SAMPLE]] = block.values.T[places < _SAMPLE]
        seen += len(rows)
    return sample[:seen].T
