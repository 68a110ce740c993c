"""The tables and counts on a run's page."""

from typing import Any

import numpy as np
import pandas as pd

from fst.report.figures import Figures
from fst.report.findings import TEST_NAMES, Findings
from fst.report.html import filled
from fst.report.qq import inflation

_BEST_OF_TRAIT, _MOST_ROWS = 20, 2000


def page(findings: Findings, figures: Figures, **values: Any) -> str:
    rows = findings.rows.assign(significant=findings.rows.mlog10p > findings.line)
    return filled(
        "page.html",
        figures,
        line=findings.line,
        findings=findings,
        test_names=TEST_NAMES,
        set_count=rows.set.nunique(),
        traits=_traits(rows, findings),
        top=_top(rows),
        hit_numbers={(hit.row.set, hit.row.trait): hit.number for hit in findings.hits},
        known=_known(findings),
        untested=rows.status[rows.status != "ok"].value_counts().to_dict(),
        dropped=_dropped(findings.dropped),
        **values,
    )


def _traits(rows: pd.DataFrame, findings: Findings) -> list[dict[str, Any]]:
    traits = []
    for name, own in rows.groupby("trait", sort=False):
        tested = own.dropna(subset="mlog10p")
        traits.append(
            {
                "name": name,
                "n": own.n.max(),
                "tested": len(tested),
                "significant": int(own.significant.sum()),
                "gained": int((_found_by(own, findings) == "only with scores").sum()),
                "inflation": inflation(tested.mlog10p.to_numpy()),
                "tail_inflation": inflation(tested.mlog10p.to_numpy(), 0.05),
                "best": tested.loc[tested.mlog10p.idxmax()] if len(tested) else None,
                "note": next(iter(own.note.dropna()), "") if not len(tested) else "",
            }
        )
    return traits


def _top(rows: pd.DataFrame) -> pd.DataFrame:
    ranked = rows.dropna(subset="mlog10p").sort_values("mlog10p", ascending=False, kind="stable")
    leading = ranked.groupby("trait").cumcount() < _BEST_OF_TRAIT
    room = max(_MOST_ROWS - leading.sum(), 0)
    return ranked[leading | (ranked.significant & ((~leading).cumsum() <= room))]


def _found_by(rows: pd.DataFrame, findings: Findings) -> np.ndarray:
    if not findings.contrast:
        return np.where(rows.mlog10p > findings.line, "found", "missed")
    weighted, unweighted = (rows[f"mlog10p_{test}"] > findings.line for test in findings.contrast)
    return np.array(["missed", "only with scores", "only without scores", "both"])[weighted + 2 * unweighted]


def _known(findings: Findings) -> pd.DataFrame | None:
    if (known := findings.known) is None:
        return None
    return known.assign(outcome=np.where(known.mlog10p.isna(), "not tested", _found_by(known, findings)))


def _dropped(counts: pd.DataFrame) -> list[dict[str, Any]]:
    return [
        {
            "kind": kind,
            "reason": reason,
            "total": own["count"].sum(),
            "traits": own.set_index("trait")["count"].to_dict(),
        }
        for (kind, reason), own in counts.groupby(["kind", "reason"])
    ]
