"""Runs that are killed, run out of disk, are cut into chunks, or go to a cluster."""

import json
import os
import resource
import signal
import subprocess
import sys
import time
from contextlib import ExitStack

import numpy as np
import pandas as pd
import pytest

import fst
from fst.scanning.one_set import SetJob
from tests.meta.studies import Consortium

TABLES = (".tsv", ".dropped.tsv", ".hit_variants.tsv", ".hit_scores.tsv")


@pytest.fixture(scope="module")
def long_run(tmp_path_factory):
    """The arguments of a run of 150 sets, and its tables."""
    folder = tmp_path_factory.mktemp("long")
    consortium = Consortium(folder, [800], sets=150, width=8)
    arguments = consortium.members[0].files(folder / "study") | {
        "sets": consortium.sets,
        "scores": consortium.scores,
    }
    for name in ("pheno", "sets", "scores"):
        arguments[name].to_csv(folder / f"{name}.csv", index=False)
        arguments[name] = folder / f"{name}.csv"
    arguments = {name: str(value) for name, value in arguments.items()} | {"max_maf": "0.02"}
    fst.scan(**arguments, out=folder / "whole")
    return arguments, tables(folder / "whole")


def tables(prefix):
    return [prefix.with_name(prefix.name + suffix).read_text() for suffix in TABLES]


def start(arguments, out, **options):
    flags = [part for name, value in arguments.items() for part in (f"--{name.replace('_', '-')}", value)]
    command = [sys.executable, "-m", "fst", "test", *flags, "--out", out]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def interrupt(monkeypatch, arguments, out, after=40):
    calls, real = [], SetJob.__call__

    def failing(tester, variant_set):
        if len(calls) >= after:
            raise KeyboardInterrupt
        calls.append(variant_set)
        return real(tester, variant_set)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(SetJob, "__call__", failing)
        fst.scan(**arguments, out=out, threads=1)


def test_a_run_killed_again_and_again_ends_with_the_same_files(tmp_path, long_run):
    (arguments, expected), journal, out = long_run, tmp_path / "out.unfinished", tmp_path / "out"
    for delay in np.random.default_rng(0).uniform(0, 0.6, 3):
        with start(arguments | {"threads": "1"}, out) as process:
            while "Trait T2D" not in process.stderr.readline():
                assert process.poll() is None
            wait_until(lambda process=process: journal.exists() or process.poll() is not None)
            time.sleep(delay)
            process.kill()
        assert not (tmp_path / "out.tsv").exists() or tables(out) == expected
    fst.scan(**arguments, out=out, report=False)
    assert tables(out) == expected and len(list(tmp_path.iterdir())) == len(TABLES) + 1


def test_finished_sets_are_not_done_again_unless_something_changed(tmp_path, long_run, monkeypatch):
    (arguments, expected), out = long_run, tmp_path / "out"
    pheno = pd.read_csv(arguments["pheno"], dtype=str)
    arguments = arguments | {"pheno": tmp_path / "pheno.csv"}
    pheno.to_csv(arguments["pheno"], index=False)
    interrupt(monkeypatch, arguments, out)
    with pytest.raises(fst.InputError, match="stopped run that differed in --seed"):
        fst.scan(**arguments, out=out, seed=1)
    pheno[1:].to_csv(arguments["pheno"], index=False)
    with pytest.raises(fst.InputError, match=r"differed in input \d \(pheno.csv\)"):
        fst.scan(**arguments, out=out)
    pheno.to_csv(arguments["pheno"], index=False)
    assert "Resuming: 40 of 150" in fst.scan(**arguments, out=out, full=True).log and tables(out) == expected
    interrupt(monkeypatch, arguments | {"seed": 1}, out)
    fst.scan(**arguments, out=out, resume=False)
    assert tables(out) == expected


def test_a_full_disk_gives_one_line_and_the_run_goes_on_later(tmp_path, long_run):
    def little_room():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    with start(long_run[0], tmp_path / "out", preexec_fn=little_room) as process:
        messages = process.stderr.read()
    assert messages.splitlines()[-1].startswith("Error: cannot write") and "Traceback" not in messages
    assert not (tmp_path / "out.tsv").exists()
    fst.scan(**long_run[0], out=tmp_path / "out")
    assert tables(tmp_path / "out") == long_run[1]


