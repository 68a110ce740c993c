"""The Bernoulli annotations' likelihood, averaged over standard normal factors z.

The rule is the trapezoid rule on a ball around the integrand's mode. Its error falls exponentially with
the step, and unlike Gauss-Hermite's it stays small for steep logistic curves if the step shrinks with them.
"""

import math

import numpy as np

from fst.jit import kernel

MOST_AXES = 3
_RADIUS = 5.4  # the integrand falls from its mode at least as fast as a standard normal density
_DEPTH = 14.0  # minus the log of the aliasing error
_NEAR_MODE = 0.25
_LANES = 16


@kernel
def _grid(loadings: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The nodes, their weights, and exp(+-loadings @ node). Padding nodes have no weight."""
    columns, axes = loadings.shape
    steps, reach = np.ones(MOST_AXES), np.zeros(MOST_AXES, np.int64)
    volume = 1.0
    for a in range(axes):
        curvature, steepest = 1.0, 0.0
        for k in range(columns):
            curvature += loadings[k, a] ** 2 / 4
            steepest = max(steepest, abs(loadings[k, a]))
        # The integrand's spectrum is bounded by its curvature and by the logistic's poles at +-i pi.
        steps[a] = 2 * math.pi / max(math.sqrt(2 * _DEPTH * curvature), _DEPTH * steepest / math.pi)
        reach[a] = int(_RADIUS / steps[a])
        volume *= steps[a] / math.sqrt(2 * math.pi)

    room = (2 * reach[0] + 1) * (2 * reach[1] + 1) * (2 * reach[2] + 1) + _LANES
    nodes, weights, count = np.zeros((MOST_AXES, room)), np.zeros(room), 0
    for i in range(-reach[0], reach[0] + 1):
        for j in range(-reach[1], reach[1] + 1):
            for k in range(-reach[2], reach[2] + 1):
                x, y, z = i * steps[0], j * steps[1], k * steps[2]
                square = x * x + y * y + z * z
                if square <= _RADIUS * _RADIUS:
                    nodes[0, count], nodes[1, count], nodes[2, count] = x, y, z
                    weights[count] = volume * math.exp(-square / 2)
                    count += 1

    count += -count % _LANES
    odds = np.empty((2, columns, count))
    for k in range(columns):
        for t in range(count):
            shift = 0.0
            for a in range(axes):
                shift += loadings[k, a] * nodes[a, t]
            odds[0, k, t] = math.exp(shift)
            odds[1, k, t] = 1 / odds[0, k, t]
    return nodes, weights[:count], odds


@kernel
def _exp(x: float) -> float:
    """Good to 1e-11, in arithmetic that can be vectorised. Beyond +-100 a node is negligible."""
    x = min(max(x, -100.0), 100.0) * (1 / 1024)
    y = 1 / 120 + x * (1 / 720 + x * (1 / 5040 + x * (1 / 40320)))
    y = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * y))))
    for _ in range(10):
        y *= y
    return y


@kernel
def integrate(
    y: np.ndarray,
    offsets: np.ndarray,
    loadings: np.ndarray,
    order: np.ndarray,
    starts: np.ndarray,
    with_moments: bool,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The log of E prod exp(y eta) / (1 + exp eta), where eta = offsets + loadings[g] @ z.

    `y` (NaN where missing) and `offsets` are columns x variants. Group g has the variants
    order[starts[g]:starts[g + 1]], and the columns of its loadings are orthogonal.
    With x = (1, z) and p = expit(eta), the posterior moments are E xx', E (y - p) x and E p (1 - p).
    """
    (columns, variants), axes = y.shape, loadings.shape[2]
    kept = variants if with_moments else 0
    logs, squares = np.empty(variants), np.empty((axes + 1, axes + 1, kept))
    residuals, curvatures = np.zeros((columns, axes + 1, kept)), np.zeros((columns, kept))
    mode, slope, bound = np.zeros(MOST_AXES), np.zeros(MOST_AXES), np.ones(MOST_AXES)
    eta, ratio, mean = np.empty(columns), np.empty(columns), np.zeros(MOST_AXES)
    second = np.empty((MOST_AXES, MOST_AXES))
    for group in range(len(loadings)):
        load = loadings[group]
        nodes, weights, odds = _grid(load)
        count = len(weights)
        mass, inverse = np.empty(count), np.empty((columns, count))
        for a in range(axes):
            bound[a] = 1.0
            for k in range(columns):
                bound[a] += load[k, a] ** 2 / 4

        for i in order[starts[group] : starts[group + 1]]:
            # Steps by the largest possible curvature never overshoot the mode.
            for a in range(axes):
                mode[a] = 0.0
            for attempt in range(1000):
                for a in range(axes):
                    mode[a] += slope[a] / bound[a] if attempt else 0.0
                    slope[a] = -mode[a]
                for k in range(columns):
                    if not math.isnan(y[k, i]):
                        eta[k] = offsets[k, i]
                        for a in range(axes):
                            eta[k] += load[k, a] * mode[a]
                        ratio[k] = math.exp(-abs(eta[k]))
                        residual = y[k, i] - (1.0 if eta[k] > 0 else ratio[k]) / (1 + ratio[k])
                        for a in range(axes):
                            slope[a] += load[k, a] * residual
                if slope[0] ** 2 + slope[1] ** 2 + slope[2] ** 2 < _NEAR_MODE * _NEAR_MODE:
                    break

            # Where eta > 0 the column is mirrored, as (1 - y, -eta), so that nothing overflows.
            log_scale = -(mode[0] ** 2 + mode[1] ** 2 + mode[2] ** 2) / 2
            for a in range(axes):
                slope[a] = -mode[a]
            for k in range(columns):
                if not math.isnan(y[k, i]):
                    excess = y[k, i] - (eta[k] > 0)
                    log_scale += excess * eta[k]
                    for a in range(axes):
                        slope[a] += load[k, a] * excess
            s0, s1, s2 = slope[0], slope[1], slope[2]
            for t in range(count):
                mass[t] = weights[t] * _exp(s0 * nodes[0, t] + s1 * nodes[1, t] + s2 * nodes[2, t])
            for k in range(columns):
                if not math.isnan(y[k, i]):
                    side, small = int(eta[k] > 0), ratio[k]
                    for t in range(count):
                        inverse[k, t] = likelier = 1 / (1 + small * odds[side, k, t])
                        mass[t] *= likelier
            total = 0.0
            for t in range(count):
                total += mass[t]
            logs[i] = log_scale + math.log(total)
            if not with_moments:
                continue

            m0 = m1 = m2 = m00 = m01 = m02 = m11 = m12 = m22 = 0.0
            for t in range(count):
                u0, u1, u2 = nodes[0, t], nodes[1, t], nodes[2, t]
                w0, w1, w2 = mass[t] * u0, mass[t] * u1, mass[t] * u2
                m0, m1, m2 = m0 + w0, m1 + w1, m2 + w2
                m00, m01, m02 = m00 + w0 * u0, m01 + w0 * u1, m02 + w0 * u2
                m11, m12, m22 = m11 + w1 * u1, m12 + w1 * u2, m22 + w2 * u2
            unit = 1 / total
            mean[0], mean[1], mean[2] = m0 * unit, m1 * unit, m2 * unit
            second[0, 0], second[1, 0], second[2, 0] = m00, m01, m02
            second[1, 1], second[2, 1], second[2, 2] = m11, m12, m22
            squares[0, 0, i] = 1.0
            for a in range(axes):
                squares[0, a + 1, i] = squares[a + 1, 0, i] = mode[a] + mean[a]
                for b in range(a + 1):
                    moved = mode[a] * (mode[b] + mean[b]) + mean[a] * mode[b]
                    squares[a + 1, b + 1, i] = squares[b + 1, a + 1, i] = second[a, b] * unit + moved

            for k in range(columns):
                if not math.isnan(y[k, i]):
                    once = twice = m0 = m1 = m2 = 0.0
                    for t in range(count):
                        w = mass[t] * inverse[k, t]
                        once, twice = once + w, twice + w * (1 - inverse[k, t])
                        m0, m1, m2 = m0 + w * nodes[0, t], m1 + w * nodes[1, t], m2 + w * nodes[2, t]
                    # `inverse` is p in a mirrored column, and 1 - p in the others.
                    level, sign = (y[k, i], -unit) if eta[k] > 0 else (y[k, i] - 1, unit)
                    residuals[k, 0, i], curvatures[k, i] = level + sign * once, twice * unit
                    for a in range(axes):
                        moment = m0 if a == 0 else m1 if a == 1 else m2
                        residuals[k, a + 1, i] = (
                            mode[a] * residuals[k, 0, i] + level * mean[a] + sign * moment
                        )
    return logs, squares, residuals, curvatures
