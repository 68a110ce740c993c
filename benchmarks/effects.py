"""Coverage of the 95% intervals of odds ratios, and Cochran's Q, in one cohort and in three studies of it."""

import argparse
import itertools
import math
from dataclasses import replace

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from fst.association.weights import frequency_weights
from simulations.panel import Panel
from simulations.population import Origin
from simulations.traits import TraitKind

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--replicates", type=int, default=1000)
parser.add_argument("--max-maf", default="0.001,0.01")
parser.add_argument("--seed", type=int, default=0)
arguments = parser.parse_args()
threadpool_limits(1)

rows = []
for limit in arguments.max_maf.split(","):
    origin = Origin(preset="exome", populations="4,1", ancestry_shift=0.5, max_maf=limit, no_scores=True)
    population = origin.load(10_000, arguments.seed, [])
    for studies, share, odds_ratio in itertools.product((1, 3), (0.01, 0.1, 0.5), (1, 3, 10)):
        panel = Panel(population, None, [6, 3, 1][:studies], arguments.seed)
        tester = replace(panel.tester, tests=["burden"], headline="burden", details=True)
        # The studies' case shares differ, as a biobank's and a clinic's do.
        kind = TraitKind.parse(f"binary:{share}" + "/0.5/0.05" * (studies > 1))
        for replicate in range(arguments.replicates):
            rng, gene = (
                np.random.default_rng([arguments.seed, replicate]),
                panel.sets[replicate % len(panel.sets)],
            )
            burden = frequency_weights(gene.maf) @ gene.genotypes
            risks = panel.means(kind, panel.predictor + math.log(odds_ratio) * burden)
            evidence = panel.evidence(gene, panel.draw(kind, risks, rng))
            row = tester.test(gene.variant_set, gene.given, evidence)["results"][0]
            among_cases = risks[burden > 0].sum()
            rows.append(
                {
                    "max_maf": limit,
                    "studies": studies,
                    "cases": share,
                    "odds_ratio": odds_ratio,
                    "five_each": min(among_cases, np.count_nonzero(burden) - among_cases) >= 5,
                    "bias": row["beta"] - math.log(odds_ratio),
                    "covered": abs(row["beta"] - math.log(odds_ratio)) < 1.96 * row["se"],
                    "heterogeneous": row["p_cochran"] < 0.05 if studies > 1 else math.nan,
                }
            )

groups = pd.DataFrame(rows).groupby(["five_each", "max_maf", "studies", "cases", "odds_ratio"])
table = groups.agg(
    replicates=("bias", "size"),
    median_bias=("bias", "median"),
    covered=("covered", "mean"),
    heterogeneous=("heterogeneous", "mean"),
)
print(table.round(3).to_string())
