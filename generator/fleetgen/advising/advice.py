"""What `advise` has to say. The names of the fields are the keys of the JSON."""

from collections.abc import Iterator, Mapping

from msgspec import Struct

from fleetgen.costs.monthly import ClusterCost
from fleetgen.model.resources import CPU, MEMORY


class Saving(Struct, frozen=True):
    """In dollars. A figure is None if it is not known, or does not apply."""

    standing_month: float | None = None
    cap_month: float | None = None
    """Of the runners that have a cap."""
    trace: float | None = None


class RunnerAdvice(Struct, frozen=True):
    runner: str
    clusters: list[str]
    changes: dict[str, tuple[object, object]]
    """The old and the new value, by the def's key. `per_node`, `runner_hour` and `wait_p95_s` follow from those."""
    drawbacks: list[str]


class Advice(Struct, frozen=True):
    """Runners that change together, since they share nodes."""

    runners: list[RunnerAdvice]
    new_fleet: str | None
    saving: Saving


class Room(Struct, frozen=True):
    """What one more DaemonSet may ask for, before some node holds a runner fewer."""

    cluster: str
    resource: str
    amount: int
    """Millicores or bytes."""
    runner: str
    instance_type: str


class Consultation(Struct):
    advice: list[Advice] = []
    saving: Saving = Saving()
    room: list[Room] = []
    """Once the advice is taken."""
    notes: list[str] = []
    files: dict[str, bytes] = {}


def room_for_a_daemonset(costs: Mapping[str, ClusterCost]) -> Iterator[Room]:
    for cluster, cost in costs.items():
        portions = [(item.name, item.work) for item in cost.bill.items if item.work and item.cap != 0]
        for resource in (CPU, MEMORY):
            spare = [(one.spare[resource], name, one.purchase.instance_type) for name, one in portions if one.spare]
            if spare:
                yield Room(cluster, resource, *min(spare))
