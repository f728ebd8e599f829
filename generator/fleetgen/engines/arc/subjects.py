"""What ARC's own rules check beside a scale set."""

from msgspec import Struct

from fleetgen.engines.arc.hook import JOB
from fleetgen.engines.arc.scale_set import ScaleSet
from fleetgen.kubernetes.pod_template import Container, PodTemplate
from fleetgen.model.finding import Origin, Sourced, Subject
from fleetgen.model.resources import Resources


class ScaleSets(Subject, Struct, frozen=True, eq=False):
    """Those of one cluster."""

    each: list[ScaleSet]
    are_all_installed: bool
    """In a repository, bare values and files in different folders may be alternatives, of which one is installed."""


class WrittenPod(Subject, Struct, frozen=True, eq=False):
    """A pod template, before the chart or the hook completes it."""

    template: PodTemplate
    mode: str | None
    runner_pod: PodTemplate | None = None
    """Set if this is the template of a job pod. It is the runner pod whose hook reads the template."""

    @property
    def main(self) -> str:
        return JOB if self.runner_pod else "runner"


class RunnerPod(Subject, Struct, frozen=True, kw_only=True, eq=False):
    """The runner pod as the chart completes it. It has a container called `runner`."""

    template: PodTemplate
    scale_set: ScaleSet
    custom_account: Sourced[str] | None
    """The ServiceAccount that replaces the chart's. None if there is none, or if a rendered binding names it."""
    has_sized_jobs: bool
    """Whether the hook's template gives any requests to job pods that are bound to the runner's node."""

    @property
    def owners(self) -> tuple[Origin, ...]:
        return self.scale_set.owners

    @property
    def runner_container(self) -> Container:
        container = self.template.container("runner")
        assert container
        return container

    @property
    def mode(self) -> str | None:
        return self.scale_set.mode.value


class UnlimitedContainer(Subject, Struct, frozen=True, kw_only=True, eq=False):
    """A container that does a job's work, and gets its missing limits from the LimitRange for job pods."""

    role: str
    requests: Resources
    defaults: dict[str, str]
    """The limits that it gets."""
    origin: Origin
    remedy: str
    """How to give it limits."""
    is_for_other_scale_sets: bool
    """Whether the LimitRange is there for the sake of other scale sets."""
    scale_set: ScaleSet

    @property
    def owners(self) -> tuple[Origin, ...]:
        return self.scale_set.owners

    @property
    def exceeded(self) -> list[str]:
        """The resources whose request is above the limit that the container gets."""
        return [name for name in self.defaults if self.requests[name] > Resources.of(self.defaults)[name]]
