"""Takes what has a key of its own out of a runner pod: its image, size, variables and placement."""

import re
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from typing import Any

from fleetgen.engines.arc.chart import DEFAULT_RUNNER, Data
from fleetgen.errors import BadValueError
from fleetgen.model.machine import NVIDIA_GPU
from fleetgen.model.mappings import without_none
from fleetgen.model.quantity import Quantity, parse_cpu, parse_memory
from fleetgen.project.blocks import DELETE
from fleetgen.schemas.validator import built_in_validator


def pod_keys(pod: Any) -> Data:
    spec = pod.setdefault("spec", {}) if isinstance(pod, dict) else None
    containers = spec.setdefault("containers", [dict(DEFAULT_RUNNER)]) if isinstance(spec, dict) else None
    if not (isinstance(spec, dict) and isinstance(containers, list)):
        return {"pod": pod}
    runner = next((one for one in containers if isinstance(one, dict) and one.get("name") == "runner"), None)
    if runner is None:
        containers.insert(0, {"name": "runner", **DELETE})
    keys = {
        **(_container_keys(runner) if runner else {}),
        "node_selector": take(spec, "nodeSelector", accepts=_fits("labels")),
        "tolerations": take(spec, "tolerations", accepts=_fits("tolerations")) or [],
        "scheduler_name": take(spec, "schedulerName", accepts=_fits("objectName")),
        "pod": pod,
    }
    return without_none(keys)


def _container_keys(runner: Data) -> Data:
    runner.setdefault("image", DELETE)
    keys = {
        "image": take(runner, "image", accepts=_fits("image")),
        "command": take(runner, "command", accepts=_fits("command")) or [],
        **_size_keys(runner),
    }
    if variables := take(runner, "env", accepts=lambda items: _fits("env")(_variables(items))):
        keys["env"] = _variables(variables)
    return keys


def _variables(items: Any) -> Data | None:
    """An `env` list as a mapping. None if no mapping means the same, as when the list repeats a name."""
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
            keys[key] = take(runner, "resources", "requests", name)
            limits[key] = take(runner, "resources", "limits", name)
    own = {key: limit or "none" for key, limit in limits.items() if limit != keys[key]}
    if own:
        keys["limits"] = "none" if list(limits.values()) == [None, None] else own
    disk = _amount(runner, "limits", "ephemeral-storage")
    is_a_size = _is_read_as_written(disk, parse_memory) and not str(disk).isdigit()  # here a number would be GiB
    if is_a_size and disk == _amount(runner, "requests", "ephemeral-storage"):
        keys["disk_size"] = disk
        for side in ("requests", "limits"):
            take(runner, "resources", side, "ephemeral-storage")
    if gpus := take(runner, "resources", "limits", NVIDIA_GPU, accepts=lambda n: re.fullmatch("[1-9][0-9]?", str(n))):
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


def with_amounts_as_text(data: Any, key: str = "") -> Any:
    """A copy with quantities as text, so that `cpu: 2` compares equal to the "2" of an existing def."""
    if isinstance(data, list):
        return [with_amounts_as_text(item) for item in data]
    if not isinstance(data, dict):
        return data
    if key in ("requests", "limits"):
        return {name: _as_text(amount) for name, amount in data.items()}
    return {name: with_amounts_as_text(value, name) for name, value in data.items()}


def _as_text(amount: Any) -> Any:
    return f"{Decimal(str(amount)).normalize():f}" if type(amount) in (int, float) else amount


def take(data: Any, *path: str, accepts: Callable[[Any], object] = bool) -> Any:
    """Removes and returns the value at `path` if `accepts` agrees. Mappings that become empty are removed too."""
    key, inner = path[0], data.get(path[0]) if isinstance(data, dict) else None
    if inner is None or not (path[1:] or accepts(inner)):
        return None
    taken = take(inner, *path[1:], accepts=accepts) if path[1:] else inner
    if taken is not None and not (path[1:] and inner):
        del data[key]
    return taken


def _fits(schema: str) -> Callable[[Any], bool]:
    validator = built_in_validator(schema)
    return lambda value: bool(value) and validator.accepts(value)
