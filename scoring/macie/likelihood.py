"""The likelihood of each class's annotations in each of its two states, and the states' posteriors.

Arrays have variants on their last axis. Within a class, the Gaussian columns come first.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import expit

BLOCK_VARIANTS = 8192


@dataclass(frozen=True)
class ClassParameters:
    means: np.ndarray  # states x columns; log odds for the Bernoulli columns
    loadings: np.ndarray  # columns x factors
    variances: np.ndarray  # of the Gaussian columns


@dataclass(frozen=True)
class Parameters:
    classes: Sequence[ClassParameters]
    shares: np.ndarray  # of the joint states, in the order of `joint_states`


@cache
def joint_states(classes: int) -> np.ndarray:
    """States x classes, counting in binary: 00, 01, 10, 11."""
    return (np.arange(1 << classes)[:, None] >> np.arange(classes)[::-1] & 1).astype(float)


class ClassData:
    """A block of one class's annotations. Variants that lack the same Gaussian columns form a group."""

    def __init__(self, values: np.ndarray, gaussian: int) -> None:
        self.bernoulli = np.ascontiguousarray(values[gaussian:])
        self.gaussian = np.ascontiguousarray(values[:gaussian])
        self.count = values.shape[1]
        present = ~np.isnan(self.gaussian)
        self.present = None if present.all() else present
        if self.present is None:
            # One group, whose index broadcasts over the variants.
            self.patterns, self.group = np.ones((1, gaussian)), np.zeros(1, int)
            self.order, self.starts = np.arange(self.count), np.array([0, self.count])
        else:
            self.gaussian = np.where(present, self.gaussian, 0)
            keys = np.ascontiguousarray(np.packbits(present, axis=0).T)
            _, first, self.group = np.unique(keys.view(f"V{keys.shape[1]}")[:, 0], True, True)
            self.patterns = present.T[first].astype(float)
            self.order = np.argsort(self.group, kind="stable")
            self.starts = np.r_[0, np.cumsum(np.bincount(self.group))]

    def by_variant(self, by_group: np.ndarray) -> np.ndarray:
        return np.moveaxis(by_group, 0, -1).take(self.group, axis=-1)


@dataclass(frozen=True)
class Moments:
    """Posterior means in one state, with x = (1, factors) and p a Bernoulli column's probability."""

    squares: np.ndarray  # xx'
    residuals: np.ndarray  # (y - p) x
    curvatures: np.ndarray  # p (1 - p)


def class_likelihood(
    data: ClassData, parameters: ClassParameters, with_moments: bool = False
) -> tuple[np.ndarray, list[Moments]]:
    """Log likelihoods, states x variants. Only Bernoulli columns with factors need quadrature."""
    gaussian, factors = len(parameters.variances), parameters.loadings.shape[1]
    loadings, binary_loadings = parameters.loadings[:gaussian], parameters.loadings[gaussian:]
    weighted = loadings / parameters.variances[:, None]
    precision = np.eye(factors) + np.tensordot(data.patterns, weighted[:, :, None] * loadings[:, None], 1)
    group_covariance = np.linalg.inv(precision)
    covariance = data.by_variant(group_covariance)
    constant = data.patterns @ np.log(2 * np.pi * parameters.variances) + np.linalg.slogdet(precision)[1]

    if axes := min(factors, len(binary_loadings)):
        from scoring.macie.quadrature import integrate

        # factors = centre + root @ z, turned so that the Bernoulli columns see only the first axes of z.
        root = np.linalg.cholesky(group_covariance)
        root = root @ np.linalg.svd(binary_loadings @ root, full_matrices=False)[2].mT
        seen, root = binary_loadings @ root, data.by_variant(root)

    logs, moments = np.empty((2, data.count)), []
    for state, means in enumerate(parameters.means):
        residuals = data.gaussian - means[:gaussian, None]
        if data.present is not None:
            residuals *= data.present
        pull = weighted.T @ residuals
        centre = np.einsum("abn,bn->an", covariance, pull)
        distance = (1 / parameters.variances) @ np.square(residuals, out=residuals)
        logs[state] = (np.einsum("an,an->n", pull, centre) - distance - constant[data.group]) / 2

        if axes:
            offsets = means[gaussian:, None] + binary_loadings @ centre
            more, *inner = integrate(data.bernoulli, offsets, seen, data.order, data.starts, with_moments)
            logs[state] += more
            if with_moments:
                moments.append(_factor_moments(Moments(*inner), centre, covariance, root))
            continue
        eta, present = means[gaussian:], ~np.isnan(data.bernoulli)
        y = np.where(present, data.bernoulli, 0)
        logs[state] += eta @ y - np.logaddexp(0, eta) @ present
        if with_moments:
            x, p = np.vstack([np.ones(data.count), centre]), expit(eta)[:, None]
            squares = x[:, None] * x
            squares[1:, 1:] += covariance
            moments.append(Moments(squares, (y - p * present)[:, None] * x, p * (1 - p) * present))
    return logs, moments


def _factor_moments(inner: Moments, centre: np.ndarray, covariance: np.ndarray, root: np.ndarray) -> Moments:
    """From moments of (1, z) to those of (1, factors). Axes that no Bernoulli column sees stay normal."""
    change = np.zeros((len(centre) + 1, *inner.squares.shape[1:]))
    change[0, 0], change[1:, 0], change[1:, 1:] = 1, centre, root
    squares = np.einsum("acn,bcn->abn", np.einsum("abn,bcn->acn", change, inner.squares), change)
    squares[1:, 1:] += covariance - np.einsum("acn,bcn->abn", root, root)
    return Moments(squares, np.einsum("abn,kbn->kan", change, inner.residuals), inner.curvatures)


def joint_posterior(logs: Sequence[np.ndarray], shares: np.ndarray) -> tuple[np.ndarray, float]:
    """From each class's log likelihoods: joint states x variants, and the data's log likelihood."""
    joint = joint_states(len(logs)) @ np.array([on - off for off, on in logs])
    joint += np.log(shares)[:, None]
    largest = joint.max(axis=0)
    np.exp(np.subtract(joint, largest, out=joint), out=joint)
    total = joint.sum(axis=0)
    joint /= total
    return joint, float(np.sum(largest + np.log(total)) + sum(off.sum() for off, _ in logs))
