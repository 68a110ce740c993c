"""How the residual variance depends on the covariates: log(variance) is linear in them, or in their squares.

Rare alleles gather in one ancestry or batch, so a test must use the variance of that group. Each
coefficient is shrunk toward zero as far as the sample is small and the evidence for it is weak.
"""

from dataclasses import dataclass
from itertools import compress

import numpy as np
from scipy.special import expit

from fst.jit import kernel
from fst.models.design import Design, whitener_of

_MOST_STEPS, _LARGEST_MOVE, _CONVERGED = 30, 1.5, 0.005
_LARGEST_LOG = 3.5  # of a person's variance over the typical one
_NOISE_BUDGET = 100  # fitting pure noise then costs at most 1 / (4 * this) of the information
_CLEAR_BEND = 11.0  # in squared z, for one covariate
_LARGEST_SQUARE, _LEAST_BEND = 16.0, 0.01  # of a column; a smaller variance is that of a two-valued one


@dataclass(frozen=True)
class Variances:
    """Each person's, over what a model without this part expects."""

    ratios: np.ndarray
    covariates: list[str]  # those on which they clearly depend

    def describe(self) -> str:
        if not self.covariates:
            return "no covariate clearly changes the residual variance"
        low, high = np.quantile(self.ratios, [0.01, 0.99]) / self.ratios.mean()
        return (
            f"the residual variance depends on {', '.join(self.covariates)}, and is from {low:.2f} to "
            f"{high:.2f} times its mean in 98% of the samples"
        )


def fit_variances(
    residuals: np.ndarray, design: Design, basis: np.ndarray, expected: np.ndarray | None = None
) -> Variances:
    """By penalised scoring. `expected` are the variances that the model of the mean implies, if any."""
    shares = np.full(len(residuals), 1 / len(residuals)) if expected is None else expected / expected.sum()
    squares = residuals**2 / (residuals @ residuals)
    if basis.shape[1] == 1:
        return Variances(np.ones(len(residuals)), [])
    columns = basis @ _directions(design, basis, None if expected is None else shares)
    logs, clear = _fit_logs(squares, shares, columns)
    scaled = squares * np.exp(-logs)
    if (bent := _bends(scaled / scaled.sum() - shares, shares, columns)).any():
        logs, clear = _fit_logs(squares, shares, _with_squares(columns, bent, shares))
        clear = clear[: len(bent)] | bent
    return Variances(np.exp(logs), list(compress(design.names, clear)))


def _fit_logs(squares: np.ndarray, shares: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The log variances, and which columns stand out."""
    noise = float(np.square(squares - shares).sum())  # the variance of each coefficient's estimate
    kept, clear = _shrinkage((squares - shares) @ columns, noise, np.abs(columns).max(axis=0))
    coefficients, logs = np.zeros(columns.shape[1]), np.zeros(len(squares))
    for _ in range(_MOST_STEPS):
        scaled = squares * np.exp(-logs)
        step = kept * (coefficients + (scaled / scaled.sum()) @ columns) - coefficients
        largest = np.abs(columns @ step).max()
        coefficients += step * min(_LARGEST_MOVE / (largest or 1), 1)
        logs = (columns @ coefficients).clip(-_LARGEST_LOG, _LARGEST_LOG)
        if largest < _CONVERGED:
            break
    return logs, clear


def _bends(excess: np.ndarray, shares: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The columns whose squares clearly predict the excess, as where an admixed group lies between others."""
    z = _bend_z(excess, shares, columns)
    return z**2 > _CLEAR_BEND + 2 * np.log(len(z))


@kernel
def _bend_z(excess: np.ndarray, shares: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """For each column's square less its line. The larger of the pooled and the robust variance is used."""
    size, noise = columns.shape[1], 0.0
    means, slopes = np.zeros(size), np.zeros(size)
    for i in range(len(shares)):
        for p in range(size):
            square = min(columns[i, p] ** 2, _LARGEST_SQUARE)
            means[p] += shares[i] * square
            slopes[p] += shares[i] * square * columns[i, p]
    scores, pooled, robust = np.zeros(size), np.zeros(size), np.zeros(size)
    for i in range(len(shares)):
        noise += excess[i] ** 2
        for p in range(size):
            bend = min(columns[i, p] ** 2, _LARGEST_SQUARE) - means[p] - slopes[p] * columns[i, p]
            scores[p] += excess[i] * bend
            pooled[p] += shares[i] * bend**2
            robust[p] += (excess[i] * bend) ** 2
    for p in range(size):
        scores[p] /= np.sqrt(max(noise * max(pooled[p], _LEAST_BEND), robust[p], 1e-300))
    return scores


def _with_squares(columns: np.ndarray, bent: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """With those of the bent ones, made uncorrelated with the columns and with each other."""
    squares = np.minimum(columns[:, bent] ** 2, _LARGEST_SQUARE)
    squares -= shares @ squares + columns @ ((columns.T * shares) @ squares)
    variances, axes = np.linalg.eigh((squares.T * shares) @ squares)
    kept = variances > _LEAST_BEND
    return np.column_stack([columns, squares @ axes[:, kept] / np.sqrt(variances[kept])])


def checked_weights(
    residuals: np.ndarray, weights: np.ndarray, design: Design, basis: np.ndarray
) -> np.ndarray:
    """`weights`, corrected so that in every group they add up as the weighted residuals' squares do.

    A test needs only that, and so stays right where the log variance is not linear.
    """
    checked = weights * fit_variances(residuals, design, basis, weights).ratios
    return checked * (weights.sum() / checked.sum())


def _directions(design: Design, basis: np.ndarray, shares: np.ndarray | None) -> np.ndarray:
    """Turns the basis into uncorrelated columns of mean zero and variance one, each as like one covariate
    as it can be (Löwdin 1950). Unlike the basis, these do not depend on the covariates' order."""
    whitener = np.eye(basis.shape[1]) * len(basis) ** 0.5 if shares is None else whitener_of(basis, shares)
    covariates = np.linalg.inv(design.coefficients @ whitener[1:, 1:])
    left, _, right = np.linalg.svd(covariates / np.linalg.norm(covariates, axis=0))
    return whitener[:, 1:] @ left @ right


def _shrinkage(estimates: np.ndarray, noise: float, reaches: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The share of each estimate to keep, and which stand out. `reaches` are the columns' largest values."""
    count, squares = len(estimates), estimates**2 / max(noise, 1e-300)
    affordable = 1 / (1 + _NOISE_BUDGET * count * noise)
    alone = expit(squares / 2 - np.log(count) - 2)
    # Many small differences, as between batches, show only together.
    together = 1 - (count + 2.5 * np.sqrt(2 * count)) / max((1 - alone) @ squares, 1)
    # A category of a few people says little about their variance, however large the study.
    most = 1 / (1 + noise * reaches**2)
    return np.minimum(np.maximum(alone, max(affordable, together)), most), alone > 0.9
