"""The predictions of regenie's step 1: a list of traits, each with a .loco file."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from fst.errors import InputError, examples
from fst.io.lines import row_numbers, text_lines, wide_rows
from fst.io.variants import chromosomes


@dataclass(frozen=True)
class Predictions:
    ids: pd.Index  # FID_IID
    chroms: list[str]
    values: np.ndarray  # for each chromosome, from all the others; NaN where a sample has none


def read_prediction_list(path: Path) -> dict[str, Path]:
    """Each trait's file. One that is not at its listed place is looked for beside the list."""
    files = {}
    for line in text_lines(path):
        name, *rest = line.replace('"', "").split(maxsplit=1) or [""]
        if not rest or name == "FID_IID":
            raise InputError(
                f"{path} must be regenie's _pred.list, with a trait and its .loco file on each line; "
                f"it has {examples([line])}"
            )
        if name in files:
            raise InputError(f"{path} lists the trait {name!r} twice")
        listed = Path(rest[0])
        files[name] = next(
            filter(Path.exists, [listed, path.parent / listed, path.parent / listed.name]), listed
        )
    return files


def read_predictions(path: Path) -> Predictions:
    rows = wide_rows(path, lambda names: "fid_iid" in names)
    header, names, values = next(rows), [], []
    if header[0].as_py().upper() != "FID_IID":
        raise InputError(f"{path} must start with FID_IID, as regenie's .loco files do")
    ids = pd.Index(header[1:].to_pandas())
    if ids.has_duplicates:
        raise InputError(f"{path} repeats sample IDs: {examples(ids[ids.duplicated()])}")
    for row in rows:
        names.append(row[0].as_py())
        place = f"{path}, chromosome {examples(names[-1:])}"
        if len(row) != len(header):
            raise InputError(f"{place} has {len(row) - 1:,} values for {len(ids):,} samples")
        values.append(row_numbers(row[1:], place).astype(np.float32))
    chroms = chromosomes(pd.Series(names, dtype=str)).tolist()
    if len(chroms) < 2 or len(set(chroms)) < len(chroms):
        raise InputError(f"{path} needs one row for each chromosome; it has {examples(names, 25) or 'none'}")
    return Predictions(ids, chroms, np.array(values))
