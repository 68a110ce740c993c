"""Where a library has no wheel, only its own feature is lost."""

from tests.cli.test_program import flags, run


def test_without_msprime_only_presets_cannot_be_simulated(tmp_path, study):
    code = "import sys; sys.modules.update(msprime=None, tskit=None, sklearn=None); import fst.__main__"
    files = study.write(tmp_path)
    del files["trait"]
    command = ["simulate", "null", "--tests", "burden", "--replicates", 6, "--out", tmp_path / "out"]
    assert "normal burden" in run(*command, *flags(files), code=code).stdout
    refused = run(*command, "--preset", "small", code=code)
    assert refused.returncode == 1
    (message,) = refused.stderr.splitlines()
    assert message.startswith("Error: simulating genotypes needs msprime") and "pip install" in message
