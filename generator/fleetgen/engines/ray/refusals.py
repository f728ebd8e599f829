"""What KubeRay 1.7 refuses though the API server takes it. The object then stays without pods."""

import re
from collections.abc import Iterator

from fleetgen.documents.document import Fragment
from fleetgen.engines.ray.cluster import KINDS, Group, RayObject
from fleetgen.engines.ray.ray import CPUS, GPUS, RESOURCES
from fleetgen.model.finding import Finding
from fleetgen.model.mappings import grouped
from fleetgen.model.version import Version, parse_version
from fleetgen.rules.registry import finding, rule

_SECOND_AUTOSCALER = "RAY_ENABLE_AUTOSCALER_V2"
_RENAME = "rename the module's folder"
_FIRST_WITH_TOKENS, _FIRST_WITH_ACCOUNTS = Version(2, 52, 0), Version(2, 55, 0)


def _refused(part: Fragment, why: str, hint: str = "remove it") -> Finding:
    return finding(f"KubeRay refuses {part.path[-1] if part.path else 'this'} {why}", at=part.at(), hint=hint)


def _variable(cluster: RayObject, name: str) -> Fragment:
    found = cluster.head.container.variable(name)
    return found.source["name"] if found else cluster.spec[name]


def _asks_for_the_second_autoscaler(cluster: RayObject) -> bool:
    variable = cluster.head.container.variable(_SECOND_AUTOSCALER)
    return variable is not None and variable.value in ("1", "true")


@rule("name-too-long", on=RayObject)
def cluster_name_too_long(cluster: RayObject) -> Iterator[Finding]:
    if (length := len(cluster.name)) > (most := KINDS[cluster.kind].longest_name):
        message = f"the {cluster.kind} {cluster.name} has {length} characters, and KubeRay allows {most}"
        yield finding(message, at=cluster.root.at("metadata", "name"), hint=_RENAME, hint_without_defs="shorten it")


@rule("invalid-value", on=RayObject)
def is_no_name_for_a_service(cluster: RayObject) -> Iterator[Finding]:
    if not re.fullmatch(r"[a-z][-a-z0-9]*", cluster.name):
        message = (
            f"the name of the {cluster.kind} {cluster.name} has to start with a letter, and have only a-z, 0-9 and -"
        )
        yield finding(message, at=cluster.root.at("metadata", "name"), hint=_RENAME, hint_without_defs="rename it")


@rule("duplicate-name", on=RayObject)
def repeats_a_group(cluster: RayObject) -> Iterator[Finding]:
    names = grouped((group.get("groupName"), group["groupName"]) for group in cluster.spec["workerGroupSpecs"])
    for name, (_, *later) in names.items():
        if later:
            yield finding(f"two worker groups are called {name}", at=later[0].at(), hint="rename one")


@rule("invalid-value", on=Group)
def group_is_refused(group: Group) -> Iterator[Finding]:
    source, parameters, cluster = group.source, group.parameters, group.cluster
    if "labels" in parameters:
        yield _refused(parameters["labels"], "in rayStartParams", "move them to the group's labels, as a mapping")
    for name in (CPUS, GPUS, "memory", RESOURCES):
        if name in parameters and source.get(RESOURCES):
            yield _refused(parameters[name], "beside the group's resources", "state it only under resources")
    for key in ("minReplicas", "maxReplicas", "idleTimeoutSeconds"):
        if source.get(key, default=0) < 0:
            yield _refused(source[key], "below 0", "write 0 or more")
    if source.get("suspend") and cluster.is_autoscaled:
        yield _refused(source["suspend"], "with autoscaling", "set the group's cap to 0 instead")
    is_second = cluster.spec.get("autoscalerOptions", "version") == "v2"
    for key in ("idleTimeoutSeconds", "priority"):
        if source.get(key) and not (is_second or _asks_for_the_second_autoscaler(cluster)):
            yield _refused(source[key], "without the second autoscaler", "set spec.autoscalerOptions.version: v2")
    policy = source["template"]["spec"]["restartPolicy"]
    if is_second and cluster.is_autoscaled and policy.data not in (None, "", "Never"):
        yield _refused(policy, f"{policy.data} with the second autoscaler")


