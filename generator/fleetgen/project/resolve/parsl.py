"""A runner as a Parsl executor. One runner is one block."""

import re
import shlex
from functools import reduce
from operator import or_
from typing import Any

from fleetgen.model.finding import FindingError
from fleetgen.model.quantity import GIB, MIB, Quantity
from fleetgen.project.engines import Affinity, ParslExecutor, ParslWorker, Size
from fleetgen.project.resolve.draft import Draft


def resolve_parsl(draft: Draft, affinity: Affinity | None, env: dict[str, str]) -> ParslExecutor:
    block = draft.source.entries()["parsl"]
    provider = block.get("provider")
    given = block.child("provider_args")
    arguments = given.data() if given else {}
    if provider == "kubernetes" and not (draft.source.child("image") or "image" in arguments):
        raise draft.missing(["parsl.provider_args.image"], "Parsl runners on Kubernetes without an image")
    derived: dict[str, Any] = {}
    if provider == "slurm":
        derived = _slurm(draft, arguments, pinned=affinity is not None)
    elif provider == "kubernetes":
        derived = _kubernetes(draft, arguments)
    exports = [f"export {name}={shlex.quote(value)}" for name, value in env.items()]
    if exports:
        derived["worker_init"] = "\n".join(filter(None, [*exports, arguments.get("worker_init")]))
    whole_cpus = draft.size.vcpu.milli // 1000 if draft.size.vcpu else 1
    workers = block.get("workers", default=draft.size.accelerators or min(max(whole_cpus, 1), 8192))
    return ParslExecutor(
        provider=provider,
        address=block.get("address"),
        selector=draft.source.get("selector", default="random"),
        strategy=block.get("strategy"),
        max_idletime=block.get("max_idletime"),
        workers=tuple(_worker(index, workers, draft.size.accelerators, affinity) for index in range(workers)),
        provider_args=arguments | derived,
    )


def _worker(index: int, workers: int, accelerators: int, affinity: Affinity | None) -> ParslWorker:
    """More workers than accelerators take turns on them; fewer get several each."""
    if workers >= accelerators:
        mine: tuple[int, ...] = (index % accelerators,) if accelerators else ()
    else:
        mine = tuple(range(index * accelerators // workers, (index + 1) * accelerators // workers))
    pinned = affinity and affinity.cpus
    return ParslWorker(mine, reduce(or_, (pinned[one] for one in mine)) if pinned else None)


def _required(size: Size) -> tuple[Quantity, Quantity]:
    """Only `engine: none` may leave them out."""
    assert size.vcpu
    assert size.memory
    return size.vcpu, size.memory


def _refused(draft: Draft, argument: str, message: str, hint: str) -> FindingError:
    return FindingError("invalid-value", message, draft.source.at("parsl", "provider_args", argument), hint)


def _slurm(draft: Draft, arguments: dict[str, Any], *, pinned: bool) -> dict[str, Any]:
    if "walltime" in arguments and not re.fullmatch(r"[0-9]+:[0-9]+:[0-9]+", arguments["walltime"]):
        message = "Parsl reads a walltime only as HH:MM:SS, and would fail at each submission"
        raise _refused(draft, "walltime", message, 'write it as "00:30:00" or "48:00:00"')
    size, names = draft.size, draft.location.names
    vcpu, memory = _required(size)
    options = [f"--tmp={-(-size.disk.whole // MIB)}M"] if size.disk else []
    if "host" in names:
        options.append(f"--nodelist={','.join(names['host'])}")
    derived: dict[str, Any] = {
        "nodes_per_block": 1,
        "cores_per_node": vcpu.whole,
        "mem_per_node": -(-memory.whole // GIB),
        # Parsl's default takes the whole node, which would leave room for one runner however small.
        # But on a shared node Slurm picks the CPUs, and a worker that is pinned to others dies.
        "exclusive": arguments.get("exclusive", pinned or vcpu.whole == draft.machine.vcpu),
    }
    if size.accelerators:
        derived["gpus_per_node"] = size.accelerators
    if lines := [*(f"#SBATCH {option}" for option in options), *filter(None, [arguments.get("scheduler_options")])]:
        derived["scheduler_options"] = "\n".join(lines)
    features = ["|".join(names[level]) for level in ("dc", "zone", "rack") if level in names]
    if features := [*features, *filter(None, [arguments.get("constraint")])]:
        grouped = (f"({feature})" if "|" in feature and len(features) > 1 else feature for feature in features)
        derived["constraint"] = "&".join(grouped)
    return derived


def _kubernetes(draft: Draft, arguments: dict[str, Any]) -> dict[str, Any]:
    size = draft.size
    vcpu, memory = _required(size)
    cpus = vcpu.milli / 1000
    derived: dict[str, Any] = dict.fromkeys(("init_cpu", "max_cpu"), int(cpus) if cpus.is_integer() else cpus)
    derived |= dict.fromkeys(("init_mem", "max_mem"), str(memory))
    if image := draft.source.get("image"):
        derived["image"] = image
    if extra := {name: amount for name, amount in size.as_requests().items() if name not in ("cpu", "memory")}:
        derived |= {key: arguments.get(key, {}) | extra for key in ("extra_requests", "extra_limits")}
    # The provider checks its arguments' types, and wants text and tuples where YAML gives numbers and lists.
    derived |= {key: str(arguments[key]) for key in ("user_id", "group_id") if key in arguments}
    if volumes := arguments.get("persistent_volumes"):
        if not isinstance(volumes, list) or not all(isinstance(pair, list) and len(pair) == 2 for pair in volumes):
            message = "each persistent volume is a claim and a mount path"
            raise _refused(draft, "persistent_volumes", message, "write [[my-claim, /data]]")
        derived["persistent_volumes"] = [(str(claim), str(path)) for claim, path in volumes]
    return derived
