"""Whether a fleet's nodes can be launched, and whether a runner can reach them."""

from collections.abc import Iterator

from fleetgen.model.finding import Origin, Related
from fleetgen.model.marks import ARCH_LABEL, FLEET_LABEL, TYPE_LABEL, NodeMarks
from fleetgen.model.quantity import GIB
from fleetgen.model.text import listed
from fleetgen.project.cluster import Cluster
from fleetgen.project.engines import Pod
from fleetgen.project.pool import Pool
from fleetgen.project.runner import Runner
from fleetgen.rules.registry import ERROR, WARNING, Problem, rule

_LARGEST_VOLUME = 59_000
# Karpenter launches for these although no pool declares them.
_WELL_KNOWN = ("kubernetes.io", "k8s.io", "karpenter.sh", "karpenter.k8s.aws", "topology.k8s.aws")


@rule("invalid-value")
def contradicts_its_type(pool: Pool) -> Iterator[Problem]:
    machine, said = pool.node.machine, pool.source
    entry = [Related(pool.type_origin, "the instance type")]
    if said.get("arch", default=machine.arch) != machine.arch:
        hint = f"write arch: {machine.arch}, or remove arch: it follows from the type"
        yield Problem(f"{machine.name} is {machine.arch}, not {said.get('arch')}", pool.at("arch"), hint, entry)
    if said.get("gpu", default=machine.has_accelerators) != machine.has_accelerators and not machine.uncounted:
        message = f"{machine.name} has {machine.accelerators or 'no'} accelerators"
        yield Problem(message, pool.at("gpu"), "correct or remove gpu: it follows from the type", entry)
    if pool.has_nvme and not (machine.nvme or machine.disk):
        hint = "remove has_nvme and set node_disk_size, or give the disk in a machine def"
        yield Problem(f"{machine.name} has no local NVMe", pool.at("has_nvme"), hint, entry)
    if pool.root_disk.whole > _LARGEST_VOLUME * GIB:
        message = f"an EC2NodeClass takes a volume of {_LARGEST_VOLUME}Gi at most"
        yield Problem(message, pool.at("node_disk_size"), "write it in GiB, or with its unit")
    if machine.tpu:
        hint = "remove the fleet, and set nodepools.provisioner: none for the GKE cluster"
        yield Problem(f"Karpenter cannot launch {machine.name}", pool.type_origin, hint)


@rule("invalid-value")
def overrides_its_own_keys(pool: Pool) -> Iterator[Problem]:
    checked = {
        TYPE_LABEL: (pool.instance_type, "type"),
        ARCH_LABEL: (pool.node.machine.arch, "type"),
        FLEET_LABEL: (pool.fleet, "name"),
        "karpenter.sh/capacity-type": (pool.capacity_type, "capacity_type"),
    }
    for label, (value, key) in checked.items():
        widened = key == "capacity_type" and value in pool.marks.labels.get(label, ())
        if pool.marks.labels.get(label) != (value,) and not widened:
            in_labels = pool.source.child("extra_labels", label)
            origin = in_labels.at() if in_labels else pool.node_pool[-1].at()
            yield Problem(f"{label} comes from the fleet's {key}", origin, f"remove it here, and set {key}")
    for block in pool.node_class:
        if node := block.child("spec", "userData"):
            message = "userData would replace the part that sets the CPU and topology managers"
            yield Problem(message, node.key or node.at(), "put the script in a file, and set user_data_script")
    for block in (*pool.node_pool, *pool.node_class):
        for path in (("apiVersion",), ("kind",), ("metadata", "name"), ("spec", "template", "spec", "nodeClassRef")):
            if node := block.child(*path):
                yield Problem(f"{path[-1]} ties a NodePool to its EC2NodeClass", node.at(), "remove it")


@rule("reservation-mismatch", ERROR)
def reservation_mismatch(pool: Pool) -> Iterator[Problem]:
    """A pool is `reserved` but has no reservation ids in a cluster. The CRD accepts that, and no node comes.

    Set `capacity_reservation_ids` on the entry, or in the cluster's block for the fleet's module.
    """
    by_hand = any(block.get("spec", "capacityReservationSelectorTerms") for block in pool.node_class)
    if pool.capacity_type == "reserved" and not (pool.reservations or by_hand):
        hint = f"set capacity_reservation_ids here, or under {pool.module}: or nodepools: in the cluster"
        yield Problem(f"{pool.name} is reserved, but has no reservation ids", pool.at("capacity_type"), hint)


