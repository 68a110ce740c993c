"""The paper's specifications, and files laid out as the authors' are (with numbers of our own)."""

import numpy as np
import pandas as pd
import pytest
import rdata

import fst
import scoring
from scoring.macie.authors import _CONSTANTS
from scoring.macie.spec import make_spec, read_settings
from simulations.latent_classes import draw_annotations, random_macie


def test_the_papers_models():
    for name, shape in {"coding": [(4, 3, 2), (8, 3, 2)], "noncoding": [(8, 3, 2), (28, 0, 3)]}.items():
        spec = make_spec(read_settings(name))
        assert [
            (len(own), sum(a.bernoulli for a in own), spec.factors[c]) for c, own in spec.classes.items()
        ] == shape


def test_the_noncoding_preprocessing_keeps_its_training_constants(tmp_path):
    spec, rng = make_spec(read_settings("noncoding")), np.random.default_rng(0)
    names = dict.fromkeys(c for own in spec.classes.values() for a in own for c in a.columns)
    table = pd.DataFrame({name: rng.random(200).round(2) for name in names})
    table.loc[0, ["EncExp", "cHmmQuies", "cHmmEnh", "minDistTSS"]] = np.nan, 0, 0.5, 0
    table.loc[1, "cHmmEnh"] = np.nan
    scoring.fit_macie(table, spec="noncoding", factors=0).save(tmp_path / "m.h5")

    def positive(values):
        return values.mask(values == 0, values[values > 0].min() / 2)

    expected = pd.DataFrame(
        {
            "EncExp": np.log(positive(table.EncExp.fillna(0))),
            "minDistTSS": -np.log(positive(table.minDistTSS)),
            "cHmmEnhOdds": np.log(
                positive(table.cHmmEnh + table.cHmmEnhG + table.cHmmEnhBiv) / positive(table.cHmmQuies)
            ),
        }
    )
    expected = ((expected - expected.mean()) / expected.std()).assign(GerpN=table.GerpN)
    pd.testing.assert_frame_equal(
        scoring.Macie.load(tmp_path / "m.h5").prepare(table[:3])[list(expected)], expected[:3]
    )


@pytest.fixture
def authors(tmp_path):
    """A model, and its files. In these a Bernoulli column comes first, and the states are out of order."""
    model = random_macie({"x": (2, 1, 2), "y": (2, 0, 1)}, np.random.default_rng(0))
    rows = model.parameters.loc[["x3", "x1", "x2", "y1", "y2"]].assign(j=[1, 1, 1, 2, 2], k=[1, 2, 3, 1, 2])
    rows.assign(phi=rows.variance.fillna(-1))[["j", "k", "intercept", "slope", "phi"]].to_csv(
        tmp_path / "hat_betaphi.txt", sep="\t"
    )
    for j, own in rows.groupby("j"):
        own[["k", "loading1", "loading2"]].dropna(axis=1).to_csv(tmp_path / f"hat_lfactor_{j}.txt", sep="\t")
    (tmp_path / "hat_gamma.txt").write_text(
        "".join(f"{divmod(s, 2)}\t{model.shares.iloc[s]}\n" for s in (1, 2, 0, 3))
    )
    (tmp_path / "class.txt").write_text("chr x3 x1 x2 GC TFBS\nI D C C C C\n0 1 1 1 2 2")
    return model


def test_the_authors_files_give_their_model(tmp_path, authors):
    table = draw_annotations(authors, 50, np.random.default_rng(1))[0]
    model = scoring.import_macie(tmp_path, tmp_path / "class.txt", prepared=True)
    assert list(model.classes) == ["class1", "regulatory"]
    np.testing.assert_allclose(
        model.score(table.rename(columns={"y1": "GC", "y2": "TFBS"})), authors.score(table)
    )


def test_the_authors_constants_prepare_raw_columns(tmp_path, authors):
    with pytest.raises(fst.InputError, match="--prepared"):
        scoring.import_macie(tmp_path, tmp_path / "class.txt")
    for name, values in zip(_CONSTANTS, ([0.2, 1.0], [0.008], [0.5, 1.0], [0.1, 2.0]), strict=True):
        vector = rdata.conversion.convert_python_to_r_object(np.array(values))
        if len(values) == 2:
            names = {"names": np.array(["GC", "TFBS"])}
            vector.attributes = rdata.conversion.convert_python_to_r_data(names, file_type="rda").object
            vector.info.attributes = True
        data = rdata.conversion.convert_python_to_r_data({name: 0.0}, file_type="rda")
        data.object.value = (vector, data.object.value[1])
        rdata.unparser.unparse_file(tmp_path / f"{name}.RData", data, file_type="rda")
    table = pd.DataFrame({"x1": 0, "x2": 0, "x3": 0, "GC": [0, 0.7], "TFBS": [np.nan, np.e]})
    prepared = scoring.import_macie(tmp_path, tmp_path / "class.txt").prepare(table)
    np.testing.assert_allclose(prepared[["GC", "TFBS"]], [[-4, (np.log(0.5) - 1) / 2], [2, 0]], atol=1e-12)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("class.txt", "a b c\nC C C\n1 1 2", "do not match class 1"),
        ("class.txt", "a b c\nC C\n1 1 2", "neither TOML nor a class file"),
        ("class.txt", "[classes]\na = [", "cannot read"),
        ("class.txt", "clases = 1", "unknown setting 'clases'"),
        ("hat_gamma.txt", "(0, 1)\t1.0\n", "4 joint states"),
    ],
)
def test_bad_files_name_the_cause(tmp_path, authors, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(fst.InputError, match=message):
        scoring.import_macie(tmp_path, tmp_path / "class.txt", prepared=True)
