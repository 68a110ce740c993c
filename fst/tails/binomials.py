"""Tails of statistics built from rare counts, where the normal approximation fails.

Variant j's count is the sum over classes c of STEPS[c % 2] * Binomial(counts[j, c], risks[j, c]), and
its z is that count, standardised. Each study has two classes.
"""

import math

import numpy as np

from fst.jit import kernel

STEPS = (1, 2)  # heterozygotes, homozygotes
SMALLEST_ATOM = 1e-300
_SPARE = 1e-4
_LEAST_RATIO = 0.8  # negative LD comes from the covariates, and does not make a carrier's jump smaller


@kernel
def _moments(counts: np.ndarray, risks: np.ndarray) -> tuple[float, float]:
    mean = variance = 0.0
    for c in range(len(counts)):
        mean += STEPS[c % 2] * counts[c] * risks[c]
        variance += STEPS[c % 2] ** 2 * counts[c] * risks[c] * (1 - risks[c])
    return mean, math.sqrt(variance)


@kernel
def _binomial(count: float, risk: float, floor: float) -> tuple[int, np.ndarray]:
    """The first value whose probability passes `floor`, and the probabilities from there on."""
    n, odds = int(count), risk / (1 - risk)
    mode = min(int((n + 1) * risk), n)
    reach = int(math.sqrt(-2 * math.log(floor) * n * risk * (1 - risk)) - math.log(floor)) + 2
    base = max(mode - reach, 0)
    mass = np.empty(min(mode + reach, n) - base + 1)
    mass[mode - base], total, low, high = 1.0, 1.0, mode, mode
    while high - base + 1 < len(mass) and mass[high - base] > floor:
        mass[high + 1 - base] = mass[high - base] * odds * (n - high) / (high + 1)
        high += 1
        total += mass[high - base]
    while low > base and mass[low - base] > floor:
        mass[low - 1 - base] = mass[low - base] / odds * low / (n - low + 1)
        low -= 1
        total += mass[low - base]
    for i in range(low - base, high - base + 1):
        mass[i] /= total
    return low, mass[low - base : high - base + 1]


@kernel
def _law(counts: np.ndarray, risks: np.ndarray, floor: float) -> tuple[float, float, np.ndarray]:
    """One variant's z: its first value, the spacing of its values, and their probabilities."""
    first, mass = _binomial(counts[0], risks[0], floor)
    for c in range(1, len(counts)):
        if counts[c] > 0:
            low, other = _binomial(counts[c], risks[c], floor)
            joint = np.zeros(len(mass) + STEPS[c % 2] * (len(other) - 1))
            for k in range(len(other)):
                shifted = joint[STEPS[c % 2] * k :]
                for i in range(len(mass)):
                    shifted[i] += other[k] * mass[i]
            first, mass = first + STEPS[c % 2] * low, joint
            while c > 1 and mass[len(mass) - 1] < floor * _SPARE:  # or many studies would make it long
                mass = mass[: len(mass) - 1]
            while c > 1 and mass[0] < floor * _SPARE:
                first, mass = first + 1, mass[1:]
    mean, sd = _moments(counts, risks)
    return (first - mean) / sd, 1 / sd, mass


@kernel
def _mid_tail(mass: np.ndarray, place: float, observed: bool) -> float:
    """P(X > place) + P(X = place) / 2, interpolated in logs between the values 0, 1, ... of X."""
    last = len(mass) - 1
    if place > last and not observed:
        return 0.5 * mass[last] * max(0.0, 1 - 2 * (place - last))
    place = min(max(place, 0.0), last)
    below, beyond = int(place), 0.0
    for i in range(last, below, -1):
        beyond += mass[i]
    here, following = beyond + mass[below] / 2, beyond - mass[min(below + 1, last)] / 2
    return here if following <= 0 else here * (following / here) ** (place - below)


