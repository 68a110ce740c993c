"""How well a score ranks positives above negatives. Standard errors are by the infinitesimal jackknife."""

import numpy as np


class Ranking:
    """The counts of positives and negatives at each distinct score, from the highest down."""

    def __init__(self, scores: np.ndarray, labels: np.ndarray) -> None:
        _, level = np.unique(-scores, return_inverse=True)
        self.positives = np.bincount(level, labels)
        self.negatives = np.bincount(level) - self.positives
        self.found, self.false = np.cumsum(self.positives), np.cumsum(self.negatives)
        self.recall, self.false_rate = self.found / self.found[-1], self.false / self.false[-1]
        self.precision = self.found / (self.found + self.false)

    def auroc(self) -> tuple[float, float]:
        """With its standard error, which is DeLong's. Ties count half."""
        positives, negatives = self.found[-1], self.false[-1]
        below = 1 - self.false_rate + self.negatives / (2 * negatives)
        above = self.recall - self.positives / (2 * positives)
        area = self.positives @ below / positives
        variance = self.positives @ (below - area) ** 2 / (positives * max(positives - 1, 1))
        variance += self.negatives @ (above - area) ** 2 / (negatives * max(negatives - 1, 1))
        return float(area), float(np.sqrt(variance))

    def aupr(self) -> tuple[float, float]:
        """Average precision, with its standard error."""
        positives, called = self.found[-1], self.found + self.false
        area = self.positives @ self.precision / positives
        # One more variant changes the precision at every positive that scores no higher.
        gain = np.cumsum((self.positives * (1 - self.precision) / called)[::-1])[::-1]
        loss = np.cumsum((self.positives * self.precision / called)[::-1])[::-1]
        variance = self.positives @ (self.precision - area + gain) ** 2 + self.negatives @ loss**2
        return float(area), float(np.sqrt(variance) / positives)


def correlation(scores: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
    """Pearson's, with a standard error that assumes no distribution."""
    if scores.min() == scores.max():
        return np.nan, np.nan
    x, y = ((values - values.mean()) / values.std() for values in (scores / np.abs(scores).max(), labels))
    r = np.mean(x * y)
    return float(r), float(np.linalg.norm(x * y - r * (x * x + y * y) / 2) / len(x))
