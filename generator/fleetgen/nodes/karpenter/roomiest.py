"""Of the many types that a pool allows, those that decide whether pods fit.

A type is left out if another one has at least as much of everything, and no pod can tell the two apart otherwise.
"""

from collections.abc import Iterable, Sequence
from operator import ge

from fleetgen.hardware import catalogue
from fleetgen.model.labels import UNKNOWN, Requirement
from fleetgen.model.machine import Machine
from fleetgen.model.pod import PodShape
from fleetgen.model.resources import CPU, DISK, MEMORY, PODS
from fleetgen.nodes.karpenter.node_pool import NodePool

_BASIC = (CPU, MEMORY, DISK, PODS)


class Roomiest:
    def __init__(self, pods: Sequence[PodShape]) -> None:
        """`pods` are all that may run in the cluster, with those of DaemonSets."""
        self._wanted = _without_paths(wanted for pod in pods for wanted in pod.needs.every_requirement)
        self._domains = {term.key for pod in pods for term in pod.repels(pod)}
        self._asks_for_devices = any(name not in _BASIC for pod in pods for name in pod.requests)
        self._alike: dict[object, list[list[Machine]]] = {}

    def of(self, pool: NodePool) -> list[str]:
        kept = {machine.name for machines in self._groups(pool) for machine in _undominated(pool, machines)}
        return [name for name in catalogue.names(pool.cloud.catalogue) if name in kept]

    def _groups(self, pool: NodePool) -> list[list[Machine]]:
        """The types that it allows, grouped by all that a pod can see of them but their size. One of each size."""
        machines, images = list(pool.cloud.machines()), pool.node_class.images
        varying = pool.cloud.labels(machines[0]).keys()
        required = _without_paths(wanted for wanted in pool.requirements if wanted.key in varying)
        counted = sorted({*self._domains, *(least.label for least in pool.spec.min_values)})
        has_policy, has_limits = pool.node_class.policy is not None, bool(pool.source["spec"]["limits"])
        key = (pool.cloud.catalogue, pool.cloud.platform, required, *counted, has_policy, has_limits, images.choice)
        if key not in self._alike:
            wanted = [requirement for requirement in self._wanted if requirement.key in varying]
            groups: dict[object, dict[object, Machine]] = {}
            for machine in (machine for machine in machines if not required or pool.allows(machine, required)):
                labels = pool.cloud.labels(machine)
                group = (
                    *((labels[one.key] == UNKNOWN, bool(labels[one.key].meeting(one))) for one in wanted),
                    *map(labels.get, counted),
                    bool(images.source and images.refusal(machine)),
                    machine.numa if has_policy else (),
                    _devices(machine) if self._asks_for_devices or has_limits else (),
                )
                size = (machine.vcpu, machine.memory, machine.max_pods, machine.nvme, machine.arch)
                groups.setdefault(group, {}).setdefault(size, machine)
            self._alike[key] = [list(sizes.values()) for sizes in groups.values()]
        return self._alike[key]


def _without_paths(requirements: Iterable[Requirement]) -> tuple[Requirement, ...]:
    return tuple(dict.fromkeys(Requirement(one.key, one.operator, one.values) for one in requirements))


def _devices(machine: Machine) -> object:
    return machine.accelerators, machine.accelerator_resource, machine.uncounted, *machine.resources.items()


def _undominated(pool: NodePool, machines: list[Machine]) -> list[Machine]:
    kept: list[tuple[tuple[int, ...], Machine]] = []
    for room, machine in sorted(((pool.room_on(one), one) for one in machines), key=lambda pair: pair[0], reverse=True):
        if not any(all(map(ge, other, room)) for other, _ in kept):
            kept.append((room, machine))
    return [machine for _, machine in kept]
