"""Filling a page's template. Jinja escapes every value, and no user's text enters a script."""

import base64
import math
from collections.abc import Callable, Mapping
from typing import Any

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from fst import __version__
from fst.report.canvas import encoded

_NONE = "\N{EN DASH}"


def filled(
    template: str, figures: Mapping[str, Figure], title: str, line: float, log: str, **values: Any
) -> str:
    """`line` is the -log10 p above which a result is significant."""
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
        "records": lambda table: table.to_dict("records"),
        "spaced": lambda code: code.replace("_", " "),
    }
    environment.tests["given"] = pd.notna

    def image(name: str) -> str:
        return "data:image/svg+xml;base64," + base64.b64encode(encoded(figures[name], "svg")).decode()

    return environment.get_template(template).render(
        image=image, title=title, line=line, log=log, version=__version__, **values
    )


def p_text(mlog10p: float, digits: int = 2) -> str:
    """From its logarithm, since the p-value itself may be below the smallest float."""
    if pd.isna(mlog10p):
        return _NONE
    if mlog10p < 3:
        return f"{10**-mlog10p:#.{digits}g}"
    mantissa, carry = f"{10 ** (-mlog10p % 1):.{digits - 1}e}".split("e")
    return f"{mantissa}e{math.floor(-mlog10p) + int(carry)}"


def _formatter(form: str) -> Callable[[float], str]:
    return lambda value: _NONE if pd.isna(value) else format(value, form).removesuffix(".")
