"""Annotations drawn from a MACIE model, for checking that training finds it again."""

from collections.abc import Mapping
from functools import reduce

import numpy as np
import pandas as pd
from scipy.special import expit

from scoring.macie.annotations import Annotation
from scoring.macie.likelihood import ClassParameters, Parameters, joint_states
from scoring.macie.model import Macie

# Each class's numbers of Gaussian annotations, Bernoulli annotations and factors.
Shape = Mapping[str, tuple[int, int, int]]
CODING: Shape = {"protein": (1, 3, 2), "conserved": (5, 3, 2)}
NONCODING: Shape = {"conserved": (5, 3, 2), "regulatory": (28, 0, 3)}


def random_macie(shape: Shape, rng: np.random.Generator) -> Macie:
    """Classes that hold 15 to 60% of the variants, and that tend to occur together."""
    classes, fitted = {}, []
    for name, (gaussian, binary, factors) in shape.items():
        count = gaussian + binary
        classes[name] = [Annotation(f"{name}{k + 1}", bernoulli=k >= gaussian) for k in range(count)]
        off = np.r_[rng.normal(0, 1, gaussian), rng.uniform(-3, -1.5, binary)]
        slopes = np.r_[rng.uniform(1.5, 3.5, gaussian), rng.uniform(3, 5, binary)]
        loadings = rng.normal(0, 0.5, (count, factors)) + 0.5 * (np.arange(factors) == 0)
        fitted.append(ClassParameters(np.array([off, off + slopes]), loadings, rng.uniform(0.2, 1, gaussian)))
    shares = reduce(np.kron, [np.array([1 - share, share]) for share in rng.uniform(0.15, 0.6, len(shape))])
    shares[[0, -1]] *= 1.4
    return Macie(classes, Parameters(fitted, shares / shares.sum()))


def draw_annotations(
    model: Macie, variants: int, rng: np.random.Generator
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The annotations, as they are after any transforms, and each class's true state."""
    states = rng.choice(
        joint_states(len(model.classes)).astype(int), variants, p=model.shares / model.shares.sum()
    )
    columns = {}
    for annotations, own, state in zip(model.classes.values(), model.fitted.classes, states.T, strict=True):
        factors = rng.standard_normal((own.loadings.shape[1], variants))
        for k, annotation in enumerate(annotations):
            eta = own.means[state, k] + own.loadings[k] @ factors
            if annotation.bernoulli:
                columns[annotation.name] = (rng.random(variants) < expit(eta)).astype(float)
            else:
                columns[annotation.name] = rng.normal(eta, np.sqrt(own.variances[k]))
    return pd.DataFrame(columns, copy=False), pd.DataFrame(states, columns=list(model.classes))
