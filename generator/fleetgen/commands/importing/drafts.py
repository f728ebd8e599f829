"""One scale set as a def that inherits nothing: each value in its own key, and only the rest in pass-through blocks."""

import itertools
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cache
from typing import Any

from fleetgen.commands.importing.blocks import DELETE
from fleetgen.commands.importing.secrets import move_to_secrets
from fleetgen.engines.arc.chart import DEFAULT_RUNNER, Data
from fleetgen.engines.arc.found_values import meant_for_the_chart
from fleetgen.engines.arc.installed import count, name_of, namespace_of
from fleetgen.engines.arc.releases import HelmRelease
from fleetgen.engines.arc.settings import HOOK_MODES
from fleetgen.errors import BadValueError
from fleetgen.foreign.files import ForeignFiles
from fleetgen.model.machine import NVIDIA_GPU
from fleetgen.model.quantity import Quantity, parse_cpu, parse_memory
from fleetgen.model.text import quoted
from fleetgen.project.load.inputs import Definition
from fleetgen.project.runner import slug
from fleetgen.schemas.library import Library
from fleetgen.schemas.validator import Validator

DEFAULT_NAMESPACE = "arc-runners"
_LONGEST_STEM = 58
"""A def's name is the value of a label, of at most 63 characters."""
_MODES = {"dind": "chart-dind", **{mode: mode for mode in HOOK_MODES}}
_AS_THEY_ARE = {
    "githubConfigUrl": "github_config_url",
    "githubConfigSecret": "github_secret_name",
    "runnerGroup": "runner_group",
    "scaleSetLabels": "labels",
    "controllerServiceAccount": "controller_service_account",
}


@dataclass(eq=False)
class Draft:
    release: HelmRelease
    name: str
    keys: Data = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)
    """Sentences for the top of its file, which are also printed."""
    module: str = ""
    known: Definition | None = None
    """The def that the project has for it already, from another cluster."""


def drafts_of(releases: Sequence[HelmRelease], files: ForeignFiles, taken: Iterable[str]) -> list[Draft]:
    """A def is named after its label. Where that is taken, the namespace tells them apart, or else a number."""
    labels = [re.sub("[^-a-z0-9._]+", "-", name_of(one).lower()).strip("-._") or "runner" for one in releases]
    uses = Counter(map(slug, (*labels, *taken)))
    drafts = []
    for release, label in zip(releases, labels, strict=True):
        name = label
        if uses[slug(label)] > 1:
            stem = f"{label}-{slug(namespace_of(release) or release.name)}"[:_LONGEST_STEM].rstrip("-._")
            names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
            name = next(one for one in names if not uses[slug(one)])
            uses[slug(name)] = 1
        drafts.append(Draft(release, name))
        _fill(drafts[-1], _with_amounts_as_text(meant_for_the_chart(release, files)))
    return drafts


def _fill(draft: Draft, values: Data) -> None:
    release, keys = draft.release, draft.keys
    draft.remarks += move_to_secrets(values, release.values, slug(draft.name))
    label, namespace = name_of(release), namespace_of(release) or DEFAULT_NAMESPACE
    if release.name != f"arc-{slug(draft.name)}":
        keys["release_name"] = release.name
    if values.pop("runnerScaleSetName", None) == release.name or label != draft.name:
        keys["scale_set_name"] = label
    keys["namespace"] = namespace
    if values.pop("namespaceOverride", None) and release.namespace.get(default=namespace) != namespace:
        keys["release_namespace"] = release.namespace.data
    keys |= {key: value for name, key in _AS_THEY_ARE.items() if (value := values.pop(name, None))}
    for name, key in (("minRunners", "min_runners"), ("maxRunners", "max_runners")):
        if (number := count(release.values[name])) is not None:
            keys[key] = number
        if (written := values.pop(name, None)) is not None and number is None:
            draft.remarks.append(f"The chart ignores {name}: {json.dumps(written)[:40]}, so {key} is not set.")
    if "github_config_url" not in keys:
        draft.remarks.append(
            "The original has no githubConfigUrl. If files or --set add to it, import what `helm get values` prints."
        )
    _take_mode(draft, values)
    keys |= _pod_keys(values.pop("template", {}))
    keys |= {"bare": True, "runner_name_prefix": ""} | ({"values": values} if values else {})


def _with_amounts_as_text(data: Any, key: str = "") -> Any:
    """A copy, in which `cpu: 2` equals what a project that has it already gives."""
    if isinstance(data, list):
        return [_with_amounts_as_text(item) for item in data]
    if not isinstance(data, dict):
        return data
    if key in ("requests", "limits"):
        return {name: _as_text(amount) for name, amount in data.items()}
    return {name: _with_amounts_as_text(value, name) for name, value in data.items()}


def _as_text(amount: Any) -> Any:
    return f"{Decimal(str(amount)).normalize():f}" if type(amount) in (int, float) else amount


