"""Drawing traits of each kind from a linear predictor."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from fst.errors import InputError

_ZERO_SHARE = 0.9


@dataclass(frozen=True)
class TraitKind:
    """Written "normal", "skewed" (log-normal), "tied" (90% zeros), or "binary:0.01" for 1% cases.

    "binary:0.01/0.3" gives each study its own share.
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
        if name in ("normal", "skewed", "tied") and not share:
            return cls(name)
        try:
            shares = tuple(map(float, share.split("/")))
            if name == "binary" and all(0 < value < 1 for value in shares):
                return cls("binary:" + "/".join(f"{value:g}" for value in shares), shares)
        except ValueError:
            pass
        raise InputError(
            f"unknown kind of trait {text!r}; choose normal, skewed, tied, or binary:0.01 for 1% cases"
        )

    def by_study(self, count: int) -> list["TraitKind"]:
        if len(self.case_shares) < 2:
            return [self] * count
        if len(self.case_shares) != count:
            raise InputError(
                f"{self.name} needs a share of cases for each study, and --studies makes {count}"
            )
        return [TraitKind(self.name, (share,)) for share in self.case_shares]

    def means(self, predictor: np.ndarray) -> np.ndarray:
        """The predictor, or for a binary trait the risks that give the wanted share of cases."""
        if (share := self.case_share) is None:
            return predictor
        reach = float(np.abs(predictor).max()) + 30
        return expit(
            predictor
            + brentq(lambda shift: expit(predictor + shift).mean() - share, -reach, reach, xtol=1e-4)
        )

    def draw(self, means: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if self.case_share:
            return (rng.random(len(means)) < means).astype(float)
        return self._shaped(means + rng.standard_normal(len(means)))

    def draw_heritable(
        self, means: np.ndarray, genetic: np.ndarray, heritability: float, rng: np.random.Generator
    ) -> np.ndarray:
        """`genetic` has variance one. A binary trait's heritability is that of its logistic liability."""
        if self.case_share:
            sd = math.pi * math.sqrt(heritability / (1 - heritability) / 3)
            return self.draw(self.means(logit(means.clip(1e-15, 1 - 1e-15)) + sd * genetic), rng)
        noise = math.sqrt(1 - heritability) * rng.standard_normal(len(means))
        return self._shaped(means + math.sqrt(heritability) * genetic + noise)

    def _shaped(self, latent: np.ndarray) -> np.ndarray:
        if self.name == "skewed":
            return np.exp(latent / math.sqrt(2))
        return np.maximum(latent - np.quantile(latent, _ZERO_SHARE), 0) if self.name == "tied" else latent
