"""The values that ARC's own rules check, and the one rule id that several files of rules share."""

from msgspec import Struct

from fleetgen.engines.arc.hook import JOB
from fleetgen.kubernetes.pod_template import Container, PodTemplate
from fleetgen.model.finding import Locator, Origin, Sourced, Subject
from fleetgen.model.resources import Resources
from fleetgen.project.runner import Runner
from fleetgen.rules.registry import ERROR, declare

declare(
    "chart-ignores",
    ERROR,
    """The chart or the container hook would accept a value, and then drop or garble it.

    Follow the hint: each trap has its own way round.""",
)


class ScaleSet(Subject, Struct, frozen=True, kw_only=True, eq=False):
    name: Sourced[str]
    namespace: str
    url: Sourced[str]
    group: Sourced[str]
    mode: Sourced[str | None]
    """The chart's `containerMode`."""
    chart_version: Sourced[str | None]
    controller_version: Sourced[str | None]
    features: dict[tuple[str, ...], Locator]
    """The values that only some versions of the chart know, by their paths."""
    unquoted: list[Sourced[str]]
    """The texts that the chart's templates write without quotes."""
    runner: Runner | None
    """The def that it comes from."""

    @property
    def owners(self) -> tuple[Origin, ...]:
        return self.runner.owners if self.runner else ()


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
