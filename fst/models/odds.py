"""Log odds ratios from a burden's score and from the null risks of those who carry it.

In each stratum, which is a study, a carrier's log odds are their null value + beta * burden + alpha * pull.
The pull is in proportion to the burden that their covariates predict: it is large in an ancestry with many
carriers, whose null risks have taken up part of the effect. Each carrier stands beside non-carriers of the
same risk and pull, as many as makes alpha explain what the covariates do of the burden. The score is then
sufficient, so no outcome is needed.
"""

import math

import numpy as np

from fst.jit import kernel

RISK_CLASSES = 11
_Z = 1.959964
_LIKELY = 3.0  # log odds ratio; an interval that reaches beyond this is not widened to reach further
_MOST_WIDENING = 2.5  # a likelihood that is still flat there has no limit on that side
_FURTHEST = 25.0  # log odds ratio of a typical carrier
_BINS = 64  # of the burden, on each side of zero
_PULLS = 4  # levels, each twice the one before
_WIDEST_PULL = 8.0  # either way from the mean
_EVEN = 0.02  # where covariates predict less of the carriers' burden, their pulls make no difference
_SCORE, _CROWD, _REACH = range(3)  # the columns of a table of strata


def risk_classes(risks: np.ndarray) -> np.ndarray:
    """One unit of log odds wide, between the risks of 1% and 99%."""
    return (np.log(risks / (1 - risks)) + RISK_CLASSES / 2).clip(0, RISK_CLASSES - 1).astype(np.uint8)