@kernel
def mid_p_values(z: np.ndarray, counts: np.ndarray, risks: np.ndarray) -> np.ndarray:
    """Each variant's exact two-sided mid-p. It stops falling near SMALLEST_ATOM."""
    out = np.empty(len(z))
    for j in range(len(z)):
        first, spacing, mass = _law(counts[j], risks[j], max(math.exp(-z[j] * z[j] - 20), SMALLEST_ATOM))
        upper = _mid_tail(mass, (abs(z[j]) - first) / spacing, z[j] > 0)
        mirrored = np.empty(len(mass))
        for i in range(len(mass)):
            mirrored[i] = mass[len(mass) - 1 - i]
        out[j] = min(
            upper + _mid_tail(mirrored, len(mass) - 1 + (abs(z[j]) + first) / spacing, z[j] < 0), 1.0
        )
    return out


@kernel
def _lattice_gain(t: float, jumps: np.ndarray, counts: np.ndarray, risks: np.ndarray) -> float:
    """The mid-p of a sum of equal jumps over its smooth tail. It fades to one as the jumps differ."""
    variances, total, span = np.empty(len(jumps)), 1e-300, 0.0
    for i in range(len(jumps)):
        tilted = risks[i] / (risks[i] + (1 - risks[i]) * math.exp(-t * jumps[i]))
        variances[i] = counts[i] * tilted * (1 - tilted)
        total += variances[i]
        span += variances[i] * abs(jumps[i])
    span = max(span / total, 1e-300)
    blur = 0.0  # minus the log of the characteristic function's size at the lattice's frequency
    for i in range(len(jumps)):
        blur += variances[i] * (1 - math.cos(2 * math.pi * jumps[i] / span))
        if blur > 5:
            return 1.0
    return (t * span / 2 / math.tanh(t * span / 2)) ** math.exp(-blur)


@kernel
def _saddlepoint_log_tail(
    x: float, jumps: np.ndarray, counts: np.ndarray, risks: np.ndarray, observed: bool
) -> float:
    """log P(sum of jumps[i] * (Binomial(counts[i], risks[i]) - its mean) > x), for variance one and x > 0."""
    end = log_end = largest = 0.0
    for i in range(len(jumps)):
        extreme = risks[i] if jumps[i] > 0 else 1 - risks[i]
        end += abs(jumps[i]) * counts[i] * (1 - extreme)
        log_end += counts[i] * math.log(extreme)
        largest = max(largest, jumps[i])
    if x >= end * (1 - 1e-9):  # no saddlepoint: only the most extreme outcome is left
        return log_end - math.log(2) if observed else -math.inf

    t, low, high, second = math.log1p(x * largest) / largest if largest > 0 else x, 0.0, math.inf, 1.0
    for _ in range(200):
        first = second = 0.0
        for i in range(len(jumps)):
            tilted = risks[i] / (risks[i] + (1 - risks[i]) * math.exp(-t * jumps[i]))
            first += counts[i] * jumps[i] * (tilted - risks[i])
            second += counts[i] * jumps[i] * jumps[i] * tilted * (1 - tilted)
        if abs(first - x) < 1e-4 * math.sqrt(second):
            break
        if first > x:
            high = t
        else:
            low = t
        following = t + math.log(x / first) * first / second
        t = following if low < following < min(high, 4 * t) else min(4 * t, (low + high) / 2)
    bound = -t * x
    for i in range(len(jumps)):
        push, risk = t * jumps[i], risks[i]
        inside = (
            push + math.log(risk + (1 - risk) * math.exp(-push))
            if push > 0
            else math.log1p(risk * math.expm1(push))
        )
        bound += counts[i] * (inside - push * risk)
    # Barndorff-Nielsen's formula. Near the end of the range it breaks down, and Chernoff's bound takes over.
    w = math.sqrt(max(-2 * bound, 1e-12))
    r = w + math.log(max(t * math.sqrt(second) / _lattice_gain(t, jumps, counts, risks), 1e-300) / w) / w
    log_tail = (
        math.log(math.erfc(r / math.sqrt(2)) / 2) if r < 30 else -r * r / 2 - math.log(2.5066 * (r + 1 / r))
    )
    return max(min(log_tail, bound - math.log(2)), log_end - math.log(2))


