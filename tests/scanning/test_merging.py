"""`merge` joins only chunks that are whole, and that read the same inputs."""

import os
import shutil

import pytest

import fst
from fst.scanning import fingerprint
from tests.helpers import Study, write_bed


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """For each command, a folder with two chunks under the prefix `out`."""
    folder = tmp_path_factory.mktemp("chunks")
    files = Study.make().write(folder)
    del files["scores"]
    fst.summarize(**files, out=folder / "study")
    for chunk in ("1/2", "2/2"):
        fst.scan(**files, tests="burden", out=folder / "test/out", chunk=chunk)
        fst.summarize(**files, out=folder / "summarize/out", chunk=chunk)
        fst.meta_analyze(folder / "study.h5", files["sets"], out=folder / "meta/out", chunk=chunk)
    return folder


DAMAGE = {
    "emptied": lambda text: b"",
    "cut in a line": lambda text: text[:-5],
    "cut at the end of a line": lambda text: text[: text.rfind(b"\n", 0, -1) + 1],
    "overwritten at its end": lambda text: text[:-4] + b"7777",
}


@pytest.mark.parametrize("command", ["test", "summarize", "meta"])
def test_damage_to_any_file_of_a_chunk_is_named_and_nothing_is_written(tmp_path, runs, command):
    shutil.copytree(runs / command, tmp_path, dirs_exist_ok=True)
    files = sorted(tmp_path.iterdir())
    for path in files:
        whole = path.read_bytes()
        for damage in DAMAGE.values():
            path.write_bytes(damage(whole))
            with pytest.raises(fst.InputError, match=f"{path.name} is missing, cut short or changed"):
                fst.merge(tmp_path / "out")
        path.unlink()
        with pytest.raises(fst.InputError, match=f"{path.name} is missing|have not finished"):
            fst.merge(tmp_path / "out")
        path.write_bytes(whole)
    assert sorted(tmp_path.iterdir()) == files
    merged = fst.merge(tmp_path / "out")
    assert len(merged) == len(files) / 2 and merged.equals(fst.merge(tmp_path / "out"))


def test_a_chunk_that_is_being_done_again_or_is_a_copy_of_another_is_refused(tmp_path, runs):
    shutil.copytree(runs / "test", tmp_path, dirs_exist_ok=True)
    (tmp_path / "out.2of2.unfinished").touch()
    with pytest.raises(fst.InputError, match="have not finished: '2/2'"):
        fst.merge(tmp_path / "out")
    (tmp_path / "out.2of2.unfinished").unlink()
    for path in list(tmp_path.glob("out.1of2.*")):
        shutil.copy(path, path.with_name(path.name.replace("1of2", "2of2")))
    with pytest.raises(fst.InputError, match=r"are those of .*out\.1of2"):
        fst.merge(tmp_path / "out")


@pytest.fixture
def chunk_of_large_files(tmp_path, study, monkeypatch):
    monkeypatch.setattr(fingerprint, "_END_BYTES", 100)
    files = study.write(tmp_path, write_bed)
    return lambda chunk: fst.scan(**files, tests="burden", out=tmp_path / "out", chunk=chunk)


def change_the_middle(path):
    genotypes = bytearray(path.read_bytes())
    genotypes[len(genotypes) // 2] ^= 1
    path.write_bytes(genotypes)


def test_chunks_compare_inputs_by_their_content_and_not_their_time(tmp_path, chunk_of_large_files):
    bed = tmp_path / "study.bed"
    os.utime(bed, (1e9, 1e9))
    chunk_of_large_files("1/2")
    bed.touch()
    chunk_of_large_files("2/2")
    assert len(fst.merge(tmp_path / "out")) == 5
    change_the_middle(bed)
    os.utime(bed, (1e9, 1e9))
    chunk_of_large_files("2/2")
    with pytest.raises(fst.InputError, match=r"different inputs or options: input 1 \(study.bed\)"):
        fst.merge(tmp_path / "out", ignore_times=True)


def test_an_input_too_large_to_read_must_keep_its_time(tmp_path, chunk_of_large_files, monkeypatch):
    monkeypatch.setattr(fingerprint, "_CHUNK_READS_BYTES", 1000)
    for chunk in ("1/2", "2/2"):
        chunk_of_large_files(chunk)
    assert len(fst.merge(tmp_path / "out")) == 5
    change_the_middle(tmp_path / "study.bed")
    chunk_of_large_files("2/2")
    with pytest.raises(fst.InputError, match=r"differ in the time of input 1 \(study.bed\)"):
        fst.merge(tmp_path / "out")
    assert len(fst.merge(tmp_path / "out", ignore_times=True)) == 5
