"""Annotations that add nothing to their class. Kept, they would count twice or take over its factors."""

import numpy as np

from fst.errors import examples
from scoring.macie.annotations import Annotation, Columns
from scoring.tables import logger

_UNEXPLAINED = 1e-5  # of the variance; it allows for the rounding of a text file
_FIRST_LOOK = 1000
_SPARE_ROWS = 50


def informative(annotations: list[Annotation], columns: Columns) -> list[Annotation]:
    """Without constant ones, rescaled copies, and sums of others. The one with fewer gaps stays."""
    values = {a.name: a.values(columns) for a in annotations}
    kept: list[Annotation] = []
    for annotation in sorted(annotations, key=lambda a: np.isnan(values[a.name]).sum()):
        name, own = annotation.name, values[annotation.name]
        if not np.fmin.reduce(own) < np.fmax.reduce(own):
            logger.warning(f"The annotation {name!r} is constant or empty, and is left out.")
            continue
        gaussian = [a.name for a in kept if not a.bernoulli and not annotation.bernoulli]
        groups = [[a.name] for a in kept] + [gaussian] * (len(gaussian) > 1)
        if group := next((g for g in groups if _follows_from(own, [values[other] for other in g])), None):
            relation = "repeats" if len(group) == 1 else "is a linear combination of"
            logger.warning(f"The annotation {name!r} {relation} {examples(group, 8)}, and is left out.")
        else:
            kept.append(annotation)
    return [annotation for annotation in annotations if annotation in kept]


def _follows_from(values: np.ndarray, others: list[np.ndarray]) -> bool:
    """Whether it is a linear function of the others, on the variants that have them all."""
    for step in (1 + len(values) // _FIRST_LOOK, 1):
        table = np.array([column[::step] for column in (values, *others)])
        table = table[:, ~np.isnan(table).any(axis=0)]
        if table.shape[1] < max(min(len(others) + _SPARE_ROWS, len(values)), 2 * len(table)):
            follows = False
            continue
        follows = bool(np.ptp(table[0]) > 0)
        table -= table.mean(axis=1, keepdims=True)
        table /= np.linalg.norm(table, axis=1, keepdims=True) + 1e-300
        y, x = table[0], table[1:]
        if np.square(y - np.linalg.lstsq(x @ x.T, x @ y)[0] @ x).sum() > _UNEXPLAINED:
            return False
    return follows
