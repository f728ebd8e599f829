"""What passes Karpenter's CRDs, and is then refused by Karpenter itself, by EC2 or by the kubelet."""

import math
import re
from collections.abc import Iterator

from msgspec import Struct

from fleetgen.documents.document import Fragment
from fleetgen.errors import BadValueError
from fleetgen.kubernetes.field_rules import (
    Data,
    Problem,
    at_most,
    each,
    entries,
    fields,
    findings,
    matches,
    needed,
    remembering,
    repeats,
    required,
    unique,
    when,
)
from fleetgen.kubernetes.formats import IP_ADDRESS, LABEL_KEY, LABEL_VALUE, milli, quantity
from fleetgen.model.finding import Finding
from fleetgen.model.mappings import key_of
from fleetgen.model.quantity import GIB
from fleetgen.model.text import suggestion
from fleetgen.nodes.karpenter.booting import boot_findings
from fleetgen.nodes.karpenter.images import FAMILIES
from fleetgen.nodes.karpenter.labels import CAPACITY_TYPE_LABEL, CAPACITY_TYPES, alias_family, image_family
from fleetgen.schemas.cron import parse_schedule

_OF_THE_CLUSTER = ("role", "subnetSelectorTerms", "securityGroupSelectorTerms")


def node_pool_findings(pool: Fragment) -> Iterator[Finding]:
    return findings(_NODE_POOL, pool["spec"]) if pool["spec"] else iter(())


def node_class_findings(node_class: Fragment) -> Iterator[Finding]:
    if spec := node_class["spec"]:
        yield from (*findings(_NODE_CLASS, spec), *boot_findings(spec))


def checked_part(node_class: Fragment) -> bytes:
    """Leaves out the fields that name the cluster, which nothing here reads."""
    return key_of(node_class.get("spec", default={}) | dict.fromkeys(_OF_THE_CLUSTER))


# NodePool


def _schedule(text: str) -> Iterator[Problem]:
    try:
        parse_schedule(text)
    except BadValueError as error:
        hint = f"{error.hint}; a range runs upwards, and the week starts on Sunday, so a weekend is sat,sun"
        yield Problem(f"{error.message}, so this budget would allow no disruption at all", hint)


def _known_capacity_types(requirement: Data) -> Iterator[Problem]:
    values = requirement.get("values", ())
    if values and sum(value in CAPACITY_TYPES for value in values) < min(requirement.get("minValues", 1), len(values)):
        unknown = next(value for value in values if value not in CAPACITY_TYPES)
        yield Problem(f"{unknown} is not a capacity type", suggestion(unknown, CAPACITY_TYPES), ("values",))


def _distinct_taints(node: Data) -> Iterator[Problem]:
    taints = ((key, index, one) for key in ("taints", "startupTaints") for index, one in enumerate(node.get(key, ())))
    return repeats("taint", (((key, index), f"{one['key']}:{one['effect']}") for key, index, one in taints))


_TAINTS = remembering(each(fields(key=LABEL_KEY, value=LABEL_VALUE)))
_REQUIREMENT = fields(
    when("key", (CAPACITY_TYPE_LABEL,), when("operator", ("In",), _known_capacity_types)),
    key=LABEL_KEY,
    values=each(LABEL_VALUE),
)
_NODE_POOL = fields(
    disruption=fields(budgets=each(fields(schedule=_schedule))),
    template=fields(
        spec=fields(
            _distinct_taints, taints=_TAINTS, startupTaints=_TAINTS, requirements=each(remembering(_REQUIREMENT))
        )
    ),
)


# EC2NodeClass: volumes


class _VolumeType(Struct, frozen=True):
    gib: tuple[int, int]
    iops: tuple[int, int] | None = None
    iops_per_gib: int = 0


_VOLUME_TYPES = {
    "gp3": _VolumeType((1, 65_536), (3_000, 80_000), 500),
    "gp2": _VolumeType((1, 16_384)),
    "io1": _VolumeType((4, 16_384), (100, 64_000), 50),
    "io2": _VolumeType((4, 65_536), (100, 256_000), 1_000),
    "st1": _VolumeType((125, 16_384)),
    "sc1": _VolumeType((125, 16_384)),
    "standard": _VolumeType((1, 1_024)),
}
_GP3_FREE_IOPS = 3_000
_GP3_THROUGHPUT = (125, 2_000)
_GP3_IOPS_PER_MIB = 4


def _gib(volume: Data) -> int | None:
    """The volume's size in whole GiB, as Karpenter passes it to EC2."""
    return math.ceil(milli(volume.get("volumeSize", 0)) / 1000 / GIB) or None


def _outside(limits: tuple[int, int], given: int, what: str, key: str, unit: str = "") -> Iterator[Problem]:
    least, most = limits
    if not least <= given <= most:
        hint = f"write {least if given < least else most}{unit} or {'more' if given < least else 'less'}"
        yield Problem(f"{what} must be from {least:,} to {most:,}, not {given:,}", hint, (key,))


