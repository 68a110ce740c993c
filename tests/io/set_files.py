"""A small catalog, and the plan that set files give for it."""

import pandas as pd

from fst.cohort.sets import read_sets
from fst.io.variants import Catalog, variant_table
from fst.options.sets import SetOptions
from fst.scanning.plan import plan_sets
from fst.scanning.record import Record


def catalog_of(keys, ids=None, **columns):
    chrom, pos, ref, alt = (pd.Series(part) for part in zip(*(key.split(":") for key in keys), strict=True))
    variants = variant_table(chrom, pos.to_numpy(int), ref, alt)
    return Catalog("the genotypes", variants.assign(id=ids or list(keys), **columns))


# rs1 to rs6 are at 1:100 to 1:600, and rs7 and rs8 at 2:100 and 2:200.
CATALOG = catalog_of(
    [f"{1 + i // 6}:{100 + 100 * (i % 6)}:A:G" for i in range(8)], [f"rs{i}" for i in range(1, 9)]
)


class Planned:
    """Options whose value has a line end are a file's text, and (name, text) also names the file."""

    def __init__(self, folder, catalog=CATALOG, **options):
        for option, value in options.items():
            name, text = value if isinstance(value, tuple) else (f"{option}.txt", value)
            if isinstance(text, str) and "\n" in text:
                options[option] = folder / name
                options[option].write_bytes(text.encode())
        self.record, self.catalog = Record(), catalog
        self.listing = read_sets(SetOptions(**options))
        self.plan = plan_sets(self.listing, catalog, self.record)

    def sets(self, mask=None):
        ids = self.catalog.variants.id.to_numpy()[self.plan.variants]
        chosen = pd.Series(ids if mask is None else pd.Series(ids).where(self.plan.masks[mask]))
        return {s.name: " ".join(chosen[s.members].dropna()) for s in self.plan.sets}

    def dropped(self):
        return sorted(map(tuple, self.record.dropped()[["id", "set", "reason"]].to_numpy()))

    def log(self):
        return "\n".join(self.record.lines)
