"""Filling the page's template. Jinja escapes every value, and no user's text enters a script."""

import base64
import math
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from fst import __version__
from fst.report.canvas import encoded
from fst.report.figures import Figures
from fst.report.findings import TEST_NAMES, Findings
from fst.report.qq import inflation

_BEST_OF_TRAIT, _MOST_ROWS = 20, 2000
_NONE = "\N{EN DASH}"


def page(findings: Findings, figures: Figures, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("fst.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "p": p_text,
        "whole": _formatter(",.0f"),
        "real": _formatter("#.3g"),
        "ratio": _formatter(".2f"),
    }
    environment.filters |= {"records": lambda table: table.to_dict("records"), "spaced": _spaced}
    environment.tests["given"] = pd.notna

    def image(name: str) -> str:
        return "data:image/svg+xml;base64," + base64.b64encode(encoded(figures[name], "svg")).decode()

    rows = findings.rows.assign(significant=findings.rows.mlog10p > findings.line)
    return environment.get_template("page.html").render(
        findings=findings,
        version=__version__,
        test_names=TEST_NAMES,
        image=image,
        log10=math.log10,
        set_count=rows.set.nunique(),
        traits=_traits(rows, findings),
        top=_top(rows),
        hit_numbers={(hit.row.set, hit.row.trait): hit.number for hit in findings.hits},
        known=_known(findings),
        untested=rows.status[rows.status != "ok"].value_counts().to_dict(),
        dropped=_dropped(findings.dropped),
        **values,
    )


def p_text(mlog10p: float) -> str:
    """From its logarithm, since the p-value itself may be below the smallest float."""
    if pd.isna(mlog10p):
        return _NONE
    if mlog10p < 3:
        return f"{10**-mlog10p:#.2g}"
    mantissa, carry = f"{10 ** (-mlog10p % 1):.1e}".split("e")
    return f"{mantissa}e{math.floor(-mlog10p) + int(carry)}"


def _formatter(form: str) -> Any:
    return lambda value: _NONE if pd.isna(value) else format(value, form).removesuffix(".")


def _spaced(code: str) -> str:
    return code.replace("_", " ")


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
