"""GenoNet's supervised part: a logistic elastic net with the paper's penalty and prevalence correction."""

import numpy as np
from scipy.special import expit, logit

_PREVALENCE = 0.02
_ALPHA = 0.5
_SLACK = 1e-7  # how far a zero coefficient's gradient may pass the penalty
_MOST_ADDED = 50


class ElasticNet:
    """Fits to subsets of one tissue's labelled variants. Only the few selected features are ever copied."""

    def __init__(self, features: np.ndarray, labels: np.ndarray) -> None:
        self.labels, self.centres = labels, features.mean(axis=1)
        self.features = np.subtract(features, self.centres[:, None], order="C")
        self.squares = np.square(self.features)

    def fit(self, used: np.ndarray) -> np.ndarray:
        """The intercept, then a coefficient for each feature in its own units. `used` marks the variants.

        Features join a smaller problem until no zero coefficient's gradient exceeds the penalty.
        """
        count, y = len(self.features), self.labels[used]
        means, squares = self.features @ (used / len(y)), self.squares @ (used / len(y))
        sds = np.sqrt(np.where(squares - means**2 > 1e-12 * squares, squares - means**2, np.inf))
        # The paper's penalty is zero for one feature, which would leave separated labels without a fit.
        penalty = y.std(ddof=1) * np.sqrt(2 * np.log(max(count, 2)) / len(y))

        intercept, slopes, errors = logit(y.mean()), np.zeros(count), np.zeros(len(used))
        errors[used] = y - y.mean()
        for _ in range(count + 10):
            pull = (self.features @ errors - means * errors.sum()) / (sds * len(y))
            excess = np.where(slopes == 0, np.abs(pull) - penalty * _ALPHA, 0)
            if not (joining := min(np.count_nonzero(excess > _SLACK), _MOST_ADDED)):
                break
            active = np.r_[np.flatnonzero(slopes), np.argsort(-excess)[:joining]]
            signs = np.sign(np.where(slopes == 0, pull, slopes))[active]
            x = (self.features[active][:, used] - means[active, None]) * (signs / sds[active])[:, None]
            point = _minimize(x, y, penalty, np.r_[intercept, np.abs(slopes[active])])
            intercept, slopes[active] = point[0], signs * point[1:]
            errors[used] = y - expit(intercept + point[1:] @ x)
        slopes /= sds
        intercept += logit(_PREVALENCE) - logit(y.mean()) - slopes @ (means + self.centres)
        return np.r_[intercept, slopes]


def _minimize(x: np.ndarray, y: np.ndarray, penalty: float, start: np.ndarray) -> np.ndarray:
    """With no slope below zero, the penalised loss is smooth."""
    from scipy.optimize import minimize

    lasso, ridge = penalty * _ALPHA, penalty * (1 - _ALPHA)

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        slopes = point[1:]
        eta = point[0] + slopes @ x
        errors = (expit(eta) - y) / len(y)
        value = np.mean(np.logaddexp(0, eta) - y * eta) + lasso * slopes.sum() + ridge / 2 * slopes @ slopes
        return value, np.concatenate([[errors.sum()], x @ errors + lasso + ridge * slopes])

    bounds, options = [(None, None)] + [(0, None)] * len(x), {"ftol": 0, "gtol": 1e-9, "maxcor": 20}
    return minimize(loss, start, method="L-BFGS-B", jac=True, bounds=bounds, options=options).x
