"""A fitted MACIE model: its scores, its parameters and its file."""

from dataclasses import asdict, dataclass, field
from os import PathLike

import numpy as np
import pandas as pd

from scoring.macie.annotations import Annotation
from scoring.macie.likelihood import (
    BLOCK_VARIANTS,
    ClassData,
    ClassParameters,
    Parameters,
    class_likelihood,
    joint_posterior,
    joint_states,
)
from scoring.scorer import Scorer
from scoring.stored import read_model, write_model
from scoring.tables import open_columns

_KIND, _VERSION = "MACIE model", 1
_ARRAYS = ("means", "loadings", "variances")


@dataclass(frozen=True, eq=False, repr=False)
class Macie(Scorer):
    classes: dict[str, list[Annotation]]  # in each, the Gaussian annotations come first
    fitted: Parameters
    log_likelihoods: list[float] = field(default_factory=list)  # after each EM step on all the variants
    converged: bool = True
    path: str | PathLike[str] | None = None
    listed: list[str] | None = None  # the training columns, if the classes and the table had one order

    def __repr__(self) -> str:
        tables = (self.parameters.reset_index(), self.shares.to_frame().T)
        parameters, shares = (
            t.to_string(index=False, na_rep="", float_format="{:.4g}".format) for t in tables
        )
        return f"{parameters}\n\nShares of the joint states of {', '.join(self.classes)}:\n{shares}"

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(c for own in self.classes.values() for a in own for c in a.columns))

    @property
    def array_columns(self) -> list[str] | None:
        return self.listed

    @property
    def outputs(self) -> list[str]:
        """The digits of a joint state follow the order of the classes."""
        count = len(self.classes)
        return [*(f"joint_{state:0{count}b}" for state in range(1 << count)), *self.classes, "anyclass"]

    @property
    def shares(self) -> pd.Series:
        """The joint states' prior probabilities."""
        return pd.Series(self.fitted.shares, self.outputs[: len(self.fitted.shares)])

    @property
    def parameters(self) -> pd.DataFrame:
        """A row per annotation, in its units after any transform. Bernoulli ones have no variance."""
        tables = []
        for (name, annotations), own in zip(self.classes.items(), self.fitted.classes, strict=True):
            table = pd.DataFrame(
                {"class": name, "intercept": own.means[0], "slope": own.means[1] - own.means[0]}
            )
            table["variance"] = pd.Series(own.variances)
            table = table.assign(**{f"loading{k + 1}": column for k, column in enumerate(own.loadings.T)})
            tables.append(table.set_axis(pd.Index([a.name for a in annotations], name="annotation")))
        return pd.concat(tables)

    def prepare(self, table: pd.DataFrame) -> pd.DataFrame:
        """The annotations as the model sees them, after its transforms."""
        source = open_columns(table, self.columns)
        columns = dict(zip(self.columns, source.read(self._find(source)), strict=True))
        return pd.DataFrame(
            {a.name: a.values(columns) for own in self.classes.values() for a in own}, table.index
        )

    def predict(self, values: np.ndarray) -> np.ndarray:
        states, names = joint_states(len(self.classes)), self.columns
        marginals = np.vstack([states.T, states.any(axis=1)])
        scores = np.empty((len(states) + len(marginals), values.shape[1]))
        for start in range(0, values.shape[1], BLOCK_VARIANTS):
            part = slice(start, start + BLOCK_VARIANTS)
            columns, logs = dict(zip(names, np.ascontiguousarray(values[:, part], float), strict=True)), []
            for annotations, own in zip(self.classes.values(), self.fitted.classes, strict=True):
                data = ClassData(np.array([a.values(columns) for a in annotations]), len(own.variances))
                logs.append(class_likelihood(data, own)[0])
            scores[: len(states), part] = joint = joint_posterior(logs, self.fitted.shares)[0]
            scores[len(states) :, part] = np.minimum(marginals @ joint, 1)
        return scores

    def save(self, path: str | PathLike[str]) -> None:
        classes = [
            {"name": name, "annotations": list(map(asdict, own))} for name, own in self.classes.items()
        ]
        arrays = {"shares": self.fitted.shares, "log_likelihoods": np.array(self.log_likelihoods, float)}
        for number, own in enumerate(self.fitted.classes, 1):
            arrays |= {f"class{number}/{name}": getattr(own, name) for name in _ARRAYS}
        description = {"classes": classes, "converged": self.converged, "listed": self.listed}
        write_model(path, _KIND, _VERSION, description, arrays)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Macie":
        with read_model(path, _KIND, _VERSION) as (description, file):
            classes, fitted = {}, []
            for number, own in enumerate(description["classes"], 1):
                classes[own["name"]] = [
                    Annotation(**fields | {key: tuple(fields[key]) for key in ("summed", "against")})
                    for fields in own["annotations"]
                ]
                fitted.append(ClassParameters(*(file[f"class{number}/{name}"][()] for name in _ARRAYS)))
            history = file["log_likelihoods"][()].tolist()
            parameters = Parameters(fitted, file["shares"][()])
            return cls(
                classes, parameters, history, description["converged"], path, description.get("listed")
            )
