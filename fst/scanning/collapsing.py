"""Collapsing a cohort's ultra-rare variants into one marker."""

import numpy as np

from fst.carriers import Carriers, entries_of


def marker_of(carriers: Carriers, flipped: np.ndarray, sample_count: int) -> Carriers:
    """Each person's most minor alleles at any one of the variants. A missing call counts as none."""
    marker, plain = np.zeros(sample_count, carriers.copies.dtype), carriers.take(np.flatnonzero(~flipped))
    np.maximum.at(marker, plain.samples, plain.copies)
    for j in np.flatnonzero(flipped):
        samples, copies, _ = carriers.variant(j)
        minor = np.full_like(marker, 2)
        minor[samples] = np.where(copies < 0, 0, 2 - copies)
        np.maximum(marker, minor, out=marker)
    ploidy = carriers.ploidies[0]
    if any(other is not ploidy for other in carriers.ploidies):
        ploidy = None
    if ploidy is not None:
        marker[ploidy == 0] = -1
    return Carriers.join([entries_of(marker)], [ploidy])
