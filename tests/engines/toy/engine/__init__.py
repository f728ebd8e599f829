"""An engine in one folder: an object with workers for each def. docs/development.md takes it as its recipe."""

from fleetgen.engines import Engine
from fleetgen.engines.pods import PodValues
from fleetgen.model.workload import Workload
from fleetgen.project.resolve.layers import blocks
from fleetgen.project.runner import Runner
from fleetgen.rules.registry import WARNING, finding, rule


class Toy(Engine):
    name = "toy"

    def render(self, output, runners):
        for runner in runners:
            with output.attempt(runner.owner):
                pod = PodValues(output.cluster, runner, "worker", output.labels(runner.module))
                pod.with_own_size().located().as_the_runner()
                variables = output.views.of_runner(runner) | {"pod": pod.view()}
                overlay = pod.overlay(("spec", "template"), (), blocks("pod", runner.written))
                workers = output.document("toy/workers.yaml.j2", variables, runner.owners, overlays=[overlay])
                output.add_objects(f"manifests/{runner.module}/toy-{runner.name}.yaml", workers)

    def extract(self, store, cluster):
        for stored in store.of_kind("toy.example.com/Workers"):
            with store.reading(stored.owners):
                spec = stored.root["spec"]
                pod = store.create_pod(spec["template"], stored.namespace, role="the worker", main="worker")
                floor, cap = spec["least"].sourced(0), spec["most"].sourced()
                yield Workload(name=stored.name, pod=pod, floor=floor, cap=cap, owner=stored.owners[0])


ENGINE = Toy()


@rule("shared-queue", WARNING, on=Runner)
def shared_queue(runner):
    """The workers take jobs from the queue that every shape has by default.

    Set `toy.queue`.
    """
    if ENGINE.serves(runner) and runner.source.get("toy", "queue") == "jobs":
        yield finding("the queue is shared", at=runner.owner, hint="set toy.queue")
