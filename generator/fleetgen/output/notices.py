"""What has to be removed from a cluster by hand. It is kept in `out/` until it is printed, in case a run is killed."""

import hashlib
import json
from typing import Any, NamedTuple

from fleetgen.model.finding import FindingError, Origin
from fleetgen.model.output import RELEASE, Deployed, Removal

NOTICE_PREFIX = ".fleetgen-notice-"


class Notice(NamedTuple):
    cluster: str
    identity: str
    leaving: tuple[Removal, ...]

    @property
    def file(self) -> str:
        """Named after its content, so that a run which has printed one notice cannot delete another."""
        return f"{NOTICE_PREFIX}{hashlib.sha256(self.encoded()).hexdigest()[:12]}"

    def without(self, deployed: set[Deployed]) -> "Notice":
        """Leaves out what is in the output again."""
        return self._replace(leaving=tuple(one for one in self.leaving if one.returns or one.target not in deployed))

    def encoded(self) -> bytes:
        data = self._asdict() | {"leaving": list(map(_encoded, self.leaving))}
        return json.dumps(data, indent=2).encode() + b"\n"

    @classmethod
    def decode(cls, content: bytes, origin: Origin) -> "Notice":
        try:
            data = json.loads(content)
            return cls(str(data["cluster"]), str(data["identity"]), tuple(map(_decoded, data["leaving"])))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            hint = "remove from the cluster what the file lists, and then delete it"
            raise FindingError("stale-output", "this list of what to uninstall is damaged", origin, hint) from None


def _encoded(removal: Removal) -> dict[str, Any]:
    fields = removal._asdict()
    return {**fields.pop("target")._asdict(), **fields}


def _decoded(data: dict[str, Any]) -> Removal:
    kind, name, namespace, group = (str(data[key]) for key in ("kind", "name", "namespace", "group"))
    return Removal(
        Deployed(kind, name, namespace, group, bool(data.get("is_central"))),
        why_first=str(data.get("why_first", "")),
        patch=str(data.get("patch", "")),
        returns=bool(data.get("returns")),
        stage=int(data.get("stage", kind != RELEASE)),
    )
