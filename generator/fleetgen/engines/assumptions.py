"""What `init` assumes about a fleet that it adopts."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from fleetgen.project.runner import Runner
from fleetgen.render.escape.yaml_text import inline


class Assumption(NamedTuple):
    """Something that the fleet's files do not say."""

    key: tuple[str, ...]
    value: Any
    reason: str
    to_fit: bool = False
    """It was chosen because it makes runners fit, so the fit check proves nothing until it is confirmed."""

    def __str__(self) -> str:
        return f"{'.'.join(self.key).removeprefix('defaults.')}: {inline(self.value)}"


def is_unset(runners: Sequence[Runner], *path: str) -> bool:
    """Whether some runner has only the built-in default."""
    nodes = (runner.settings.child(*path) for runner in runners)
    return any(node is None or node.place is None for node in nodes)
