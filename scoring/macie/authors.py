"""A model from the files that the MACIE authors' pipeline writes."""

import re
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from fst.errors import InputError
from fst.io.table import Table
from fst.io.text import text_chunks
from scoring.macie.annotations import Annotation
from scoring.macie.likelihood import ClassParameters, Parameters
from scoring.macie.model import Macie
from scoring.macie.spec import make_spec, read_settings

_CONSTANTS = (
    "min_nonzero_training",
    "min_cHmm",
    "mean_scores_training_epigenetic",
    "sd_scores_training_epigenetic",
)


def import_macie(
    parameters: str | PathLike[str], class_file: str | PathLike[str], *, prepared: bool = False
) -> Macie:
    """`parameters` is the folder of hat_betaphi.txt, hat_gamma.txt and hat_lfactor_<class>.txt.

    The model scores raw CADD columns, with the non-coding preprocessing and the folder's .RData constants.
    With `prepared` it scores the columns of the class file as they are.
    """
    folder, spec = Path(parameters), make_spec(read_settings(class_file))
    table = Table.read(folder / "hat_betaphi.txt", {"j", "slope"}.issubset, (), "the columns j and slope")
    values = np.array([table.numbers(table.require(name)) for name in ("intercept", "slope", "phi")])
    classes, fitted = {}, []
    for number, (name, annotations) in enumerate(spec.classes.items(), 1):
        # The authors' files agree on the annotations' order, but not on their names.
        intercepts, slopes, variances = values[:, table.integers("j") == number]
        loadings = _loadings(folder / f"hat_lfactor_{number}.txt")
        binary = np.array([a.bernoulli for a in annotations])
        if not (len(loadings) == len(slopes) == len(binary) and np.array_equal(variances > 0, ~binary)):
            raise InputError(f"the parameters in {folder} do not match class {number} of {class_file}")
        if np.isnan(intercepts + slopes + loadings.sum(axis=1)).any():
            raise InputError(f"a parameter of class {number} is missing in {folder}")
        if min(loadings.shape[1], binary.sum()) > 3:
            raise InputError(f"class {number} has more than 3 factors and more than 3 Bernoulli annotations")
        order = np.argsort(binary, kind="stable")
        classes[name] = [annotations[k] for k in order]
        means = np.array([intercepts, intercepts + slopes])[:, order]
        fitted.append(ClassParameters(means, loadings[order], variances[~binary]))
    shares = _shares(folder / "hat_gamma.txt", len(classes))
    return Macie(classes if prepared else _with_preprocessing(classes, folder), Parameters(fitted, shares))


def _loadings(path: Path) -> np.ndarray:
    table = Table.read(path, {"annotation", "k"}.issubset, (), "the columns annotation and k")
    return np.array([table.numbers(name) for name in table.names[2:]]).reshape(-1, len(table.columns)).T


def _shares(path: Path, classes: int) -> np.ndarray:
    """Lines such as "(0, 1) 0.21", in any order."""
    text = b"".join(text_chunks(path, None))
    lines = re.findall(rb"\(([01, ]+)\)\s+(\d\.?\d*(?:e-\d+)?)\s*$", text, re.MULTILINE)
    shares = {re.sub(rb"\D", b"", state).decode(): float(share) for state, share in lines}
    states = [f"{state:0{classes}b}" for state in range(1 << classes)]
    if sorted(shares) != states or abs(sum(shares.values()) - 1) > 1e-3:
        raise InputError(f"{path} needs probabilities that add up to 1 for the {len(states)} joint states")
    return np.maximum([shares[state] for state in states], 1e-300)


def _with_preprocessing(classes: dict[str, list[Annotation]], folder: Path) -> dict[str, list[Annotation]]:
    recipes = {a.name: a for a in make_spec(read_settings("noncoding")).classes["regulatory"]}
    minima, least_fraction, means, sds = (_constant(folder / f"{name}.RData") for name in _CONSTANTS)

    def completed(annotation: Annotation) -> Annotation:
        if (recipe := recipes.get(name := annotation.name)) is None:
            return annotation
        try:
            zero = float(least_fraction[0] if recipe.against else minima.loc[name]) / 2
            mean, sd = float(means.loc[name]), float(sds.loc[name])
        except (KeyError, AttributeError):
            raise InputError(f"the .RData files in {folder} have no constants for {name!r}") from None
        return replace(recipe, zero=zero, zero_against=zero if recipe.against else 0.0, mean=mean, sd=sd)

    return {name: list(map(completed, annotations)) for name, annotations in classes.items()}


def _constant(path: Path) -> Any:
    import rdata

    if not path.is_file():
        raise InputError(
            f"there is no file {path}; without it, only prepared columns can be scored (--prepared)"
        )
    try:
        return rdata.read_rda(path, default_encoding="utf-8")[path.stem]
    except Exception:  # the parser has no error class of its own
        raise InputError(f"{path} is not an R data file that holds {path.stem}") from None
