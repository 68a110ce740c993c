"""The page in headless Chromium. A script that is added to it acts as the user, and reports in the title."""

import html
import json
import os
import re
import shutil
import subprocess
from dataclasses import replace

import pytest

import fst

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --dump-dom"
)
NAME = "<i id=marked>\"S0\" & 'co'</i></script>"
WATCH = "<script>const errors = []; addEventListener('error', (e) => errors.push(e.message), true);</script>"
USER = """<script>addEventListener("load", () => {
  const find = (selector) => document.querySelector(selector), seen = { errors };
  const visible = (selector) => [...document.querySelectorAll(selector)].filter((e) => e.checkVisibility());
  const column = (place) => visible("#top-sets tbody tr").map((row) => row.cells[place].textContent);
  const titles = [...document.querySelectorAll("#top-sets th button")];
  const place = titles.findIndex((title) => title.textContent === "SKAT-O");
  const type = (selector, value, event) => {
    find(selector).value = value;
    find(selector).dispatchEvent(new Event(event));
  };
  seen.widths = [...document.images].map((image) => image.naturalWidth);
  seen.first = column(0)[0];
  seen.marked = Boolean(find("#marked"));
  titles[place].click();
  seen.rising = column(place);
  titles[place].click();
  seen.falling = column(place);
  type("#trait", "2", "change");
  seen.traits = column(1);
  seen.figures = visible("#figures figcaption a").map((link) => link.download);
  type("#search", "s2", "input");
  seen.found = column(0);
  find("#hit-1").open = false;
  find("#traits a[href='#hit-1']").click();
  seen.opened = visible("#hit-1 img").length;
  seen.fetched = performance.getEntriesByType("resource").length;
  seen.too_wide = document.documentElement.scrollWidth > innerWidth;
  document.title = JSON.stringify(seen);
});</script>"""


@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
def test_the_page_sorts_filters_and_shows_names_as_text(meta_run, tmp_path):
    results = meta_run[1]
    names = {"S0": NAME, "liver": NAME, "study0": NAME, "rs1": NAME}
    tables = {
        t: getattr(results, t).replace(names) for t in ("table", "hit_variants", "hit_scores", "studies")
    }
    report = fst.make_report(replace(results, **tables, log=f"Warning: {NAME}"), known=[NAME], note=NAME)
    page = report.html.replace("<head>", f"<head>{WATCH}").replace("</body>", f"{USER}</body>")
    (tmp_path / "page.html").write_text(page, encoding="utf-8")
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    flags = [*FLAGS.split(), *as_root, f"--user-data-dir={tmp_path / 'profile'}"]
    command = [CHROMIUM, *flags, (tmp_path / "page.html").as_uri()]
    shown = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True).stdout
    seen = json.loads(html.unescape(re.search("<title>(.*?)</title>", shown)[1]))

    assert seen["errors"] == [] and seen["fetched"] == 0 and not seen["too_wide"]
    assert len(seen["widths"]) == len(report.figures) and min(seen["widths"]) > 300
    assert seen["first"] == NAME and not seen["marked"]
    expected = sorted(results.table[results.table["mask"] == "cauchy"].p_skato)
    assert list(map(float, seen["rising"])) == pytest.approx(expected, rel=0.05, abs=0)
    assert seen["falling"] == seen["rising"][::-1]
    assert seen["traits"] == ["T2D"] * 4
    assert seen["figures"] == [f"T2D.{kind}.svg" for kind in ("manhattan", "qq", "qq_by_count", "weighting")]
    assert seen["found"] == ["S2"] and seen["opened"] == 3
