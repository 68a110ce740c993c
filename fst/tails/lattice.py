"""The distribution of one variant's score on a lattice, and the tails that need all of its atoms.

A score is a sum over cells. Cell c adds steps[c] times the sum of counts[c] independent draws from
values[c], which rise and have mean zero, with the probabilities chances[c]. Variant j has the cells from
starts[j] to starts[j + 1]. Where cells have two values, their steps must be multiples of the smallest.
"""

import math

import numpy as np

from fst.jit import kernel

SMALLEST_ATOM = 1e-300
_SPARE = 1e-4
_FEW_CARRIERS = 32  # with more, and more than two values, a binomial of the same skewness stands in
_SPACING = 0.35  # in a carrier's standard deviations; splitting atoms then adds about 2% to a variance


@kernel
def cumulants(
    starts: np.ndarray, counts: np.ndarray, steps: np.ndarray, values: np.ndarray, chances: np.ndarray
) -> np.ndarray:
    """Rows for the second, third and fourth of each variant."""
    out = np.zeros((3, len(starts) - 1))
    for j in range(len(starts) - 1):
        for c in range(starts[j], starts[j + 1]):
            second = third = fourth = 0.0
            for k in range(values.shape[1]):
                value = steps[c] * values[c, k]
                square = chances[c, k] * value * value
                second, third, fourth = second + square, third + square * value, fourth + square * value**2
            out[0, j] += counts[c] * second
            out[1, j] += counts[c] * third
            out[2, j] += counts[c] * (fourth - 3 * second * second)
    return out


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
def _added(mass: np.ndarray, other: np.ndarray, stride: int, floor: float) -> tuple[int, np.ndarray]:
    """The distribution of X + stride * Y, without its negligible ends, and how many values it skips."""
    joint = np.zeros(len(mass) + stride * (len(other) - 1))
    for k in range(len(other)):
        if other[k] > 0:
            shifted = joint[stride * k :]
            for i in range(len(mass)):
                shifted[i] += other[k] * mass[i]
    low, high = 0, len(joint) - 1
    while joint[high] < floor * _SPARE:
        high -= 1
    while joint[low] < floor * _SPARE:
        low += 1
    return low, joint[low : high + 1]


@kernel
def _sum_of_binomials(
    counts: np.ndarray, steps: np.ndarray, values: np.ndarray, chances: np.ndarray, floor: float
) -> tuple[float, float, np.ndarray]:
    spacing, first, mass = math.inf, 0.0, np.ones(1)
    for c in range(len(counts)):
        spacing = min(spacing, abs(steps[c]) * (values[c, 1] - values[c, 0]))
    for c in range(len(counts)):
        stride = int(abs(steps[c]) * (values[c, 1] - values[c, 0]) / spacing + 0.5)
        risk = chances[c, 1] if steps[c] > 0 else chances[c, 0]
        low, other = _binomial(counts[c], risk, floor)
        skipped, mass = _added(mass, other, stride, floor)
        first += skipped + stride * (low - counts[c] * risk)
    return first * spacing, spacing, mass


@kernel
def _sum_of_few(
    counts: np.ndarray,
    steps: np.ndarray,
    values: np.ndarray,
    chances: np.ndarray,
    floor: float,
    spacing: float,
) -> tuple[float, np.ndarray]:
    """Each value is split between its two neighbours on a lattice through the likeliest."""
    first, mass, last = 0.0, np.ones(1), values.shape[1] - 1
    for c in range(len(counts)):
        mode = 0
        for k in range(last + 1):
            mode = k if chances[c, k] > chances[c, mode] else mode
        unit, lowest = steps[c] / spacing, 0 if steps[c] > 0 else last
        below = math.ceil((values[c, mode] - values[c, lowest]) * unit)
        one = np.zeros(below + int((values[c, last - lowest] - values[c, mode]) * unit) + 2)
        for k in range(last + 1):
            place = max(below + (values[c, k] - values[c, mode]) * unit, 0.0)
            left = min(int(place), len(one) - 2)
            one[left] += chances[c, k] * (left + 1 - place)
            one[left + 1] += chances[c, k] * (place - left)
        for _ in range(int(counts[c])):
            skipped, mass = _added(mass, one, 1, floor)
            first += steps[c] * values[c, mode] + (skipped - below) * spacing
    return first, mass


