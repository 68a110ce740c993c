import os
import shlex
import subprocess
import sys

import pandas as pd
import pytest


def run(*arguments, code=None, **options):
    start = ["-c", code] if code else ["-m", "fst"]
    return subprocess.run(
        [sys.executable, *start, *map(str, arguments)], capture_output=True, text=True, **options
    )


def flags(arguments):
    return [part for name, value in arguments.items() for part in (f"--{name}", value)]


def test_the_command_writes_what_its_twin_returns(tmp_path, study, clean):
    assert (
        run(
            "test", *flags(study.write(tmp_path)), "--no-report", "--out", tmp_path / "new" / "out"
        ).returncode
        == 0
    )
    assert sorted(path.name for path in (tmp_path / "new").iterdir()) == [
        "out.dropped.tsv",
        "out.hit_scores.tsv",
        "out.hit_variants.tsv",
        "out.log",
        "out.tsv",
    ]
    written = pd.read_csv(tmp_path / "new" / "out.tsv", sep="\t")
    assert written.p.tolist() == pytest.approx(clean.p.tolist(), rel=1e-6)
    log = (tmp_path / "new" / "out.log").read_text()
    assert all(text in log for text in ("Command: fst test --genotypes", "numba", "seed 0", "601 in both"))


def test_bad_input_gets_one_line_and_no_traceback(tmp_path, study):
    done = run("test", *flags(study.write(tmp_path) | {"trait": "LDLC"}), "--out", tmp_path / "out")
    assert done.returncode == 1
    assert done.stderr == f"Error: {tmp_path}/pheno.tsv has no column 'LDLC'; did you mean 'LDL'?\n"


def test_ctrl_c_ends_the_program_though_a_thread_never_does():
    code = """
import signal, threading, fst
from concurrent.futures import ThreadPoolExecutor
def endless(*arguments, **options):
    with ThreadPoolExecutor(1) as pool:
        pool.submit(threading.Event().wait)
        signal.raise_signal(signal.SIGINT)
fst.merge = endless
signal.signal(signal.SIGINT, signal.default_int_handler)
import fst.__main__
"""
    done = run("merge", "out", code=code, timeout=120)
    assert (done.returncode, done.stderr) == (130, "")


def test_the_demo_finds_a_planted_gene_and_prints_a_command_that_works(tmp_path):
    lines = run("demo", tmp_path).stdout.splitlines()
    top = next(line for line in lines if "GENE" in line).split()
    assert top[-1] != "-"
    first = (tmp_path / "results.tsv").read_text()
    assert run(*shlex.split(lines[-1])[1:]).returncode == 0
    assert (tmp_path / "results.tsv").read_text() == first


def test_help_imports_nothing_heavy():
    code = "import sys; from fst.cli.app import build_app; build_app(); print(*sys.modules)"
    assert not {"numpy", "numba", "pandas", "rich"} & set(run(code=code).stdout.split())


def test_kernels_are_compiled_once_with_a_notice(tmp_path):
    options = {
        "code": "import fst; fst.quadform_sf(3, [1])",
        "env": os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)},
    }
    assert [run(**options).stderr.count("Compiling") for _ in range(2)] == [1, 0]


def test_kernels_work_where_nothing_can_be_cached():
    code = """
from numba.core import caching
def refuse(self): raise PermissionError
caching._CacheLocator.ensure_cache_path = refuse
import fst
print(round(fst.quadform_sf(2, [1, 1]), 6))
"""
    assert run(code=code).stdout == "0.367879\n"


def test_the_simulation_commands_chain(tmp_path):
    assert run("simulate", "cohort", "--preset", "small", "--genes", 4, "--out", tmp_path).returncode == 0
    files = {
        "genotypes": tmp_path / "study1",
        "pheno": tmp_path / "study1.pheno.tsv",
        "sets": tmp_path / "sets.tsv",
    }
    shared = [*flags(files), "--covariates", "age,sex", "--tests", "skato", "--out"]
    level, power = ["null", *shared, tmp_path / "level"], ["power", *shared, tmp_path / "power"]
    assert "binary:0.2 skato" in run("simulate", *level, "--traits", "binary:0.2", "--replicates", 400).stdout
    assert "80% power" in run("simulate", *power, "--samples", "500,1200", "--replicates", 8).stdout
    assert run("simulate", *power, "--effect", "big").stderr.startswith("Error: --effect takes numbers")
