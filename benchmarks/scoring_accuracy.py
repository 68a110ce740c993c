"""MACIE and GenoNet on public data and beside their authors' results. docs/scoring.md names the files.

python benchmarks/scoring_accuracy.py authors MACIE_pipeline
python benchmarks/scoring_accuracy.py missense TRAIN.csv.gz TEST.csv.gz
python benchmarks/scoring_accuracy.py mpra TABLE.csv
python benchmarks/scoring_accuracy.py labels FIGURE.png
"""

import sys
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import norm
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold

import scoring
from simulations.label_quality import label_quality_figure, simulate_label_quality

PROTEIN = ["SIFT_converted", "Polyphen2_HDIV", "Polyphen2_HVAR", "MutationAssessor_score"]
CONSERVED = ["phastCons100way_vertebrate", "phastCons20way_mammalian", "GERP++_RS"]
CONSERVED += ["phyloP100way_vertebrate", "phyloP20way_mammalian"]


def fixed_grid_posteriors(model: scoring.Macie, prepared: pd.DataFrame) -> np.ndarray:
    """By the authors' rule: a 10-point Gauss-Hermite product, less the lightest fifth of its nodes."""
    points, masses = np.polynomial.hermite_e.hermegauss(10)
    joint = np.ones((len(prepared), 1))
    for annotations, own in zip(model.classes.values(), model.fitted.classes, strict=True):
        index = np.array(list(product(range(10), repeat=own.loadings.shape[1])))
        weights = np.sort(masses[index] / masses.sum()).prod(axis=1)
        weights[weights <= np.percentile(weights, 20)] = 0
        eta, g = own.means[:, :, None] + own.loadings @ points[index].T, len(own.variances)
        y = prepared[[a.name for a in annotations]].to_numpy()[:, None, :, None]
        density = norm.pdf(y[:, :, :g], eta[:, :g], np.sqrt(own.variances)[:, None]).prod(axis=2)
        density *= (np.exp(y[:, :, g:] * eta[:, g:]) / (1 + np.exp(eta[:, g:]))).prod(axis=2)
        joint = (joint[:, :, None] * (density @ weights)[:, None]).reshape(len(prepared), -1)
    joint *= model.fitted.shares
    return joint / joint.sum(axis=1, keepdims=True)


def authors(pipeline: str) -> None:
    folder = Path(pipeline)
    model = scoring.import_macie(folder / "parameters", next((folder / "class").iterdir()))
    raw, ready, theirs = (
        pd.read_csv(folder / "output" / name, sep="\t")
        for name in ("exList_annot.txt", "exList_ready.txt", "exlistposterior.txt")
    )
    prepared, theirs = model.prepare(raw), theirs[["(0, 0)", "(0, 1)", "(1, 0)", "(1, 1)"]].to_numpy()
    print("preprocessing, largest difference:", (prepared - ready[prepared.columns]).abs().max(axis=None))
    print(
        "their rule, largest relative difference:",
        abs(fixed_grid_posteriors(model, prepared) / theirs - 1).max(),
    )
    print("our posteriors over theirs:", model.score(raw).filter(like="joint_") / theirs, sep="\n")


def missense(train: str, test: str) -> None:
    classes = {"protein": PROTEIN, "conserved": CONSERVED}
    classes = {name: [f"{column}_rankscore" for column in columns] for name, columns in classes.items()}
    columns = classes["protein"] + classes["conserved"]
    training, judged = (pd.read_csv(path, na_values=[".", -1], low_memory=False) for path in (train, test))
    judged = judged.dropna(subset=columns)
    labels = judged.target if "target" in judged else judged.category == "TP"
    rows = {"best input": [max(roc_auc_score(labels, judged[c]) for c in own) for own in classes.values()]}
    rows["best input"].append(max(rows["best input"]))
    for kind, bernoulli in {"Gaussian": [], "paper's types": columns[:3] + columns[4:6]}.items():
        for factors in range(3):
            scores = scoring.fit_macie(training, classes, bernoulli=bernoulli, factors=factors).score(judged)
            rows[f"{kind}, {factors} factors"] = [
                roc_auc_score(labels, scores[c]) for c in (*classes, "anyclass")
            ]
    print(f"{len(judged):,} complete rows")
    print(pd.DataFrame.from_dict(rows, "index", columns=[*classes, "anyclass"]).round(3))


def mpra(path: str) -> None:
    """Tenfold AUROC, over five shuffles. The prior, f2 and phi are all fitted inside each training fold."""
    table = pd.read_csv(path)
    features, labels = table.filter(regex="^(DNase|H3K.*)-E116$"), table.Label
    print("best mark:", round(max(roc_auc_score(labels, column) for _, column in features.items()), 4))
    for transform in ("none", "log1p"):
        held_out = np.empty((5, len(table)))
        for seed, scores in enumerate(held_out):
            for train, test in StratifiedKFold(10, shuffle=True, random_state=seed).split(features, labels):
                known = features.iloc[train]
                prior, labelled = scoring.fit_macie_prior(known), {"E116": (known, labels.iloc[train])}
                model = scoring.fit_genonet(known, prior, labelled, transform=transform)
                scores[test] = model.score(features.iloc[test]).E116
        print(f"{transform}:", np.round([roc_auc_score(labels, scores) for scores in held_out], 4))


def labels(figure: str) -> None:
    results = simulate_label_quality()
    print(results.pivot(index=["panel", "setting"], columns="method").round(3).to_string())
    Path(figure).write_bytes(label_quality_figure(results))


if __name__ == "__main__":
    checks = {check.__name__: check for check in (authors, missense, mpra, labels)}
    if len(sys.argv) < 3 or sys.argv[1] not in checks:
        sys.exit(__doc__)
    checks[sys.argv[1]](*sys.argv[2:])
