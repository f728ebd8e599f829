"""What templates and checks see: plain resolved values, under the keys' own names."""

from functools import cache
from typing import Any

from msgspec import Struct

from fleetgen.documents.node import YamlNode
from fleetgen.model.machine import Machine
from fleetgen.model.quantity import GIB, Quantity
from fleetgen.model.resources import amount_text
from fleetgen.project.cluster import Cluster
from fleetgen.project.pool import Pool
from fleetgen.project.runner import Runner
from fleetgen.schemas.extras import SHADOWED
from fleetgen.schemas.library import Library

View = dict[str, Any]


def _number(numerator: int, denominator: int) -> float:
    return numerator // denominator if numerator % denominator == 0 else numerator / denominator


def gib(size: Quantity | None) -> float | None:
    return None if size is None else _number(size.whole, GIB)


def _split(node: YamlNode) -> tuple[View, View]:
    """Splits a mapping into its built-in keys and the site's own, which keep their paths."""
    built_in: View = {}
    extra: View = {}
    for key, child in node.value.items():
        if child.extra:
            extra[key.removeprefix(SHADOWED)] = child.data()
        elif isinstance(child.value, dict):
            built_in[key], below = _split(child)
            if below:
                extra[key] = below
        else:
            built_in[key] = child.data()
    return built_in, extra


def _machine(machine: Machine) -> View:
    """The view of a machine, with the keys of a `machine` def."""
    return {
        "name": machine.name,
        "arch": machine.arch,
        "vcpu": machine.vcpu,
        "threads_per_core": machine.threads_per_core,
        "memory": amount_text("memory", machine.memory),
        "memory_bytes": machine.memory,
        "disk": _number(machine.disk, GIB) if machine.disk else None,
        "nvme": _number(machine.nvme, GIB),
        "max_pods": machine.max_pods,
        "accelerators": {
            "count": None if machine.uncounted else machine.accelerators,
            "resource": machine.accelerator_resource if machine.has_accelerators else None,
        },
        "resources": dict(machine.resources),
        "numa": [
            {"vcpu": node.vcpu, "cpus": str(node.cpus) if node.cpus else None, "accelerators": list(node.accelerators)}
            for node in machine.numa
        ],
    }


class SharedViews(Struct, frozen=True):
    """What the clusters of one project have in common."""

    pools: dict[YamlNode, View] = {}
    """The views of pools, by each pool's `source`."""
    machines: dict[str, View] = {}


