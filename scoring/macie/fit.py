"""Training MACIE on a table of annotations, without labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from os import PathLike
from typing import Any

import numpy as np
from scipy.special import expit

from fst.errors import InputError, examples
from scoring.macie.annotations import Annotation, Columns
from scoring.macie.em import Fit, maximize, split_blocks
from scoring.macie.likelihood import ClassParameters, Parameters, joint_states
from scoring.macie.model import Macie
from scoring.macie.redundancy import informative
from scoring.macie.spec import Spec, make_spec, read_settings
from scoring.macie.start import collapsed, start_class
from scoring.tables import Source, logger, open_columns
from scoring.threads import Workers, workers

_LEAST_VARIANTS = 20
_START_VARIANTS, _WARM_UP_VARIANTS = 8000, 100_000
_MOST_BERNOULLI_FACTORS = 3  # the quadrature's cost is exponential in them
_TOLERANCE = 1e-7
_RAREST_STATE = 0.002


def fit_macie(
    table: Source,
    classes: Mapping[str, Sequence[str]] | None = None,
    *,
    bernoulli: Sequence[str] | None = None,
    decreasing: Sequence[str] | None = None,
    factors: int | Mapping[str, int] | None = None,
    transforms: Mapping[str, Any] | None = None,
    spec: str | PathLike[str] | None = None,
    max_iterations: int = 500,
    threads: int | None = None,
    seed: int = 0,
) -> Macie:
    """`classes` lists each class's annotations, in which higher is more functional unless `decreasing`.

    `spec` is "coding", "noncoding", a TOML file or the authors' class file. Other arguments replace its
    settings. There are no factors by default; the paper's models have 2 or 3 in each class.
    """
    given = {"classes": classes, "bernoulli": bernoulli, "decreasing": decreasing, "factors": factors}
    given = {key: value for key, value in (given | {"transforms": transforms}).items() if value is not None}
    wanted = make_spec((read_settings(spec) if spec else {}) | given)
    names = list(dict.fromkeys(c for own in wanted.classes.values() for a in own for c in a.columns))
    source = open_columns(table, names)
    columns = dict(zip(names, source.read(found := source.find(names)), strict=True))
    with workers(threads) as pool:
        model = fit_columns(columns, wanted, pool, seed, max_iterations)
    in_order = found == [name for name in source.head.names if name in found]
    return replace(model, listed=names if in_order else None)


def fit_columns(columns: Columns, spec: Spec, pool: Workers, seed: int, max_iterations: int = 500) -> Macie:
    if (count := len(next(iter(columns.values())))) < _LEAST_VARIANTS:
        raise InputError(f"MACIE needs at least {_LEAST_VARIANTS} variants to train on, not {count}")
    classes = [_Class.prepare(name, own, spec.factors[name], columns) for name, own in spec.classes.items()]
    fit = _maximize(classes, pool, np.random.default_rng(seed), max_iterations)
    if not fit.converged:
        logger.warning(
            f"MACIE has not converged after {max_iterations} iterations; allow more, or use fewer factors."
        )
    fitted, turned = zip(
        *(c.finish(own) for c, own in zip(classes, fit.parameters.classes, strict=True)), strict=True
    )
    shares = np.flip(fit.parameters.shares.reshape([2] * len(classes)), tuple(np.flatnonzero(turned))).ravel()
    for own, share in zip(classes, shares @ joint_states(len(classes)), strict=True):
        if min(share, 1 - share) < _RAREST_STATE:
            logger.warning(
                f"The class {own.name!r} holds {share:.3%} of the variants, so it may only mark outliers. "
                "Skewed annotations need a transform, such as log."
            )
    rescaling = sum(c.log_jacobian for c in classes)
    history = [float(height - rescaling) for height in fit.history]
    return Macie({c.name: c.annotations for c in classes}, Parameters(fitted, shares), history, fit.converged)


def _maximize(classes: list["_Class"], pool: Workers, rng: np.random.Generator, most_steps: int) -> Fit:
    """Each class alone on a small sample, then all together, on a larger one first if the table is huge."""
    starts = []
    for own in classes:
        rows = _sample(np.flatnonzero(~np.isnan(own.values).all(axis=0)), _START_VARIANTS, rng)
        starts.append(start_class(own.values[:, rows], own.gaussian, own.factors, own.signs, pool))
    start = Parameters([s.classes[0] for s in starts], reduce(np.kron, [s.shares for s in starts]))
    gaussian, count = [own.gaussian for own in classes], classes[0].values.shape[1]
    if count > 2 * _WARM_UP_VARIANTS:
        rows = _sample(np.arange(count), _WARM_UP_VARIANTS, rng)
        blocks = split_blocks([own.values[:, rows] for own in classes], gaussian)
        start = maximize(blocks, start, pool, _TOLERANCE, most_steps).parameters
    return maximize(
        split_blocks([own.values for own in classes], gaussian), start, pool, _TOLERANCE, most_steps
    )


def _sample(rows: np.ndarray, most: int, rng: np.random.Generator) -> np.ndarray:
    return rows if len(rows) <= most else np.sort(rng.choice(rows, most, replace=False))


@dataclass(frozen=True)
class _Class:
    name: str
    annotations: list[Annotation]
    factors: int
    values: np.ndarray  # annotations x variants; the Gaussian ones are standardised
    means: np.ndarray
    sds: np.ndarray

    @classmethod
    def prepare(cls, name: str, wanted: list[Annotation], factors: int, columns: Columns) -> "_Class":
        annotations = informative([a.trained(columns) for a in wanted], columns)
        if not annotations:
            raise InputError(f"no annotation of the class {name!r} varies")
        annotations.sort(key=lambda a: a.bernoulli)
        factors, binary = min(factors, len(annotations) - 1), sum(a.bernoulli for a in annotations)
        if min(factors, binary) > _MOST_BERNOULLI_FACTORS:
            raise InputError(
                f"the class {name!r} has {binary} Bernoulli annotations, "
                f"so it can have at most {_MOST_BERNOULLI_FACTORS} factors"
            )
        values = np.array([a.values(columns) for a in annotations])
        means, sds = (np.array(list(map(summary, values))) for summary in (np.nanmean, np.nanstd))
        for k in range(len(annotations) - binary):
            values[k] = (values[k] - means[k]) / sds[k]
        return cls(name, annotations, factors, values, means, sds)

    @property
    def gaussian(self) -> int:
        return sum(not a.bernoulli for a in self.annotations)

    @property
    def signs(self) -> np.ndarray:
        return np.array([-1.0 if a.decreasing else 1.0 for a in self.annotations])

    @property
    def log_jacobian(self) -> float:
        return np.log(self.sds[: self.gaussian]) @ (~np.isnan(self.values[: self.gaussian])).sum(axis=1)

    def finish(self, own: ClassParameters) -> tuple[ClassParameters, bool]:
        """In the annotations' units with the functional state second, and whether that swapped the states."""
        g = self.gaussian
        # A logistic-normal mean is close to the logistic of a shrunken argument.
        shrinkage = np.sqrt(1 + np.pi / 8 * np.square(own.loadings[g:]).sum(axis=1))
        levels = np.c_[own.means[:, :g], expit(own.means[:, g:] / shrinkage) / self.sds[g:]]
        slopes = (levels[1] - levels[0]) * self.signs
        turned = bool(slopes.sum() < 0)
        if wrong := [
            a.name for a, s in zip(self.annotations, slopes, strict=True) if (-s if turned else s) < 0
        ]:
            logger.warning(
                f"In the class {self.name!r}, these annotations point against their stated direction: "
                f"{examples(wrong, 30)}. Check which are `decreasing`; if that is right, try other `factors`."
            )
        if len(self.annotations) > 1 and (alone := np.flatnonzero(collapsed(own))).size:
            logger.warning(
                f"The class {self.name!r} only repeats {self.annotations[alone[0]].name!r}, which has two "
                "levels. Code that annotation as 0 and 1, without a transform."
            )
        means = own.means[::-1].copy() if turned else own.means.copy()
        # Any rotation of the factors fits as well; their principal axes are reported.
        axes, sizes, _ = np.linalg.svd(own.loadings, full_matrices=False)
        loadings = axes * sizes * np.where(axes.sum(axis=0) < 0, -1, 1)
        means[:, :g] = self.means[:g] + self.sds[:g] * means[:, :g]
        loadings[:g] *= self.sds[:g, None]
        return ClassParameters(means, loadings, own.variances * self.sds[:g] ** 2), turned
