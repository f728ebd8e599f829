"""Parsl: a Python module with `make_config()` for each module, with an executor for each def. A runner is a block."""

import re
from collections.abc import Iterable, Iterator, Sequence

from fleetgen.engines import Engine, require_settings
from fleetgen.engines.parsl import batch_rules, extraction, rendering, rules
from fleetgen.engines.parsl.settings import Provider, read_settings
from fleetgen.kubernetes.store import ObjectStore
from fleetgen.model.finding import Subject
from fleetgen.model.regex import regex
from fleetgen.project.cluster import Cluster
from fleetgen.project.runner import EngineValues, Runner
from fleetgen.render.output import ClusterOutput

__all__ = ["ENGINE", "batch_rules", "rules"]
_EXECUTOR = regex(r"""^ *label=["']([\w.-]+)""", re.MULTILINE)


class Parsl(Engine):
    name = "parsl"

    def resolve(self, runner: Runner) -> EngineValues:
        parsl = read_settings(runner)
        if parsl.provider == "kubernetes" and not parsl.image:
            require_settings(runner, "Parsl runners on Kubernetes without an image", "parsl.provider_args.image")
        rendering.provider_arguments(runner, parsl)
        return EngineValues(
            in_pod=parsl.provider == "kubernetes",
            hosts=parsl.nodes,
            batch=parsl.batch,
            engine_settings=parsl,
            unsupported=tuple(_unsupported(parsl.provider)),
        )

    def render(self, output: ClusterOutput, runners: Sequence[Runner]) -> None:
        rendering.render(output, runners)

    def extract(self, store: ObjectStore, cluster: Cluster) -> Iterable[Subject]:
        return extraction.extract(store, cluster)

    def members(self, path: str, text: str) -> Iterable[str]:
        return _EXECUTOR.findall(text) if path.endswith(".py") else ()


ENGINE = Parsl()


def _unsupported(provider: Provider) -> Iterator[tuple[tuple[str, ...], str, str]]:
    if provider != "kubernetes":
        yield ("image",), f"Parsl's {provider} provider runs no image", "remove it"
    else:
        yield ("parsl", "launcher"), "Parsl's kubernetes provider takes no launcher", "remove it"
    if provider in ("local", "kubernetes"):
        yield ("parsl", "gpu_type"), f"Parsl's {provider} provider cannot ask for a type of GPU", "remove it"
    if provider == "pbspro":
        hint = "remove it, and name your site's resource in parsl.provider_args.select_options"
        yield ("disk_size",), "PBS has no standard resource for disk space", hint
    for key in ("within", "spread", *(() if provider == "slurm" else ("dc", "zone", "rack", "host"))):
        yield ("location", key), f"Parsl's {provider} provider cannot express {key}", "remove it"
