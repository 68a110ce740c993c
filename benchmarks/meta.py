"""Time summaries and their meta-analysis through the command line and Python. See docs/performance.md.

FOLDER has study<k>.pgen, study<k>.pheno.tsv and sets.tsv, as `fst simulate cohort` writes them.
"""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from scan import measure


def report(label: str, command: str, twin: str, options: dict[str, str], studies: list[str]) -> None:
    flags = [word for name, value in options.items() for word in (f"--{name}", value)]
    program = [sys.executable, "-m", "fst", command, *studies, *flags]
    python = [sys.executable, "-c", f"import fst; fst.{twin}(*{[studies] if studies else []}, **{options})"]
    (seconds, megabytes), (twin_seconds, _) = measure(program, 3), measure(python)
    print(f"{label:12}{seconds:7.2f} s{megabytes:6.0f} MB; in Python {twin_seconds:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    for name in ("trait", "covariates", "scores"):
        parser.add_argument(f"--{name}", required=True)
    arguments = parser.parse_args()
    sets, summaries = str(arguments.folder / "sets.tsv"), []
    with TemporaryDirectory() as scratch:
        for path in sorted(arguments.folder.glob("study*.pgen")):
            options = {"genotypes": str(path), "pheno": str(path.with_suffix(".pheno.tsv")), "sets": sets}
            options |= {"trait": arguments.trait, "covariates": arguments.covariates}
            report(path.stem, "summarize", "summarize", options | {"out": f"{scratch}/{path.stem}"}, [])
            summaries.append(f"{scratch}/{path.stem}.h5")
        print(f"The summaries take {sum(Path(path).stat().st_size for path in summaries) / 1e6:.1f} MB")
        options = {"sets": sets, "scores": arguments.scores, "out": f"{scratch}/meta"}
        report("meta", "meta", "meta_analyze", options, summaries)


if __name__ == "__main__":
    main()
