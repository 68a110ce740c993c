import pytest

from tests.meta.studies import Consortium


@pytest.fixture(scope="session")
def meta_run(tmp_path_factory):
    """The prefix and the results of a meta-analysis with two masks, in which S0 is a hit."""
    folder = tmp_path_factory.mktemp("meta")
    consortium = Consortium(folder, sets=4)
    consortium.sets.loc[len(consortium.sets)] = ["S3", "absent"]
    options = {"scores": consortium.scores, "max_maf": "0.01,0.05", "report": False}
    return folder / "meta", consortium.meta(out=folder / "meta", full=True, **options)
