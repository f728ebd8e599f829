"""A runner's CPU affinity in every tool's spelling, and the module that applies it in a pod."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

from fleetgen import runtime
from fleetgen.model.cpuset import CpuMasks
from fleetgen.project.runner import Runner, slug
from fleetgen.render import readback
from fleetgen.render.bundle import ClusterOutput
from fleetgen.render.views import View
from fleetgen.runtime.fleetgen_pin import CPUS_VARIABLE

MOUNT_PATH = "/opt/fleetgen"
_TEMPLATE = "affinity.json.j2"


@cache
def runtime_files(pattern: str) -> dict[str, str]:
    """The source of code that runs on nodes, by file name, for a ConfigMap."""
    return {path.name: path.read_text("utf-8") for path in sorted(Path(runtime.__file__).parent.glob(pattern))}


def pin_view(runner: Runner) -> View | None:
    return {"config_map": _config_map(runner), "mount_path": MOUNT_PATH} if runner.affinity else None


def pin_environment(runner: Runner) -> dict[str, str]:
    return {CPUS_VARIABLE: ":".join(map(str, runner.affinity.cpus))} if runner.affinity else {}


def _config_map(runner: Runner) -> str:
    return f"fleetgen-pin-{slug(runner.module)}"


def render(bundle: ClusterOutput) -> None:
    pinned = [runner for runner in bundle.cluster.runners if runner.affinity]
    for runner in pinned:
        with bundle.attempt():
            _render_spellings(bundle, runner)
    for (module, namespace), runner in _homes(pinned).items():
        with bundle.attempt():
            variables = {
                "name": _config_map(runner),
                "namespace": namespace,
                "labels": bundle.labels(module),
                "files": runtime_files("fleetgen_pin.py"),
                "cluster": bundle.views.cluster(module),
            }
            config_map = bundle.document("config-map.yaml.j2", variables)
            bundle.add_objects(f"manifests/{module}/pin-{namespace}.yaml", runner.owner, config_map)


def _homes(runners: Iterable[Runner]) -> dict[tuple[str, str], Runner]:
    """Each module and namespace with a pod that mounts the module, and one such runner."""
    return {(r.module, engine.namespace): r for r in runners if (engine := r.scale_set or r.ray)}


def _render_spellings(bundle: ClusterOutput, runner: Runner) -> None:
    assert runner.affinity
    sets = runner.affinity.cpus
    masks = str(CpuMasks(sets))
    affinity = {
        "cpus": [str(cpus) for cpus in sets],
        "mask": masks,
        "slurm": f"--cpu-bind=mask_cpu:{masks} --gpu-bind=map_gpu:{','.join(map(str, range(len(sets))))}",
        "monarch_proc_bind": [{"cpus": str(cpus)} for cpus in sets],
    }
    text = bundle.templates.render(_TEMPLATE, bundle.views.of_runner(runner) | {"affinity": affinity})
    readback.json_value(text, bundle.templates.origin(_TEMPLATE))
    bundle.add(f"affinity/{runner.name}.json", runner.owner, text, marked=False)
