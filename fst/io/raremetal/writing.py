"""Score and covariance files in the layout of rvtests, which RAREMETAL assumes of any other program."""

import errno
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pysam
from scipy.special import chdtrc

from fst import __version__
from fst.io.study import StudyTrait

_ROWS_AT_ONCE = 50_000
_TEXT = pa.large_string()


def write_indexed(path: Path, index: Path, pieces: Iterator[bytes]) -> None:
    """The first piece is the header."""
    try:
        with pysam.BGZFile(str(path.absolute()), "wb1", None) as file:  # fast, and hardly larger
            file.write(header := next(pieces))
            for piece in pieces:
                file.write(piece)
        columns = {"seq_col": 0, "start_col": 1, "end_col": 1, "line_skip": header.count(b"\n")}
        pysam.tabix_index(str(path.absolute()), force=True, index=str(index.absolute()), **columns)
    except OSError:  # pysam does not say why, and the folder was seen to be writable
        raise OSError(errno.ENOSPC, "") from None


def _header(trait: StudyTrait, columns: Iterable[str]) -> bytes:
    name = " ".join(trait.name.split())
    lines = ["ProgramName=fst", f"Version={__version__}", f"AnalyzedSamples={trait.n}", f"TraitName={name}"]
    if trait.family == "logistic":
        lines.append(f"AnalyzedCases={trait.cases}")
    else:
        lines.append(f"InverseNormal={'ON' if trait.transform == 'rank-normal' else 'OFF'}")
        lines.append(f" - Sigma2\t{trait.residual_variance:.7g}\tNA")
    return ("".join(f"##{line}\n" for line in lines) + "\t".join(columns) + "\n").encode()


def score_lines(
    trait: StudyTrait, variants: pd.DataFrame, figures: np.ndarray, variances: np.ndarray
) -> Iterator[bytes]:
    # On Y, those who lack the chromosome are not missing calls.
    on_y = (variants.chrom == "Y").to_numpy()
    samples = np.where(on_y, figures["called"][on_y].max(initial=1), trait.n)
    for start in range(0, len(variants), _ROWS_AT_ONCE):
        some = slice(start, start + _ROWS_AT_ONCE)
        columns = {name.upper(): _text(variants[name].iloc[some]) for name in ("chrom", "pos", "ref", "alt")}
        columns["N_INFORMATIVE"] = _text(samples[some])
        columns |= _count_columns(trait, figures[some], samples[some])
        variance = np.where(
            (variances[some] > 0) & (figures["failure"][some] == b""), variances[some], np.nan
        )
        u = np.where(np.isnan(variance), np.nan, figures["u"][some])
        u *= np.where(figures["minor_is_alt"][some], 1, -1)
        columns |= {
            "U_STAT": _text(u),
            "SQRT_V_STAT": _text(np.sqrt(variance).astype(np.float32)),
            "ALT_EFFSIZE": _text((u / variance).astype(np.float32)),
            "PVALUE": _text(chdtrc(1, u**2 / variance)),
        }
        if not start:
            yield _header(trait, columns)
        yield _lines(columns.values())


def _count_columns(trait: StudyTrait, figures: np.ndarray, samples: np.ndarray) -> dict[str, pa.Array]:
    """A summary counts alleles, so genotypes are in Hardy-Weinberg proportions unless it has the carriers."""
    called, alleles, mac = (figures[name].astype(float) for name in ("called", "alleles", "mac"))
    codes = np.round(2 * called * mac / np.maximum(alleles, 1))
    known = figures["carriers"].any(axis=1)
    homozygotes = np.where(known, figures["carriers"][:, 1], np.round(codes**2 / np.maximum(4 * called, 1)))
    heterozygotes = np.where(known, figures["carriers"][:, 0], codes - 2 * homozygotes)
    groups = [(samples, called, alleles, mac, heterozygotes, homozygotes)]
    if trait.family == "logistic":
        case_alleles, case_mac = figures["case_alleles"].astype(float), figures["case_mac"]
        case_called = np.minimum(np.round(case_alleles * called / np.maximum(alleles, 1)), trait.cases)
        case_codes = np.round(case_mac * (heterozygotes + 2 * homozygotes) / np.maximum(mac, 1e-9))
        double = np.maximum(
            np.floor(homozygotes * case_mac / np.maximum(mac, 1e-9)),
            np.ceil((case_codes - heterozygotes) / 2),
        )
        single = np.clip(case_codes - 2 * double, 0, heterozygotes)
        single, double = np.where(
            figures["case_carriers"].any(axis=1), figures["case_carriers"].T, (single, double)
        )
        groups.append(
            (np.round(samples * trait.cases / trait.n), case_called, case_alleles, case_mac, single, double)
        )
        groups.append(tuple(whole - part for whole, part in zip(*groups, strict=True)))
    tables = [_counts(figures, *group) for group in groups]
    return {name: _joined([_text(table[name]) for table in tables], ":") for name in tables[0]}


