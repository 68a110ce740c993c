"""Missing calls: what the covariates predict for them, and whether they follow the trait."""

import math
from typing import NamedTuple

import numpy as np

from fst.jit import kernel
from fst.models.design import Design

_MOST_STEPS = 30
_TOLERANCE = 0.005  # relative error of a variant's regression on the covariates
_LARGEST_RATIO = 2.0


class Imputer(NamedTuple):
    """What `predict_missing` needs of a model."""

    columns: np.ndarray  # everyone's covariates
    inverse: np.ndarray  # of their products with each other
    totals: np.ndarray  # their sums, and their products with the squared residuals
    squares: float  # the sum of those
    people: np.ndarray  # by sample: the residual, and its square less the expectation of that

    @classmethod
    def of(cls, design: Design, residuals: np.ndarray, weights: np.ndarray) -> "Imputer":
        squares, people = residuals**2, np.zeros((len(design.used), 2))
        people[design.used, 0], people[design.used, 1] = 1, squares
        totals = people.T @ design.columns
        people[design.used, 0] = residuals
        people[design.used, 1] -= weights * (squares.mean() / weights.mean())
        return cls(design.columns, design.mixing @ design.mixing.T, totals, float(squares.sum()), people)


@kernel
def predict_missing(
    starts: np.ndarray,
    samples: np.ndarray,
    missing: np.ndarray,
    values: np.ndarray,
    flipped: np.ndarray,
    uncalled: np.ndarray,
    people: int,
    imputer: Imputer,
    u: np.ndarray,
) -> None:
    """Sets the `missing` ones of `values` to their least-squares fit among the called samples, and mends `u`.

    `values` are copies of the minor allele, less two where `flipped`. `uncalled` counts the missing
    ones. Where those samples have large residuals, as cases do, the others' score varies less than expected:
    so the variant's values, which give its variance, are scaled to match.
    """
    columns, inverse, totals, squares, errors = imputer
    longest = 0
    for count in uncalled:
        longest = max(longest, int(count))
    gaps, places, fitted = np.empty(longest, np.uint32), np.empty(longest, np.int64), np.empty(longest)
    target, slopes = np.empty(columns.shape[1]), np.empty(columns.shape[1])
    for j in range(len(u)):
        if not 0 < uncalled[j] < people:
            continue
        count, shift = 0, 2.0 * flipped[j]
        for p in range(len(target)):
            target[p] = shift * totals[0, p]
        for entry in range(np.uint64(starts[j]), np.uint64(starts[j + 1])):
            value = -shift if missing[entry] else values[entry]
            if missing[entry]:
                gaps[count], places[count] = samples[entry], entry
                count += 1
            if value != 0:
                for p in range(np.uint64(len(target))):
                    target[p] += value * columns[samples[entry], p]
        typical = target[0] / totals[0, 0] * squares
        _regress(columns, gaps[:count], inverse, target, slopes, fitted)

        lost = whole = change = 0.0
        for k in range(count):
            change += (fitted[k] - shift - values[places[k]]) * errors[gaps[k], 0]
            lost += fitted[k] * errors[gaps[k], 1]
            values[places[k]] = fitted[k] - shift
        for p in range(len(slopes)):
            whole += slopes[p] * totals[1, p]
        ratio = 1 - lost / max(whole, typical / 2, 1e-300)
        scale = math.sqrt(min(max(ratio, 1 / _LARGEST_RATIO), _LARGEST_RATIO))
        for entry in range(np.uint64(starts[j]), np.uint64(starts[j + 1])):
            values[entry] *= scale
        u[j] += change


