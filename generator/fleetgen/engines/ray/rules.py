"""What keeps a Ray cluster that KubeRay accepts from running tasks."""

from collections.abc import Iterator

from fleetgen.engines import pinning
from fleetgen.engines.ray import ray
from fleetgen.engines.ray.cluster import Group, RayObject
from fleetgen.model.finding import Finding, Related
from fleetgen.model.text import listed
from fleetgen.model.version import Version, parse_version
from fleetgen.rules.registry import finding, rule

_FIRST_WITH_ONE_PROBE = Version(2, 53, 0)


@rule("first-job-fails", on=Group)
def differs_from_its_head(group: Group) -> Iterator[Finding]:
    own, heads = group.container, group.cluster.head.container
    for what, version in (("Ray", ray.ray_version), ("Python", ray.python_version)):
        ours, theirs = version(own.image), version(heads.image)
        if ours and theirs and ours != theirs:
            yield finding(
                f"the workers have {what} {ours}, and cannot join a head with {theirs}",
                at=own.source.at("image"),
                related=[Related(heads.source.at("image"), "the head's image")],
                hint="give both images the same version, or set ray.image in the defs, with a module for each version",
                hint_without_defs="give both images the same version",
            )


@rule("first-job-fails", on=Group)
def is_too_old_for_labels(group: Group) -> Iterator[Finding]:
    version = ray.ray_version(group.container.image)
    if group.source.get("labels") and version and version < ray.FIRST_WITH_LABELS:
        message = f"Ray {version} aborts on the labels of its group"
        yield finding(message, at=group.container.source.at("image"), hint=f"use Ray {ray.FIRST_WITH_LABELS} or later")


@rule("first-job-fails", on=RayObject)
def is_probed_as_a_newer_ray(cluster: RayObject) -> Iterator[Finding]:
    head, stated = cluster.head.container, parse_version(cluster.spec.get("rayVersion"))
    real = ray.ray_version(head.image)
    if real and stated and real < _FIRST_WITH_ONE_PROBE <= stated and not head.source["readinessProbe"]:
        yield finding(
            f"for Ray {stated}, KubeRay picks a health probe that the image's Ray {real} does not answer",
            at=cluster.spec.at("rayVersion"),
            related=[Related(head.source.at("image"), "the head's image")],
            hint=f"write {real}",
        )


@rule("first-job-fails", on=Group)
def stops_the_autoscaler(group: Group) -> Iterator[Finding]:
    if not group.cluster.is_autoscaled:
        return
    if not ("cpu" in group.amounts or ray.CPUS in group.parameters or "CPU" in group.declared):
        yield finding(
            f"Ray's autoscaler fails, since {group.name} states no CPUs",
            at=group.container.source.at("resources"),
            hint="set vcpu",
            hint_without_defs="give its first container a limit for cpu",
        )
    custom = group.parameters.get(ray.RESOURCES)
    if custom and any(isinstance(amount, float) for amount in group.declared.values()):
        yield finding("Ray's autoscaler fails on a fraction in resources", at=custom.at(), hint="write whole numbers")


@rule("first-job-may-fail", on=Group)
def hides_accelerators_from_the_autoscaler(group: Group) -> Iterator[Finding]:
    can_grow = group.source.get("maxReplicas") != group.source.get("minReplicas", default=0)
    if group.is_head or not (group.cluster.is_autoscaled and can_grow):
        return
    for resource, amount in group.amounts.items():
        name = ray.rays_name(resource)
        if name and name not in group.declared and not ray.is_seen_by_the_autoscaler(resource) and amount.data != 0:
            yield finding(
                f"Ray's autoscaler does not count {resource}, so no task that asks for {name} starts such a worker",
                at=amount.at(),
                hint=f"state the number of {name} in the group's resources, or in its start parameters",
            )


@rule("first-job-may-fail", on=RayObject)
def starts_no_worker(cluster: RayObject) -> Iterator[Finding]:
    groups = [group for group in cluster.spec["workerGroupSpecs"] if group.get("maxReplicas") != 0]
    is_empty = groups and not any(group.get("replicas") or group.get("minReplicas") for group in groups)
    if is_empty and not cluster.is_autoscaled and cluster.head.source.get("rayStartParams", ray.CPUS) == "0":
        yield finding(
            "without autoscaling, no worker ever starts, and the head runs no tasks",
            at=groups[0].at("minReplicas"),
            hint="set min_runners to the number of workers",
            hint_without_defs="set replicas, or enableInTreeAutoscaling: true",
        )


@rule("invalid-value", on=Group)
def cannot_be_pinned(group: Group) -> Iterator[Finding]:
    if not ((runner := group.runner) and runner.affinity and runner.size.accelerators):
        return
    resource, at = runner.size.accelerator_resource, runner.at(runner.affinity.key)
    name, count = ray.rays_name(resource), pinning.assigned_units(runner)
    needed = {"PYTHONPATH": pinning.MOUNT_PATH, ray.PRELOADED: pinning.MODULE}
    variables = group.container.program.variables
    if not name:
        yield finding(f"Ray assigns no {resource}, so no task can be pinned beside its own", at=at, hint="remove this")
    elif not count:
        hint = f"give the machine resources: {{{pinning.NEURON_CORE}: N}}"
        yield finding(f"Ray assigns cores, and it is not known how many {runner.instance_type} has", at=at, hint=hint)
    elif str(told := group.declared.get(name, count)) != str(count):
        message = f"Ray is told of {told} {name}, and the pod has {count}, so tasks would get the wrong CPUs"
        yield finding(message, at=at, hint="remove that figure, or this")
    elif lost := [key for key, ours in needed.items() if ours not in (variables.get(key) or "")]:
        hint = "set that in the def's env, where fleetgen adds to it"
        yield finding(f"the pod replaces {listed(lost)}, which pinning needs", at=at, hint=hint)