def _counts(figures: np.ndarray, *group: np.ndarray) -> dict[str, np.ndarray]:
    samples, called, alleles, mac, heterozygotes, homozygotes = group
    minor_is_alt, others = figures["minor_is_alt"], np.maximum(called - heterozygotes - homozygotes, 0)
    copies = np.maximum(np.where(minor_is_alt, mac, alleles - mac), 0)
    return {
        "AF": (copies / np.maximum(alleles, 1)).astype(np.float32),
        "INFORMATIVE_ALT_AC": copies,
        "CALL_RATE": np.minimum(called / np.maximum(samples, 1), 1).astype(np.float32),
        "HWE_PVALUE": (figures["failure"] != b"hardy_weinberg").astype(int),  # RAREMETAL drops an NA
        "N_REF": np.where(minor_is_alt, others, homozygotes).astype(int),
        "N_HET": heterozygotes.astype(int),
        "N_ALT": np.where(minor_is_alt, homozygotes, others).astype(int),
    }


def covariance_lines(
    trait: StudyTrait, variants: pd.DataFrame, runs: Iterable[tuple[np.ndarray, np.ndarray, np.ndarray]]
) -> Iterator[bytes]:
    """A run has whole rows: sorted pairs of places in `variants`, and their covariances."""
    yield _header(trait, ["CHROM", "START_POS", "END_POS", "NUM_MARKER", "MARKER_POS", "COV"])
    chroms, positions = _text(variants.chrom), _text(variants.pos)
    sites = np.cumsum(~variants.duplicated(["chrom", "pos"]).to_numpy())
    site_starts, site_stops = sites.searchsorted(sites), sites.searchsorted(sites, "right")
    for run in runs:
        first, second, values = _with_whole_sites(*run, site_starts, site_stops)
        bounds = np.append(np.flatnonzero(np.diff(first, prepend=-1)), len(first))
        rows, cells = (
            first[bounds[:-1]],
            (positions.take(second), _text((values / trait.n).astype(np.float32))),
        )
        yield _lines(
            [
                chroms.take(rows),
                positions.take(rows),
                positions.take(second[bounds[1:] - 1]),
                _text(np.diff(bounds)),
                *(
                    pc.binary_join(pa.LargeListArray.from_arrays(bounds, c), pa.scalar(",", _TEXT))
                    for c in cells
                ),
            ]
        )


def _with_whole_sites(
    first: np.ndarray, second: np.ndarray, values: np.ndarray, site_starts: np.ndarray, site_stops: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Variants at one position are told apart by their order, so those that a row lacks there become NaN."""
    starts = np.maximum(site_starts[second], first)
    new = (np.diff(first, prepend=-1) != 0) | (np.diff(starts, prepend=-1) != 0)
    sizes = (site_stops[second] - starts)[new]
    shifts = np.cumsum(sizes) - sizes - starts[new]
    filled = np.full(sizes.sum(), np.nan)
    filled[second + shifts[np.cumsum(new) - 1]] = values
    return first[new].repeat(sizes), np.arange(len(filled)) - shifts.repeat(sizes), filled


def _text(values: np.ndarray | pd.Series) -> pa.Array:
    return pa.chunked_array([pa.array(values, from_pandas=True)]).cast(_TEXT).fill_null("NA").combine_chunks()


def _joined(columns: Iterable[pa.Array], separator: str) -> pa.Array:
    return pc.binary_join_element_wise(*columns, pa.scalar(separator, _TEXT))


def _lines(columns: Iterable[pa.Array]) -> bytes:
    return "".join(f"{line}\n" for line in _joined(columns, "\t").to_pylist()).encode()
