"""The likelihood of a burden's effect in each of some strata, for each family of null models."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from fst.association.distributions import ScoreDistributions
from fst.models import odds


class Exposures(NamedTuple):
    """Stratum s has the entries from starts[s] to starts[s + 1]: groups of carriers, whole or not."""

    starts: np.ndarray
    burdens: np.ndarray
    counts: np.ndarray
    risks: np.ndarray
    classes: np.ndarray
    predicted: np.ndarray  # their burdens, from their covariates

    @classmethod
    def of_variants(cls, distributions: ScoreDistributions) -> "Exposures":
        """A stratum for each."""
        starts, counts, steps, _, chances = distributions
        risks = chances[:, 1].clip(1e-14, 1 - 1e-14)
        return cls(starts, steps, counts, risks, odds.risk_classes(risks), np.zeros(len(risks)))


@dataclass(frozen=True)
class Strata:
    """A burden in each. The functions are called only by the families that need them."""

    u: np.ndarray
    variances: np.ndarray
    explained: np.ndarray  # what the covariates took from each variance
    most_information: np.ndarray  # a bound on that of the intercept
    exposures: Callable[[], Exposures]
    normal_z: Callable[[np.ndarray], np.ndarray] = np.asarray  # the normal z that are as surprising as these


class Likelihood(Protocol):
    def estimates(self, bounds: np.ndarray) -> np.ndarray:
        """Rows of effects and of standard errors, for the strata from each bound to the next."""

    def deviances(self, own: np.ndarray, common: float) -> np.ndarray:
        """What each stratum adds to Cochran's Q, from its own estimate and that of all."""


class Normal:
    def __init__(self, strata: Strata) -> None:
        self._strata = strata

    def estimates(self, bounds: np.ndarray) -> np.ndarray:
        u, variances = (np.add.reduceat(v, bounds[:-1]) for v in (self._strata.u, self._strata.variances))
        return np.array([u / variances, variances**-0.5])

    def deviances(self, own: np.ndarray, common: float) -> np.ndarray:
        return self._strata.normal_z((own - common) * np.sqrt(self._strata.variances)) ** 2


class Logistic:
    def __init__(self, strata: Strata) -> None:
        self._starts, self._rows = odds.joined(*strata.exposures())
        self._table = odds.strata_of(
            self._starts, self._rows, strata.u, strata.variances, strata.explained, strata.most_information
        )

    def estimates(self, bounds: np.ndarray) -> np.ndarray:
        return odds.estimates(bounds, self._starts, self._rows, self._table)

    def deviances(self, own: np.ndarray, common: float) -> np.ndarray:
        """Likelihood ratios. Taken at the penalised estimates, they stay modest where cases are few."""

        def height(k: int, beta: float) -> float:
            return odds.profile(beta, self._starts[k : k + 2], self._rows, self._table[k : k + 1])[0]

        return np.array([max(2 * (height(k, beta) - height(k, common)), 0) for k, beta in enumerate(own)])


LIKELIHOODS: dict[str, Callable[[Strata], Likelihood]] = {"linear": Normal, "logistic": Logistic}