@kernel
def joined(
    starts: np.ndarray,
    burdens: np.ndarray,
    counts: np.ndarray,
    risks: np.ndarray,
    classes: np.ndarray,
    predicted: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Each stratum's carriers in groups that are nearly alike: rows of burden, count, risk and pull."""
    out, out_starts, size = np.empty((len(counts), 4)), np.zeros(len(starts), np.int64), 0
    row_of, keys = np.full((2 * _BINS + 1) * RISK_CLASSES * _PULLS, -1), np.empty(len(counts), np.int64)
    for s in range(len(starts) - 1):
        largest = weight = total = total_predicted = 1e-300
        for i in range(starts[s], starts[s + 1]):
            share, largest = counts[i] * risks[i] * (1 - risks[i]), max(largest, abs(burdens[i]))
            weight, total = weight + share, total + share * abs(burdens[i])
            total_predicted += share * predicted[i]
        for i in range(starts[s], starts[s + 1]):
            pull, level = 1.0, 0
            if abs(total_predicted) > _EVEN * total:
                pull = min(max(predicted[i] * weight / total_predicted, 1 / _WIDEST_PULL), _WIDEST_PULL)
                level = min(int(math.log2(pull * _WIDEST_PULL) - 0.5), _PULLS - 1)
            key = (int((burdens[i] / largest + 1) * _BINS + 0.5) * RISK_CLASSES + classes[i]) * _PULLS + level
            if row_of[key] < 0:
                row_of[key], keys[size] = size, key
                out[size] = 0.0
                size += 1
            for column, value in enumerate((burdens[i], 1.0, risks[i], pull)):
                out[row_of[key], column] += counts[i] * value
        for row in range(out_starts[s], size):
            row_of[keys[row]] = -1
            for column in (0, 2, 3):
                out[row, column] /= out[row, 1]
        out_starts[s + 1] = size
    return out_starts, out[:size]


@kernel
def _others(crowd: float, pull: float) -> float:
    """The non-carriers beside each carrier."""
    return max(crowd / pull - 1, 0.001)


@kernel
def _profile(beta: float, rows: np.ndarray, score: float, crowd: float) -> tuple[float, float, float, float]:
    """The log likelihood at the best alpha, over that of the null; and its first three derivatives, the
    last two negated. At a pull of one, there are `crowd` people for each carrier."""
    lifts, shifts = np.empty(len(rows)), np.ones(len(rows))
    alpha, low, high = 0.0, -math.inf, math.inf
    for i in range(len(rows)):
        lifts[i] = math.exp(min(max(beta * rows[i, 0], -60.0), 60.0))
    for _ in range(100):
        surplus, weight = 0.0, 1e-300
        for i in range(len(rows)):
            count, risk, pull = rows[i, 1], rows[i, 2], rows[i, 3]
            for share, lift in ((count, lifts[i]), (count * _others(crowd, pull), 1.0)):
                odds = risk * shifts[i] * lift
                total = 1 / (odds + 1 - risk)
                surplus += share * pull * (odds * total - risk)
                weight += share * odds * (1 - risk) * (pull * total) ** 2
        if abs(surplus) < 1e-9 * weight:
            break
        low, high = (low, alpha) if surplus > 0 else (alpha, high)
        alpha -= min(max(surplus / weight, -4.0), 4.0)
        alpha = alpha if low < alpha < high else (low + high) / 2
        for i in range(len(rows)):
            same = i > 0 and rows[i, 3] == rows[i - 1, 3]
            shifts[i] = shifts[i - 1] if same else math.exp(min(alpha * rows[i, 3], 200.0))
    height, slope = beta * score, score
    total_weight = first = second = third = skew = skew_first = skew_second = 0.0
    for i in range(len(rows)):
        count, risk, pull = rows[i, 1], rows[i, 2], rows[i, 3]
        for share, x, lift in ((count, rows[i, 0], lifts[i]), (count * _others(crowd, pull), 0.0, 1.0)):
            total = risk * shifts[i] * lift + 1 - risk
            moved = risk * shifts[i] * lift / total
            height += share * (risk * (alpha * pull + beta * x) - math.log(total))
            slope -= share * x * (moved - risk)
            weight = share * moved * (1 - risk) / total
            total_weight += weight * pull**2
            first, second = first + weight * pull * x, second + weight * x * x
            weight *= 1 - 2 * moved
            skew, skew_first = skew + weight * pull**3, skew_first + weight * pull**2 * x
            skew_second, third = skew_second + weight * pull * x * x, third + weight * x**3
    mean = first / total_weight
    third -= mean * (3 * skew_second - mean * (3 * skew_first - mean * skew))
    return height, slope, max(second - first * mean, 1e-300), third


@kernel
def strata_of(
    starts: np.ndarray,
    rows: np.ndarray,
    u: np.ndarray,
    variances: np.ndarray,
    explained: np.ndarray,
    most_information: np.ndarray,
) -> np.ndarray:
    """Scales each stratum's counts to the variance of its score, and returns the table of strata.

    `explained` is what the covariates took from that variance. `most_information` bounds that on alpha.
    """
    strata = np.empty((len(u), 3))
    for s in range(len(u)):
        own = rows[starts[s] : starts[s + 1]]
        weight = pulled = first = unsigned = second = 1e-300
        for i in range(len(own)):
            share, x, pull = own[i, 1] * own[i, 2] * (1 - own[i, 2]), own[i, 0], own[i, 3]
            weight, pulled = weight + share, pulled + share * pull
            first, second = first + share * pull * x, second + share * x * x
            unsigned += share * pull * abs(x)
        wanted = first * first / second * (1 + variances[s] / max(explained[s], 1e-12 * variances[s]))
        if abs(first) < unsigned / 2:  # burdens of both signs cancel, and say nothing of the others' number
            wanted = math.inf
        crowd, on_alpha = min(wanted, most_information[s]) / pulled, 0.0
        for i in range(len(own)):
            share, pull = own[i, 1] * own[i, 2] * (1 - own[i, 2]), own[i, 3]
            on_alpha += share * pull**2 * (1 + _others(crowd, pull))
        for i in range(len(own)):
            own[i, 1] *= variances[s] / (second - first * first / on_alpha)
        reach = _FURTHEST / math.sqrt(second / weight)
        # Approximations can put a score a little beyond what any outcome gives.
        beyond = _profile(math.copysign(reach, u[s]), own, u[s], crowd)[1]
        strata[s, _SCORE] = u[s] - beyond if beyond * u[s] > 0 else u[s]
        strata[s, _CROWD], strata[s, _REACH] = crowd, reach
    return strata


@kernel
def profile(
    beta: float, starts: np.ndarray, rows: np.ndarray, strata: np.ndarray
) -> tuple[float, float, float, float]:
    """`_profile`, summed over strata."""
    height = slope = information = third = 0.0
    for s in range(len(strata)):
        terms = _profile(beta, rows[starts[s] : starts[s + 1]], strata[s, _SCORE], strata[s, _CROWD])
        height, slope = height + terms[0], slope + terms[1]
        information, third = information + terms[2], third + terms[3]
    return height, slope, information, third


@kernel
def _estimate(starts: np.ndarray, rows: np.ndarray, strata: np.ndarray) -> tuple[float, float]:
    beta, reach = 0.0, 0.0
    for s in range(len(strata)):
        reach = max(reach, strata[s, _REACH])
    height, score, information, third = profile(beta, starts, rows, strata)
    # Firth's penalty adds half a case. In full, it would make one healthy carrier look at great risk.
    penalty = abs(score) / (abs(score) + abs(third / information) / 2 + 1e-300) / 2
    slope, low, high = score, 0.0, reach
    for _ in range(100):
        pull = (slope + penalty * third / information) * math.copysign(1.0, score)
        if pull * pull < 1e-14 * information:
            break
        low, high = (abs(beta), high) if pull > 0 else (low, abs(beta))
        following = abs(beta) + min(pull / information, 2 * reach / _FURTHEST)
        beta = math.copysign(following if low < following < high else (low + high) / 2, score)
        height, slope, information, third = profile(beta, starts, rows, strata)

    wald = _Z / math.sqrt(information)
    # The root of the deviance at a Poisson mean's exact one-sided 95% limit falls from 2 as cases are added.
    typical = _FURTHEST / reach
    root = 1.6 + 0.5 * min(typical**2 / information, 0.8)
    floor, widest = height + slope * slope / information / 2 - root**2 / 2, wald
    for side in (-1.0, 1.0):
        distance = widest
        there, fall, _, _ = profile(beta + side * distance, starts, rows, strata)
        if there <= floor or (side * beta + distance) * typical > _LIKELY and side * beta > 0:
            continue
        if profile(beta + side * _MOST_WIDENING * wald, starts, rows, strata)[0] > floor:
            continue
        for _ in range(20):
            distance = min(distance + (there - floor) / max(-side * fall, 1e-300), _MOST_WIDENING * wald)
            if abs(there - floor) < 1e-4:
                break
            there, fall, _, _ = profile(beta + side * distance, starts, rows, strata)
        widest = distance
    return beta, widest / _Z


@kernel
def estimates(bounds: np.ndarray, starts: np.ndarray, rows: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """Rows of beta and of its standard error, for the strata from each bound to the next.

    With few cases the likelihood is skewed, and the standard error is widened until beta +- 1.96 se reaches
    the likelihood's own limit on both sides.
    """
    out = np.empty((2, len(bounds) - 1))
    for k in range(len(bounds) - 1):
        a, b = bounds[k], bounds[k + 1]
        out[0, k], out[1, k] = _estimate(starts[a : b + 1], rows, strata[a:b])
    return out
