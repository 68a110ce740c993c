"""The saddlepoint tail of a weighted sum of scores. `fst.tails.lattice` describes their cells."""

import math

import numpy as np

from fst.jit import kernel

_LEAST_RATIO = 0.8  # negative LD comes from the covariates, and does not make a carrier's jump smaller


@kernel
def _tilted(
    push: float, values: np.ndarray, chances: np.ndarray, c: int
) -> tuple[float, float, float, float]:
    """Cell c's distribution, times exp(push * value): the value that is pushed most, the total over
    exp(push * that value), and the new mean and variance."""
    anchor = values[c, values.shape[1] - 1] if push > 0 else values[c, 0]
    total = first = second = 0.0
    for k in range(values.shape[1]):
        gap = values[c, k] - anchor
        share = chances[c, k] if gap == 0 or chances[c, k] == 0 else chances[c, k] * math.exp(push * gap)
        total, first, second = total + share, first + share * gap, second + share * gap * gap
    first /= total
    return anchor, total, anchor + first, max(second / total - first * first, 0.0)


@kernel
def _lattice_gain(
    t: float, jumps: np.ndarray, counts: np.ndarray, values: np.ndarray, chances: np.ndarray
) -> float:
    """The mid-p of a sum of equal jumps over its smooth tail. It fades to one as the jumps differ.

    A jump leads from a cell's likeliest value to another.
    """
    sizes, variances, found = np.empty(values.size), np.empty(values.size), 0
    total, span = 1e-300, 0.0
    for c in range(len(jumps)):
        anchor, mass, _, _ = _tilted(t * jumps[c], values, chances, c)
        mode = 0
        for k in range(values.shape[1]):
            mode = k if chances[c, k] > chances[c, mode] else mode
        for k in range(values.shape[1]):
            if k != mode and chances[c, k] > 0:
                pushes = t * jumps[c] * (values[c, k] + values[c, mode] - 2 * anchor)
                variances[found] = counts[c] * chances[c, k] * chances[c, mode] * math.exp(pushes) / mass**2
                sizes[found] = abs(jumps[c] * (values[c, k] - values[c, mode]))
                total, span = total + variances[found], span + variances[found] * sizes[found]
                found += 1
    span = max(span / total, 1e-300)
    blur = 0.0  # minus the log of the characteristic function's size at the lattice's frequency
    for i in range(found):
        blur += variances[i] * (1 - math.cos(2 * math.pi * sizes[i] / span))
        if blur > 5:
            return 1.0
    return (t * span / 2 / math.tanh(t * span / 2)) ** math.exp(-blur)


@kernel
def _log_tail(
    x: float, jumps: np.ndarray, counts: np.ndarray, values: np.ndarray, chances: np.ndarray, observed: bool
) -> float:
    """log P(sum of jumps[c] * (counts[c] draws) > x), for variance one and x > 0."""
    end = log_end = largest = 0.0
    for c in range(len(jumps)):
        extreme = values.shape[1] - 1 if jumps[c] > 0 else 0
        while chances[c, extreme] == 0:
            extreme -= 1
        end += jumps[c] * counts[c] * values[c, extreme]
        log_end += counts[c] * math.log(chances[c, extreme])
        largest = max(largest, jumps[c] * values[c, extreme])
    if x >= end * (1 - 1e-9):  # no saddlepoint: only the most extreme outcome is left
        return log_end - math.log(2) if observed else -math.inf

    t, low, high, second = math.log1p(x * largest) / largest if largest > 0 else x, 0.0, math.inf, 1.0
    for _ in range(200):
        first = second = 0.0
        for c in range(len(jumps)):
            _, _, mean, variance = _tilted(t * jumps[c], values, chances, c)
            first += counts[c] * jumps[c] * mean
            second += counts[c] * jumps[c] * jumps[c] * variance
        if abs(first - x) < 1e-4 * math.sqrt(second):
            break
        if first > x:
            high = t
        else:
            low = t
        following = t + math.log(x / first) * first / second
        t = following if low < following < min(high, 4 * t) else min(4 * t, (low + high) / 2)
    bound = -t * x
    for c in range(len(jumps)):
        anchor, mass, _, _ = _tilted(t * jumps[c], values, chances, c)
        bound += counts[c] * (t * jumps[c] * anchor + math.log(mass))
    # Barndorff-Nielsen's formula. Near the end of the range it breaks down, and Chernoff's bound takes over.
    w, gain = math.sqrt(max(-2 * bound, 1e-12)), _lattice_gain(t, jumps, counts, values, chances)
    r = w + math.log(max(t * math.sqrt(second) / gain, 1e-300) / w) / w
    log_tail = (
        math.log(math.erfc(r / math.sqrt(2)) / 2) if r < 30 else -r * r / 2 - math.log(2.5066 * (r + 1 / r))
    )
    return max(min(log_tail, bound - math.log(2)), log_end - math.log(2))


@kernel
def burden_log_p_values(
    x: np.ndarray,
    weights: np.ndarray,
    images: np.ndarray,
    sd: np.ndarray,
    starts: np.ndarray,
    counts: np.ndarray,
    steps: np.ndarray,
    values: np.ndarray,
    chances: np.ndarray,
) -> np.ndarray:
    """Two-sided log p of x[k] = weights[k] @ z, whose variance is one. images[k] is its covariance with z.

    `sd` is that of each variant's cells. A carrier of one variant carries those in LD with it too, so each
    variant's jumps are made larger, in the ratio of its image to its weight, and fewer in the same ratio.
    """
    out, ratios = np.empty(len(x)), np.empty(len(sd))
    jumps, numbers = np.empty(len(counts)), np.empty(len(counts))
    own_values, own_chances = np.empty_like(values), np.empty_like(chances)
    for k in range(len(x)):
        variance, size = 0.0, 0
        for j in range(len(sd)):
            ratios[j] = max(images[k, j] / weights[k, j], _LEAST_RATIO) if abs(weights[k, j]) > 1e-30 else 0.0
            variance += weights[k, j] * weights[k, j] * ratios[j]
        for j in range(len(sd)):
            for c in range(starts[j], starts[j + 1] if ratios[j] > 0 else 0):
                ratio = ratios[j] / variance
                jumps[size] = math.copysign(1.0, x[k]) * weights[k, j] * ratio * steps[c] / sd[j]
                numbers[size] = counts[c] / ratio
                for atom in range(values.shape[1]):
                    own_values[size, atom], own_chances[size, atom] = values[c, atom], chances[c, atom]
                size += 1
        cells = jumps[:size], numbers[:size], own_values[:size], own_chances[:size]
        near = _log_tail(abs(x[k]), *cells, x[k] != 0)
        for c in range(size):
            jumps[c] = -jumps[c]
        far = _log_tail(abs(x[k]), *cells, x[k] == 0)
        out[k] = min(max(near, far) + math.log1p(math.exp(-abs(near - far))), 0.0)
    return out


@kernel
def variant_log_p_values(
    z: np.ndarray,
    sd: np.ndarray,
    starts: np.ndarray,
    counts: np.ndarray,
    steps: np.ndarray,
    values: np.ndarray,
    chances: np.ndarray,
) -> np.ndarray:
    """Of each variant alone."""
    out, one = np.empty(len(z)), np.ones((1, 1))
    for j in range(len(z)):
        a, b, bounds = starts[j], starts[j + 1], np.zeros(2, np.int64)
        bounds[1] = b - a
        out[j] = burden_log_p_values(
            z[j : j + 1], one, one, sd[j : j + 1], bounds, counts[a:b], steps[a:b], values[a:b], chances[a:b]
        )[0]
    return out
