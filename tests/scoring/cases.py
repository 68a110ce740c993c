"""Seeded inputs. Run as a module, this writes the labelled variants for data/glmnet.R."""

import sys

import numpy as np
import pandas as pd
from scipy.special import expit


def marks(variants, seed, count=12):
    """Skewed signals that are strongly correlated, as a tissue's marks are."""
    rng = np.random.default_rng(seed)
    logs = rng.standard_normal((variants, 1)) + 0.6 * rng.standard_normal((variants, count))
    return pd.DataFrame(np.exp(0.7 * logs), columns=[f"m{k}" for k in range(count)]).round(4)


def labelled(variants=400, seed=1, count=12):
    features = marks(variants, seed, count)
    chance = expit(2 * np.log(features.m0) + np.log(features.m1) - 2.5 * np.log(features.m2) - 1)
    return features, (np.random.default_rng(seed + 1).random(variants) < chance).astype(int)


def prior_of(features):
    return pd.DataFrame({"liver": expit(features.m0 - 3), "blood": expit(features.m3 - features.m4 - 1)})


if __name__ == "__main__":
    features, labels = labelled(count=60)
    features.assign(label=labels).to_csv(sys.stdout, index=False)
