"""Training GenoNet for all tissues in one pass over the background."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from fst.errors import InputError, examples, require_choice
from fst.io.delimited import plain_name
from fst.io.scores.keys import NAME, POS
from fst.io.table import Table
from scoring.genonet.elastic_net import ElasticNet
from scoring.genonet.least_squares import Rows, fit_least_squares
from scoring.genonet.model import TRANSFORMS, GenoNet, blend, filled, linear, transformed
from scoring.labels import as_labels, read_with_text, require_both
from scoring.metrics import Ranking
from scoring.scorer import Scorer
from scoring.tables import Block, Columns, Source, in_order_of, logger, open_columns
from scoring.threads import workers

_PHI = np.arange(21) / 20
_FOLDS = 10


def fit_genonet(
    background: Source,
    prior: Source | Scorer,
    labelled: Mapping[Any, tuple[Source, Any]] | None = None,
    *,
    features: Sequence[str] | None = None,
    tissues: Sequence[str] | None = None,
    transform: str = "none",
    positive: str | None = None,
    threads: int | None = None,
    seed: int = 0,
) -> GenoNet:
    """`prior` has a row for each row of `background` and a column per tissue, or is from `fit_macie_prior`.

    `labelled` gives some tissues their variants' features, and their labels or the name of that column.
    `features` and `tissues` default to all the numeric columns of `background` and of `prior`.
    """
    require_choice("transform", transform, TRANSFORMS)
    if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in (labelled or {}).values()):
        raise InputError("`labelled` must give each tissue a pair (features, labels)")
    source = open_columns(background, list(features) if features is not None else ())
    prior = in_order_of(background, prior, "the prior")
    prior_source = prior if isinstance(prior, Scorer) else open_columns(prior, tissues or ())
    if isinstance(prior_source, Scorer):
        tissues = list(tissues or prior_source.outputs)
        for tissue in tissues:
            require_choice("tissue", tissue, prior_source.outputs)
    else:
        tissues = list(dict.fromkeys(prior_source.find(tissues))) if tissues else prior_source.numeric()
    if "organism" in tissues:
        raise InputError(
            "no tissue can be named 'organism', which is the maximum over tissues; choose the tissues"
        )
    one_table = prior is background or (isinstance(prior, str | PathLike) and str(prior) == source.label)
    label_columns = [pair[1] for pair in (labelled or {}).values() if isinstance(pair[1], str)]
    names = _features(source, features, [*(tissues if one_table else ()), *label_columns])
    change = partial(transformed, names=names, transform=transform)

    sets = {}
    for key, pair in (labelled or {}).items():
        require_choice("tissue", str(key), tissues)
        values, labels = _read_labelled(str(key), pair, names, positive)
        sets[str(key)] = change(values), labels

    with workers(threads) as pool:
        fit = fit_least_squares(_with_prior(source, names, prior_source, tissues), change, pool)
        if fit.constant.all():
            raise InputError(f"no feature of {source.label} varies")
        f1, curves = {}, {}
        for tissue, (values, labels) in sets.items():
            values = filled(values, fit.means)
            unsupervised = linear(fit.coefficients[tissues.index(tissue)], values)
            folds = _stratified_folds(labels, np.random.default_rng(seed))
            subsets = [np.ones(len(labels), bool), *~folds]
            f1[tissue], *by_fold = pool.map(ElasticNet(values, labels).fit, subsets)
            held_out = np.sum(folds * linear(np.array(by_fold), values), axis=0)
            curves[tissue] = [Ranking(blend(held_out, unsupervised, phi), labels).auroc()[0] for phi in _PHI]

    if fit.constant.any():
        constant = examples(np.array(names)[fit.constant], 10)
        logger.warning(
            f"{source.label}: these features are constant or empty, so f2 ignores them: {constant}"
        )
    if fit.missing:
        logger.warning(f"{source.label}: {fit.missing:,} missing values count as their features' means.")
    if fit.variants <= len(names):
        logger.warning(f"{source.label} has no more variants than features, so f2 is overfitted.")
    cv_auroc, rows = pd.DataFrame(curves, pd.Index(_PHI, name="phi"), dtype=float), ["intercept", *names]
    phi = cv_auroc.round(12)[::-1].idxmax().reindex(tissues, fill_value=1.0).astype(float)  # ties favour f2
    f2 = pd.DataFrame(fit.coefficients.T, rows, tissues)
    return GenoNet(
        pd.DataFrame(f1, rows, dtype=float), f2, phi, cv_auroc, pd.Series(fit.means, names), transform
    )


def _features(source: Columns, features: Sequence[str] | None, others: list[str]) -> list[str]:
    if features is None:
        taken = set(map(plain_name, others))
        return source.numeric([name for name in source.head.names if plain_name(name) in taken])
    if not len(features):
        raise InputError("the list of features is empty")
    return list(dict.fromkeys(source.find(list(features))))


def _read_labelled(
    tissue: str, pair: tuple[Source, Any], names: list[str], positive: str | None
) -> tuple[np.ndarray, np.ndarray]:
    what = f"the labels of {tissue!r}"
    table, labels = pair
    source = open_columns(table, names)
    if isinstance(labels, str):
        values, text = read_with_text(source, source.find(names), [source.head.require(labels)])
        labels = text.iloc[:, 0]
    else:
        values, labels = source.read(source.find(names)), in_order_of(table, labels, what)
    labels = as_labels(labels, what, positive)
    if len(labels) != values.shape[1]:
        raise InputError(f"{what} number {len(labels):,}, but the features have {values.shape[1]:,} rows")
    require_both(labels, what, 2)
    if (unknown := np.isnan(labels)).any():
        logger.warning(f"{unknown.sum():,} of {what} are missing, and their variants are left out.")
    return values[:, ~unknown], labels[~unknown]


def _stratified_folds(labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Folds x variants, true where a variant is held out."""
    folds = np.empty(len(labels), int)
    folds[np.lexsort([rng.random(len(labels)), labels])] = np.arange(len(labels)) % _FOLDS
    return folds == np.unique(folds)[:, None]


