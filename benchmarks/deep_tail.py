"""SKAT-O's true level for a normal trait, by importance sampling of phenotypes, and the screen's losses.

Counting rejections at 2.5e-6 takes 1e9 replicates for an error of 2%. Here each phenotype is pushed toward
rejecting in one set, fitted and tested as usual, and weighted back.
"""

import argparse
import math

import numpy as np
from scipy.optimize import brentq
from scipy.special import logsumexp
from threadpoolctl import threadpool_limits

import fst
from fst.association.skato import RHO
from fst.association.weights import frequency_weights
from fst.models.design import residuals_of
from simulations.panel import Panel, Phenotype, log_p_in
from simulations.population import Origin
from simulations.screen import Batch, SetScreen
from simulations.traits import TraitKind

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("preset")
parser.add_argument("--alpha", type=float, default=2.5e-6)
parser.add_argument("--draws", type=int, default=40, help="per set")
parser.add_argument("--variance", default="model")
parser.add_argument("--seed", type=int, default=12)
arguments = parser.parse_args()
threadpool_limits(1)


def tilted_forms(gene, basis):
    """A basis of the phenotypes that matter to the set; in it, each rho's axes, eigenvalues and tilt."""
    weighted = frequency_weights(gene.maf)[:, None] * gene.genotypes.toarray()
    people, sizes, variants = np.linalg.svd(np.array([residuals_of(g, basis) for g in weighted]).T, False)
    loadings, forms = sizes[:, None] * variants, []
    for rho in (*RHO, 1):
        burden = loadings.sum(axis=1)
        values, axes = np.linalg.eigh((1 - rho) * np.diag(sizes**2) + rho * np.outer(burden, burden))
        values = np.maximum(values / values.max(), 0)
        level = brentq(lambda q, v=values: fst.quadform_sf(q, v) - arguments.alpha, 1, 50 * values.sum() + 50)
        tilt = brentq(lambda t, v=values, q=level: (v / (1 - 2 * t * v)).sum() - q, 0, 0.4999)
        forms.append((axes, values, tilt))
    return people, forms


panel = Panel(
    Origin(preset=arguments.preset, no_scores=True, variance=arguments.variance).load(
        None, arguments.seed, []
    ),
    None,
    [1],
    arguments.seed,
)
kind, rng, study = TraitKind.parse("normal"), np.random.default_rng(arguments.seed), panel.studies[0]
typical = panel.draw(kind, panel.predictor, rng)
basis, rates, rejections, lost = typical.models[0].design.basis(), [], 0, 0
for gene, screen in zip(panel.sets, SetScreen.of_sets(panel, typical, ["skato"]), strict=True):
    people, forms = tilted_forms(gene, basis)
    for draw in range(arguments.draws):
        noise, (axes, values, tilt) = rng.standard_normal(len(basis)), forms[rng.integers(len(forms))]
        usual = noise @ people
        pushed = axes @ (usual @ axes / np.sqrt(1 - 2 * tilt * values))
        ratios = [t * v @ (pushed @ a) ** 2 + np.log1p(-2 * t * v).sum() / 2 for a, v, t in forms]
        trait = panel.predictor + noise + people @ (pushed - usual)
        models = [study.fit(kind, trait, typical.models[0].options, None)]
        rejects = log_p_in(
            panel.row(gene, Phenotype(models, typical.cases, draw), ["skato"]), "skato"
        ) < math.log(arguments.alpha)
        rates.append(rejects * len(forms) * math.exp(-logsumexp(ratios)) / arguments.alpha)
        rejections += rejects
        lost += rejects and screen(Batch.of([models], panel.used))["skato"][0] > math.log(2 * arguments.alpha)

print(f"Rate over alpha: {np.mean(rates):.3f}; standard error {np.std(rates) / len(rates) ** 0.5:.3f}.")
print(f"The screen would have lost {lost:,} of {rejections:,} rejections.")
