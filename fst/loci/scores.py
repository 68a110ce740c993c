"""The scores of a GWAS's variants."""

from itertools import combinations

import numpy as np
import pandas as pd

from fst.cohort.scores import ScoreFiles
from fst.options.sets import ScoreOptions
from fst.scanning.record import Record
from fst.scanning.set_scores import report_coverage, require_distinct_scores, scaled_scores

_SUBSTITUTIONS = pd.DataFrame(combinations("ACGT", 2), columns=["ref", "alt"])
_NO_CLASS = "^joint_0+$"  # among MACIE's outputs


def scores_of(
    variants: pd.DataFrame, significant: int, opened: list[ScoreFiles], options: ScoreOptions, record: Record
) -> pd.DataFrame:
    """A column per score. The first rows are the `significant` ones.

    A variant without alleles gets the highest score of any substitution at its position.
    """
    variants = variants.assign(row=np.arange(len(variants)))
    if (bare := (variants.ref == "") | (variants.alt == "")).any():
        record.info(
            f"{bare[:significant].sum():,} significant variants have no alleles. Where a score depends on "
            "the allele, they get the highest at their position."
        )
        guesses = variants[bare].drop(columns=["ref", "alt"]).merge(_SUBSTITUTIONS, how="cross")
        variants = pd.concat([variants[~bare], guesses], ignore_index=True)
    blocks = []
    for files in opened:
        found = scaled_scores(files, options, variants, record, threads=1)
        blocks.append(pd.DataFrame(found.values.T, columns=found.names).groupby(variants.row).max())
        matched = int(blocks[-1][:significant].notna().any(axis=1).sum())
        summary = f"{files.label} has scores for {matched:,} of the {significant:,} significant variants"
        report_coverage(summary, matched, significant, options.min_score_coverage, record)
    scores = pd.concat(blocks, axis=1).reset_index(drop=True)
    require_distinct_scores(scores.columns)
    if 0 < len(classless := scores.filter(regex=_NO_CLASS).columns) < scores.shape[1]:
        record.info(f"{classless[0]} is the probability of being in no class, and is not used.")
        scores = scores.drop(columns=classless)
    return scores
