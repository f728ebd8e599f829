"""The jobs of a link scan, in one file with the scanner itself."""

from fleetgen.project.engines import LinkScan
from fleetgen.project.runner import Runner
from fleetgen.render.bundle import ClusterOutput, Document, Overlay
from fleetgen.render.checks.objects import JOB_POD
from fleetgen.render.checks.promises import same_pod
from fleetgen.render.sizes import check_size
from fleetgen.render.targets.affinity import MOUNT_PATH, runtime_files
from fleetgen.render.targets.arc import own_tolerations
from fleetgen.render.views import View, pod_view

_SCANNER = f"{MOUNT_PATH}/linkscan"


def render(bundle: ClusterOutput) -> None:
    for runner in bundle.cluster.runners:
        if scan := runner.link_scan:
            with bundle.attempt():
                bundle.add_objects(f"diagnostics/{runner.name}.yaml", runner.owner, *_documents(bundle, runner, scan))


def _command(runner: Runner, scan: LinkScan) -> list[str]:
    flags: dict[str, object] = {"backend": "gpu", "gpus": runner.machine.accelerators}
    if runner.slice:
        flags = {"backend": "tpu", "topology": runner.slice.topology}
    if runner.hosts > 1:  # the pods of an Indexed Job are <job>-<index>, and a CronJob's jobs get their names late
        flags |= {"hosts": runner.hosts, "leader": f"$(JOB_NAME)-0.{scan.name}"}
    flags |= {key: f"{value:g}" for key, value in scan.options.items()}
    flags |= {"output": "/tmp/link-scan.json", "termination_log": "/dev/termination-log"}
    return ["python3", f"{_SCANNER}/__main__.py", *(f"--{k.replace('_', '-')}={v}" for k, v in flags.items())]


def _documents(bundle: ClusterOutput, runner: Runner, scan: LinkScan) -> list[Document]:
    labels = bundle.labels(runner.module) | {bundle.settings.label("scan"): scan.name}
    variables: View = bundle.views.of_runner(runner) | {
        "labels": labels,
        "name": scan.name,
        "namespace": scan.namespace,
    }
    variables["scan"] = {
        "name": scan.name,
        "image": scan.image,
        "command": _command(runner, scan),
        "mount_path": _SCANNER,
        "deadline": scan.deadline,
        "schedule": scan.schedule,
    }
    documents = [bundle.document("config-map.yaml.j2", variables | {"files": runtime_files("linkscan/*.py")})]
    if runner.hosts > 1 and scan.workload == "job":
        documents.append(bundle.document("diagnostics/service.yaml.j2", variables))
    kind = "job-set" if scan.workload == "jobset" else "cron-job" if scan.schedule else "job"
    for name, host in scan.jobs.items():
        pod = pod_view(scan.pod, labels, runner.env if runner.engine == "none" else {})
        if host:
            pod["placement"]["nodeSelector"] = scan.pod.placement.node_selector | {
                bundle.cluster.location_labels["host"]: host
            }
        template = bundle.document(
            "diagnostics/pod.yaml.j2",
            variables | {"pod": pod},
            schema=JOB_POD,
            overlays=[Overlay(scan.pod.overlays)],
            sources=own_tolerations(runner, ()),
            promise=lambda data: same_pod(data, scan.pod, bundle.marks_for(runner)),
        )
        documents.append(
            bundle.document(
                f"diagnostics/{kind}.yaml.j2", variables | {"name": name, "job": _job(runner, scan, template)}
            )
        )
        if len(documents) == 2:  # jobs are alike, so the first tells how large the file will be
            check_size(len(documents[-1].text) * len(scan.jobs), runner.at("link_scan"), "narrow the def's location")
    return documents


def _job(runner: Runner, scan: LinkScan, template: Document) -> View:
    """A failed pod is the verdict, so none is tried again."""
    indexed = {"completionMode": "Indexed", "completions": runner.hosts, "parallelism": runner.hosts}
    limits = {"backoffLimit": 0, "activeDeadlineSeconds": scan.deadline}
    return (indexed if runner.hosts > 1 else {}) | limits | {"template": template.data}
