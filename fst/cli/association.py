"""`fst test`."""

import sys
from typing import Annotated, Any

import fst
from fst.cli.groups import with_groups
from fst.cli.options import option
from fst.options.cohort import CohortOptions
from fst.options.model import ModelOptions
from fst.options.sets import ScoreOptions, SetOptions
from fst.options.testing import TestingOptions, WorkOptions

Out = Annotated[str, option("PREFIX", "Writes PREFIX.tsv, PREFIX.dropped.tsv and PREFIX.log.")]


@with_groups(CohortOptions, SetOptions, ScoreOptions, TestingOptions, ModelOptions, WorkOptions)
def test(out: Out, **options: Any) -> None:
    """Test variant sets for association with traits."""
    fst.scan(out=out, **options)
    print(f"Wrote {out}.tsv, {out}.dropped.tsv and {out}.log", file=sys.stderr)