@rule("invalid-value", on=RayObject)
def cluster_is_refused(cluster: RayObject) -> Iterator[Finding]:
    spec, options = cluster.spec, cluster.spec["autoscalerOptions"]
    second = _variable(cluster, _SECOND_AUTOSCALER)
    if _asks_for_the_second_autoscaler(cluster) and not cluster.is_autoscaled:
        yield finding(f"KubeRay refuses {second.data} without autoscaling", at=second.at(), hint="remove it")
    elif second and options["version"] and cluster.is_autoscaled:
        yield _refused(options["version"], f"beside the variable {second.data}", "remove that variable")
    if options.get("idleTimeoutSeconds", default=0) < 0:
        yield _refused(options["idleTimeoutSeconds"], "below 0", "write 0 or more")
    if spec.get("upgradeStrategy", "type") and cluster.kind != "RayCluster":
        yield _refused(spec["upgradeStrategy"], f"in the cluster of a {cluster.kind}")
    if spec.get("authOptions", "mode") == "token":
        least = _FIRST_WITH_ACCOUNTS if spec.get("authOptions", "enableK8sTokenAuth") else _FIRST_WITH_TOKENS
        version = parse_version(spec.get("rayVersion"))
        if not spec["rayVersion"] or (version and version < least):
            yield _refused(spec["authOptions"], f"unless rayVersion is {least} or later", "state such a version")


@rule("invalid-value", on=RayObject)
def redis_is_set_in_two_ways(cluster: RayObject) -> Iterator[Finding]:
    annotations, parameters = cluster.root["metadata"]["annotations"], cluster.head.source["rayStartParams"]
    address, hint = _variable(cluster, "RAY_REDIS_ADDRESS"), "set that under gcsFaultToleranceOptions"
    refused = [parameters["redis-username"], _variable(cluster, "REDIS_USERNAME")]
    if cluster.spec["gcsFaultToleranceOptions"]:
        refused += address, parameters["redis-password"], _variable(cluster, "REDIS_PASSWORD")
        refused += annotations["ray.io/ft-enabled"], annotations["ray.io/external-storage-namespace"]
    elif str(annotations.get("ray.io/ft-enabled")).lower() != "true":
        refused.append(address)
    for part in filter(None, refused):
        name = part.data if part.path[-1] == "name" else part.path[-1]
        yield finding(f"KubeRay refuses {name} here", at=part.at(), hint=hint)


@rule("invalid-value", on=RayObject)
def job_is_refused(cluster: RayObject) -> Iterator[Finding]:
    if cluster.kind not in ("RayJob", "RayCronJob"):
        return
    job = cluster.root["spec"]["jobTemplate"] or cluster.root["spec"]
    mode, is_a_guest = job.get("submissionMode"), bool(job.get("clusterSelector"))
    if not (cluster.spec or is_a_guest):
        yield finding("the job has no cluster", at=job.at(), hint="add rayClusterSpec, or a clusterSelector")
    if is_a_guest and not job.get("clusterSelector", "ray.io/cluster"):
        yield _refused(job["clusterSelector"], "without ray.io/cluster", "name the cluster under that key")
    conflicts = {
        "without shutdownAfterJobFinishes": (
            not job.get("shutdownAfterJobFinishes"),
            "suspend ttlSecondsAfterFinished",
        ),
        "with a clusterSelector": (is_a_guest, "suspend backoffLimit"),
        "in InteractiveMode": (mode == "InteractiveMode", "backoffLimit"),
        "in SidecarMode": (mode == "SidecarMode", "clusterSelector submitterPodTemplate submitterConfig"),
    }
    for why, (applies, keys) in conflicts.items():
        yield from (
            _refused(job[key], why, "change one of the two") for key in keys.split() if applies and job.get(key)
        )


@rule("invalid-value", on=RayObject)
def service_is_refused(cluster: RayObject) -> Iterator[Finding]:
    if cluster.kind != "RayService":
        return
    if not cluster.spec:
        yield finding("the service has no cluster", at=cluster.root.at("spec"), hint="add rayClusterConfig")
    if name := cluster.head.source["headService"]["metadata"]["name"]:
        yield _refused(name, "for the head's Service in a RayService")
