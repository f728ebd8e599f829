"""The kubelet's settings in an EC2NodeClass: in its `kubelet`, and in each form that its user data can take."""

import re
from collections.abc import Iterator
from email import message_from_string
from email.message import Message
from functools import lru_cache
from typing import Any

from msgspec import Struct

from fleetgen.documents.document import Fragment
from fleetgen.documents.piece import embedded_yaml
from fleetgen.model.finding import FindingError
from fleetgen.model.regex import regex
from fleetgen.model.text import listed, quoted, suggestion
from fleetgen.nodes.karpenter.labels import NODE_CONFIG_TYPE

Settings = dict[tuple[str, ...], Fragment]
"""Kubelet settings by their path, such as `("systemReserved", "memory")`. Flat keys let `|` merge nested values."""

MANAGERS = {
    "cpuManagerPolicy": ("none", "static"),
    "topologyManagerPolicy": ("none", "best-effort", "restricted", "single-numa-node"),
    "topologyManagerScope": ("container", "pod"),
}
_TABLES = ("kubeReserved", "systemReserved", "evictionHard")
_BY_FLAG = {
    "cpu-manager-policy": "cpuManagerPolicy",
    "topology-manager-policy": "topologyManagerPolicy",
    "topology-manager-scope": "topologyManagerScope",
    "kube-reserved": "kubeReserved",
    "system-reserved": "systemReserved",
    "eviction-hard": "evictionHard",
    "reserved-cpus": "reservedSystemCPUs",
    "max-pods": "maxPods",
    "pods-per-core": "podsPerCore",
}
"""The setting for each of the kubelet's flags. Bottlerocket's settings have the names of the flags."""
# A value with a shell's variable in it does not match, and stays unknown.
_FLAG = regex(rf"""--({"|".join(_BY_FLAG)})[= ]["']?(\w(?:[-\w.,=</%]*[\w%])?)(?=["']*(?:[\s;]|$))""")
_COMMENT = regex(r"(?:^|\s)#.*", re.MULTILINE)


class UserData(Struct, frozen=True):
    config: Settings
    """Karpenter's own settings override these."""
    flags: Settings
    """These override Karpenter's own settings."""


def read_user_data(user_data: Fragment) -> UserData:
    """Reads AL2023's NodeConfigs, of which the later wins. Without any, reads Bottlerocket's TOML or a script."""
    text = user_data.get(default="")
    if not (parts := _node_configs(text)):
        return UserData(dict(_toml_settings(user_data)), dict(_flags(user_data, _COMMENT.sub("", text))))
    config: Settings = {}
    flags: Settings = {}
    for part in parts:
        kubelet = embedded_yaml(user_data, part)["spec"]["kubelet"]
        config.update(settings_of(kubelet["config"]))
        for flag in kubelet["flags"]:
            flags.update(_flags(flag, str(flag.data)))
    return UserData(config, flags)


def settings_of(config: Fragment) -> Iterator[tuple[tuple[str, ...], Fragment]]:
    """Yields the settings that affect what a node holds."""
    for name, value in config.fields(_BY_FLAG.values()):
        yield from _setting(name, value)


def _setting(name: str, value: Fragment) -> Iterator[tuple[tuple[str, ...], Fragment]]:
    """No schema checks user data, and a kubelet that cannot read a setting does not start."""
    if name in _TABLES:
        if not isinstance(value.data, dict):
            example = "memory.available" if name == "evictionHard" else "memory"
            raise FindingError(
                "invalid-value/user-data", f"{name} must be a mapping", value.at(), f"write {{{example}: 1Gi}}"
            )
        yield from (((name, key), entry) for key, entry in value.entries().items())
    elif name in MANAGERS and value.data not in (*MANAGERS[name], ""):
        message = f"the kubelet does not start with {quoted(str(value.data))} as its {name}"
        hint = suggestion(str(value.data), MANAGERS[name], f"choose {listed(MANAGERS[name], 'or')}")
        raise FindingError("invalid-value/user-data", message, value.at(), hint)
    else:
        yield (name,), value


def _flags(where: Fragment, text: str) -> Iterator[tuple[tuple[str, ...], Fragment]]:
    for flag, value in _FLAG.findall(text):
        name = _BY_FLAG[flag]
        pairs = dict(re.findall(r"([^,=<]+)[=<]([^,]+)", value))
        yield from _found(where, name, pairs if name in _TABLES else value)


def _toml_settings(user_data: Fragment) -> Iterator[tuple[tuple[str, ...], Fragment]]:
    import tomllib  # built-in user data never needs it

    try:
        document = tomllib.loads(user_data.get(default=""))
    except (tomllib.TOMLDecodeError, RecursionError):  # it is a script
        return
    kubernetes = Fragment(user_data.document, user_data.path, document).get("settings", "kubernetes")
    for key, value in kubernetes.items() if isinstance(kubernetes, dict) else ():
        yield from _found(user_data, _BY_FLAG[key], value) if key in _BY_FLAG else ()


def _found(text: Fragment, name: str, value: Any) -> Iterator[tuple[tuple[str, ...], Fragment]]:
    """Reads a setting that was found inside a text. It gets the origin of the whole text."""
    return _setting(name, Fragment(text.document, text.path, value))


@lru_cache(maxsize=64)
def _node_configs(user_data: str) -> list[str]:
    message = message_from_string(user_data.lstrip())
    if not message.is_multipart():
        return [user_data] if "node.eks.aws/" in user_data and not user_data.startswith("#!") else []
    return [_text(part) for part in message.walk() if part.get_content_type() == NODE_CONFIG_TYPE]


def _text(part: Message) -> str:
    payload = part.get_payload(decode=True) if "Content-Transfer-Encoding" in part else part.get_payload()
    return payload.decode(errors="replace") if isinstance(payload, bytes) else str(payload)