class Views:
    """The views of one cluster, each built when it is first asked for."""

    def __init__(self, cluster: Cluster, library: Library, shared: SharedViews | None = None) -> None:
        self._cluster = cluster
        self._library = library
        self.cluster = cache(self._build_cluster)
        self.fleet = cache(self._build_fleet)
        shared = shared or SharedViews()
        self._pools, self._machines = shared.pools, shared.machines
        self._runners: dict[Runner, View] = {}

    def _plain(self, node: YamlNode, schema: str) -> View:
        built_in, extra = _split(node)
        return self._filled(built_in, self._library[schema]) | {"extra": extra}

    def _filled(self, data: View, schema: dict[str, Any]) -> View:
        """Sets each missing built-in key to None, so that only a misspelt key is an error in a template."""
        for key, inner in schema["properties"].items():
            if key not in data:
                data[key] = data.get(inner["x-same-as"]) if "x-same-as" in inner else None
            if type(data[key]) is dict:
                inner = self._library.expand(inner)
                if "properties" in inner and "x-pass-through" not in inner:
                    self._filled(data[key], inner)
        return data

    def _build_cluster(self, module: str | None = None) -> View:
        cluster = self._cluster
        view = self._plain(cluster.module_sources[module] if module else cluster.source, "cluster")
        modules = view["modules"] if view["modules"] is not None else list(cluster.modules)
        return view | {"id": cluster.id, "cluster_name": cluster.name, "modules": modules}

    @property
    def fleet_names(self) -> list[str]:
        return [name for name in self._cluster.fleets if self.fleet(name)]

    def _build_fleet(self, name: str | None) -> View | None:
        if not (pools := [pool for pool in self._cluster.fleets.get(name or "", ()) if not pool.excluded]):
            return None
        first = pools[0]
        return {
            "name": name,
            "module": first.module,
            "arch": first.machine.arch,
            "gpu": first.has_accelerators,
            "exclude_regions": first.fleet_source.get("exclude_regions", default=[]),
            "instances": [self.pool(pool) for pool in pools if not pool.release],
            "release": [self.pool(pool) for pool in pools if pool.release],
            "extra": _split(first.fleet_source)[1],
        }

    def machine(self, machine: Machine | None) -> View | None:
        if machine and machine.name not in self._machines:
            self._machines[machine.name] = _machine(machine)
        return self._machines[machine.name] if machine else None

    def pool(self, pool: Pool) -> View:
        if pool.source not in self._pools:
            self._pools[pool.source] = self._plain(pool.source, "poolKeys") | {
                "name": pool.name,
                "type": pool.machine.name,
                "types": pool.instance_types,
                "machine": self.machine(pool.machine),
                "arch": pool.machine.arch,
                "archs": list(dict.fromkeys(machine.arch for machine in pool.machines)),
                "os": pool.os,
                "gpu": pool.has_accelerators,
                "release": pool.release,
                "labels": pool.labels_and_taints | pool.source.get("extra_labels", default={}),
                "taints": [
                    {"key": key, "value": value, "effect": "NoSchedule"}
                    for key, value in pool.labels_and_taints.items()
                ],
                **pool.variables,
            }
        return self._pools[pool.source]

    def runner(self, runner: Runner) -> View:
        if runner not in self._runners:
            self._runners[runner] = self._build_runner(runner)
        return self._runners[runner]

    def _build_runner(self, runner: Runner) -> View:
        size = runner.size
        return self._plain(runner.source, "runner") | {
            "module": runner.module,
            "machine": self.machine(runner.machine),
            "arch": runner.machine.arch if runner.machine else None,
            "vcpu": _number(size.vcpu.milli, 1000) if size.vcpu else None,
            "memory": str(size.memory) if size.memory else None,
            "memory_bytes": size.memory.whole if size.memory else None,
            "gpu": size.accelerators,
            "disk_size": gib(size.disk),
            "tpu_topology": runner.slice.topology if runner.slice else None,
            "hosts": runner.hosts,
            "node_fleet": runner.fleet,
            "min_runners": runner.caps.floor,
            "max_runners": runner.caps.cap,
            "env": runner.env,
            "accelerator_cpus": [str(cpus) for cpus in runner.affinity.cpus] if runner.affinity else None,
            "scale_set_name": None,
            **runner.values.variables,
        }

    def of_runner(self, runner: Runner) -> View:
        """The variables that every template and check of a runner has."""
        return {
            "runner": self.runner(runner),
            "fleet": self.fleet(runner.fleet),
            "cluster": self.cluster(runner.module),
            "machine": self.machine(runner.machine),
        }

    def of_fleet(self, name: str) -> View:
        fleet = self.fleet(name)
        assert fleet
        pools = [*fleet["instances"], *fleet["release"]]
        only = pools[0]["machine"] if len({name for pool in pools for name in pool["types"]}) == 1 else None
        return {"fleet": fleet, "cluster": self.cluster(fleet["module"]), "machine": only}

    def of_cluster(self) -> View:
        return {"cluster": self.cluster(), **self._members()}

    def among_clusters(self) -> View:
        """The cluster as an item of `clusters`."""
        return self.cluster() | self._members()

    def _members(self) -> View:
        return {
            "runners": list(map(self.runner, self._cluster.runners)),
            "fleets": list(map(self.fleet, self.fleet_names)),
        }
