"""The rank-based inverse normal transform."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

_TIED = 1e-12  # residuals this close, in standard deviations, differ only by rounding


def rank_normal(values: np.ndarray, sample_ids: pd.Index) -> np.ndarray:
    """Ties are broken by a hash of the sample ID: shared ranks would leave the result far from normal."""
    order = np.argsort(values)
    rises = np.diff(values[order]) > _TIED * values.std()
    tied = np.flatnonzero(~(np.append(rises, True) & np.append(True, rises)))
    groups = np.append(0, np.cumsum(rises))[tied]
    ids = sample_ids.take(order[tied]).to_numpy()
    order[tied] = order[tied][np.lexsort((pd.util.hash_array(ids, categorize=False), groups))]
    out = np.empty(len(values))
    out[order] = ndtri((np.arange(len(values)) + 0.5) / len(values))
    return out
