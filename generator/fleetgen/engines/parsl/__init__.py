"""Parsl: a Python module with `make_config()` for each module, with an executor for each def. A runner is a block."""

from collections.abc import Iterable, Iterator, Sequence

from fleetgen.engines import Engine, require_settings
from fleetgen.engines.parsl import extraction, rendering, rules
from fleetgen.engines.parsl.providers import provider_arguments
from fleetgen.kubernetes.store import ObjectStore
from fleetgen.model.finding import FindingError, Subject
from fleetgen.project.cluster import Cluster
from fleetgen.project.runner import EngineValues, Runner
from fleetgen.render.output import ClusterOutput

__all__ = ["ENGINE", "rules"]


class Parsl(Engine):
    name = "parsl"

    def resolve(self, runner: Runner) -> EngineValues:
        provider = runner.source.get("parsl", "provider")
        if provider == "kubernetes" and not (runner.sets("image") or runner.sets("parsl", "provider_args", "image")):
            require_settings(runner, "Parsl runners on Kubernetes without an image", "parsl.provider_args.image")
        for name in (name for name, value in runner.env.items() if not isinstance(value, str)):
            message, hint = "engine parsl can give a variable only as text", "set it in parsl.provider_args.worker_init"
            raise FindingError("unsupported-by-engine", message, runner.at("env", name), hint)
        provider_arguments(runner)
        return EngineValues(in_pod=provider == "kubernetes", unsupported=tuple(_unsupported(provider)))

    def render(self, output: ClusterOutput, runners: Sequence[Runner]) -> None:
        rendering.render(output, runners)

    def extract(self, store: ObjectStore, cluster: Cluster) -> Iterable[Subject]:
        return extraction.extract(store, cluster, [runner for runner in cluster.runners if self.serves(runner)])


ENGINE = Parsl()


def _unsupported(provider: str) -> Iterator[tuple[tuple[str, ...], str, str]]:
    if provider != "kubernetes":
        yield ("image",), f"Parsl's {provider} provider runs no image", "remove it"
    for key in ("within", "spread", *(() if provider == "slurm" else ("dc", "zone", "rack", "host"))):
        yield ("location", key), f"Parsl's {provider} provider cannot express {key}", "remove it"
