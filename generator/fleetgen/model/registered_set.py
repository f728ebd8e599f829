"""A scale set as GitHub sees it when it looks for a runner."""

from msgspec import Struct

from fleetgen.model.finding import Origin, Subject


class RegisteredSet(Subject, Struct, frozen=True, kw_only=True):
    name: str
    labels: tuple[str, ...]
    """They include its name."""
    group: str
    cluster: str = ""
    is_stopped: bool = False
    """Whether its cap is 0."""
    needs_container: bool = False
    """Whether its runners refuse a job without `container`."""
    lacks_docker: bool = False
    """Whether its runners are known to have nothing that could start a container."""
    is_windows: bool = False
    is_fully_known: bool = True
    """False if some of its values are unknown, so that it may have more labels. Its pod is then not judged."""
    origin: Origin
    """The line of its def, or else the line that names it."""

    @property
    def owners(self) -> tuple[Origin, ...]:
        return (self.origin,)
