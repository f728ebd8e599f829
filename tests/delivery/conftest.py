import pytest

from tests.support.sandbox import Sandbox


@pytest.fixture
def repository(tmp_path, monkeypatch):
    (tmp_path / "repo/.git").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "repo")
    return Sandbox(tmp_path / "repo")
