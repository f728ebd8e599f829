"""The objects that a cluster gets by what its files show, with those that a controller makes from them."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from fleetgen.documents.document import Fragment
from fleetgen.documents.unknowns import is_unknown
from fleetgen.model.finding import Origin
from fleetgen.model.regex import regex

NAMESPACE, SECRET, CONFIG_MAP, SERVICE_ACCOUNT = "Namespace", "Secret", "ConfigMap", "ServiceAccount"
NETWORK_POLICIES = ("NetworkPolicy", "CiliumNetworkPolicy", "CiliumClusterwideNetworkPolicy")
MAKES_A_SECRET = regex(r"(?!.*(?:Store|Class|Binding)$)\w*Secret\w*|OnePasswordItem|Certificate")
"""The kinds from which a controller makes a Secret, of their own name unless they give another."""
_NAMES_OF_A_SECRET = (
    *(("target", "name"), ("template", "metadata", "name"), ("secretName",), ("destination", "name")),
    *(("externalSecretSpec", "target", "name"), ("externalSecretName",), ("managedSecretReference", "secretName")),
)
_COPIED_ELSEWHERE = regex("reflect|replicat|kubed")


class Shown(NamedTuple):
    kind: str
    name: Fragment
    namespace: str | None
    """None if the files do not say, or if it may be in any."""
    keys: frozenset[str] | None
    """Those of a Secret or a ConfigMap, if all are known."""
    root: Fragment
    obstacle: "Obstacle | None" = None

    def may_be_in(self, namespace: str | None) -> bool:
        return not (namespace and self.namespace) or namespace == self.namespace


class Obstacle(NamedTuple):
    """Why an object does not reach the cluster under its name."""

    reason: str
    """A clause."""
    origin: Origin
    hint: str


def shown_by(root: Fragment) -> Iterator[Shown]:
    kind, metadata = str(root.get("kind")), root["metadata"]
    if not isinstance(metadata.get("name"), str):
        return
    is_anywhere = kind.startswith("Cluster") or _COPIED_ELSEWHERE.search(str(list(metadata["annotations"].entries())))
    namespace = None if is_anywhere or is_unknown(metadata.get("namespace")) else metadata.get("namespace")
    if kind in (SECRET, CONFIG_MAP):
        keys = _known(key for field in ("data", "stringData", "binaryData") for key in root[field].entries())
        yield Shown(kind, metadata["name"], namespace, keys, root)
    elif kind == SERVICE_ACCOUNT and str(root.get("apiVersion")).startswith("talos.dev/"):
        yield Shown(SECRET, metadata["name"], namespace, frozenset(["config"]), root)
    elif MAKES_A_SECRET.fullmatch(kind):
        name = next(
            (root["spec"].follow(path) for path in _NAMES_OF_A_SECRET if root["spec"].get(*path)), metadata["name"]
        )
        yield Shown(SECRET, name, namespace, _keys_made(kind, root["spec"]), root)
    else:
        yield Shown(kind, metadata["name"], namespace, None, root)


def _keys_made(kind: str, spec: Fragment) -> frozenset[str] | None:
    if kind == "SealedSecret":
        return _known([*spec["encryptedData"].entries(), *spec["template"]["data"].entries()])
    template = spec["target"]["template"]
    if kind != "ExternalSecret" or template["templateFrom"] or spec.get("target", "creationPolicy") == "Merge":
        return None
    if template["data"] and template.get("mergePolicy") != "Merge":
        return _known(template["data"].entries())
    fetched = (str(item.get("secretKey")) for item in spec["data"])
    return None if spec["dataFrom"] else _known([*template["data"].entries(), *fetched])


def _known(keys: Iterable[str]) -> frozenset[str] | None:
    """An object without any keys is filled by something else."""
    every = frozenset(keys)
    return every if every and not any(map(is_unknown, every)) else None