@kernel
def _regress(
    columns: np.ndarray,
    gaps: np.ndarray,
    inverse: np.ndarray,
    target: np.ndarray,
    slopes: np.ndarray,
    fitted: np.ndarray,
) -> None:
    """Solves (X'X - X[gaps]'X[gaps]) slopes = target by conjugate gradients, which use `target` up.

    Calls that are missing at random take one step. A batch that lacks all of its calls does no harm.
    """
    size = len(target)
    direction, whole, image, along = np.zeros(size), np.zeros(size), np.empty(size), np.empty(len(gaps))
    for p in range(size):
        slopes[p] = 0.0
    for k in range(len(gaps)):
        fitted[k] = 0.0
    first, last = 0.0, math.inf
    for step in range(_MOST_STEPS):
        length = 0.0
        for p in range(size):
            image[p] = 0.0
            for q in range(size):
                image[p] += inverse[p, q] * target[q]
            length += image[p] * target[p]
        first = first if step else length
        if length <= max(_TOLERANCE**2 * first, 1e-24):
            break
        for p in range(size):  # `whole` is X'X times the direction
            direction[p] = image[p] + length / last * direction[p]
            image[p] = whole[p] = target[p] + length / last * whole[p]
        for k in range(len(gaps)):  # only fetches the rows: in so short a loop, the waits overlap
            along[k] = columns[gaps[k], 0] + columns[gaps[k], size // 2] + columns[gaps[k], size - 1]
        for k in range(len(gaps)):
            sample, value = gaps[k], 0.0
            for p in range(np.uint64(size)):
                value += columns[sample, p] * direction[p]
            along[k] = value
            for p in range(np.uint64(size)):
                image[p] -= value * columns[sample, p]
        curvature = 1e-300
        for p in range(size):
            curvature += direction[p] * image[p]
        for p in range(size):
            slopes[p] += length / curvature * direction[p]
            target[p] -= length / curvature * image[p]
        for k in range(len(gaps)):
            fitted[k] += length / curvature * along[k]
        last = length


@kernel
def called_log_odds(
    starts: np.ndarray,
    samples: np.ndarray,
    copies: np.ndarray,
    variants: np.ndarray,
    row_of: np.ndarray,
    residuals: np.ndarray,
    risks: np.ndarray,
    expected_cases: float,
) -> np.ndarray:
    """For each variant, the log odds of a case among the called samples, over what their risks predict."""
    out = np.zeros(len(variants))
    for i in range(len(variants)):
        j, lost, cases, controls = variants[i], 0.0, expected_cases, len(risks) - expected_cases
        for entry in range(np.uint64(starts[j]), np.uint64(starts[j + 1])):
            if copies[entry] < 0 and row_of[samples[entry]] >= 0:
                row = row_of[samples[entry]]
                lost, cases, controls = lost + residuals[row], cases - risks[row], controls - 1 + risks[row]
        if min(cases, controls) > 1:
            least = 1 / _LARGEST_RATIO
            out[i] = math.log(max(1 - lost / cases, least) / max(1 + lost / controls, least))
    return out


@kernel
def missingness_z(
    starts: np.ndarray,
    samples: np.ndarray,
    copies: np.ndarray,
    variants: np.ndarray,
    row_of: np.ndarray,
    residuals: np.ndarray,
    weights: np.ndarray,
) -> float:
    """For each person's number of missing calls, as a predictor of the trait.

    The larger of its expected and its observed spread is used, so that one case cannot make it large.
    """
    counts, lacking = np.zeros(len(row_of), np.uint16), np.empty(len(row_of) + 1, np.uint32)
    size = total = 0
    for j in variants:
        for entry in range(np.uint64(starts[j]), np.uint64(starts[j + 1])):
            if copies[entry] < 0 and row_of[samples[entry]] >= 0:
                lacking[size] = samples[entry]
                size, total = size + (counts[samples[entry]] == 0), total + 1
                counts[samples[entry]] += 1
    mean, others = total / len(residuals), len(residuals) - size
    score = expected = observed = weight = 0.0
    for sample in lacking[:size]:
        own, residual = weights[row_of[sample] if len(weights) > 1 else 0], residuals[row_of[sample]]
        score, weight = score + counts[sample] * residual, weight + own
        expected += (counts[sample] - mean) ** 2 * own
        observed += ((counts[sample] - mean) * residual) ** 2
    return score / math.sqrt(max(expected, observed) + mean**2 * others * weight / max(size, 1) + 1e-300)