def _absent(fleet: str, cluster: Cluster) -> tuple[str, str]:
    if excluded := [pool for pool in cluster.fleets.get(fleet, ()) if pool.excluded]:
        hint = f"remove {cluster.region} from exclude_regions in {excluded[0].owner.file}, or use another fleet"
        return f"{fleet} excludes the cluster's region", hint
    return (f"the cluster does not deploy the fleet {fleet}", f"add the module that defines {fleet} to its modules")


@rule("no-pool", ERROR)
def no_pool(runner: Runner, cluster: Cluster) -> Iterator[Problem]:
    """The cluster has no nodes for a pod: its fleet is not deployed, lacks the type, or repels the pod.

    Add the fleet's module to the cluster or the type to the fleet, or mend the selector or toleration.
    """
    if runner.excluded:
        return
    modules = [Related(cluster.at("modules"), "the cluster's modules")] if cluster.source.child("modules") else []
    if runner.fleet and not runner.pool:
        if others := cluster.fleets.get(runner.fleet):
            key = "release" if runner.release else "instances"
            has = f"; it has {listed([pool.instance_type for pool in runner.pools])}" if runner.pools else ""
            message = f"the fleet {runner.fleet} has no {runner.machine.name} under {key}{has}"
            hint = "add the type there, or change instance_type or node_fleet"
            yield Problem(message, runner.at("instance_type"), hint, [Related(others[0].owner, "the fleet")])
        else:
            message, hint = _absent(runner.fleet, cluster)
            key = "node_fleet" if runner.written.child("node_fleet") else "instance_type"
            yield Problem(message, runner.at(key), hint, modules)
    if (side := runner.side_pod) and side.fleet and not cluster.pools_of(side.fleet):
        message, hint = _absent(side.fleet, cluster)
        yield Problem(f"{side.what} would have no nodes: {message}", side.origin, hint, modules)


def _origin(runner: Runner, pod: Pod, path: tuple[str, ...], otherwise: Origin) -> Origin:
    for overlay in reversed(pod.overlays):
        if node := overlay.child("spec", *path):
            return node.at()
    own = runner.source.child("node_selector", path[-1]) or (path[0] == "affinity" and runner.source.child("location"))
    return own.at() if own else otherwise


@rule("no-pool")
def repelled(runner: Runner, cluster: Cluster) -> Iterator[Problem]:
    trials = [(runner.pod, [runner.pool], runner.owner)] if runner.pod and runner.pool else []
    if (side := runner.side_pod) and side.fleet and not runner.excluded:
        trials.append((side.pod, cluster.pools_of(side.fleet), side.origin))
    for pod, pools, origin in trials:
        pools = [pool for pool in pools if pool.marks.labels[FLEET_LABEL] == (pool.fleet,)]  # else it is reported
        if pools and all(any(pool.marks.mismatches(pod.spec)) for pool in pools):
            path, reason = next(pools[0].marks.mismatches(pod.spec))
            hint = "add a toleration" if path == ("tolerations",) else "remove that, or change the pool's labels"
            related = [Related(pools[0].type_origin, "the pool")]
            message = f"the pod cannot run on {pools[0].name}: {reason}"
            yield Problem(message, _origin(runner, pod, path, origin), hint, related)


@rule("no-pool")
def selects_other_hardware(runner: Runner) -> Iterator[Problem]:
    if runner.pod and not runner.fleet:
        nodes = NodeMarks({TYPE_LABEL: (runner.machine.name,), ARCH_LABEL: (runner.machine.arch,)}, [])
        for path, reason in nodes.mismatches(runner.pod.spec):
            message = f"the pod cannot run on {runner.machine.name}: {reason}"
            yield Problem(message, _origin(runner, runner.pod, path, runner.owner), "remove that")


@rule("selector-needs-nodes", WARNING)
def selector_needs_nodes(runner: Runner, cluster: Cluster) -> Iterator[Problem]:
    """A pod selects a label that its pool does not declare, so Karpenter launches no node for it.

    Declare the label with `extra_labels` in the fleet's entry.
    """
    if not (runner.pod and runner.pool):
        return
    for label, value in runner.pod.spec["nodeSelector"].items():
        domain = f".{label.rpartition('/')[0]}"
        well_known = domain.endswith(tuple(f".{known}" for known in _WELL_KNOWN))
        if (
            not well_known
            and label not in cluster.location_labels.values()
            and all(label not in pool.marks.labels for pool in runner.pools)
        ):
            message = f"{runner.pool.name} does not declare {label}, so only nodes that already run can match"
            origin = _origin(runner, runner.pod, ("nodeSelector", label), runner.owner)
            yield Problem(message, origin, f"add extra_labels: {{{label}: {value}}} to the fleet's entry")