def _take(data: Any, *path: str, accepts: Callable[[Any], object] = bool) -> Any:
    """Removes a value that is fit for a key of its own, and the mappings that this empties."""
    key, inner = path[0], data.get(path[0]) if isinstance(data, dict) else None
    if inner is None or not (path[1:] or accepts(inner)):
        return None
    taken = _take(inner, *path[1:], accepts=accepts) if path[1:] else inner
    if taken is not None and not (path[1:] and inner):
        del data[key]
    return taken


@cache
def _fits(schema: str) -> Callable[[Any], bool]:
    validator = Validator(Library().bundle(schema))
    return lambda value: bool(value) and validator.accepts(value)


def _take_mode(draft: Draft, values: Data) -> None:
    written = _take(values, "containerMode", "type", accepts=lambda _: True)
    mode = draft.keys["container_mode"] = _MODES.get(str(written), "none")
    if written and mode == "none":
        draft.remarks.append(f"The chart ignores the container mode {quoted(written)}, so there is none.")
    if mode == "kubernetes" and (claim := _take(values, "containerMode", "kubernetesModeWorkVolumeClaim")):
        draft.keys["work_volume"] = claim
    if values.get("containerMode") == {}:
        del values["containerMode"]
    draft.keys["job_pod"] = mode not in HOOK_MODES  # its default, where it has no effect


def _pod_keys(pod: Any) -> Data:
    spec = pod.setdefault("spec", {}) if isinstance(pod, dict) else None
    containers = spec.setdefault("containers", [dict(DEFAULT_RUNNER)]) if isinstance(spec, dict) else None
    if not (isinstance(spec, dict) and isinstance(containers, list)):
        return {"pod": pod}
    runner = next((one for one in containers if isinstance(one, dict) and one.get("name") == "runner"), None)
    if runner is None:
        containers.insert(0, {"name": "runner", **DELETE})
    keys = {
        **(_container_keys(runner) if runner else {}),
        "node_selector": _take(spec, "nodeSelector", accepts=_fits("labels")),
        "tolerations": _take(spec, "tolerations", accepts=_fits("tolerations")) or [],
        "scheduler_name": _take(spec, "schedulerName", accepts=_fits("objectName")),
        "pod": pod,
    }
    return {key: value for key, value in keys.items() if value is not None}


def _container_keys(runner: Data) -> Data:
    runner.setdefault("image", DELETE)
    keys = {
        "image": _take(runner, "image", accepts=_fits("image")),
        "command": _take(runner, "command", accepts=_fits("command")) or [],
        **_size_keys(runner),
    }
    if variables := _take(runner, "env", accepts=lambda items: _fits("env")(_variables(items))):
        keys["env"] = _variables(variables)
    return keys


def _variables(items: Any) -> Data | None:
    """None for a list that no mapping can stand for, as when it repeats a name."""
    forms = ({"name", "value"}, {"name", "valueFrom"})
    if not (isinstance(items, list) and all(isinstance(one, dict) and set(one) in forms for one in items)):
        return None
    found = {str(one["name"]): one["value"] if "value" in one else {"valueFrom": one["valueFrom"]} for one in items}
    return found if len(found) == len(items) else None


def _size_keys(runner: Data) -> Data:
    keys: Data = {}
    limits: Data = {}
    for key, name, parse in (("vcpu", "cpu", parse_cpu), ("memory", "memory", parse_memory)):
        request, limit = (_amount(runner, side, name) for side in ("requests", "limits"))
        if all(amount is None or _is_read_as_written(amount, parse) for amount in (request, limit)):
            keys[key] = _take(runner, "resources", "requests", name)
            limits[key] = _take(runner, "resources", "limits", name)
    own = {key: limit or "none" for key, limit in limits.items() if limit != keys[key]}
    if own:
        keys["limits"] = own if any(limits.values()) else "none"
    disk = _amount(runner, "limits", "ephemeral-storage")
    is_a_size = _is_read_as_written(disk, parse_memory) and not str(disk).isdigit()  # here a number would be GiB
    if is_a_size and disk == _amount(runner, "requests", "ephemeral-storage"):
        keys["disk_size"] = disk
        for side in ("requests", "limits"):
            _take(runner, "resources", side, "ephemeral-storage")
    if gpus := _take(runner, "resources", "limits", NVIDIA_GPU, accepts=lambda n: re.fullmatch("[1-9][0-9]?", str(n))):
        keys["gpu"] = int(gpus)
    return keys


def _amount(runner: Data, side: str, name: str) -> Any:
    found = runner
    for key in ("resources", side):
        found = found[key] if isinstance(found.get(key), dict) else {}
    return found.get(name)


def _is_read_as_written(text: Any, parse: Callable[[str], Quantity]) -> bool:
    with suppress(BadValueError):
        return isinstance(text, str) and (amount := parse(text)).milli > 0 and amount.text == text
    return False
