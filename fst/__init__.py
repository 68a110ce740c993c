"""Gene-based rare-variant association tests that use functional scores."""

from typing import TYPE_CHECKING

from fst.lazy import lazy_exports

if TYPE_CHECKING:
    from fst.association.run import SetResult as SetResult
    from fst.association.run import run_tests as run_tests
    from fst.association.stats import ScoreStats as ScoreStats
    from fst.errors import InputError as InputError
    from fst.loci.prioritize import prioritize as prioritize
    from fst.meta.export import export_raremetal as export_raremetal
    from fst.models.fit import fit_null as fit_null
    from fst.models.model import NullModel as NullModel
    from fst.report.build import make_report as make_report
    from fst.scanning.merging import merge as merge
    from fst.scanning.meta_analysis import meta_analyze as meta_analyze
    from fst.scanning.results import Results as Results
    from fst.scanning.scan import scan as scan
    from fst.scanning.summarize import summarize as summarize
    from fst.tails.quadform import quadform_sf as quadform_sf

__version__ = "0.3.0"

__all__, __getattr__ = lazy_exports(
    __name__,
    {
        "InputError": "errors",
        "NullModel": "models.model",
        "Results": "scanning.results",
        "ScoreStats": "association.stats",
        "SetResult": "association.run",
        "export_raremetal": "meta.export",
        "fit_null": "models.fit",
        "make_report": "report.build",
        "merge": "scanning.merging",
        "meta_analyze": "scanning.meta_analysis",
        "prioritize": "loci.prioritize",
        "quadform_sf": "tails.quadform",
        "run_tests": "association.run",
        "scan": "scanning.scan",
        "summarize": "scanning.summarize",
    },
)
