"""What holds for every genotype format."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import fst
from fst.io.genotypes import open_genotypes
from fst.io.variants import Wanted
from tests.helpers import Study, assert_same, genotypes, write_bed, write_pgen
from tests.io.genotype_writers import WRITERS, alt_copies, write_bgen

every_format = pytest.mark.parametrize("kind", WRITERS)
NO_SPANS = pd.DataFrame(columns=["chrom", "start", "end"])


def spread_out(m):
    positions = 1 + 30_000 * (np.arange(m) // 2) + np.arange(m)
    table = pd.DataFrame({"chrom": "chr7", "pos": positions, "id": [f"rs{j}" for j in range(m)]})
    return table.assign(ref="A", alt="C")


@every_format
def test_the_same_cohort_gives_the_same_results(tmp_path, study, clean, kind):
    if "csi" in kind or "bgi" in kind:
        study.sets["variant"] = [f"chr{v.chrom}_{v.pos}_A_G" for v in study.variants.itertuples()]
    assert_same(fst.scan(**study.write(tmp_path, WRITERS[kind])), clean)


@every_format
def test_an_unpickled_reader_gives_any_rows_from_any_thread_and_folder(tmp_path, monkeypatch, kind):
    g = genotypes(131, 30, 1, missing=0.02, max_maf=0.5)
    g[:, ::3], g[:, 7] = 2 - g[:, ::3], np.nan
    monkeypatch.chdir(tmp_path)
    opened = open_genotypes(WRITERS[kind]("x", g, [f"S{i}" for i in range(131)], spread_out(30)))
    monkeypatch.chdir(tmp_path.parent)
    copy = replace(opened, reader=pickle.loads(pickle.dumps(opened.reader)))
    requests = [[], *np.random.default_rng(0).integers(30, size=(12, 9)).tolist()]
    with ThreadPoolExecutor(3) as pool:
        for rows, found in zip(requests, pool.map(lambda r: alt_copies(copy, r), requests), strict=True):
            np.testing.assert_array_equal(found, g[:, rows])


@pytest.mark.parametrize("kind", list(WRITERS)[2:])
@pytest.mark.parametrize("lifted", [False, True])
def test_only_wanted_records_are_kept(tmp_path, kind, lifted):
    g, variants = genotypes(40, 20, 2), spread_out(20)
    variants.loc[5, ["ref", "alt"]] = "TTTA", "TTTC"
    names = [f"7:{variants.pos[5] + 3}:A:C", f"7:{variants.pos[19]}:A:C", "8:1:A:C"]
    if lifted:
        variants["id"] = [f"7:{pos + 5000}:A:C" for pos in variants.pos]
        names = variants.id[[5, 19]]
    spans = pd.DataFrame({"chrom": ["7"], "start": [variants.pos[10]], "end": [variants.pos[12]]})
    path = WRITERS[kind](tmp_path / "x", g, range(1, 41), variants)
    opened, rows = open_genotypes(path, Wanted(pd.Series(names), spans)), [0, 5, 11, 12, 19]
    assert opened.variants.id.tolist() == variants.id[rows].tolist()
    np.testing.assert_array_equal(alt_copies(opened), g[:, rows])


@every_format
def test_a_truncated_file_is_refused(tmp_path, study, kind):
    path = study.write(tmp_path, WRITERS[kind])["genotypes"]
    whole, wanted = path.read_bytes(), Wanted(pd.Series(["1:100:A:G"]), NO_SPANS)
    for kept in (0, 3, 30, len(whole) // 3, len(whole) // 2 + 1, -28, -5, -3, -2):
        path.write_bytes(whole[:kept])
        with pytest.raises(fst.InputError, match=path.name):
            open_genotypes(path, wanted)


@pytest.mark.parametrize("kind", ["vcf.gz", "vcf.gz+tbi", "bcf", "bcf+csi", "bgen1.2+bgi"])
def test_damage_inside_a_compressed_file_is_an_error(tmp_path, kind):
    g, variants = genotypes(2000, 60, 3, max_maf=0.4), spread_out(60)
    path = WRITERS[kind](tmp_path / "x", g, range(1, 2001), variants)
    whole = path.read_bytes()
    wanted = Wanted(pd.Series([f"7:{pos}:A:C" for pos in variants.pos]), NO_SPANS)
    for place in np.linspace(0.3, 0.97, 6) * len(whole):
        path.write_bytes(whole[: int(place)] + bytes(range(64)) + whole[int(place) + 64 :])
        with pytest.raises(fst.InputError, match=path.name):
            alt_copies(open_genotypes(path, wanted))


@pytest.mark.parametrize("kind", ["vcf.gz+tbi", "bcf+csi", "bgen1.2+bgi"])
@pytest.mark.parametrize("fault", ["stale", "cut"])
def test_a_wrong_index_is_set_aside(tmp_path, kind, fault):
    g, variants, warnings = genotypes(50, 20, 4), spread_out(20), []
    wanted = Wanted(pd.Series([f"7:{pos}:A:C" for pos in variants.pos]), NO_SPANS)
    index = open_genotypes(WRITERS[kind](tmp_path / "x", g[:, :9], range(50), variants[:9])).paths[-1]
    old, path = index.read_bytes(), WRITERS[kind](tmp_path / "x", g, range(50), variants)
    open_genotypes(path, wanted, warn=warnings.append)
    assert not warnings
    index.write_bytes(old if fault == "stale" else index.read_bytes()[:60])
    np.testing.assert_array_equal(alt_copies(open_genotypes(path, wanted, warn=warnings.append)), g)
    assert index.name in warnings[0]


def by_chromosome(folder, study, writers):
    ids, rng = study.pheno.IID.to_numpy(), np.random.default_rng(0)
    for (chrom, variants), writer in zip(study.variants.groupby("chrom"), writers, strict=True):
        order = np.arange(len(ids)) if chrom == "1" else rng.permutation(len(ids))
        yield writer(folder / f"chr{chrom}", study.g[order][:, variants.index], ids[order], variants)


@pytest.mark.parametrize(
    "pattern", ["chr#", "chr#.pgen", "chr{1..2,X}", "chr{1:2,X}.pgen", "chr*", "chr?.pgen"]
)
def test_a_pattern_names_a_file_per_chromosome(tmp_path, study, clean, pattern):
    list(by_chromosome(tmp_path, study, [write_pgen] * 3))
    assert_same(fst.scan(**study.write(tmp_path) | {"genotypes": tmp_path / pattern}), clean)


def test_files_may_differ_in_format_and_in_their_samples(tmp_path, study, clean):
    paths = list(by_chromosome(tmp_path, study, [write_bed, WRITERS["bcf+csi"], write_bgen]))
    assert_same(fst.scan(**study.write(tmp_path) | {"genotypes": paths}), clean)
    write_bed(tmp_path / "chr1", study.g[5:, :12], study.pheno.IID[5:], study.variants[:12])
    opened, rows, warnings = open_genotypes(paths, warn=(warnings := []).append), [30, 2, 13, 35, 0], warnings
    study.g[:5, :12] = np.nan
    np.testing.assert_array_equal(alt_copies(opened, rows), study.g[opened.samples.astype(int)][:, rows])
    assert "lacks 5 samples" in warnings[0]
    assert {path.suffix for path in opened.paths} == {".bed", ".bim", ".fam", ".bcf", ".csi", ".bgen", ".bgi"}


def test_files_that_do_not_go_together_are_refused(tmp_path, study):
    paths = list(by_chromosome(tmp_path, study, [write_pgen] * 3))
    with pytest.raises(fst.InputError, match="no genotype file .*chr3"):
        open_genotypes(tmp_path / "chr{1..3}")
    other = write_bed(tmp_path / "chr2", study.g[:9], list("abcdefghi"), study.variants)
    with pytest.raises(fst.InputError, match="both exist"):
        open_genotypes(tmp_path / "chr#")
    with pytest.raises(fst.InputError, match="no sample is in both"):
        open_genotypes([paths[0], other])


def test_an_output_may_not_replace_a_companion(tmp_path):
    options = Study.make().write(tmp_path, write_bgen)
    (tmp_path / "out.tsv").write_text("".join(f"{i:04}\n" for i in range(601)))
    with pytest.raises(fst.InputError, match="would replace an input"):
        fst.scan(**options, bgen_samples=tmp_path / "out.tsv", out=tmp_path / "out")


@pytest.mark.parametrize("kind", WRITERS)
def test_a_variant_is_found_by_any_of_its_ids(tmp_path, study, clean, kind):
    options, names = study.write(tmp_path), {key: f"rs{i}" for i, key in enumerate(study.variants.id)}
    variants = study.variants.assign(id=[f"x{i};rs{i};y{i}" for i in range(len(names))])
    options["genotypes"] = WRITERS[kind](tmp_path / "joined", study.g, study.pheno.IID, variants)
    options["sets"] = study.sets.assign(variant=study.sets.variant.map(names))
    assert_same(fst.scan(**options), clean)


def test_a_fam_that_lost_a_line_is_noticed(tmp_path, study):
    g, warnings = np.zeros((8, 36)), []

    def opened():
        fam = write_bed(tmp_path / "x", g, list("abcdefgh"), study.variants).with_suffix(".fam")
        fam.write_text(fam.read_text().partition("\n")[2])
        return open_genotypes(tmp_path / "x.bed", warn=warnings.append)

    opened()
    assert "more than the 7 samples" in warnings[0]
    g[-1, 3] = 1
    with pytest.raises(fst.InputError, match="more than the 7 samples"):
        opened()
