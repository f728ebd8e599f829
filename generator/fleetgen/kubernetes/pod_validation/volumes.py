"""A pod's volumes, and how its containers mount them."""

from collections.abc import Iterator

from fleetgen.kubernetes.field_rules import (
    Data,
    Problem,
    at_most_one,
    choice,
    containers_of,
    each,
    fields,
    holds,
    not_empty,
    required,
    unique,
    when,
)
from fleetgen.kubernetes.formats import DNS_LABEL, PATH_WITHOUT_PARENT, RELATIVE_PATH
from fleetgen.kubernetes.pod_validation.volume_sources import SOURCES
from fleetgen.model.text import quoted, suggestion

# A volume without a source is an emptyDir.
VOLUMES = each(
    fields(required("name"), at_most_one(*SOURCES), name=DNS_LABEL, **SOURCES), unique("name", "volume name")
)


def _read_only(mount: Data) -> Iterator[Problem]:
    if not mount.get("readOnly"):
        yield Problem("recursiveReadOnly needs readOnly", "set readOnly: true", ("recursiveReadOnly",))


_NOT_PROPAGATED = holds(lambda mode: mode == "None", "cannot be combined with recursiveReadOnly", "remove one of them")
MOUNTS = each(
    fields(
        required("name", "mountPath"),
        not_empty("recursiveReadOnly"),
        at_most_one("subPath", "subPathExpr"),
        when("recursiveReadOnly", ("Enabled", "IfPossible"), _read_only, fields(mountPropagation=_NOT_PROPAGATED)),
        subPath=RELATIVE_PATH,
        subPathExpr=RELATIVE_PATH,
        recursiveReadOnly=choice("Disabled", "Enabled", "IfPossible"),
    ),
    unique("mountPath", "mount path"),
)
DEVICES = each(
    fields(required("name", "devicePath"), devicePath=PATH_WITHOUT_PARENT),
    unique("name", "volume"),
    unique("devicePath", "device path"),
)


def propagation_needs_privilege(container: Data) -> Iterator[Problem]:
    for index, mount in enumerate(container.get("volumeMounts", ())):
        if mount.get("mountPropagation") == "Bidirectional" and not container.get("securityContext", {}).get(
            "privileged"
        ):
            hint = "use HostToContainer, or set securityContext.privileged: true"
            yield Problem(
                "Bidirectional needs a privileged container", hint, ("volumeMounts", index, "mountPropagation")
            )


def devices_apart_from_mounts(container: Data) -> Iterator[Problem]:
    for index, device in enumerate(container["volumeDevices"]):
        for mount in container.get("volumeMounts", ()):
            if device["name"] == mount["name"] or device["devicePath"] == mount["mountPath"]:
                message = "this device has the same volume or path as one of the container's volumeMounts"
                yield Problem(message, "remove one of the two", ("volumeDevices", index))


def mounted_volumes(spec: Data) -> Iterator[Problem]:
    volumes = {volume["name"]: volume for volume in spec.get("volumes", ())}
    for path, container in containers_of(spec):
        for key in ("volumeMounts", "volumeDevices"):
            for index, use in enumerate(container.get(key, ())):
                if (name := use["name"]) not in volumes:
                    hint = suggestion(name, volumes, "add it under volumes")
                    yield Problem(f"the pod has no volume called {quoted(name)}", hint, (*path, key, index, "name"))
                elif key == "volumeDevices" and not volumes[name].keys() & {"persistentVolumeClaim", "ephemeral"}:
                    message = f"{name} is not a claim, so it cannot be a block device"
                    yield Problem(message, "move it to volumeMounts", (*path, key, index, "name"))
