"""A fitted GenoNet model: its scores, its coefficients and its file."""

from dataclasses import dataclass
from os import PathLike

import numpy as np
import pandas as pd
from scipy.special import expit

from fst.errors import InputError
from scoring.scorer import Scorer
from scoring.stored import read_model, write_model

TRANSFORMS = ("none", "log1p")
_KIND, _VERSION = "GenoNet model", 1


def transformed(values: np.ndarray, names: list[str], transform: str) -> np.ndarray:
    if transform == "none":
        return values
    if (negative := values < 0).any():
        raise InputError(
            f"log1p is for signals of 0 or more, and {names[negative.any(axis=1).argmax()]!r} goes below 0"
        )
    return np.log1p(values, dtype=float)


def filled(values: np.ndarray, means: np.ndarray) -> np.ndarray:
    gaps = np.isnan(values)
    return np.where(gaps, means[:, None], values) if gaps.any() else values


def linear(coefficients: np.ndarray, features: np.ndarray) -> np.ndarray:
    """The first coefficient is the intercept."""
    return coefficients[..., 1:] @ features + coefficients[..., :1]


def blend(supervised: np.ndarray, unsupervised: np.ndarray, phi: np.ndarray | float) -> np.ndarray:
    """From f1's log odds and f2."""
    return np.clip((1 - phi) * expit(supervised) + phi * unsupervised, 0, 1)


@dataclass(frozen=True, eq=False, repr=False)
class GenoNet(Scorer):
    """`f1` and `f2` have a column per tissue, and a row for the intercept and then for each feature."""

    f1: pd.DataFrame  # only the tissues with labels; on the log odds scale, at a prevalence of 2%
    f2: pd.DataFrame
    phi: pd.Series  # f2's weight in each tissue
    cv_auroc: pd.DataFrame  # phi x the tissues with labels
    means: pd.Series  # what a missing feature counts as, after the transform
    transform: str = "none"
    path: str | PathLike[str] | None = None

    def __repr__(self) -> str:
        lines = [
            f"GenoNet: {len(self.means):,} features, {len(self.phi)} tissues, {self.f1.shape[1]} with labels"
        ]
        for tissue, auroc in self.cv_auroc.items():
            lines.append(
                f"{tissue}: phi = {self.phi[tissue]:g}; cross-validated AUROC {auroc.max():.3f} "
                f"({auroc.iloc[0]:.3f} from the labels alone, {auroc.iloc[-1]:.3f} from the prior alone)"
            )
        return "\n".join(lines)

    @property
    def columns(self) -> list[str]:
        return self.means.index.tolist()

    @property
    def outputs(self) -> list[str]:
        return [*self.f2.columns, "organism"]

    def predict(self, values: np.ndarray) -> np.ndarray:
        features = filled(transformed(values, self.columns, self.transform), self.means.to_numpy())
        both = linear(np.c_[self.f2.to_numpy(), self.f1.to_numpy()].T, features)
        scores, supervised = np.split(both, [len(self.phi)])
        rows = [self.outputs.index(tissue) for tissue in self.f1.columns]
        scores[rows] = blend(supervised, scores[rows], self.phi.to_numpy()[rows, None])
        scores.clip(0, 1, out=scores)
        return np.vstack([scores, scores.max(axis=0)])

    def save(self, path: str | PathLike[str]) -> None:
        names = {
            "features": self.columns,
            "tissues": list(self.f2.columns),
            "labelled": list(self.f1.columns),
        }
        arrays = {
            name: getattr(self, name).to_numpy(float) for name in ("f1", "f2", "phi", "cv_auroc", "means")
        }
        arrays["cv_phi"] = self.cv_auroc.index.to_numpy(float)
        write_model(path, _KIND, _VERSION, names | {"transform": self.transform}, arrays)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "GenoNet":
        with read_model(path, _KIND, _VERSION) as (description, file):
            features, tissues, labelled = (description[key] for key in ("features", "tissues", "labelled"))
            return cls(
                pd.DataFrame(file["f1"][()], ["intercept", *features], labelled),
                pd.DataFrame(file["f2"][()], ["intercept", *features], tissues),
                pd.Series(file["phi"][()], tissues),
                pd.DataFrame(file["cv_auroc"][()], pd.Index(file["cv_phi"][()], name="phi"), labelled),
                pd.Series(file["means"][()], features),
                description["transform"],
                path,
            )
