"""The checks that a variant's calls must pass among a trait's samples."""

import numpy as np

from fst.null.counts import AlleleCounts
from fst.options.cohort import CohortOptions

MOST_MISSING = 0.05


def quality_failures(
    counts: AlleleCounts, sample_count: int, options: CohortOptions
) -> dict[str, np.ndarray]:
    """For each reason, the variants that it rules out. The first that applies is reported."""
    return {"missing_calls": (sample_count - counts.called) / sample_count > MOST_MISSING}