def _within_its_type(volume: Data) -> Iterator[Problem]:
    """Checks EC2's limits for the volume's type. Without a type it has the image's, which is not known here."""
    name, size = volume.get("volumeType", ""), _gib(volume)
    if (kind := _VOLUME_TYPES.get(name)) is None:
        return
    if size:
        yield from _outside(kind.gib, size, f"the size of a {name} volume in GiB", "volumeSize", "Gi")
    if "iops" in volume and kind.iops is None:
        yield Problem(f"a {name} volume has no iops to set", "remove it, or use gp3", ("iops",))
    elif "iops" in volume and kind.iops:
        yield from _outside(kind.iops, volume["iops"], f"the iops of a {name} volume", "iops")
        if size and volume["iops"] > max(size * kind.iops_per_gib, kind.iops[0]):
            hint = f"lower iops, or make the volume {math.ceil(volume['iops'] / kind.iops_per_gib)}Gi or larger"
            yield Problem(f"a {name} volume has at most {kind.iops_per_gib:,} iops for each GiB", hint, ("iops",))
    if "throughput" in volume and name != "gp3":
        yield Problem(f"a {name} volume has no throughput to set", "remove it, or use gp3", ("throughput",))
    elif "throughput" in volume:
        yield from _outside(_GP3_THROUGHPUT, volume["throughput"], "a volume's throughput in MiB/s", "throughput")
        if (needed := volume["throughput"] * _GP3_IOPS_PER_MIB) > max(volume.get("iops", 0), _GP3_FREE_IOPS):
            message = f"a throughput of {volume['throughput']} MiB/s needs {needed:,} iops"
            yield Problem(message, f"set iops: {needed}, or lower the throughput", ("throughput",))


def _encrypted_with_its_key(volume: Data) -> Iterator[Problem]:
    if volume.get("kmsKeyID") and volume.get("encrypted") is False:
        yield Problem("a volume with a kmsKeyID must be encrypted", "set encrypted: true", ("encrypted",))


def _root_volume_holds_the_image(spec: Data) -> Iterator[Problem]:
    family = FAMILIES.get(alias_family(spec))
    if family is None or family.name == "Bottlerocket":  # its system is on a small volume of its own
        return
    least = family.least_gib
    for index, mapping in enumerate(spec.get("blockDeviceMappings", ())):
        volume, path = mapping.get("ebs", {}), ("blockDeviceMappings", index, "ebs")
        if mapping.get("deviceName") != family.device or "snapshotID" in volume:
            continue
        if (size := _gib(volume)) and size < least:
            message = f"a root volume of {size} GiB is smaller than the node's image, which has {least} GiB"
            yield Problem(message, f"make it {least}Gi or larger", (*path, "volumeSize"))
        if volume.get("volumeType") in ("st1", "sc1"):
            yield Problem(f"a node cannot boot from {volume['volumeType']}", "use gp3", (*path, "volumeType"))


_VOLUME = fields(
    when("volumeType", ("io1", "io2"), needed("iops", by="this type of volume")),
    _within_its_type,
    _encrypted_with_its_key,
    volumeSize=quantity,
)

# EC2NodeClass: what the node starts with

_MOST_USER_DATA_BYTES = 16_384
_KARPENTERS_OWN_BYTES = 2_300


def _user_data(spec: Data) -> Iterator[Problem]:
    text, family = spec.get("userData", ""), image_family(spec) or "custom"
    room = _MOST_USER_DATA_BYTES - (0 if family == "custom" else _KARPENTERS_OWN_BYTES)
    if (size := len(text.encode(errors="replace"))) > room:
        message = (
            f"the user data has {size:,} bytes, and about {room:,} are free of the {_MOST_USER_DATA_BYTES:,} in EC2"
        )
        yield Problem(message, "shorten the script, or have it download the rest", ("userData",))


def _static_policy_has_a_reserve(spec: Data) -> Iterator[Problem]:
    kubelet, text = spec.get("kubelet", {}), spec.get("userData", "")
    reserved = [kubelet.get(key, {}).get("cpu") for key in ("kubeReserved", "systemReserved")]
    # Where kubeReserved has no cpu, Karpenter reserves some. The user data may do so too.
    if reserved[0] is None or any(milli(cpu or 0) for cpu in reserved) or re.search("(?i)reserved", text):
        return
    if re.search(r"""(?i)cpu-?manager-?policy["']?\s*[:=]\s*["']?static""", text):
        message = "the kubelet does not start with the static CPU manager and no reserved CPU"
        yield Problem(message, "reserve some, such as 100m, or remove this key", ("kubelet", "kubeReserved", "cpu"))


_DURATION = matches(r"[-+]?(?:0|(?:[0-9]*\.?[0-9]+(?:ns|us|µs|ms|s|m|h))+)", "a duration", "write it as 30s or 1m30s")
_TAG_KEY = matches("(?!aws:).{0,128}", "a tag's key", 'use up to 128 characters, and do not start with "aws:"')
_TAG_VALUE = matches(".{0,256}", "a tag's value", "use up to 256 characters")
_MAPPINGS = each(fields(required("deviceName"), ebs=_VOLUME), unique("deviceName", "device name"))

_NODE_CLASS = fields(
    _root_volume_holds_the_image,
    _user_data,
    _static_policy_has_a_reserve,
    blockDeviceMappings=remembering(_MAPPINGS),
    kubelet=fields(clusterDNS=each(IP_ADDRESS), evictionSoftGracePeriod=entries(value=_DURATION)),
    tags=fields(entries(key=_TAG_KEY, value=_TAG_VALUE), at_most(50, "tags")),
)
