"""A site's template may change anything but what the rules have checked: requests, caps and nodes."""

import ast
from collections.abc import Iterator, Sequence
from typing import Any

from fleetgen.model.marks import TYPE_LABEL, NodeMarks
from fleetgen.model.resources import amount_text, noun, pod_requests
from fleetgen.project.engines import Pod
from fleetgen.project.pool import Pool
from fleetgen.project.runner import Runner
from fleetgen.schemas.explain import Violation

_HINT = "leave that to the def: set sizes and caps there, and add containers with pod"


def _differs(what: str, rendered: object, checked: object) -> Iterator[Violation]:
    if rendered != checked or type(rendered) is not type(checked):
        shown = ["absent" if value is None else value for value in (rendered, checked)]
        yield Violation((), f"{what} is {shown[0]} in what it renders, but was checked as {shown[1]}", _HINT)


def same_pod(template: dict[str, Any], pod: Pod, nodes: NodeMarks | None = None) -> Iterator[Violation]:
    spec = template.get("spec", {})
    if pod.main not in (container["name"] for container in spec.get("containers", ())):
        yield Violation((), f"the pod has no container called {pod.main}", "keep that name: it is looked for")
        return
    rendered, checked = pod_requests(spec, pod.defaults), pod_requests(pod.spec, pod.defaults)
    for name in {**rendered, **checked}:
        yield from _differs(
            f"the pod's {noun(name)}", amount_text(name, rendered[name]), amount_text(name, checked[name])
        )
    for mismatch in nodes.mismatches(spec) if nodes else ():
        yield Violation((), f"the rendered pod cannot run on its pool: {mismatch.reason}", "render pod.placement")


def same_job_pod(template: dict[str, Any], pod: Pod, mode: str, nodes: NodeMarks | None) -> Iterator[Violation]:
    yield from same_pod(template, pod, nodes)
    spec = template.get("spec", {}) if mode == "kubernetes-novolume" else {}
    if "initContainers" in spec:
        yield Violation((), "initContainers would replace the hook's fs-init", "use a sidecar under containers")
    if "fsGroup" not in spec.get("securityContext", ["fsGroup"]):
        yield Violation((), "securityContext would replace the hook's, and drop its fsGroup", "add fsGroup: 1001")


def same_scale_set(values: dict[str, Any], runner: Runner, nodes: NodeMarks | None) -> Iterator[Violation]:
    assert runner.scale_set
    yield from _differs("maxRunners", values.get("maxRunners"), runner.caps.cap)
    yield from _differs("minRunners", values.get("minRunners", 0), runner.caps.floor)
    yield from _differs("runnerScaleSetName", values.get("runnerScaleSetName"), runner.scale_set.name)
    mode = runner.scale_set.mode if runner.scale_set.job_pod else None
    yield from _differs("containerMode.type", values.get("containerMode", {}).get("type"), mode)
    yield from same_pod(values["template"], runner.scale_set.runner_pod, nodes)


def same_releases(helmfile: list[Any], runners: Sequence[Runner]) -> Iterator[Violation]:
    lists = (document.get("releases") for document in helmfile if isinstance(document, dict))
    releases = (release for listed in lists if isinstance(listed, list) for release in listed)
    names = {str(release.get("name")) for release in releases if isinstance(release, dict)}
    if lost := [r.scale_set.release for r in runners if r.scale_set and r.scale_set.release not in names]:
        yield Violation((), f"it lacks the release {lost[0]}", "render each of releases, under its name")


def same_pool(node_pool: dict[str, Any], pool: Pool) -> Iterator[Violation]:
    types = NodeMarks.of(node_pool).labels.get(TYPE_LABEL, ())
    yield from _differs("the instance type", ", ".join(types) or None, pool.instance_type)


def same_group(group: dict[str, Any], runner: Runner, nodes: NodeMarks | None) -> Iterator[Violation]:
    assert runner.pod
    yield from _differs("maxReplicas", group.get("maxReplicas"), runner.caps.cap)
    yield from _differs("minReplicas", group.get("minReplicas", 0), runner.caps.floor)
    yield from _differs("numOfHosts", group.get("numOfHosts", 1), runner.hosts)
    yield from same_pod(group["template"], runner.pod, nodes)


def same_executors(module: ast.Module, runners: Sequence[Runner]) -> Iterator[Violation]:
    def literal(node: ast.AST, name: str) -> list[Any]:
        found = (inner.value for inner in ast.walk(node) if isinstance(inner, ast.keyword) and inner.arg == name)
        return [value.value for value in found if isinstance(value, ast.Constant)]

    calls = (node for node in ast.walk(module) if isinstance(node, ast.Call))
    executors = {labels[0]: call for call in calls if len(labels := literal(call, "label")) == 1}
    for runner in runners:
        caps = literal(executors[runner.name], "max_blocks") if runner.name in executors else []
        yield from _differs(f"max_blocks of {runner.name}", caps[0] if caps else None, runner.caps.cap)
