"""A plain writer of the files of RAREMETALWORKER and rvtests, from their formulas."""

import numpy as np
from scipy.special import expit

from tests.meta.studies import assert_same_effects

LAYOUTS = {
    "worker": ("{}.singlevar.score.txt", "{}.singlevar.cov.txt"),
    "rvtests": ("{}.MetaScore.assoc", "{}.MetaCov.assoc"),
}
COUNTS = ["INFORMATIVE_ALT_AC", "CALL_RATE", "HWE_PVALUE", "N_REF", "N_HET", "N_ALT"]


def statistics(y, x, g, model):
    """u, its covariance and the residual variance."""
    g = np.where(np.isnan(g), np.nanmean(g, axis=0), g)
    g = g - g.mean(axis=0)
    if model == "linear":
        residuals, weights = y - x @ np.linalg.lstsq(x, y)[0], np.ones(len(y))
    else:
        beta = np.zeros(x.shape[1])
        for _ in range(12):
            weights = expit(x @ beta) * expit(-x @ beta)
            beta += np.linalg.solve(x.T * weights @ x, x.T @ (y - expit(x @ beta)))
        residuals = y - expit(x @ beta)
    if model == "--binary":
        residuals, weights = residuals + y - 1, np.ones(len(y))
    variance = 1 if model == "logistic" else np.mean(residuals**2)
    cross = g.T * weights @ x
    cov = g.T * weights @ g - cross @ np.linalg.solve(x.T * weights @ x, cross.T)
    return g.T @ residuals / variance, cov / variance, variance


def counts(g, dosages):
    called = g[~np.isnan(g)]
    genotypes = [0, 0, 0] if dosages else np.bincount(np.round(called).astype(int), minlength=3)
    return [called.mean() / 2, called.sum(), len(called) / len(g), 1, *genotypes]


def write_scores(
    prefix, member, trait, layout="worker", model="linear", age=True, window=10**6, males=None, dosages=False
):
    """Returns the paths of the two files."""
    y, g, variants, n = member.pheno[trait].to_numpy(float), member.g, member.variants, len(member.g)
    u, cov, variance = statistics(y, np.column_stack([np.ones(n), member.pheno.age])[:, : 1 + age], g, model)
    worker, varying = layout == "worker", np.nanstd(g, axis=0) > 0
    summary = "\t".join(f"{v:g}" for v in (*np.quantile(y, [0, 0.25, 0.5, 0.75, 1]), y.mean(), y.var(ddof=1)))
    head = [
        f"##ProgramName={'RareMetalWorker' if worker else 'Rvtests'}",
        f"##AnalyzedSamples={n}",
        f"##Covariates={'age' * age}",
        "##InverseNormal=OFF",
        "##TraitSummaries\tmin\t25th\tmedian\t75th\tmax\tmean\tvariance",
        f"##{trait if worker else 'Trait'}\t{summary}",
        f"##Sigma_e2_Hat\t{variance:g}" if worker else f"## - Sigma2\t{variance:g}\tNA",
    ]
    names = ["#" * worker + "CHROM", "POS", "REF", "ALT", "N_INFORMATIVE", "ALL_AF" if worker else "AF"]
    lines = [*head, "\t".join([*names, *COUNTS, "U_STAT", "SQRT_V_STAT", "ALT_EFFSIZE", "PVALUE"])]
    counted = ~males if males is not None and not worker else np.ones(n, bool)
    groups = [counted, counted & (y == 1), counted & (y == 0)] if model == "logistic" else [counted]
    for j, site in enumerate(variants.itertuples()):
        by_group = [counts(g[group, j], dosages) for group in groups]
        if males is not None and worker:
            copies = g[:, j] @ np.where(males, 0.5, 1)
            by_group[0][:2] = copies / (2 * n - males.sum()), copies
        cells = [":".join(f"{v:g}" for v in values) for values in zip(*by_group, strict=True)]
        score = f"{u[j]:g}\t{cov[j, j] ** 0.5:g}\t{u[j] / cov[j, j]:g}\t1" if varying[j] else "NA\tNA\tNA\tNA"
        lines.append("\t".join(map(str, [site.chrom, site.pos, site.ref, site.alt, n, *cells, score])))

    names = "#CHROM CURRENT_POS MARKERS_IN_WINDOW COV_MATRICES"
    rows = [
        head[0],
        "\t".join((names if worker else "CHROM START_POS END_POS NUM_MARKER MARKER_POS COV").split()),
    ]
    chrom, pos = variants.chrom.to_numpy(), variants.pos.to_numpy()
    for j in np.flatnonzero(varying):
        later = j + np.flatnonzero((varying & (chrom == chrom[j]) & (pos <= pos[j] + window))[j:])
        listed, values = ",".join(map(str, pos[later])), ",".join(f"{v:g}" for v in cov[j, later] / n)
        if worker:
            rows.append(f"{chrom[j]}\t{pos[j]}\t{listed},\t{values},")
        else:
            values += ":0.1,0.2:0.3,0.4,0.5" * (model == "logistic")
            rows.append(f"{chrom[j]}\t{pos[j]}\t{pos[later[-1]]}\t{len(later)}\t{listed}\t{values}")
    paths = [prefix.with_name(name.format(prefix.name)) for name in LAYOUTS[layout]]
    for path, text in zip(paths, (lines, rows), strict=True):
        path.write_text("\n".join([*text, ""]))
    return paths


def keyed_sets(consortium):
    """Score files have no IDs."""
    v = consortium.variants
    return consortium.sets.assign(variant=v.chrom + ":" + v.pos.astype(str) + ":" + v.ref + ":" + v.alt)


def assert_same_tests(found, expected, tolerance=1e-4):
    columns = [name for name in expected if name.startswith("mlog10p")]
    assert set(expected.status) == {"ok"}
    np.testing.assert_allclose(found[columns], expected[columns], rtol=tolerance, atol=tolerance)
    assert_same_effects(found, expected, 10 * tolerance)
    np.testing.assert_allclose(
        found[["n", "n_variants", "mac"]], expected[["n", "n_variants", "mac"]], rtol=1e-5
    )
