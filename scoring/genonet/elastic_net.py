"""GenoNet's supervised part: a logistic elastic net with the paper's penalty and prevalence correction."""

import numpy as np
from scipy.special import expit, logit

PREVALENCE = 0.02
_ALPHA = 0.5
_SLACK = 1e-7  # how far a zero coefficient's gradient may pass the penalty
_MOST_ADDED = 50


def fit_elastic_net(features: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The intercept, then a coefficient for each row of `features` (features x variants), in its units."""
    count, variants = features.shape
    means, sds = features.mean(axis=1), features.std(axis=1)
    sds[np.ptp(features, axis=1) == 0] = np.inf
    # The paper's penalty is zero for one feature, which would leave separated labels without a fit.
    penalty = labels.std(ddof=1) * np.sqrt(2 * np.log(max(count, 2)) / variants)
    intercept, slopes = _minimize((features - means[:, None]) / sds[:, None], labels, penalty)
    slopes /= sds
    return np.r_[intercept - slopes @ means + logit(PREVALENCE) - logit(labels.mean()), slopes]


def _minimize(x: np.ndarray, y: np.ndarray, penalty: float) -> tuple[float, np.ndarray]:
    """With their signs fixed, the few non-zero coefficients pose a smooth problem with bounds.

    Features join that problem until no zero coefficient's gradient exceeds the penalty.
    """
    from scipy.optimize import minimize

    lasso, ridge = penalty * _ALPHA, penalty * (1 - _ALPHA)

    def loss(point: np.ndarray, signed: np.ndarray) -> tuple[float, np.ndarray]:
        sizes = point[1:]
        eta = point[0] + sizes @ signed
        errors = (expit(eta) - y) / len(y)
        value = np.mean(np.logaddexp(0, eta) - y * eta) + lasso * sizes.sum() + ridge / 2 * sizes @ sizes
        return value, np.concatenate([[errors.sum()], signed @ errors + lasso + ridge * sizes])

    intercept, slopes, active = logit(y.mean()), np.zeros(len(x)), np.zeros(0, int)
    for _ in range(len(x) + 10):
        pull = x @ (y - expit(intercept + slopes[active] @ x[active])) / len(y)
        excess = np.where(slopes == 0, np.abs(pull) - lasso, 0)
        if not (joining := min(np.count_nonzero(excess > _SLACK), _MOST_ADDED)):
            break
        active = np.r_[np.flatnonzero(slopes), np.argsort(-excess)[:joining]]
        signs = np.sign(np.where(slopes == 0, pull, slopes))[active]
        point = minimize(
            loss,
            np.r_[intercept, np.abs(slopes[active])],
            args=(x[active] * signs[:, None],),
            method="L-BFGS-B",
            jac=True,
            bounds=[(None, None)] + [(0, None)] * len(active),
            options={"ftol": 0, "gtol": 1e-9, "maxcor": 20},
        ).x
        intercept, slopes[active] = point[0], signs * point[1:]
    return intercept, slopes
