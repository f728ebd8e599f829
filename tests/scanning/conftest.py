from types import SimpleNamespace

import pytest

from fleetgen.commands.app import run
from fleetgen.runtime.linkscan.geometry import link_name
from fleetgen.runtime.linkscan.result import describe
from fleetgen.runtime.linkscan.search import Search
from fleetgen.runtime.linkscan.settings import Settings


@pytest.fixture
def scan(capsys):
    """Runs `fleetgen scan ...`."""

    def call(words, *more):
        with pytest.raises(SystemExit) as caught:
            run(["scan", *words.split(), *map(str, more)])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=caught.value.code, out=out, err=err)

    return call


@pytest.fixture
def scanned():
    """What the scanner itself would write after so many probes, given faults by link name."""

    def make(faults=(), probes=10_000, **fields):
        settings = Settings(**(fields or {"topology": "2x4"}))
        search = Search(settings.fabric, settings.slow_fraction)
        while (batch := search.next_batch()) and search.probes < probes:
            met = {link: faults[link_name(link)] for link in batch if link_name(link) in faults}
            if "hang" in met.values():
                search.failed("hang")
            else:
                corrupt = [link for link in met if met[link] == "corrupt"]
                search.passed(20 if "slow" in met.values() else 80, corrupt)
        return describe(settings, search, 0, ["the scan had not finished"] if batch else [])

    return make