@kernel
def burden_log_p_values(
    x: np.ndarray, weights: np.ndarray, images: np.ndarray, counts: np.ndarray, risks: np.ndarray
) -> np.ndarray:
    """Two-sided log p of x[k] = weights[k] @ z, whose variance is one. images[k] is its covariance with z.

    A carrier of one variant carries those in LD with it too, so each variant's jumps are made larger,
    in the ratio of its image to its weight, and fewer in the same ratio.
    """
    out, sd, ratios = np.empty(len(x)), np.empty(len(counts)), np.empty(len(counts))
    for j in range(len(counts)):
        sd[j] = _moments(counts[j], risks[j])[1]
    jumps, numbers, chances = np.empty(counts.size), np.empty(counts.size), np.empty(counts.size)
    for k in range(len(x)):
        variance, size = 0.0, 0
        for j in range(len(counts)):
            ratios[j] = max(images[k, j] / weights[k, j], _LEAST_RATIO) if abs(weights[k, j]) > 1e-30 else 0.0
            variance += weights[k, j] * weights[k, j] * ratios[j]
        for j in range(len(counts)):
            for c in range(counts.shape[1]):
                if counts[j, c] > 0 and ratios[j] > 0:
                    ratio = ratios[j] / variance
                    jumps[size] = math.copysign(1.0, x[k]) * weights[k, j] * ratio * STEPS[c % 2] / sd[j]
                    numbers[size], chances[size] = counts[j, c] / ratio, risks[j, c]
                    size += 1
        near = _saddlepoint_log_tail(abs(x[k]), jumps[:size], numbers[:size], chances[:size], x[k] != 0)
        for i in range(size):
            jumps[i] = -jumps[i]
        far = _saddlepoint_log_tail(abs(x[k]), jumps[:size], numbers[:size], chances[:size], x[k] == 0)
        out[k] = min(max(near, far) + math.log1p(math.exp(-abs(near - far))), 0.0)
    return out


@kernel
def dispersion_p_values(
    q: np.ndarray, weights: np.ndarray, counts: np.ndarray, risks: np.ndarray, floor: float, cells: int
) -> np.ndarray:
    """The mid-p of q[k] = sum((weights[k] * z)**2) for independent z, by convolution on a grid.

    Values of z rarer than `floor` are left out.
    """
    rows = len(q)
    laws = [_law(counts[j], risks[j], floor) for j in range(len(counts))]
    least = np.empty(len(laws))
    for j, (first, spacing, mass) in enumerate(laws):
        least[j] = math.inf
        for i in range(len(mass)):
            if mass[i] > 0:
                least[j] = min(least[j], (first + i * spacing) ** 2)

    out = np.empty(rows)
    total, following, term = np.empty(cells + 1), np.empty(cells + 1), np.zeros(cells + 2)
    for k in range(rows):
        # The grid runs from the smallest possible sum to the observed one.
        span = q[k]
        for j in range(len(laws)):
            span -= weights[k, j] ** 2 * least[j]
        if span <= 1e-9 * q[k]:
            out[k] = 1.0
            continue
        for i in range(cells + 1):
            total[i] = 0.0
        total[0], passed = 1.0, 0.0
        for j, (first, spacing, mass) in enumerate(laws):
            scale, longest = weights[k, j] ** 2 * cells / span, 0
            for i in range(len(mass)):  # each value is split between its two neighbours on the grid
                place = max(min(((first + i * spacing) ** 2 - least[j]) * scale, cells + 1.0), 0.0)
                cell = min(int(place), cells)
                term[cell] += mass[i] * (cell + 1 - place)
                term[cell + 1] += mass[i] * (place - cell)
                longest = max(longest, cell + 1)
            for i in range(cells + 1):
                following[i] = term[0] * total[i]
            term[0] = at_top = 0.0
            for shift in range(1, longest + 1):
                at_top += total[cells + 1 - shift]
                share, target = term[shift], following[shift:]
                if share > 0:
                    passed += share * at_top
                    for i in range(len(target)):
                        target[i] += share * total[i]
                    term[shift] = 0.0
            total, following = following, total
        out[k] = min(passed + total[cells] / 2, 1.0)
    return out
