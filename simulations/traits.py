"""Drawing traits of each kind from a linear predictor."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from fst.errors import InputError

_ZERO_SHARE = 0.9
_LEVEL_SHARES = (0.55, 0.8, 0.95)  # below each of an ordinal trait's three steps
_BATCH_CASES, _BATCH_SHIFT = 0.95, 2.0
_SHAPES = ("normal", "skewed", "tied", "ordinal", "count")


@dataclass(frozen=True)
class TraitKind:
    """Written "normal", "skewed" (log-normal), "tied" (90% zeros), "ordinal" (four levels), "count"
    (overdispersed), or "binary:0.01" for 1% cases. "binary:0.01/0.3" gives each study its own share.
    """

    name: str
    case_shares: tuple[float, ...] = ()

    @property
    def case_share(self) -> float | None:
        """Of the first study."""
        return self.case_shares[0] if self.case_shares else None

    @classmethod
    def parse(cls, text: str) -> "TraitKind":
        name, _, share = text.lower().partition(":")
        if name in _SHAPES and not share:
            return cls(name)
        try:
            shares = tuple(map(float, share.split("/")))
            if name == "binary" and all(0 < value < 1 for value in shares):
                return cls("binary:" + "/".join(f"{value:g}" for value in shares), shares)
        except ValueError:
            pass
        raise InputError(
            f"unknown kind of trait {text!r}; choose {', '.join(_SHAPES)}, or binary:0.01 for 1% cases"
        )

    def by_study(self, count: int) -> list["TraitKind"]:
        if len(self.case_shares) < 2:
            return [self] * count
        if len(self.case_shares) != count:
            raise InputError(
                f"{self.name} needs a share of cases for each study, and --studies makes {count}"
            )
        return [TraitKind(self.name, (share,)) for share in self.case_shares]

    def means(self, predictor: np.ndarray, batch: np.ndarray) -> np.ndarray:
        """The predictor, or for a binary trait the risks that give the wanted share of cases.

        `batch` marks people who were recruited for the trait, and do not count in that share.
        """
        if (share := self.case_share) is None:
            return predictor + _BATCH_SHIFT * batch
        risks = np.empty(len(predictor))
        risks[~batch], risks[batch] = _risks(predictor[~batch], share), _risks(predictor[batch], _BATCH_CASES)
        return risks

    def draw(self, means: np.ndarray, sd: np.ndarray | float, rng: np.random.Generator) -> np.ndarray:
        """`sd` is that of a quantitative trait's noise, before it is shaped."""
        if self.case_share:
            return (rng.random(len(means)) < means).astype(float)
        return self._shaped(means + sd * rng.standard_normal(len(means)), rng)

    def polygenic_sd(self, share: float) -> float:
        """That of a part with this share of the variance; for a binary trait, of its logistic liability's."""
        return math.pi * math.sqrt(share / (1 - share) / 3) if self.case_share else math.sqrt(share)

    def draw_heritable(
        self,
        means: np.ndarray,
        sd: np.ndarray,
        batch: np.ndarray,
        genetic: np.ndarray,
        share: float,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """`genetic` has variance one."""
        genetic = self.polygenic_sd(share) * genetic
        if self.case_share:
            return self.draw(self.means(logit(means.clip(1e-15, 1 - 1e-15)) + genetic, batch), sd, rng)
        return self.draw(means + genetic, sd * math.sqrt(1 - share), rng)

    def _shaped(self, latent: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if self.name == "skewed":
            return np.exp(latent / math.sqrt(2))
        if self.name == "tied":
            return np.maximum(latent - np.quantile(latent, _ZERO_SHARE), 0)
        if self.name == "ordinal":
            return np.digitize(latent, np.quantile(latent, _LEVEL_SHARES)).astype(float)
        if self.name == "count":
            return rng.poisson(np.exp(np.minimum(latent - np.median(latent), 10) - 1)).astype(float)
        return latent


def _risks(predictor: np.ndarray, share: float) -> np.ndarray:
    if not len(predictor):
        return predictor
    reach = float(np.abs(predictor).max()) + 30
    return expit(
        predictor + brentq(lambda shift: expit(predictor + shift).mean() - share, -reach, reach, xtol=1e-4)
    )
