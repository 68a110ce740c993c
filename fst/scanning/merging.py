"""`merge`: joining the chunks of a job array into the files of one run."""

import glob
import re
from os import PathLike
from pathlib import Path

import pandas as pd

from fst.errors import InputError, examples
from fst.io.output import output_paths, write_together
from fst.scanning.record import sorted_dropped
from fst.scanning.run import IDENTITY


def merge(prefix: str | PathLike[str]) -> pd.DataFrame:
    """Join what `--chunk i/N` wrote under this prefix, as `fst merge` does, and list the new files."""
    (base,) = output_paths(prefix, "")
    chunks, main = _chunks(base)
    logs = [Path(f"{chunk}.log").read_text() for chunk in chunks]
    identities = [re.findall(f"^{IDENTITY}(.*)", log, re.MULTILINE) for log in logs]
    if odd := [
        chunk for chunk, identity in zip(chunks, identities, strict=True) if identity != identities[0]
    ]:
        raise InputError(f"{odd[0]} and {chunks[0]} were run with different inputs or options")

    dropped = pd.concat(
        pd.read_csv(f"{chunk}.dropped.tsv", sep="\t", dtype=str, na_filter=False, lineterminator="\n")
        for chunk in chunks
    )
    texts = {
        ".dropped.tsv": sorted_dropped(dropped).to_csv(sep="\t", index=False, lineterminator="\n"),
        ".log": "\n".join(logs),
    }
    tables = [".hit_variants.tsv", ".hit_scores.tsv", ".tsv"] if main == "tsv" else []
    for suffix in [".studies.tsv", *tables] if tables and "study" in dropped else tables:
        parts = [Path(f"{chunk}{suffix}").read_bytes().decode().partition("\n") for chunk in chunks]
        texts[suffix] = f"{parts[0][0]}\n" + "".join(body for _, _, body in parts)
    written = {Path(f"{base}{suffix}"): text for suffix, text in texts.items()}
    Path(f"{base}.html").unlink(missing_ok=True)  # an earlier run's
    write_together(written)
    paths = list(written)
    if main == "h5":
        from fst.io.summary import join_summaries

        paths.append(Path(f"{base}.h5"))
        join_summaries([Path(f"{chunk}.h5") for chunk in chunks], paths[-1])
    return pd.DataFrame({"path": list(map(str, paths)), "chunks": len(chunks)})


def _chunks(base: Path) -> tuple[list[Path], str]:
    """The chunks' prefixes in order, and the extension of their main file."""
    pattern = re.compile(re.escape(base.name) + r"\.(\d+)of(\d+)\.(tsv|h5)")
    found = [
        m
        for path in base.parent.glob(f"{glob.escape(base.name)}.*of*")
        if (m := pattern.fullmatch(path.name))
    ]
    if not found:
        raise InputError(f"there is no finished chunk of {base}, such as {base}.1of10.tsv")
    if len(kinds := {(int(match[2]), match[3]) for match in found}) > 1:
        runs = examples(f"{count} chunks ending in .{extension}" for count, extension in sorted(kinds))
        raise InputError(f"the chunks of {base} are of several runs: {runs}")
    count, extension = kinds.pop()
    if absent := sorted(set(range(1, count + 1)) - {int(match[1]) for match in found}):
        raise InputError(
            f"these chunks of {base} have not finished: {examples((f'{i}/{count}' for i in absent), 20)}"
        )
    return [Path(f"{base}.{i}of{count}") for i in range(1, count + 1)], extension
