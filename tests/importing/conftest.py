import pytest

from tests.support.sandbox import Sandbox


@pytest.fixture
def repository(tmp_path, monkeypatch):
    """A team's repository, in which the command is run."""
    sandbox = Sandbox(tmp_path / "repository")
    monkeypatch.chdir(sandbox.root)
    return sandbox
