"""Intervals for rates."""

import numpy as np
from scipy.special import betaincinv


def exact_interval(hits: float, trials: float) -> tuple[float, float]:
    """Clopper and Pearson's 95% interval."""
    low = betaincinv(hits, trials - hits + 1, 0.025) if hits > 0 else 0.0
    high = betaincinv(hits + 1, trials - hits, 0.975) if hits < trials else 1.0
    return float(low), float(high)


def clustered_interval(hits: np.ndarray, cluster_size: float) -> tuple[float, float]:
    """The exact interval at the effective number of trials (Korn and Graubard 1998), from hits by cluster."""
    trials = len(hits) * cluster_size
    rate = hits.sum() / trials
    binomial_variance = cluster_size * rate * (1 - rate)
    design_effect = max(hits.var(ddof=1) / binomial_variance, 1) if binomial_variance and len(hits) > 1 else 1
    return exact_interval(hits.sum() / design_effect, trials / design_effect)
