"""Start parameters. KubeRay puts each on the command line of `ray start` as `--name=value`, without any quoting."""

import json
import re
import shlex
from collections.abc import Iterator

from fleetgen.documents.document import Fragment
from fleetgen.documents.unknowns import is_unknown
from fleetgen.engines.ray.cluster import Group
from fleetgen.engines.ray.ray import CPUS, GPUS, RESOURCES, ray_version
from fleetgen.model.finding import Finding, Related
from fleetgen.model.regex import regex
from fleetgen.model.text import nearest, quoted
from fleetgen.model.version import Version
from fleetgen.rules.registry import ERROR, WARNING, finding, rule

NEWEST_KNOWN = Version(2, 61, 0)
OPTIONS = """
    address autoscaling-config block cgroup-path dashboard-agent-grpc-port dashboard-agent-listen-port dashboard-host
    dashboard-port disable-usage-stats enable-object-reconstruction enable-resource-isolation head include-dashboard
    include-log-monitor labels labels-file log-color log-style max-worker-port memory metrics-export-port
    min-worker-port no-monitor no-redirect-output node-ip-address node-manager-port node-name num-cpus num-gpus
    object-manager-port object-spilling-directory object-store-memory plasma-directory port proxy-server-url
    ray-client-server-port ray-debugger-external redis-password redis-shard-ports redis-username resources
    runtime-env-agent-port system-config system-reserved-cpu system-reserved-memory temp-dir tracing-startup-hook
    verbose worker-port-list
""".split()  # noqa: SIM905 - a list would take fifty lines
_FORMER = ("storage", "dashboard-grpc-port", "raylet-socket-name", "plasma-store-socket-name", "redis-max-memory")
_OF_THE_HEAD = ("port", "redis-shard-ports", "include-dashboard")
_WHOLE_NUMBERS = (CPUS, GPUS, "memory", "object-store-memory")
_JSON = (RESOURCES, "system-config")
_VARIABLE = regex(r"\$(?:\(([A-Z_][A-Z0-9_]*)\)|([A-Za-z_]\w*))")
"""One in braces may be filled in before it is deployed."""
_ALWAYS_SET = regex(r"HOME|HOSTNAME|PATH|PWD|USER|FQ_RAY_IP|(?:RAY|KUBERAY|KUBERNETES|REDIS|TPU)_\w+|\w+_SERVICE_\w+")
"""By the shell, Kubernetes or KubeRay."""
_A_TYPO = 0.8


def _in_use(group: Group) -> dict[str, Fragment]:
    """KubeRay leaves a command alone that starts Ray itself, and drops a parameter that is false."""
    if "ray start" in " ".join(group.container.words):
        return {}
    given = group.parameters.items()
    return {name: value for name, value in given if value.data.lower() != "false" or name.startswith("include-")}


@rule("first-job-fails", on=Group)
def is_no_option_of_ray(group: Group) -> Iterator[Finding]:
    version = ray_version(group.container.image)
    for name, value in _in_use(group).items():
        if name in _OF_THE_HEAD and not group.is_head:
            yield finding(f"a worker aborts on {name}, which is only for the head", at=value.key_at(), hint="remove it")
        elif name not in OPTIONS and (name not in _FORMER or (version and version >= NEWEST_KNOWN)):
            meant = nearest(name.lstrip("-").replace("_", "-"), OPTIONS, _A_TYPO)
            yield finding(
                f"`ray start` has no option {quoted(name)} in Ray {NEWEST_KNOWN}, and aborts on one that it lacks",
                at=value.key_at(),
                hint=f"did you mean {quoted(meant)}?" if meant else "remove it",
                severity=ERROR if meant or (version and version <= NEWEST_KNOWN) else WARNING,
            )


def _as_ray_gets_it(value: str) -> str | None:
    """None if the shell makes anything but one word of it."""
    lexer = shlex.shlex(f"={value}", posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        word, *others = lexer
    except ValueError:
        return None
    return None if others else word[1:]


def _mapping_in(text: str | None) -> dict[str, object] | None:
    try:
        found = json.loads(text or "")
    except (ValueError, RecursionError):
        return None
    return found if isinstance(found, dict) else None


@rule("first-job-fails", on=Group)
def start_parameter_is_garbled(group: Group) -> Iterator[Finding]:
    for name, value in _in_use(group).items():
        if re.search("[$`]", value.data) or is_unknown(value.data):
            continue
        word = _as_ray_gets_it(value.data)
        if word is None or (name in _JSON and _mapping_in(word) is None):
            message = f"KubeRay does not quote {name}, so the shell garbles it, and Ray does not start"
            is_mendable = name not in _JSON or _mapping_in(value.data) is not None
            right = json.dumps(shlex.quote(value.data if is_mendable else '{"name": 1}'))
            yield finding(message, at=value.at(), hint=f"write {'' if is_mendable else 'JSON in quotes, as '}{right}")
        elif (name in _WHOLE_NUMBERS or name.endswith("-port") or name == "port") and not word.isdecimal():
            hint = f"write a whole number{' of bytes' if 'memory' in name else ''}"
            yield finding(f"Ray does not start with {quoted(word)} as {name}", at=value.at(), hint=hint)


@rule("first-job-may-fail", on=Group)
def start_parameter_names_no_variable(group: Group) -> Iterator[Finding]:
    for name, value in _in_use(group).items():
        for variable in map("".join, _VARIABLE.findall(value.data)):
            if not (
                group.container.has_env_from or group.container.variable(variable) or _ALWAYS_SET.fullmatch(variable)
            ):
                message = f"{name} uses the variable {variable}, which the container of {group.name} does not set"
                yield finding(message, at=group.source["rayStartParams"].key_at(name), hint="add it to that env")


@rule("first-job-fails", on=Group)
def disagrees_with_its_head(group: Group) -> Iterator[Finding]:
    own, heads = _in_use(group), group.cluster.head.source["rayStartParams"]
    if group.is_head or "ray start" in " ".join(group.cluster.head.container.words):
        return
    port = heads.get("port", default="6379")
    address = re.fullmatch(r"[^:]*(?:head|\$)[^:]*:([0-9]+)", own["address"].data) if "address" in own else None
    if address and port.isdecimal() and address[1] != port:
        yield finding(
            f"the workers look for their head on port {address[1]}, and it listens on {port}",
            at=own["address"].key_at(),
            related=[Related(heads.key_at("port"), "the head's")],
            hint="remove address, which KubeRay then sets",
        )
    ours, theirs = own.get("redis-password"), heads["redis-password"]
    if ours and theirs and ours.data != theirs.data and "$" not in ours.data + theirs.data:
        yield finding(
            "the workers have another redis-password than their head",
            at=ours.key_at(),
            hint="give both the same, from a Secret",
            severity=WARNING,
        )
