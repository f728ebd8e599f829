"""A runner's CPU affinity in every tool's spelling, and the module that applies it in a pod."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

from fleetgen import runtime
from fleetgen.model.cpuset import CpuMasks, CpuSet
from fleetgen.model.machine import AWS_NEURON
from fleetgen.project.runner import Runner, slug
from fleetgen.render import readback
from fleetgen.render.output import ClusterOutput
from fleetgen.render.views import View
from fleetgen.runtime.fleetgen_pin import CPUS_VARIABLE

MOUNT_PATH, MODULE = "/opt/fleetgen", "fleetgen_pin"
NEURON_CORE = "aws.amazon.com/neuroncore"
NO_PIN: View = {"pin": None, "mounts": [], "volumes": []}
_TEMPLATE = "affinity.json.j2"


@cache
def runtime_files(pattern: str) -> dict[str, str]:
    """The source of code that runs on nodes, by file name, for a ConfigMap."""
    return {path.name: path.read_text("utf-8") for path in sorted(Path(runtime.__file__).parent.glob(pattern))}


def pin_view(runner: Runner) -> View:
    """The template variables that mount the pinning module in the pod that does the work."""
    if not runner.affinity:
        return NO_PIN
    return {
        "pin": {"config_map": _config_map(runner), "mount_path": MOUNT_PATH},
        "mounts": [{"name": "fleetgen-pin", "mountPath": MOUNT_PATH, "readOnly": True}],
        "volumes": [{"name": "fleetgen-pin", "configMap": {"name": _config_map(runner)}}],
    }


def assigned_units(runner: Runner) -> int:
    """Ranks and Ray count the cores of a Neuron device, and any other accelerator whole. 0 if that is not known."""
    count, machine = runner.size.accelerators, runner.machine
    if count and machine and machine.accelerators and machine.accelerator_resource == AWS_NEURON:
        return count * (machine.resources[NEURON_CORE] // machine.accelerators)
    return count


def pin_environment(runner: Runner) -> dict[str, str]:
    if not runner.affinity:
        return {}
    repeats = assigned_units(runner) // max(runner.size.accelerators, 1) or 1
    return {CPUS_VARIABLE: ":".join(str(cpus) for cpus in runner.affinity.cpus for _ in range(repeats))}


def _config_map(runner: Runner) -> str:
    return f"fleetgen-pin-{slug(runner.module)}"


def render_config_maps(output: ClusterOutput, namespaced: Iterable[tuple[Runner, str]]) -> None:
    """Renders one for each module and namespace whose pods mount it. `namespaced` pairs runners with namespaces."""
    for (module, namespace), runner in {(r.module, namespace): r for r, namespace in namespaced if r.affinity}.items():
        path = f"manifests/{module}/pin-{namespace}.yaml"
        if path in output.files:  # for a runner of another engine
            continue
        with output.attempt(runner.owner):
            variables = {
                "name": _config_map(runner),
                "namespace": namespace,
                "labels": output.labels(module),
                "files": runtime_files("fleetgen_pin.py"),
                "cluster": output.views.cluster(module),
            }
            output.add_objects(path, output.document("config-map.yaml.j2", variables, runner.owners))


def render_spellings(output: ClusterOutput) -> None:
    for runner in output.cluster.runners:
        if runner.affinity:
            with output.attempt(runner.owner):
                _render_spellings(output, runner, runner.affinity.cpus)


def _render_spellings(output: ClusterOutput, runner: Runner, sets: tuple[CpuSet, ...]) -> None:
    masks = str(CpuMasks(sets))
    affinity = {
        "cpus": [str(cpus) for cpus in sets],
        "mask": masks,
        "slurm": f"--cpu-bind=mask_cpu:{masks} --gpu-bind=map_gpu:{','.join(map(str, range(len(sets))))}",
        "monarch_proc_bind": [{"cpus": str(cpus)} for cpus in sets],
    }
    text = output.templates.render(_TEMPLATE, output.views.of_runner(runner) | {"affinity": affinity})
    readback.json_value(text, output.templates.origin(_TEMPLATE))
    output.add(f"affinity/{runner.name}.json", runner.owner, text, with_marker=False)
