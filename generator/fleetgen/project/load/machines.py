"""`machine` defs, laid over the catalogue."""

from msgspec.structs import replace

from fleetgen.documents.node import YamlNode
from fleetgen.hardware import catalogue
from fleetgen.model.cpuset import CpuSet
from fleetgen.model.finding import Finding, FindingError, Origin, Related
from fleetgen.model.machine import Machine, NumaNode
from fleetgen.model.quantity import parse_quantity
from fleetgen.model.resources import Resources
from fleetgen.model.text import listed
from fleetgen.project.load.inputs import Inputs
from fleetgen.runtime.linkscan.classes import parse_classes
from fleetgen.runtime.linkscan.geometry import MAX_GPUS
from fleetgen.schemas.scope import Scope


def build_machines(inputs: Inputs, scope: Scope) -> None:
    first: dict[str, YamlNode] = {}
    for definition in inputs.definitions:
        name, node = definition.name, definition.node
        if definition.kind != "machine" or name is None:
            continue
        inputs.machines[name] = None
        if first.setdefault(name, node) is not node:
            hint = "keep one: every cluster sees a machine, whichever module holds it"
            twin = (Related(first[name].at("name"), "first defined here"),)
            message = f"the machine {name} is defined twice"
            scope.log.findings.append(Finding("duplicate-name/machine", message, node.at("name"), hint, related=twin))
        elif not node.has_fault():
            try:
                inputs.machines[name] = _machine(name, node)
            except FindingError as error:
                scope.log.findings.append(error.finding)


def _invalid(message: str, origin: Origin, hint: str) -> FindingError:
    return FindingError("invalid-value/machine", message, origin, hint)


def _machine(name: str, node: YamlNode) -> Machine:
    known = catalogue.find(name)
    if known is None and (missing := [key for key in ("vcpu", "memory") if not node.child(key)]):
        message = f"{name} is not in the catalogue, so it needs {listed(missing)}"
        hint = f"set {listed(missing)}, or correct the name"
        raise FindingError("missing-key/machine", message, node.at("name"), hint)
    base = known or Machine(name, 0, 0)
    resource = node.get("accelerators", "resource", default=base.accelerator_resource)
    others = Resources(base.resources)
    count = others.pop(resource, base.accelerators)  # Neuron cores may be counted in place of the devices
    machine = replace(
        base,
        **{key: node.get(key) for key in ("arch", "vcpu", "threads_per_core", "max_pods") if node.child(key)},
        **{key: node.get(key).whole for key in ("memory", "disk") if node.child(key)},
        reserved=Resources.of(node.get("reserved", default={}), keep_zeros=True),
        accelerators=node.get("accelerators", "count", default=count),
        accelerator_resource=resource,
        uncounted=base.uncounted and not node.child("accelerators", "count"),
        resources=Resources(others | Resources.of(node.get("resources", default={}), keep_zeros=True)),
        origin=node.at("name"),
    )
    _check_resources(machine, node)
    if "/" not in machine.accelerator_resource:
        message = "an accelerator's resource has a domain"
        raise _invalid(message, node.at("accelerators", "resource"), "write it as amd.com/gpu")
    if machine.vcpu % machine.threads_per_core:
        message = f"{machine.vcpu} vCPUs are no whole number of cores with {machine.threads_per_core} threads"
        raise _invalid(message, node.at("threads_per_core"), "correct one of the two")
    if node.child("links"):
        machine = replace(machine, link_classes=_link_classes(machine, node))
    unchanged = (machine.vcpu, machine.accelerators) == (base.vcpu, base.accelerators)
    return replace(machine, numa=_numa(machine, node) if node.child("numa") else base.numa if unchanged else ())


def _check_resources(machine: Machine, node: YamlNode) -> None:
    for name, entry in node.entries("resources").items():
        if name == machine.accelerator_resource:
            message, hint = f"{name} is the machine's accelerator", "give its number in accelerators.count"
            raise _invalid(message, entry.key or entry.at(), hint)
        if name.startswith("hugepages-"):
            page = name.removeprefix("hugepages-")
            if machine.resources[name] % parse_quantity(page).whole:
                message = f"{entry.value} is not a whole number of pages of {page}"
                raise _invalid(message, entry.at(), "write their total size, such as 4Gi")
        elif entry.value.milli % 1000:
            raise _invalid(f"{name} is counted in whole units", entry.at(), "write a whole number")
    if machine.huge_pages >= machine.memory:
        message, hint = "the huge pages take all of the machine's memory", "they are part of memory: set aside less"
        raise _invalid(message, node.at("resources"), hint)


def _link_classes(machine: Machine, node: YamlNode) -> str:
    rows = [item.value for item in node.items("links")] or [node.get("links")]
    text = "/".join(" ".join(row.upper().split()) for row in rows)
    if machine.tpu or not 2 <= machine.accelerators <= MAX_GPUS:
        message, hint = f"links is for a machine with 2 to {MAX_GPUS} GPUs", "remove it, or correct accelerators.count"
        raise _invalid(message, node.at("links"), hint)
    try:
        parse_classes(text, machine.accelerators)
    except ValueError as error:
        hint = f"copy links from: nvidia-smi topo -m | fleetgen machine {machine.name} --from-topo -"
        raise _invalid(f"links is not a table of GPUs: {error}", node.at("links"), hint) from None
    return text


def _numa(machine: Machine, node: YamlNode) -> tuple[NumaNode, ...]:
    if isinstance(count := node.get("numa"), int):
        if machine.vcpu % count:
            message = f"{machine.vcpu} vCPUs do not split into {count} equal nodes"
            raise _invalid(message, node.at("numa"), "list the nodes with their cpus")
        return catalogue.equal_nodes(count, machine.vcpu, machine.accelerators)
    nodes = []
    free_cpus, free_accelerators = CpuSet.of(range(machine.vcpu)), set(range(machine.accelerators))
    for item in node.items("numa"):
        cpus, accelerators = item.get("cpus"), tuple(item.get("accelerators", default=()))
        if odd := cpus - free_cpus:
            hint = f"list each of the CPUs 0-{machine.vcpu - 1} once at most, or correct vcpu"
            raise _invalid(f"CPUs {odd} are repeated or do not exist", item.at("cpus"), hint)
        if strays := sorted(set(accelerators) - free_accelerators):
            message = f"accelerator {strays[0]} is repeated or does not exist"
            hint = f"accelerators.count is {machine.accelerators}, and indices start at 0"
            raise _invalid(message, item.at("accelerators"), hint)
        free_cpus -= cpus
        free_accelerators -= set(accelerators)
        nodes.append(NumaNode(len(cpus), accelerators, cpus))
    if free_accelerators:
        message = f"no NUMA node lists accelerator {listed(sorted(free_accelerators), 'or')}"
        raise _invalid(message, node.at("numa"), "add each to its node's accelerators")
    return tuple(nodes)
