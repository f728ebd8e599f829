"""A job as GitHub queues it."""

from typing import NamedTuple

from fleetgen.model.finding import Origin


class Name(NamedTuple):
    """The name of a label or of a runner group."""

    text: str
    origin: Origin
    """Where it is written: in `runs-on`, a matrix, an input's default, or a caller's `with`."""

    @property
    def key(self) -> str:
        """Case is ignored, as it is for self-hosted runners."""
        return self.text.lower()


class Job(NamedTuple):
    name: str
    """Its id, after those of its callers: `release / build`."""
    labels: tuple[Name, ...]
    group: Name | None
    has_container: bool | None
    """None if that is known only at run time."""
    needs_docker: bool
    """Whether it has a container, a service or a `docker://` step."""
    runs_on: Origin
    caller: Origin | None = None
    """The outermost job that calls it."""
    has_services: bool = False
    open_to: str | None = None
    """The event by which someone without write access may start it."""
    runs_their_code: bool = False
    """Under `pull_request_target`, a job has only their text, unless it checks out their branch."""
    power: str | None = None
    """What makes it worth stealing from, as a noun phrase."""

    @property
    def workflow(self) -> str:
        """The file whose run it belongs to."""
        return (self.caller or self.runs_on).file

    @property
    def names(self) -> tuple[Name, ...]:
        """Its labels and its group. A job has at least one of these."""
        return (*self.labels, self.group) if self.group else self.labels

    @property
    def origin(self) -> Origin:
        return self.names[0].origin

    @property
    def target(self) -> str:
        """Its `runs-on`, in short."""
        labels = ", ".join(label.text for label in self.labels)
        group = f"the group {self.group.text}" if self.group else ""
        return " in ".join(filter(None, [f"[{labels}]" if len(self.labels) > 1 else labels, group]))
