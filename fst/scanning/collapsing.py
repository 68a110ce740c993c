"""Collapsing a cohort's ultra-rare variants into one marker."""

import numpy as np

from fst.carriers import Carriers


def with_marker(
    carriers: Carriers, flipped: np.ndarray, kept: np.ndarray, merged: np.ndarray, sample_count: int
) -> Carriers:
    """The variants `kept`, then each person's most minor alleles at any of `merged`, none if uncalled."""
    starts, samples, copies = carriers.entries
    lengths = np.diff(starts)
    owners = np.repeat(np.arange(len(lengths)), lengths)
    role = np.zeros(len(lengths), np.int8)
    role[kept], role[merged[~flipped[merged]]] = 1, 2
    stays, joins = role[owners] == 1, (role[owners] == 2) & (copies > 0)
    people, values = [samples[joins]], [copies[joins]]
    for j in merged[
        flipped[merged]
    ]:  # rare: the reader counted the allele that is major in this trait's samples
        minor = np.full(sample_count, 2, copies.dtype)
        minor[samples[starts[j] : starts[j + 1]]] = np.where(copies < 0, 0, 2 - copies)[
            starts[j] : starts[j + 1]
        ]
        people.append(np.flatnonzero(minor).astype(np.uint32))
        values.append(minor[people[-1]])
    distinct, places = np.unique(np.concatenate(people), return_inverse=True)
    marker = np.zeros(len(distinct), copies.dtype)
    np.maximum.at(marker, places, np.concatenate(values))
    return carriers._replace(
        starts=np.concatenate([[0], np.cumsum([*lengths[kept], len(marker)])]),
        samples=np.append(samples[stays], distinct),
        copies=np.append(copies[stays], marker),
        counts_alt=np.append(carriers.counts_alt[kept], True),
    )
