"""What the pods of a scale set are given, beyond their own CPUs and memory."""

from enum import StrEnum

from msgspec import Struct

from fleetgen.model.finding import Origin


class Trust(StrEnum):
    TRUSTED = "trusted"
    UNTRUSTED = "untrusted"


class Granted(StrEnum):
    CREDENTIAL = "credential"
    """GitHub's, with which runners are registered."""
    SECRET = "secret"
    RIGHTS = "rights"
    """An account that the files give rights in the cluster."""
    ACCOUNT = "account"
    """One of which the files show none."""
    NODE = "node"
    """A way to take over the node."""
    HOST_PATH = "host path"
    PRIVILEGE = "privilege"
    INSTANCE_ROLE = "instance role"


class Grant(Struct, frozen=True):
    kind: Granted
    what: str
    """A noun phrase."""
    origin: Origin
    is_for_steps: bool
    """Whether a job's steps have it, and not only a container beside them."""
    remedy: str = "remove it"


class Visibility(StrEnum):
    NODE = "node"
    NAMESPACE = "namespace"
    NETWORK = "network"


class Cache(Struct, frozen=True):
    """A volume that outlives the pod."""

    what: str
    seen_in: Visibility
    is_written: bool
    origin: Origin


class Access(Struct, frozen=True):
    trust: Trust | None = None
    namespace: str | None = None
    grants: tuple[Grant, ...] = ()
    caches: tuple[Cache, ...] = ()
    nodes: tuple[str, ...] = ()
    """The pools, or else the instance types, that its pods may land on."""
    is_in_the_default_group: bool = False
    lacks_a_network_policy: bool = False
