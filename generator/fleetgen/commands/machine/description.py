"""A machine's allocatable figures and NUMA layout, as tables or as JSON."""

from typing import Any, NamedTuple

from fleetgen.commands.common.terminal import console, print_json, print_table, table
from fleetgen.hardware.affinity import auto_affinity
from fleetgen.hardware.allocatable import KARPENTER, VM_MEMORY_OVERHEAD, Kubelet, allocatable, capacity, deductions
from fleetgen.hardware.platforms import default_taints, platform_of
from fleetgen.model.cpuset import CpuSet
from fleetgen.model.machine import Machine
from fleetgen.model.resources import PODS, Resources, amount_text, noun
from fleetgen.model.text import listed, printable

_MODELS = {
    KARPENTER: f"Karpenter's, with vm_memory_overhead {VM_MEMORY_OVERHEAD}; for a node group, add --platform eks",
    "eks": "that of an EKS node group",
    "gke": "GKE's",
    "aks": "that of AKS from Kubernetes 1.29",
    None: "what the def does not reserve",
}


class _Figures(NamedTuple):
    model: str | None
    whole: Resources
    held: dict[str, Resources]
    free: Resources


def _figures(machine: Machine, platform: str | None) -> _Figures:
    """The disk counts only if the machine has its own. Otherwise a pool chooses its size."""
    model = platform or (KARPENTER if machine.provider == "ec2" else platform_of(machine, None))
    disk = machine.disk or (machine.nvme if model == KARPENTER else None) or None
    whole = capacity(machine, disk) + {PODS: machine.max_pods}
    held = {
        name: Resources({resource: amount for resource, amount in part.items() if resource in whole})
        for name, part in deductions(machine, disk, model, Kubelet()).items()
    }
    return _Figures(model, whole, held, allocatable(machine, disk, model, Kubelet()))


def machine_data(machine: Machine, platform: str | None) -> dict[str, Any]:
    """CPU is in millicores; memory and disk are in bytes."""
    model, whole, held, free = _figures(machine, platform)
    return {
        "name": machine.name,
        "defined_at": str(machine.origin) if machine.origin else None,
        "arch": machine.arch,
        "vcpu": machine.vcpu,
        "threads_per_core": machine.threads_per_core,
        "accelerators": {
            "count": None if machine.uncounted else machine.accelerators,
            "resource": machine.accelerator_resource if machine.has_accelerators else None,
        },
        "capacity": whole,
        "model": model,
        "deductions": {name.replace(" ", "_"): part for name, part in held.items()},
        "allocatable": free,
        "numa": [
            {"vcpu": node.vcpu, "cpus": str(node.cpus) if node.cpus else None, "accelerators": node.accelerators}
            for node in machine.numa
        ],
        "auto_affinity": [str(cpus) for _, cpus in sorted(auto_affinity(machine).items())],
    }


def print_machine(machine: Machine, platform: str | None, form: str) -> None:
    if form == "json":
        print_json({"machine": machine_data(machine, platform)})
        return
    out = console()
    source = f"defined at {machine.origin}" if machine.origin else "from the catalogue"
    out.print(printable(f"{machine.name}: {machine.arch}, {source}"), end="\n\n")
    model, whole, held, free = _figures(machine, platform)
    figures = table("resource", "capacity", *held, "allocatable", numbers_from=1)
    for name in (name for name in whole if whole[name]):
        less = (f"-{amount_text(name, part[name], exact=False)}" if part[name] else "" for part in held.values())
        size, left = (amount_text(name, amounts[name], exact=False) for amounts in (whole, free))
        figures.add_row(noun(name), size, *less, left)
    print_table(figures)
    out.print(f"\nAllocatable is {_MODELS[model]}.")
    if taints := default_taints(model, machine):
        out.print(f"Its nodes are tainted {listed(f'{one.key}={one.value}' for one in taints)}.")
    out.print("DaemonSets come off it; `fleetgen capacity` has the figures under each cluster's own settings.")
    if machine.uncounted:
        out.print(f"The catalogue has no count of its {machine.accelerator_resource}; a machine def can give one.")
    if machine.numa:
        layout = table("NUMA node", "vCPUs", "CPU ids", "accelerators")
        for index, node in enumerate(machine.numa):
            beside = str(CpuSet.of(node.accelerators)) or "none"
            layout.add_row(str(index), str(node.vcpu), str(node.cpus or "unknown"), beside)
        out.print()
        print_table(layout)
    if machine.has_accelerators and not machine.knows_cpu_ids and not machine.tpu:
        out.print("\nFor the CPUs beside each GPU, run on one:")
        out.print(f"  (nvidia-smi topo -m; LC_ALL=C lscpu) | fleetgen machine {machine.name} --from-topo -")
