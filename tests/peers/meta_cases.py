"""Seeded consortia on which MetaSKAT's p-values are stored.

To renew the stored values, with R and MetaSKAT installed:

    python -m tests.peers.meta_cases DIR && Rscript tests/peers/metaskat.R DIR > tests/peers/metaskat.tsv
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from tests.meta.studies import Consortium

WIDTHS = (3, 12, 40)
SETS = 4


def case(index, folder):
    """Three studies. The further on a set is, the stronger its effects, which differ by study."""
    width, random = WIDTHS[index], np.random.RandomState(200 + index)
    consortium = Consortium(folder, (900, 600, 500), SETS, width, seed=index, missing=0)
    shared = random.standard_normal(SETS * width) + 0.5
    for k, member in enumerate(consortium.members):
        effects = (shared + random.standard_normal(len(shared))) * np.arange(SETS).repeat(width)
        age, noise = random.standard_normal((2, len(member.g)))
        member.pheno["age"] = age
        member.pheno["LDL"] = 0.3 * age + member.g @ effects * 0.1 * width**-0.25 + (1 + 0.2 * k) * noise
    return consortium


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for index in range(len(WIDTHS)):
        studies = [
            pd.DataFrame(np.column_stack([np.full(len(m.g), k), m.pheno.LDL, m.pheno.age, m.g]))
            for k, m in enumerate(case(index, folder).members)
        ]
        pd.concat(studies).to_csv(folder / f"{index}.studies", sep=" ", header=False, index=False)
