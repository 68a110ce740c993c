"""What p-values should look like where there is no signal."""

import numpy as np
from scipy.special import betaincinv, chdtri


def null_band(
    trials: int, lowest: float = 0, highest: float = 1
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Expected -log10 p, and pointwise 95% limits, of the sorted p-values from `lowest` to `highest`."""
    ranks = np.geomspace(max(trials * lowest, 1), trials * highest, 100)
    low, high = (betaincinv(ranks, trials - ranks + 1, level) for level in (0.025, 0.975))
    return -np.log10(ranks / (trials + 1)), -np.log10(low), -np.log10(high)


def inflation(mlog10p: np.ndarray, at: float = 0.5) -> float:
    """Genomic control's lambda: the chi-square at a quantile of the p-values, over the null's there."""
    if not len(mlog10p):
        return np.nan
    return float(chdtri(1, 10 ** -min(np.quantile(mlog10p, 1 - at), 300)) / chdtri(1, at))
