"""Made-up results, for cases that a small real run does not reach."""

import numpy as np
import pandas as pd

from fst.scanning.results import table_text
from fst.tails.quadform import SMALLEST_P


def made_up(sets=300, traits=("LDL", "HDL"), masks=("all",), seed=0):
    """Uniform p-values. The column p is fst_cauchy."""
    rng = np.random.default_rng(seed)
    index = pd.MultiIndex.from_product([range(sets), traits, masks], names=["number", "trait", "mask"])
    table = index.to_frame(index=False)
    number = table.pop("number")
    table.insert(0, "set", "G" + number.astype(str))
    table = table.assign(
        chrom=(1 + number * 22 // sets).astype(str), start=1000 * number, end=1000 * number + 500
    )
    table = table.assign(
        status="ok", n=1000, n_variants=5, mac=rng.geometric(0.02, len(table)), beta=0.1, se=0.1
    )
    for test in ("skato", "fst_cauchy"):
        table[f"mlog10p_{test}"] = -np.log10(rng.random(len(table)))
    return table.assign(best_score="liver")


def write(table, prefix):
    p = {
        f"p_{test}": np.maximum(10 ** -table[f"mlog10p_{test}"], SMALLEST_P)
        for test in ("skato", "fst_cauchy")
    }
    text = table_text(table.assign(**p, p=p["p_fst_cauchy"]), "fst_cauchy")
    prefix.with_name(f"{prefix.name}.tsv").write_text(text, encoding="utf-8")
    return prefix
