"""GWAS summary statistics, under the column names of the usual programs and consortia."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fst.errors import InputError, examples
from fst.io.layout import plain_name
from fst.io.table import Table
from fst.io.variants import chromosomes, variant_table
from fst.options.group import Source

# The first that a table has is used. BOLT's GENPOS is a map distance and regenie's a position.
_NAMES = {
    "mlog10p": "mlog10p log10p log10_p neg_log10_p neg_log_10_p_value "
    "pvalue_neg_log10 mlogp pvalue_mlog log(p)",
    "p": "p p_value p-value p.value pvalue pval p_val p.val "
    "p_bolt_lmm p_bolt_lmm_inf p_wald frequentist_add_pvalue",
    "chrom": "chrom chr chromosome chr_id",
    "pos": "pos bp position base_pair_location pos_b37 pos_b38 chr_pos genpos ps",
    "variant": "rsid rs_id rsids snp snps id variant variant_id markername markerid marker snpid rs",
    "site": "snp_hg19 snp_hg38 markername markerid marker variant variant_id snp snpid id",
    "beta": "beta effect",
    "se": "se stderr standard_error sebeta",
    "test": "test",
}
_ALLELES = "ref/alt other_allele/effect_allele allele0/allele1 allele1/allele2 a2/a1 nea/ea"
_ROLES = ("p", "mlog10p", "chrom", "pos", "variant", "ref", "alt")
_NUMBERS = {"mlog10p", "pos", "beta", "se"}
_SITE = (
    r"^(?P<chrom>[^:_]+)[:_](?P<pos>[0-9]{1,12})"
    r"(?:[:_](?P<ref>[ACGTacgt]+)[:_/](?P<alt>[ACGTacgt]+))?(?:[:_].*)?$"
)
_DEEPEST, _BATCH_BYTES = 308.0, 1 << 25

Chooser = Callable[[pd.DataFrame], np.ndarray]


class Gwas:
    """A table that is read in batches, as often as needed. `counts` are those of the last reading."""

    def __init__(self, source: Source, trait: str | None, columns: Sequence[str]) -> None:
        given = _given(columns)
        self._candidates = {role: names.split() for role, names in _NAMES.items()}
        self._pairs = [pair.split("/") for pair in _ALLELES.split()]
        self._candidates |= {"ref": [ref for ref, _ in self._pairs], "alt": [alt for _, alt in self._pairs]}
        self._source, self._trait, self._given, self._test = source, trait, given, ""
        first = next(self._batches(None, 1 << 16, True))
        self.label, self.columns = first.label, self._recognised(first)
        self.counts: Counter[str] = Counter()

    def read(self, choose: Chooser, *, deep: bool = True) -> pd.DataFrame:
        """The rows that `choose` picks by chrom, pos and mlog10p, as a variant table with id and mlog10p.

        Alleles are empty where the table has none. `deep` reads p as text, which is slower, since it
        may be below the smallest float.
        """
        self.counts = Counter()
        pieces = [
            self._chosen(table, choose) for table in self._batches(self.columns.values(), _BATCH_BYTES, deep)
        ]
        return pd.concat(pieces, ignore_index=True)

    def _spellings(self, name: str) -> list[str]:
        return [*(f"{name}{mark}{self._trait}" for mark in "._" if self._trait), name]

    def _batches(self, columns: Collection[str] | None, size: int, deep: bool) -> Iterator[Table]:
        numbers = _NUMBERS if deep else {*_NUMBERS, "p"}
        text = {plain_name(name) for role, name in self._given.items() if role not in numbers}
        for role in self._candidates.keys() - numbers:
            text |= {plain_name(s) for name in self._candidates[role] for s in self._spellings(name)}
        known = [name for names in self._candidates.values() for name in names]
        given = set(map(plain_name, self._given.values()))
        pattern = re.compile(f"({'|'.join(map(re.escape, known))})([._].+)?")

        def is_header(names: set[str]) -> bool:
            return sum(name in given or bool(pattern.fullmatch(name)) for name in names) > 1

        expected = "a p-value, and a chromosome and position"
        return Table.batches(self._source, is_header, text, expected, columns=columns, size=size)

    def _recognised(self, table: Table) -> dict[str, str]:
        def find(*names: str) -> str | None:
            spellings = [self._spellings(name) for name in names]
            return table.find(*(s for column in zip(*spellings, strict=True) for s in column))

        found = {role: name for role, names in _NAMES.items() if (name := find(*names.split()))}
        for pair in reversed(self._pairs):
            if (ref := find(pair[0])) and (alt := find(pair[1])):
                found |= {"ref": ref, "alt": alt}
        if "p" in self._given:
            found.pop("mlog10p", None)
        if "variant" in self._given:
            found.setdefault("site", table.require(self._given["variant"]))
        found |= {role: table.require(name) for role, name in self._given.items()}
        if "pos" in self._given and "chrom" not in found:  # as in chr19:45412079
            found["site"] = found.pop("pos")
        if "mlog10p" in found:
            found = {role: name for role, name in found.items() if role not in ("p", "beta", "se")}
        elif "p" not in found:
            raise self._no_p(table)
        if self._trait and not any(n.lower().endswith(self._trait.lower()) for n in found.values()):
            raise InputError(f"{table.label} has no p-values of {self._trait!r}, such as P.{self._trait}")
        if {"chrom", "pos"} <= found.keys():
            if "ref" in found:
                found.pop("site", None)
        elif "site" not in found or not table.labels(found["site"]).str.match(_SITE).any():
            raise InputError(
                f"{table.label} has no positions: it needs columns such as CHR and BP, or names such as "
                "19:45412079. Name other columns with --columns chrom=NAME,pos=NAME"
            )
        return found

    def _no_p(self, table: Table) -> InputError:
        longest_first = sorted([*self._candidates["p"], *self._candidates["mlog10p"]], key=len, reverse=True)
        pattern = re.compile(f"(?:{'|'.join(map(re.escape, longest_first))})[._](.+)", re.IGNORECASE)
        if traits := [match[1] for name in table.names if (match := pattern.fullmatch(name))]:
            return InputError(
                f"{table.label} has p-values of {examples(traits, 10)}; choose one with --trait"
            )
        return InputError(
            f"{table.label} has no column of p-values among {examples(table.names, 20)}; "
            "name it with --columns p=NAME"
        )

    def _chosen(self, table: Table, choose: Chooser) -> pd.DataFrame:
        columns = self.columns
        rows = self._sites(table).assign(mlog10p=self._mlog10p(table))
        self.counts["rows"] += len(rows)
        usable = np.ones(len(rows), bool)
        for reason, faulty in (
            ("Rows of covariates or other tests, left out", self._of_other_tests(table)),
            ("Rows without a p-value, left out", rows.mlog10p.isna()),
            ("Rows without a position, left out", rows.chrom.isna() | rows.pos.isna()),
        ):
            self.counts[reason] += int(np.count_nonzero(usable & faulty))
            usable &= ~np.asarray(faulty)
        rows = rows[usable]
        rows = rows.assign(
            chrom=chromosomes(rows.chrom.str.removesuffix(".0")).array, pos=rows.pos.astype(np.int64)
        )
        rows = rows[choose(rows)]
        table = replace(table, columns=table.columns.take(rows.index.to_numpy()))
        rows = rows.reset_index(drop=True)
        if {"ref", "alt"} <= columns.keys():
            alleles = [table.labels(columns[role]) for role in ("ref", "alt")]
        elif "site" in columns:
            parts = _site_parts(table.labels(columns["site"]))
            alleles = [parts.ref, parts.alt]
        else:
            alleles = [pd.Series("", rows.index, "str")] * 2
        ref, alt = (allele.fillna("") for allele in alleles)
        name = rows.chrom + ":" + rows.pos.astype("str")
        if "variant" in columns:
            name = table.labels(columns["variant"]).fillna(name)
        return variant_table(rows.chrom, rows.pos.to_numpy(), ref, alt).assign(id=name, mlog10p=rows.mlog10p)

    def _sites(self, table: Table) -> pd.DataFrame:
        if {"chrom", "pos"} <= self.columns.keys():
            pos = _positions(table, self.columns["pos"])
            return pd.DataFrame({"chrom": table.labels(self.columns["chrom"]), "pos": pos})
        parts = _site_parts(table.labels(self.columns["site"]))
        return pd.DataFrame({"chrom": parts.chrom, "pos": parts.pos.astype(float)})

    def _of_other_tests(self, table: Table) -> np.ndarray:
        """PLINK writes a row for each covariate too, after that of the genotype."""
        if "test" not in self.columns:
            return np.zeros(len(table.columns), bool)
        tests = table.labels(self.columns["test"])
        if not self._test:
            self._test = (
                "ADD" if (tests == "ADD").any() else next(iter(tests[tests != "INTERCEPT"].dropna()), "")
            )
        return (tests.notna() & (tests != self._test)).to_numpy()

    def _mlog10p(self, table: Table) -> np.ndarray:
        if "mlog10p" in self.columns:
            return np.abs(table.numbers(self.columns["mlog10p"]))
        p = table.numbers(name := self.columns["p"])
        if (outside := (p < 0) | (p > 1)).any():
            row = int(np.argmax(outside))
            raise InputError(
                f"{table.label}: {p[row]:g} in column {name!r}, {table.place(row)}, is not a p-value; "
                f"if the column is -log10 p, give --columns mlog10p={name}"
            )
        mlog10p = np.abs(np.log10(np.maximum(p, 10**-_DEEPEST)))
        if len(deep := np.flatnonzero(p < 10**-_DEEPEST)):
            mlog10p[deep] = self._deep(replace(table, columns=table.columns.take(deep)))
        return mlog10p

    def _deep(self, table: Table) -> np.ndarray:
        """From the text if that has the exponent, and else from the effect and its standard error."""
        from scipy.special import log_ndtr

        parts = table.labels(self.columns["p"]).str.replace(",", ".").str.extract(r"^([\d.]+)[eE](-\d+)$")
        mantissa, exponent = parts.astype(float).to_numpy().T
        mlog10p = -exponent - np.log10(np.where(mantissa > 0, mantissa, np.nan))
        if {"beta", "se"} <= self.columns.keys():
            beta, se = (table.numbers(self.columns[role]) for role in ("beta", "se"))
            z = np.abs(beta) / np.where(se > 0, se, np.nan)
            mlog10p = np.where(np.isnan(mlog10p), -(log_ndtr(-z) + np.log(2)) / np.log(10), mlog10p)
        self.counts["Rows with p = 0, taken as 1e-308"] += int(np.isnan(mlog10p).sum())
        return np.where(np.isnan(mlog10p), _DEEPEST, mlog10p)


def _given(columns: Sequence[str]) -> dict[str, str]:
    pairs = [text.partition("=") for text in columns]
    if odd := [role for role, _, name in pairs if role.strip().lower() not in _ROLES or not name]:
        raise InputError(f"--columns takes ROLE=NAME with a role among {', '.join(_ROLES)}, not {odd[0]!r}")
    return {role.strip().lower(): name.strip() for role, _, name in pairs}


def _site_parts(names: pd.Series) -> pd.DataFrame:
    parts = pc.extract_regex(pa.chunked_array([pa.array(names)], pa.large_string()), _SITE)
    return pa.table(parts.flatten(), ["chrom", "pos", "ref", "alt"]).to_pandas()


def _positions(table: Table, name: str) -> np.ndarray:
    """NaN where a cell is empty, or lists a haplotype's several as in the GWAS Catalog."""
    if pa.types.is_integer(table.columns[name].type):
        return table.numbers(name)
    text = table.labels(name)
    single = (text.notna() & ~text.str.contains(r"\d ?[;x] ?\d")).to_numpy()
    filled = table.columns.set_column(table.names.index(name), name, pa.array(text.where(single, "0")))
    return np.where(single, replace(table, columns=filled).integers(name), np.nan)
