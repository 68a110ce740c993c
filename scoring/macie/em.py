"""Maximum likelihood by EM with parameter expansion and Anderson acceleration, on standardised columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from scoring.macie.likelihood import (
    BLOCK_VARIANTS,
    ClassData,
    ClassParameters,
    Moments,
    Parameters,
    class_likelihood,
    joint_posterior,
    joint_states,
)
from scoring.threads import Workers

# Bounds that keep the maximum finite when columns repeat each other or separate the states.
LEAST_VARIANCE, _LEAST_SHARE, _MOST_LOG_ODDS, _MOST_LOADING = 1e-4, 1e-12, 30.0, 8.0
_MEMORY = 10
_CALM_STEPS = 3

Block = Sequence[ClassData]


@dataclass(frozen=True)
class Fit:
    parameters: Parameters
    history: list[float]  # the log likelihood at the start and after each step
    converged: bool


def split_blocks(values: Sequence[np.ndarray], gaussian: Sequence[int]) -> list[Block]:
    """From each class's columns x variants."""
    return [
        [
            ClassData(v[:, start : start + BLOCK_VARIANTS], count)
            for v, count in zip(values, gaussian, strict=True)
        ]
        for start in range(0, values[0].shape[1], BLOCK_VARIANTS)
    ]


def maximize(blocks: list[Block], start: Parameters, pool: Workers, tolerance: float, most_steps: int) -> Fit:
    """A step is taken only if the likelihood does not fall. `tolerance` is a gain per variant."""
    count = sum(block[0].count for block in blocks)

    def visit(vector: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """The log likelihood, the point within bounds, and the EM step from it."""
        here = _unpack(vector, start)
        sums: list[Any] = [0.0] * (2 + 3 * len(here.classes))
        for part in pool.map(partial(_expect, here), blocks):
            sums = [a + b for a, b in zip(sums, part, strict=True)]
        return sums[0], _pack(here), _pack(_unpack(_pack(_update(here, *sums[1:])), start)) - _pack(here)

    height, point, step = visit(_pack(start))
    history, points, steps, stretch = [height], [point], [step], 1.0
    while len(history) <= most_steps:
        for length, trial in _trials(points, steps, stretch):
            if (found := visit(trial))[0] >= height:
                stretch = max(2 * length, 1.0) if length else stretch
                break
        else:
            return Fit(_unpack(point, start), history, True)  # any gain is below the quadrature's error
        height, point, step = found
        history.append(height)
        points, steps = [*points[-_MEMORY:], point], [*steps[-_MEMORY:], step]
        if len(history) > _CALM_STEPS and height - history[-1 - _CALM_STEPS] < tolerance * count:
            return Fit(_unpack(point, start), history, True)
    return Fit(_unpack(point, start), history, False)


def _trials(
    points: list[np.ndarray], steps: list[np.ndarray], stretch: float
) -> Iterator[tuple[float, np.ndarray]]:
    """Anderson's extrapolation, then ever shorter multiples of the EM step, each with its multiple."""
    point, step = points[-1], steps[-1]
    if len(points) > 2:
        moves, changes = np.diff(points, axis=0).T, np.diff(steps, axis=0).T
        jump = step - (moves + changes) @ np.linalg.lstsq(changes, step, rcond=1e-7)[0]
        # Near a saddle the extrapolation points back at it, so the way out is the opposite one.
        yield 0.0, point + (jump if jump @ step > 0 else step - jump)
    for length in (*([stretch] if stretch > 1 else []), 1.0, 1 / 4, 1 / 32):
        yield length, point + length * step


def _expect(parameters: Parameters, block: Block) -> list:
    """The log likelihood, the joint states' counts, and three sums for each class."""
    logs, moments = zip(
        *(class_likelihood(data, own, True) for data, own in zip(block, parameters.classes, strict=True)),
        strict=True,
    )
    joint, height = joint_posterior(logs, parameters.shares)
    states = joint_states(len(block)).T
    sums = [height, joint.sum(axis=1)]
    for data, own, off, on in zip(block, moments, (1 - states) @ joint, states @ joint, strict=True):
        by_state = zip(_state_sums(data, own[0], off), _state_sums(data, own[1], on), strict=True)
        sums += map(np.array, by_state)
    return sums


def _state_sums(data: ClassData, moments: Moments, weights: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each column's normal equations in (1, factors), and the Gaussian columns' sums of squares.

    The last matrix is the sum of xx' over all variants.
    """
    size = len(moments.squares)
    squares = (moments.squares * weights).reshape(size * size, -1)
    overall = squares.sum(axis=1)
    gaussian = np.tile(overall, (len(data.gaussian), 1)) if data.present is None else data.present @ squares.T
    left = np.vstack([gaussian, moments.curvatures @ squares.T, overall]).reshape(-1, size, size)
    right = np.vstack([data.gaussian @ squares[:size].T, moments.residuals @ weights])
    return left, right, np.square(data.gaussian) @ weights


def _update(parameters: Parameters, counts: np.ndarray, *sums: np.ndarray) -> Parameters:
    classes = [_update_class(own, *sums[3 * j : 3 * j + 3]) for j, own in enumerate(parameters.classes)]
    return Parameters(classes, np.maximum(counts / counts.sum(), _LEAST_SHARE))


def _update_class(
    old: ClassParameters, left: np.ndarray, right: np.ndarray, squares: np.ndarray
) -> ClassParameters:
    """Least squares for Gaussian columns and a Newton step for Bernoulli ones, on (off, on, factors)."""
    gaussian, factors = len(old.variances), old.loadings.shape[1]
    place = np.array([np.delete(np.eye(factors + 2), 1 - state, axis=1) for state in range(2)])
    normal, target = (
        np.einsum("sab,skbc,sdc->kad", place, left, place),
        np.einsum("sab,skb->ka", place, right),
    )
    normal, overall = normal[:-1], normal[-1] + 1e-9 * np.eye(factors + 2)
    solved = np.linalg.solve(normal + 1e-9 * np.eye(factors + 2), target[..., None])[..., 0]
    unexplained = squares.sum(axis=0) - (solved * target).sum(axis=1)[:gaussian]
    variances = unexplained / (normal[:gaussian, 0, 0] + normal[:gaussian, 1, 1])
    solved[gaussian:] = np.c_[old.means.T, old.loadings][gaussian:] + solved[gaussian:].clip(-2, 2)

    # The factors' own means and covariance are estimated too, then folded into the columns' parameters.
    centres = overall[:2, 2:] / overall.diagonal()[:2, None]
    spread, axes = np.linalg.eigh((overall[2:, 2:] - overall[2:, :2] @ centres) / overall[:2, :2].sum())
    loadings = solved[:, 2:]
    return ClassParameters(
        solved[:, :2].T + centres @ loadings.T,
        loadings @ (axes * np.sqrt(spread.clip(0))) @ axes.T,
        np.maximum(variances, LEAST_VARIANCE),
    )


def _pack(parameters: Parameters) -> np.ndarray:
    parts = [
        part.ravel()
        for own in parameters.classes
        for part in (own.means, own.loadings, np.log(own.variances))
    ]
    return np.concatenate([*parts, np.log(parameters.shares)])


def _unpack(vector: np.ndarray, like: Parameters) -> Parameters:
    """The nearest parameters within bounds."""
    classes = []
    for own in like.classes:
        sizes = np.cumsum([own.means.size, own.loadings.size, own.variances.size])
        means, loadings, log_variances, vector = np.split(vector.copy(), sizes)
        means, loadings, gaussian = (
            means.reshape(2, -1),
            loadings.reshape(own.loadings.shape),
            len(log_variances),
        )
        means[:, gaussian:] = means[:, gaussian:].clip(-_MOST_LOG_ODDS, _MOST_LOG_ODDS)
        loadings[gaussian:] /= np.maximum(np.linalg.norm(loadings[gaussian:], axis=1) / _MOST_LOADING, 1)[
            :, None
        ]
        classes.append(
            ClassParameters(means, loadings, np.exp(log_variances.clip(np.log(LEAST_VARIANCE), 5)))
        )
    shares = np.maximum(np.exp(vector - vector.max()), _LEAST_SHARE)
    return Parameters(classes, shares / shares.sum())