def test_chunks_merge_into_the_whole_run_once_all_are_there_and_alike(tmp_path, long_run):
    (arguments, expected), out = long_run, tmp_path / "out"
    for chunk in ("3/3", "1/3"):
        fst.scan(**arguments, out=out, chunk=chunk)
    with pytest.raises(fst.InputError, match="have not finished: '2/3'"):
        fst.merge(out)
    fst.scan(**arguments, out=out, chunk="2/3", tests="burden")
    with pytest.raises(fst.InputError, match="different inputs or options"):
        fst.merge(out)
    fst.scan(**arguments, out=out, chunk="2/3", threads=1)
    fst.merge(out)
    assert tables(out) == expected


def test_a_chunk_refuses_a_prefix_whose_merged_files_would_replace_an_input(tmp_path, long_run):
    pd.read_csv(long_run[0]["pheno"]).to_csv(tmp_path / "ldl.tsv", sep="\t", index=False)
    with pytest.raises(fst.InputError, match="would replace an input"):
        fst.scan(**long_run[0] | {"pheno": tmp_path / "ldl.tsv"}, out=tmp_path / "ldl", chunk="1/2")


def test_the_chunks_of_a_summary_merge_too(tmp_path):
    consortium = Consortium(tmp_path, [500], sets=5)
    joined = consortium.sets.assign(set="all")
    expected = fst.meta_analyze(consortium.summarize(neighbours=True), joined)
    for chunk in range(1, 6):
        consortium.summarize(neighbours=True, chunk=f"{chunk}/5", out=tmp_path / "parts")
    with pytest.raises(fst.InputError, match="summary chunk"):
        fst.meta_analyze(tmp_path / "parts.2of5.h5", joined)
    fst.merge(tmp_path / "parts")
    pd.testing.assert_frame_equal(fst.meta_analyze(tmp_path / "parts.h5", joined), expected)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """The address of a scheduler on loopback, and its two workers."""
    folder = tmp_path_factory.mktemp("cluster")
    shared = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    shared += ["--scheduler-file", folder / "scheduler.json"]
    worker = ["worker", "--no-nanny", "--nthreads", "1", "--local-directory", folder]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    with ExitStack() as stack:
        processes = []
        for command in (["scheduler", "--port", "0"], worker, worker):
            process = subprocess.Popen(
                [sys.executable, "-m", "dask", *command, *shared],
                cwd=folder,
                env=environment,
                stderr=subprocess.DEVNULL,
            )
            processes.append(stack.enter_context(process))
            stack.callback(process.kill)
        wait_until(
            lambda: (folder / "scheduler.json").exists() and (folder / "scheduler.json").stat().st_size
        )
        yield json.loads((folder / "scheduler.json").read_text())["address"], processes[1:]


def test_a_cluster_summarises_and_meta_analyses_as_threads_do(tmp_path, cluster, monkeypatch):
    monkeypatch.chdir(tmp_path)
    consortium = Consortium(tmp_path.relative_to(tmp_path))
    expected, files = consortium.meta(), consortium.summarize(scheduler=cluster[0])
    pd.testing.assert_frame_equal(fst.meta_analyze(files, consortium.sets, scheduler=cluster[0]), expected)


def test_a_cluster_gives_the_same_files_though_a_worker_is_killed(tmp_path, long_run, cluster):
    from distributed import Client

    def second_worker_is_midway(dask_scheduler):
        busy = [worker for worker in dask_scheduler.workers.values() if worker.processing]
        return len(busy) == 2 and dask_scheduler.n_tasks > done_before + 3

    with Client(cluster[0], set_as_default=False) as client:
        client.wait_for_workers(2)
        done_before = client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)
        with start(long_run[0] | {"scheduler": cluster[0]}, tmp_path / "out") as process:
            wait_until(lambda: client.run_on_scheduler(second_worker_is_midway) or process.poll() is not None)
            cluster[1][0].kill()
            assert process.poll() is None and process.wait() == 0
    assert tables(tmp_path / "out") == long_run[1]
