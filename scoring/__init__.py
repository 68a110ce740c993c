"""From annotations to functional scores: feature tables, GenoNet, MACIE and their evaluation."""

from typing import TYPE_CHECKING

from fst.lazy import lazy_exports

if TYPE_CHECKING:
    from scoring.annotation import annotate as annotate
    from scoring.background import sample_background as sample_background
    from scoring.evaluation import evaluate as evaluate
    from scoring.genonet.fit import fit_genonet as fit_genonet
    from scoring.genonet.model import GenoNet as GenoNet
    from scoring.genonet.prior import fit_macie_prior as fit_macie_prior
    from scoring.macie.authors import import_macie as import_macie
    from scoring.macie.fit import fit_macie as fit_macie
    from scoring.macie.model import Macie as Macie

__all__, __getattr__ = lazy_exports(
    __name__,
    {
        "GenoNet": "genonet.model",
        "Macie": "macie.model",
        "annotate": "annotation",
        "evaluate": "evaluation",
        "fit_genonet": "genonet.fit",
        "fit_macie": "macie.fit",
        "fit_macie_prior": "genonet.prior",
        "import_macie": "macie.authors",
        "sample_background": "background",
    },
)
