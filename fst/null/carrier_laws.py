"""Summaries of each variant's carriers under a logistic model."""

import numpy as np

from fst.association.laws import CarrierLaws
from fst.carriers import Carriers
from fst.jit import kernel


def carrier_laws(
    carriers: Carriers, variants: np.ndarray, flipped: np.ndarray, rows: np.ndarray, risks: np.ndarray
) -> CarrierLaws:
    """`flipped` marks, among all of the carriers' variants, those whose counted allele is the major one.

    Dosages become whole carriers with the same variance. Their size comes from high powers, so that
    many small dosages cannot hide a few true carriers.
    """
    sums = np.zeros((len(variants), 2, 4))
    _add_powers(
        *carriers.entries, variants, flipped, rows, risks, float(risks.sum()) if flipped.any() else 0.0, sums
    )
    squares, cubes, fourths, weighted_risks = sums.transpose(2, 0, 1)
    divisor = np.where(squares > 0, squares, 1)
    step = np.where(squares[:, 1] > 0, 1, fourths[:, 0] / np.maximum(cubes[:, 0], 1e-300))
    counts = np.where(
        squares > 0, np.maximum(np.round(squares / np.maximum(np.outer(step, [1, 2]), 1e-9) ** 2), 1), 0
    )
    return CarrierLaws(
        counts, np.where(squares > 0, np.clip(weighted_risks / divisor, 1e-14, 1 - 1e-14), 0.5)
    )


@kernel
def _add_powers(
    starts: np.ndarray,
    samples: np.ndarray,
    copies: np.ndarray,
    variants: np.ndarray,
    flipped: np.ndarray,
    row_of: np.ndarray,
    risks: np.ndarray,
    total_risk: float,
    sums: np.ndarray,
) -> None:
    """The sums of g**2, g**3, g**4 and risk * g**2 over heterozygotes and over homozygotes."""
    for i in range(len(variants)):
        j, others, others_risk = variants[i], len(risks), total_risk
        for entry in range(np.uint64(starts[j]), np.uint64(starts[j + 1])):
            row = row_of[samples[entry]]
            if row >= 0 and (copies[entry] >= 0 or flipped[j]):
                others, others_risk = others - 1, others_risk - risks[row]
                if copies[entry] >= 0:
                    g = 2.0 - copies[entry] if flipped[j] else 1.0 * copies[entry]
                    kind = int(g >= 1.5)
                    sums[i, kind, 0] += g * g
                    sums[i, kind, 1] += g * g * g
                    sums[i, kind, 2] += g * g * g * g
                    sums[i, kind, 3] += g * g * risks[row]
        if flipped[j] and others:  # everyone without an entry has two minor alleles
            sums[i, 1, 0] += 4 * others
            sums[i, 1, 3] += 4 * others_risk
