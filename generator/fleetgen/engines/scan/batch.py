"""The scan of a runner on Slurm or PBS: a batch script that holds one whole node, with the scanner inside it."""

import math
import re
from collections.abc import Iterator

from fleetgen.engines.pinning import runtime_files
from fleetgen.engines.scan.settings import ScanSettings, named_hosts
from fleetgen.model.batch import BatchSettings
from fleetgen.model.finding import Finding
from fleetgen.model.regex import regex
from fleetgen.project.runner import Runner
from fleetgen.render.output import ClusterOutput
from fleetgen.rules.registry import WARNING, finding, rule

# The user's directives go into the script, except those that size a block, which would add to the scan's own size.
_SLURM_SIZE = regex(r"(?<!\S)(?:--(?:gpus(?:-per-\w+)?|gres|nodelist)(?:=|\s+)|-[Gw]\s*)\S+")
_PBS_SIZE = regex(r"(?<=[\sl,])(?:place|walltime)=[^\s,]*,?")
_GRES = regex(r"--gres(?:=|\s+)(\S+)")


def render(output: ClusterOutput, runner: Runner, scan: ScanSettings, batch: BatchSettings) -> None:
    setup = "\n".join(filter(None, [batch.setup, scan.block.get("setup")]))
    chosen = list(runner.location.names.get("host", ()))
    hosts = named_hosts(output.cluster, runner, scan) or chosen
    slurm = batch.scheduler == "slurm"
    directives = _slurm(runner, scan, batch, hosts if chosen else []) if slurm else _pbs(runner, scan, batch)
    variables = output.views.of_runner(runner) | {
        "scan": {
            "name": scan.name,
            "scheduler": batch.scheduler,
            "directives": list(directives),
            "select": None if slurm else _select(runner, scan, batch),
            "hosts": hosts,
            "setup": setup,
            "flags": scan.flags,
        },
        "files": runtime_files("linkscan/*.py"),
    }
    text = output.templates.render("diagnostics/batch.sh.j2", variables)
    # sbatch needs #! on the first line
    output.add(f"diagnostics/{runner.name}.sh", runner.owner, text, with_marker=False)


def _own_directives(batch: BatchSettings) -> list[str]:
    lines = (line.removeprefix(batch.prefix) for line in batch.directives.split("\n") if line.startswith(batch.prefix))
    return [line.replace("\t", " ").strip() for line in lines]


def _minutes(scan: ScanSettings, batch: BatchSettings) -> int:
    """The default deadline may be more than the queue allows, so it is cut to the runner's own walltime."""
    deadline = scan.block.entries()["deadline"]
    seconds = deadline.value if deadline.origin else min(deadline.value, batch.walltime or math.inf)
    return math.ceil(seconds / 60)


def _slurm(runner: Runner, scan: ScanSettings, batch: BatchSettings, only_on: list[str]) -> Iterator[str]:
    own = _own_directives(batch)
    yield from (rest for line in own if (rest := _SLURM_SIZE.sub("", line).strip()).startswith("-"))
    given = batch.gres or ["", *_GRES.findall(" ".join(own))][-1].strip("\"'")
    gres = [one for one in given.split(",") if one and not re.match("(gres[:/])?gpu(:|$)", one)]
    if not scan.machine.tpu:
        gres.append(":".join(filter(None, ["gpu", batch.gpu_type, str(scan.machine.accelerators)])))
    options = {
        "job-name": scan.name,
        "output": f"{scan.name}-%j.log",
        "partition": batch.queue,
        "account": batch.account,
        "qos": batch.qos,
        "clusters": batch.clusters,
        "constraint": batch.constraint,
        "nodelist": only_on and only_on[0],
        "time": _minutes(scan, batch),
        "nodes": 1,
        "ntasks": 1,
        "gres": ",".join(gres),
        "mem": runner.size.memory and "0",  # all of it, except at a site that refuses --mem
    }
    yield from (f"--{name}={value}" for name, value in options.items() if value)
    yield "--exclusive"


def _select(runner: Runner, scan: ScanSettings, batch: BatchSettings) -> str:
    size = runner.size
    chunk = [f"ncpus={size.vcpu.whole if size.vcpu else 1}"]
    chunk += [] if scan.machine.tpu else [f"ngpus={scan.machine.accelerators}"]
    chunk += [one for one in batch.select_options.split(":") if one and not one.startswith(("ngpus=", "host="))]
    return ":".join(["select=1", *chunk])


def _pbs(runner: Runner, scan: ScanSettings, batch: BatchSettings) -> Iterator[str]:
    for line in _own_directives(batch):
        if rest := re.sub(r",(?!\S)|(?<!\S)-l\s*(?=-|$)", "", _PBS_SIZE.sub("", line)).strip():
            yield rest
    hours, minutes = divmod(_minutes(scan, batch), 60)
    options = {"N": scan.name, "q": batch.queue, "A": batch.account, "j": "oe"}
    yield from (f"-{name} {value}" for name, value in options.items() if value)
    resources = _select(runner, scan, batch), "place=excl", f"walltime={hours:02}:{minutes:02}:00"
    yield from (f"-l {one}" for one in resources)


@rule("scan-not-scheduled", WARNING, on=Runner)
def scan_not_scheduled(runner: Runner) -> Iterator[Finding]:
    """A link scan on Slurm or PBS has a `schedule`, which only Kubernetes acts on.

    Submit the scan's batch script from cron, and keep the key only in the defs that run on Kubernetes.
    """
    if runner.values.batch and runner.source.child("link_scan", "schedule"):
        yield finding(
            "the scan is a batch script, and nothing submits it on this schedule",
            at=runner.at("link_scan", "schedule"),
            hint=f"set schedule only in defs on Kubernetes, and submit diagnostics/{runner.name}.sh from cron",
        )
