"""The manual's examples. Blocks marked sh or python run; in all others, the options of fst must exist."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from fst.cli.app import build_app

ROOT = Path(__file__).parents[1]
PAGES = sorted(ROOT.glob("docs/*.md"))


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)
    names = {}
    for language, code in blocks(page):
        if language == "python":
            exec(code, names)
        elif language == "sh":
            script = f'fst() {{ {shlex.quote(sys.executable)} -m fst "$@"; }}\n{code}'
            done = subprocess.run(["bash", "-euc", script], capture_output=True, text=True)
            assert done.returncode == 0, done.stderr
    if page.stem == "python":
        assert set(names["results"].status) == {names["result"].status} == {"ok"}


@pytest.mark.parametrize("page", [ROOT / "README.md", *PAGES], ids=lambda page: page.stem)
def test_commands_options_and_links_exist(page):
    program, text = typer.main.get_command(build_app()), "".join(code for _, code in blocks(page))
    for line in re.findall(r"^\s*(?:\$ |\.venv/bin/)?fst (.*)", text.replace("\\\n", " "), re.MULTILINE):
        command, words = program, shlex.split(line, comments=True)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        known = {name for option in command.params for name in (*option.opts, *option.secondary_opts)}
        assert {word for word in words if word.startswith("--")} <= known, line
    for target, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", page.read_text()):
        linked = page.parent / (target or page.name)
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
