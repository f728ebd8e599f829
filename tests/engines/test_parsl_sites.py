"""The configs of real sites that come with Parsl, each written as a def."""

import inspect
import runpy
import sys
from types import ModuleType

import pytest
import yaml

from tests.support.sandbox import Sandbox

parsl = pytest.importorskip("parsl")

SITES = [
    "ASPIRE1",
    "anvil",
    "bridges",
    "delta",
    "expanse",
    "frontera",
    "illinoiscluster",
    "improv",
    "midway",
    "polaris",
]
SITES += ["stampede2"]
AS_KEYS = {"min_blocks": "min_runners", "max_blocks": "max_runners", "cores_per_node": "vcpu", "cpus_per_node": "vcpu"}


@pytest.fixture(autouse=True)
def _on_loopback(monkeypatch):
    """Parsl would look for the sites' interfaces, and probe outside hosts."""
    monkeypatch.setattr("parsl.addresses.address_by_interface", lambda _: "127.0.0.2")
    monkeypatch.setattr("parsl.executors.high_throughput.executor.get_all_addresses", lambda: {"127.0.0.1"})
    for module, name in (("monitoring.monitoring", "MonitoringHub"), ("data_provider.globus", "GlobusStaging")):
        monkeypatch.setitem(sys.modules, f"parsl.{module}", stand_in := ModuleType(module))
        setattr(stand_in, name, lambda **_: None)


def stated(thing):
    """The arguments that differ from their defaults. Parsl keeps each under its name."""
    defaults = {name: given.default for name, given in inspect.signature(type(thing).__init__).parameters.items()}
    values = {name: getattr(thing, name) for name in defaults if name != "self" and hasattr(thing, name)}
    return {name: value for name, value in values.items() if repr(value) != repr(defaults[name])}


def state(config):
    [executor] = config.executors
    ignored = ("provider", "launcher", "manager_selector", "remote_monitoring_radio")
    parts = (executor, executor.provider, executor.provider.launcher)
    return (
        config.strategy,
        config.max_idletime,
        [(type(part), {k: v for k, v in stated(part).items() if k not in ignored}) for part in parts],
    )


@pytest.fixture
def arguments(monkeypatch):
    """What each class was last given, by name."""
    given = {}
    for kind in (parsl.HighThroughputExecutor, parsl.providers.SlurmProvider, parsl.providers.PBSProProvider):

        def noting(self, *args, _real=kind.__init__, **kwargs):
            kwargs.pop("storage_access", None)  # an object, which only a template can give
            kwargs |= {"walltime": "01:00:00"} if kwargs.get("walltime") == "YOUR_WALLTIME" else {}
            given[type(self).__name__] = dict(zip(["partition"], args, strict=False)) | kwargs
            _real(self, *args, **kwargs)

        noting.__signature__ = inspect.signature(kind.__init__)
        monkeypatch.setattr(kind, "__init__", noting)
    return given


def as_a_def(executor, provider, system):
    launcher, label = provider.pop("launcher"), executor.pop("label", "HighThroughputExecutor")
    settings = {
        "provider": system,
        "strategy": "simple",
        "bare": "cores_per_node" in provider or "cpus_per_node" in provider,
        "nodes_per_block": provider.pop("nodes_per_block"),
    }
    settings["launcher"] = {"type": type(launcher).__name__, **stated(launcher)}
    settings |= {"address": {"interface": "ib0"}} if executor.pop("address", None) else {}
    settings |= {"workers": executor.pop("max_workers_per_node")} if "max_workers_per_node" in executor else {}
    runner = {"name": label, "engine": "parsl", "max_runners": 1}
    runner |= {key: provider.pop(name) for name, key in AS_KEYS.items() if name in provider}
    runner |= {"memory": f"{provider.pop('mem_per_node')}Gi"} if "mem_per_node" in provider else {}
    settings["provider_args"] = {"init_blocks": 1} | provider
    settings["executor_args"] = {k: v for k, v in executor.items() if k != "provider"}
    return {"runner": runner | {"parsl": settings}}


@pytest.mark.parametrize("site", SITES)
def test_a_sites_config_can_be_said_exactly(tmp_path, arguments, site):
    theirs = runpy.run_module(f"parsl.configs.{site}")["config"]
    executor, (system, provider) = arguments.pop("HighThroughputExecutor"), arguments.popitem()
    written = yaml.safe_dump(as_a_def(executor, provider, system.removesuffix("Provider").lower()))
    project = Sandbox(tmp_path, {"clusters.yaml": "clusters: {site: {}}", "defs/hpc/a.yaml": written.encode()})
    project.write("hpc.py", project.files("site")["parsl/hpc.py"].encode())

    assert state(runpy.run_path(tmp_path / "hpc.py")["make_config"]()) == state(theirs)