def _with_prior(
    source: Columns, names: list[str], prior: Columns | Scorer, tissues: list[str]
) -> Iterator[Rows]:
    if not isinstance(prior, Scorer):
        yield from _in_step(source, names, prior, tissues)
        return
    if absent := [name for name in prior.columns if name not in names]:
        raise InputError(f"the prior's marks must be among the features, and {examples(absent)} are not")
    inputs, outputs = [names.index(c) for c in prior.columns], [prior.outputs.index(t) for t in tissues]
    for block in source.blocks(names):
        yield block.values, lambda values: prior.predict(values[inputs])[outputs]


def _in_step(source: Columns, names: list[str], prior: Columns, tissues: list[str]) -> Iterator[Rows]:
    """The prior, cut into the background's blocks. Their positions, or else their names, must agree."""
    choices = ([table.head.find(*key) for table in (source, prior)] for key in (POS, *zip(NAME)))
    ours, theirs = ([key] if key else [] for key in next(filter(all, choices), [None, None]))
    stream, outside = prior.blocks(tissues, theirs), np.zeros(len(tissues), bool)
    waiting, positions, seen = np.empty((len(tissues), 0), np.float32), np.empty(0), 0
    mismatch = f"the prior ({prior.label}) must have the rows of the background ({source.label}), in order"
    for block in source.blocks(names, ours):
        count = block.values.shape[1]
        while len(positions) < count:
            if (more := next(stream, None)) is None:
                raise InputError(f"{mismatch}; it has only {seen + len(positions):,}")
            least, most = more.values.min(axis=1), more.values.max(axis=1)
            if (gaps := np.isnan(least)).any():
                raise InputError(f"{prior.label}: the prior of {tissues[gaps.argmax()]!r} has missing values")
            outside |= (least < 0) | (most > 1)
            waiting, positions = (
                np.vstack([waiting.T, more.values.T]).T,
                np.r_[positions, _positions(more, prior)],
            )
        if (differ := positions[:count] != _positions(block, source)).any():
            raise InputError(f"{mismatch}; {ours[0]!r} differs in data row {seen + differ.argmax() + 1}")
        yield block.values, waiting[:, :count]
        waiting, positions, seen = waiting[:, count:], positions[count:], seen + count
    if len(positions) or next(stream, None) is not None:
        raise InputError(f"{mismatch}; it has more than {seen:,}")
    if outside.any():
        logger.warning(
            f"{prior.label}: the prior of {examples(np.array(tissues)[outside])} goes outside 0 to 1, "
            "where the scores are clipped; rescale it to a probability."
        )


def _positions(block: Block, source: Columns) -> np.ndarray:
    """Or, for variants that have only names, a number made from each."""
    if not block.text:
        return np.zeros(block.values.shape[1])
    keys = Table(source.label, pa.table(block.text))
    if keys.find(*POS):
        return keys.integers(*POS)
    return pd.util.hash_pandas_object(keys.labels(keys.names[0]), index=False).to_numpy(float)
