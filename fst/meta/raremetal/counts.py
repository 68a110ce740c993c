"""Each variant's alleles and carriers, from the counts that a score file gives or implies."""

from dataclasses import dataclass

import numpy as np

from fst.io.raremetal.scores import ScoreFile

_RARE = 0.1  # below this frequency, a score's variance tells its number of carriers


@dataclass(frozen=True)
class Counts:
    """Of the minor allele. A male on X has one allele, but is coded 0 or 2 and counts as a homozygote."""

    called: np.ndarray
    alleles: np.ndarray
    mac: np.ndarray
    minor_is_alt: np.ndarray
    carriers: np.ndarray  # variants x 2
    sex_linked: np.ndarray

    @property
    def codes(self) -> np.ndarray:
        """The sum of the genotypes."""
        return np.where(self.sex_linked, self.carriers @ [1, 2], self.mac)


def unit_variance(scores: ScoreFile) -> float:
    """A score's variance over the genotypes' sum of squares, as the autosomes have it. NaN without any."""
    table = scores.numbers[~scores.variants.chrom.isin(("X", "Y"))]
    squares = table.copies + 2 * table.n_alt - table.copies**2 / (table.n * table.call_rate)
    ratios = (table.sd**2 / squares)[(table.sd > 0) & (squares > 0.5)]
    return float(ratios.median()) if len(ratios) else np.nan


def count_alleles(scores: ScoreFile, squares: np.ndarray) -> Counts:
    """`squares` is each variant's centred sum of squared genotypes, as its score's variance implies."""
    table, sex_linked = scores.numbers.fillna(0), scores.variants.chrom.isin(("X", "Y")).to_numpy()
    genotypes, copies = table[["n_ref", "n_het", "n_alt"]].to_numpy(), table.copies.to_numpy()
    counted, expected = genotypes.sum(axis=1), np.round(table.n * table.call_rate).to_numpy()
    # On X, rvtests counts the females alone.
    females_only = sex_linked & (counted < expected - 1) & ((counted > 0) | (copies == 0))
    called = np.where((counted > 0) & ~females_only, counted, expected)
    # Counts are exact, where the number of copies is printed with six digits.
    copies = np.where(np.abs(genotypes @ [0, 1, 2] - copies) < 1e-5 * copies, genotypes @ [0, 1, 2], copies)
    alleles = 2 * np.where(females_only, counted, called)
    if "frequency" in table:
        _set_haploid_alleles(alleles, copies, table.frequency.to_numpy(), sex_linked & ~females_only)
    minor_is_alt = 2 * copies <= alleles
    mac = np.maximum(np.where(minor_is_alt, copies, alleles - copies), 0)
    carriers = np.column_stack([genotypes[:, 1], np.where(minor_is_alt, genotypes[:, 2], genotypes[:, 0])])

    males = np.where(females_only, called - counted, 0)
    male_carriers = _male_carriers(males, called, mac, alleles, carriers, squares)
    alleles, mac = alleles + males, mac + male_carriers
    carriers[:, 1] += male_carriers
    varying = squares > 0
    no_carrier = varying & (carriers.sum(axis=1) == 0)  # dosages: whole carriers with the same variance
    carriers[no_carrier, 0] = np.maximum(np.round(squares[no_carrier]), 1)
    mac = np.where(varying & (mac == 0), np.minimum(squares, 1), mac)  # lost in rounding
    return Counts(called, alleles, mac, minor_is_alt, carriers, sex_linked)


def _set_haploid_alleles(
    alleles: np.ndarray, copies: np.ndarray, frequency: np.ndarray, sex_linked: np.ndarray
) -> None:
    """RAREMETALWORKER's count and frequency give a male one allele. A site without ALT is like the others."""
    known = sex_linked & (frequency > 0) & (alleles > 0)
    if known.any():
        shares = np.clip(copies[known] / frequency[known] / alleles[known], 0.5, 1)
        alleles[sex_linked & ~known] *= np.median(shares)
        alleles[known] *= shares
        np.round(alleles, out=alleles)


def _male_carriers(
    males: np.ndarray,
    called: np.ndarray,
    mac: np.ndarray,
    alleles: np.ndarray,
    carriers: np.ndarray,
    squares: np.ndarray,
) -> np.ndarray:
    """For a rare variant, the k of squares = het + 4 hom + 4k - (mac + 2k)**2 / n. Else as in females."""
    n, maf = np.maximum(called, 1), mac / np.maximum(alleles, 1)
    half, excess = (n - mac) / 2, squares - carriers @ [1, 4] + mac**2 / n
    solved = np.round(half - np.sqrt(np.maximum(half**2 - n * excess / 4, 0)))
    solved = np.maximum(solved, (mac == 0) & (squares > 0))
    return np.clip(np.where(maf < _RARE, solved, np.round(maf * males)), 0, males)
