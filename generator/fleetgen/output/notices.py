"""What has to be removed from a cluster by hand. It is kept in `out/` from before it leaves until it is printed."""

import hashlib
import json
from collections.abc import Mapping
from typing import NamedTuple

from fleetgen.model.finding import FindingError, Origin
from fleetgen.model.output import Deployed
from fleetgen.output.deployed import deployed

NOTICE_PREFIX = ".fleetgen-notice-"


class Notice(NamedTuple):
    cluster: str
    identity: str
    leaving: tuple[Deployed, ...]

    @property
    def file(self) -> str:
        """Named after its content, so that a run which has printed one notice cannot delete another."""
        return f"{NOTICE_PREFIX}{hashlib.sha256(self.encoded()).hexdigest()[:12]}"

    def without(self, files: Mapping[str, str]) -> "Notice":
        """Less what `files` deploy: an object may have moved to another file, or have come back."""
        names = {one.name for one in self.leaving}
        naming = (path for path, text in files.items() if any(name in text for name in names))
        kept = {one for path in naming for one in deployed(path, files[path])}
        return self._replace(leaving=tuple(one for one in self.leaving if one not in kept))

    def encoded(self) -> bytes:
        data = self._asdict() | {"leaving": [one._asdict() for one in self.leaving]}
        return json.dumps(data, indent=2).encode() + b"\n"

    @classmethod
    def decode(cls, content: bytes, origin: Origin) -> "Notice":
        try:
            data = json.loads(content)
            leaving = tuple(
                Deployed(
                    str(one["kind"]),
                    str(one["name"]),
                    str(one["namespace"]),
                    str(one["group"]),
                    bool(one.get("is_central")),
                )
                for one in data["leaving"]
            )
            return cls(str(data["cluster"]), str(data["identity"]), leaving)
        except (ValueError, LookupError, TypeError, RecursionError):
            hint = "remove from the cluster what the file lists, and then delete it"
            raise FindingError("stale-output", "this list of what to uninstall is damaged", origin, hint) from None