@kernel
def distribution(
    counts: np.ndarray, steps: np.ndarray, values: np.ndarray, chances: np.ndarray, floor: float
) -> tuple[float, float, np.ndarray]:
    """Of one variant's z: its first value, the spacing of its values, and their probabilities.

    Values rarer than `floor` are left out.
    """
    bounds, carriers = np.zeros(2, np.int64), 0.0
    bounds[1] = len(counts)
    for count in counts:
        carriers += count
    moments = cumulants(bounds, counts, steps, values, chances)
    sd = math.sqrt(moments[0, 0])
    if values.shape[1] == 2:
        first, spacing, mass = _sum_of_binomials(counts, steps, values, chances, floor)
        return first / sd, spacing / sd, mass
    if carriers > _FEW_CARRIERS:
        skewness = moments[1, 0] / sd**3 * math.sqrt(carriers)
        risk = 0.5 - 0.5 * skewness / math.sqrt(4 + skewness * skewness)
        low, mass = _binomial(carriers, risk, floor)
        spacing = 1 / math.sqrt(carriers * risk * (1 - risk))
        return (low - carriers * risk) * spacing, spacing, mass
    spacing, variance = _SPACING * sd / math.sqrt(carriers), 0.0
    first, mass = _sum_of_few(counts, steps, values, chances, floor, spacing)
    for i in range(len(mass)):
        variance += mass[i] * (first + i * spacing) ** 2
    sd = math.sqrt(max(variance, sd * sd))
    return first / sd, spacing / sd, mass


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
def mid_p_values(
    z: np.ndarray,
    starts: np.ndarray,
    counts: np.ndarray,
    steps: np.ndarray,
    values: np.ndarray,
    chances: np.ndarray,
) -> np.ndarray:
    """Each variant's two-sided mid-p. It stops falling near SMALLEST_ATOM."""
    out = np.empty(len(z))
    for j in range(len(z)):
        a, b, floor = starts[j], starts[j + 1], max(math.exp(-z[j] * z[j] - 20), SMALLEST_ATOM)
        first, spacing, mass = distribution(counts[a:b], steps[a:b], values[a:b], chances[a:b], floor)
        upper = _mid_tail(mass, (abs(z[j]) - first) / spacing, z[j] > 0)
        mirrored = np.empty(len(mass))
        for i in range(len(mass)):
            mirrored[i] = mass[len(mass) - 1 - i]
        out[j] = min(
            upper + _mid_tail(mirrored, len(mass) - 1 + (abs(z[j]) + first) / spacing, z[j] < 0), 1.0
        )
    return out


@kernel
def quantiles(
    levels: np.ndarray,
    starts: np.ndarray,
    counts: np.ndarray,
    steps: np.ndarray,
    values: np.ndarray,
    chances: np.ndarray,
) -> np.ndarray:
    """Of each variant's z, at its row of `levels`. From uniform levels, these are draws."""
    out = np.empty_like(levels)
    for j in range(len(levels)):
        a, b = starts[j], starts[j + 1]
        first, spacing, mass = distribution(counts[a:b], steps[a:b], values[a:b], chances[a:b], 1e-5)
        row, wanted, below = out[j], levels[j], 0.0
        for draw in range(len(row)):
            row[draw] = first
        for i in range(len(mass) - 1):
            below += mass[i]
            edge, rise = np.float32(below), np.float32(spacing)
            for draw in range(len(row)):
                row[draw] += rise if wanted[draw] >= edge else np.float32(0)
    return out


@kernel
def dispersion_p_values(
    q: np.ndarray,
    weights: np.ndarray,
    starts: np.ndarray,
    counts: np.ndarray,
    steps: np.ndarray,
    values: np.ndarray,
    chances: np.ndarray,
    floor: float,
    points: int,
) -> np.ndarray:
    """The mid-p of q[k] = sum((weights[k] * z)**2) for independent z, by convolution on a grid.

    Values of z rarer than `floor` are left out.
    """
    rows, variants = len(q), []
    for j in range(len(starts) - 1):
        a, b = starts[j], starts[j + 1]
        variants.append(distribution(counts[a:b], steps[a:b], values[a:b], chances[a:b], floor))
    least = np.empty(len(variants))
    for j, (first, spacing, mass) in enumerate(variants):
        least[j] = math.inf
        for i in range(len(mass)):
            if mass[i] > 0:
                least[j] = min(least[j], (first + i * spacing) ** 2)

    out = np.empty(rows)
    total, following, term = np.empty(points + 1), np.empty(points + 1), np.zeros(points + 2)
    for k in range(rows):
        # The grid runs from the smallest possible sum to the observed one.
        span = q[k]
        for j in range(len(variants)):
            span -= weights[k, j] ** 2 * least[j]
        if span <= 1e-9 * q[k]:
            out[k] = 1.0
            continue
        for i in range(points + 1):
            total[i] = 0.0
        total[0], passed = 1.0, 0.0
        for j, (first, spacing, mass) in enumerate(variants):
            scale, longest = weights[k, j] ** 2 * points / span, 0
            for i in range(len(mass)):  # each value is split between its two neighbours on the grid
                place = max(min(((first + i * spacing) ** 2 - least[j]) * scale, points + 1.0), 0.0)
                left = min(int(place), points)
                term[left] += mass[i] * (left + 1 - place)
                term[left + 1] += mass[i] * (place - left)
                longest = max(longest, left + 1)
            for i in range(points + 1):
                following[i] = term[0] * total[i]
            term[0] = at_top = 0.0
            for shift in range(1, longest + 1):
                at_top += total[points + 1 - shift]
                share, target = term[shift], following[shift:]
                if share > 0:
                    passed += share * at_top
                    for i in range(len(target)):
                        target[i] += share * total[i]
                    term[shift] = 0.0
            total, following = following, total
        out[k] = min(passed + total[points] / 2, 1.0)
    return out
