import shutil

import pytest

from tests.support import needs
from tests.support.sandbox import SMALL, Sandbox


@pytest.fixture(scope="session")
def source(tmp_path_factory):
    """fleetgen's working tree as a repository of its own, so that work counts before it is committed."""
    needs.programs("git")
    listing = Sandbox(needs.ROOT).git("ls-files", "-z", "--cached", "--others", "--exclude-standard").stdout
    root = tmp_path_factory.mktemp("source")
    for name in listing.split("\0"):
        if (needs.ROOT / name).is_file():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(needs.ROOT / name, root / name)
    return Sandbox(root).commit()


@pytest.fixture
def repository(tmp_path):
    return Sandbox(tmp_path / "repository")


@pytest.fixture
def fleet(repository):
    """The small fleet, generated and committed in a subfolder of `repository`."""
    needs.programs("git")
    fleet = Sandbox(repository.root / "infra/my fleet", SMALL)
    fleet.run("generate")
    repository.commit()
    return fleet
