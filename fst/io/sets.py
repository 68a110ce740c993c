"""The table of variant sets."""

from dataclasses import dataclass

import pandas as pd

from fst.io.table import Table
from fst.io.variants import Wanted
from fst.options.sets import SetOptions

_COLUMNS = {"set", "variant"}


@dataclass(frozen=True)
class Listing:
    """The sets as their files give them."""

    members: pd.DataFrame  # set and variant

    def wanted(self) -> Wanted | None:
        return Wanted(self.members.variant, pd.DataFrame(columns=["chrom", "start", "end"]))


def read_sets(options: SetOptions) -> Listing:
    table = Table.read(options.sets, _COLUMNS.issubset, _COLUMNS, "the columns 'set' and 'variant'")
    return Listing(pd.DataFrame({"set": table.text("set"), "variant": table.text("variant")}))
