"""What `prioritize` finds, in memory, as text and as a page."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fst.io.output import as_tsv
from fst.report.figures import Figures
from fst.report.html import filled, p_text

_COLUMNS = ["locus", "variant", "chrom", "pos", "ref", "alt", "p", "mlog10p", "is_lead", "classes"]
_VARIANTS_TEXT = ["variant", "chrom", "ref", "alt", "classes"]
_CLASSES_TEXT = ["chrom", "lead", "score", "top_variant", "variants"]


@dataclass(frozen=True)
class Loci:
    variants: pd.DataFrame  # PREFIX.tsv
    classes: pd.DataFrame  # PREFIX.classes.tsv
    loci: pd.DataFrame  # a row for each
    scores: pd.DataFrame  # of `variants`
    figures: Figures
    figure_names: dict[int, str]  # by locus, the strongest first
    line: float  # the threshold, as -log10 p
    log: str

    def page(self, title: str) -> str:
        return filled("loci.html", self.figures, title, self.line, self.log, found=self)

    def tables_as_text(self) -> list[str]:
        variants = self.variants.assign(p=[p_text(value, 4) for value in self.variants.mlog10p])
        # Scores' names head columns, and must stay text in a spreadsheet too.
        variants = variants.rename(columns=lambda name: f"'{name}" if name[0] in "=+-@" else name)
        return [as_tsv(self.classes, _CLASSES_TEXT), as_tsv(variants, _VARIANTS_TEXT)]


def variant_listing(variants: pd.DataFrame, scores: pd.DataFrame) -> pd.DataFrame:
    listing = variants.assign(
        locus=variants.locus.astype(int),
        variant=variants.id,
        ref=variants.ref.replace("", None),
        alt=variants.alt.replace("", None),
        p=np.maximum(10**-variants.mlog10p, np.finfo(float).tiny),
        is_lead=~variants.locus.duplicated(),
    )
    return listing[_COLUMNS].join(scores.rename(columns={name: f"{name}_score" for name in _COLUMNS}))
