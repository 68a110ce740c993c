"""Model files, score files, and the commands that make them."""

import re
import tomllib
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import fst
import scoring
from fst.cli.app import build_app
from scoring.macie.spec import make_spec
from tests.scoring.cases import labelled, marks, prior_of

DATA = Path(__file__).parent / "data"
MODELS = {"genonet": scoring.GenoNet, "macie": scoring.Macie}


def run(*arguments):
    result = CliRunner().invoke(build_app(), list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


@pytest.mark.parametrize("name", MODELS)
def test_files_of_version_1_keep_their_scores(tmp_path, name):
    """Never write these files again: every later release must open them as they are."""
    model, table = MODELS[name].load(DATA / f"{name}-v1.h5"), pd.read_csv(DATA / f"{name}-v1.tsv", sep="\t")
    np.testing.assert_allclose(model.score(table), table[model.outputs], rtol=1e-4, atol=1e-9)
    model.save(tmp_path / "again.h5")
    assert MODELS[name].load(tmp_path / "again.h5").score(table).equals(model.score(table))


@pytest.mark.parametrize("name", MODELS)
def test_other_files_are_refused_by_name(tmp_path, name):
    path, whole = tmp_path / "m.h5", (DATA / f"{name}-v1.h5").read_bytes()
    other = (DATA / f"{min(set(MODELS) - {name})}-v1.h5").read_bytes()
    for content, message in [
        (whole[:-100], "m.h5 is truncated"),
        (whole.replace(b'"m1"', b'"m9"'), "m.h5 is truncated, damaged"),
        (other, "m.h5 is not an fst .* model file, but"),
    ]:
        path.write_bytes(content)
        with pytest.raises(fst.InputError, match=message):
            MODELS[name].load(path)
    path.write_bytes(whole)
    with h5py.File(path, "r+") as file:
        file.attrs["format_version"] = 2
    with pytest.raises(fst.InputError, match="m.h5 has format version 2"):
        MODELS[name].load(path)


def test_a_model_without_labels_can_be_stored(tmp_path):
    features = marks(100, 0)
    (model := scoring.fit_genonet(features, prior_of(features))).save(tmp_path / "m.h5")
    assert scoring.GenoNet.load(tmp_path / "m.h5").score(features).equals(model.score(features))


def test_score_files_keep_keys_as_written_and_every_row(tmp_path):
    model, table = scoring.GenoNet.load(DATA / "genonet-v1.h5"), marks(3, 0)
    table.iloc[1] = np.nan
    keyed = table.assign(ID=["007", "1e3", "=cmd"], ref=["-", "A", "C"], note=['a "b"', "-1", "c\td"])
    keyed.to_csv(path := tmp_path / "x.csv", sep=";", decimal=",", index=False)
    path.write_text("My variants;;\n" + path.read_text())
    model.write_scores(path, tmp_path / "s.tsv", keep=["NOTE"], only=["organism"])
    written = pd.read_csv(tmp_path / "s.tsv", sep="\t")
    assert written.iloc[:, :3].T.to_numpy().tolist() == [
        ["007", "1e3", "'=cmd"],
        ["-", "A", "C"],
        keyed.note.tolist(),
    ]
    np.testing.assert_allclose(written.organism, model.score(table).organism)
    assert model.score(path).index[0] == ("007", "-")


def test_scores_that_cannot_be_matched_to_variants_warn(tmp_path, caplog):
    table = marks(3, 0).assign(hg19_chr=1, hg19_pos=5, ref="A", alt="C")
    scoring.GenoNet.load(DATA / "genonet-v1.h5").write_scores(table, tmp_path / "s.tsv")
    assert "neither chrom and pos nor variant" in caplog.text


def test_dbnsfps_position_is_a_key_and_no_feature(tmp_path):
    features = marks(50, 0)
    table = features.assign(**{"#chr": 1, "pos(1-based)": range(1, 51)})
    scoring.fit_genonet(table, prior_of(features)).write_scores(table, tmp_path / "s.tsv")
    assert (tmp_path / "s.tsv").read_text().startswith("#chr\tpos(1-based)\tliver")


@pytest.mark.parametrize("name", ["x.csv", "x.parquet"])
def test_rows_without_keys_stay_in_step(tmp_path, name, caplog):
    model, table = scoring.GenoNet.load(DATA / "genonet-v1.h5"), marks(3, 0)
    table.iloc[1] = np.nan
    getattr(table, f"to_{name[2:]}")(tmp_path / name, index=False)
    pd.testing.assert_frame_equal(model.score(tmp_path / name), model.score(table))
    assert "1 variants have no annotation" in caplog.text


def test_a_prior_of_one_column(tmp_path):
    features = marks(50, 0)
    (prior := prior_of(features).liver).to_csv(tmp_path / "p.txt", index=False)
    pd.testing.assert_frame_equal(*(scoring.fit_genonet(features, p).f2 for p in (prior, tmp_path / "p.txt")))


def test_a_failed_run_loses_nothing(tmp_path):
    (model := tmp_path / "m.h5").write_bytes((DATA / "genonet-v1.h5").read_bytes())
    marks(3, 0).assign(m1=[1, 2, "x"]).to_csv(table := tmp_path / "x.csv")
    (old := tmp_path / "old.tsv").write_text("old")
    for out, message in ((model, "would replace"), (table, "would replace"), (old, "'x' in column 'm1'")):
        with pytest.raises(fst.InputError, match=message):
            run("genonet", "score", table, "--model", model, "--out", out)
    assert old.read_text() == "old" and len(list(tmp_path.iterdir())) == 3


def test_from_tracks_to_association_tests(tmp_path, monkeypatch, study):
    monkeypatch.chdir(tmp_path)
    inputs = study.write(tmp_path)
    step = max(study.variants.pos.max() // 1000, 50)
    signal, chroms = labelled(1100, count=3)[0], study.variants.chrom.unique()
    for name, values in zip(("DNase", "H3K27ac", "H3K9me3"), signal.T.to_numpy(), strict=True):
        lines = (f"{c}\t{k * step}\t{(k + 1) * step}\t{v}\n" for c in chroms for k, v in enumerate(values))
        Path(f"{name}.bedGraph").write_text("".join(lines))
    Path("tracks.tsv").write_text(
        "tissue mark path\n" + "".join(f"E1 {p.stem} {p}\n" for p in Path().glob("*.bedGraph"))
    )
    Path("sizes").write_text(f"{chroms[0]}\t{1100 * step}\n")
    assay = pd.DataFrame(
        {"chrom": chroms[0], "pos": np.arange(300) * step + 1, "label": signal.m0[:300] > 1.5}
    )
    assay.to_csv("assay.csv", index=False)
    Path("spec.toml").write_text(
        '[classes]\nopen = ["DNase-E1", "H3K27ac-E1"]\n[transforms]\nlog = ["DNase-E1"]\n'
    )

    for command in (
        "annotate --manifest tracks.tsv --chrom-sizes sizes --segments 100 --out background.h5",
        "annotate --manifest tracks.tsv --variants assay.csv --keep label --out assay.parquet",
        f"annotate --manifest tracks.tsv --genotypes {inputs['genotypes']} --out cohort.h5",
        "genonet train --background background.h5 --prior macie --labelled E1=assay.parquet --out g.h5",
        "genonet score cohort.h5 --model g.h5 --out g.tsv.gz",
        "genonet score assay.parquet --model g.h5 --keep label --out check.tsv",
        "macie train background.h5 --spec spec.toml --factors open=0 --out m.h5",
        "macie score cohort.h5 --model m.h5 --out m.parquet",
    ):
        run(*command.split())
    assert float(run("evaluate", "check.tsv").splitlines()[1].split()[3]) > 0.95
    results = fst.scan(**inputs | {"scores": ["g.tsv.gz", "m.parquet"]})
    assert len(tested := results.p_fst[results.status == "ok"]) and tested.between(0, 1).all()
    assert {"E1", "organism"} & set(results.best_score) or {"open", "joint_0", "joint_1"} & set(
        results.best_score
    )


def test_the_examples_in_the_manual(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "scoring.md").read_text()
    code, spec = (re.search(rf"```{kind}\n(.*?)```", page, re.DOTALL)[1] for kind in ("python", "toml"))
    monkeypatch.chdir(tmp_path)
    exec(code, names := {})
    assert names["result"].metrics.auroc.min() > 0.9
    assert make_spec(tomllib.loads(spec)).factors == {"protein": 0, "conserved": 1, "open": 0}
