"""No command replaces the files of another's run, and each may replace its own."""

import itertools
import shutil
from pathlib import Path

import pytest

import fst
import scoring
import simulations
from fst.scanning.one_set import SetJob
from simulations import null
from tests.helpers import Study

NAMES = ["test", "summarize", "meta", "prioritize", "evaluate", "simulate null", "simulate power"]


@pytest.fixture(scope="module")
def commands(tmp_path_factory):
    """Each takes a prefix."""
    folder, study = tmp_path_factory.mktemp("inputs"), Study.make(n=200)
    files = study.write(folder)
    scores, trait = files.pop("scores"), files.pop("trait")
    fst.summarize(**files, trait=trait, out=folder / "study")
    gwas, labelled = study.variants.assign(p=1e-9), study.scores[["liver"]].assign(label=[0, 1] * 18)
    few = files | {"tests": "burden", "replicates": 6}
    return {
        "test": lambda out, **more: fst.scan(**files, trait=trait, tests="burden", out=out, **more),
        "summarize": lambda out, **more: fst.summarize(**files, trait=trait, out=out, **more),
        "meta": lambda out: fst.meta_analyze(folder / "study.h5", files["sets"], tests="burden", out=out),
        "prioritize": lambda out: fst.prioritize(gwas, scores, most_loci=0, out=out),
        "evaluate": lambda out: scoring.evaluate(labelled, "label", out=out),
        "simulate null": lambda out: simulations.simulate_null(**few, out=out),
        "simulate power": lambda out: simulations.simulate_power(**few, out=out),
    }


@pytest.fixture(scope="module")
def finished(tmp_path_factory, commands):
    """For each command, a folder with its run under the prefix `out`."""
    folders = {name: tmp_path_factory.mktemp("run") for name in NAMES}
    for name, folder in folders.items():
        commands[name](folder / "out")
    return folders


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("emptied_log", [False, True])
def test_commands_with_a_file_in_common_cannot_share_a_prefix(tmp_path, commands, finished, emptied_log):
    pairs = itertools.permutations(NAMES, 2)
    clashing = [(a, b) for a, b in pairs if contents(finished[a]).keys() & contents(finished[b]).keys()]
    assert len(clashing) == 30
    for first, second in clashing:
        folder = shutil.copytree(finished[first], tmp_path / f"{first} then {second}")
        if emptied_log:
            (folder / "out.log").write_text("")
        before = contents(folder)
        with pytest.raises(fst.InputError, match=f"belongs to a run of fst {first};"):
            commands[second](folder / "out")
        assert contents(folder) == before


def test_the_others_can_and_each_may_run_again(tmp_path, commands, finished):
    for names in (["evaluate", "test"], ["summarize", "simulate null"], ["meta"], ["prioritize"], NAMES[-1:]):
        folder = shutil.copytree(finished[names[0]], tmp_path / names[0])
        for name in reversed(names):
            commands[name](folder / "out")
        assert contents(folder).keys() == {file for name in names for file in contents(finished[name])}


def test_a_command_runs_again_after_some_of_its_files_were_removed(tmp_path, commands, finished):
    for removed in ("out.hit*", "out.log", "out.tsv"):
        folder = shutil.copytree(finished["test"], tmp_path / removed)
        for path in folder.glob(removed):
            path.unlink()
        (folder / "out.png").write_text("the user's own plot")
        commands["test"](folder / "out")
        assert contents(folder).keys() == {"out.png", *contents(finished["test"])}


def test_one_prefix_is_not_a_part_of_another(tmp_path, commands):
    commands["test"](tmp_path / "out")
    with pytest.raises(fst.InputError, match=r"out\.dropped\.tsv belongs to a run of fst test"):
        commands["prioritize"](tmp_path / "out.dropped")
    for prefix in ("out.studies", "out.studies", "out"):
        commands["test"](tmp_path / prefix)


def test_chunks_and_their_merge_keep_off_another_run(tmp_path, commands):
    for chunk in ("1/2", "2/2"):
        commands["test"](tmp_path / "out", chunk=chunk)
    commands["summarize"](tmp_path / "out")
    before = contents(tmp_path)
    with pytest.raises(fst.InputError, match="a run of fst summarize"):
        fst.merge(tmp_path / "out")
    with pytest.raises(fst.InputError, match="a run of fst summarize"):
        commands["test"](tmp_path / "out", chunk="1/2")
    assert contents(tmp_path) == before


def test_models_and_summaries_do_not_replace_each_other(tmp_path, commands):
    model = scoring.Macie.load(Path(__file__).parents[1] / "scoring/data/macie-v1.h5")
    for _ in range(2):
        model.save(tmp_path / "model.h5")
    with pytest.raises(fst.InputError, match=r"model\.h5 belongs to a run of fst annotate, genonet or macie"):
        commands["summarize"](tmp_path / "model")
    commands["summarize"](tmp_path / "study")
    with pytest.raises(fst.InputError, match=r"shared\.h5 belongs to a run of fst summarize"):
        model.save((tmp_path / "study.h5").rename(tmp_path / "shared.h5"))


@pytest.mark.parametrize(
    ("name", "worker", "method"), [("test", SetJob, "__call__"), ("simulate null", null._Run, "job")]
)
def test_a_run_that_finished_in_the_meantime_is_kept(
    tmp_path, commands, finished, monkeypatch, name, worker, method
):
    work = getattr(worker, method)

    def overtaken(*arguments):
        shutil.copytree(finished["prioritize"], tmp_path, dirs_exist_ok=True)
        return work(*arguments)

    monkeypatch.setattr(worker, method, overtaken)
    with pytest.raises(fst.InputError, match="a run of fst prioritize"):
        commands[name](tmp_path / "out")
    assert contents(finished["prioritize"]).items() <= contents(tmp_path).items()


@pytest.mark.parametrize("second", ["simulate null", "simulate power", "test"])
def test_a_running_simulation_keeps_its_prefix(tmp_path, commands, finished, monkeypatch, second):
    job = null._Run.job

    def joined_by_another(*arguments):
        monkeypatch.undo()
        with pytest.raises(fst.InputError, match="another run is writing"):
            commands[second](tmp_path / "out")
        return job(*arguments)

    monkeypatch.setattr(null._Run, "job", joined_by_another)
    commands["simulate null"](tmp_path / "out")
    assert contents(tmp_path) == contents(finished["simulate null"])
