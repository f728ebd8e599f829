import pytest

from tests.support.sandbox import H100

BARE = "bare: true\ncontainer_mode: none"
RAY = "engine: ray\nray: {image: 'rayproject/ray:2.61.0', head: {node_fleet: control}}"


def two_gpus(project, *lines):
    return project.replace(H100, "gpu: 1", "gpu: 2").replace(H100, "west: 48", "west: 8").append(H100, "\n".join(lines))


def mounting(volume, path="/dev/shm", container="runner"):
    containers = f"[{{name: {container}, volumeMounts: [{{name: v, mountPath: {path}}}]}}]"
    return f"pod: {{spec: {{volumes: [{{name: v, {volume}}}], containers: {containers}}}}}"


@pytest.mark.parametrize(
    ("lines", "marked", "hint"),
    [
        ([BARE], "2", "set shm_size"),
        (["shm_size: none"], "2", "set shm_size"),
        (["shm_size: 32Mi"], "32Mi", "raise it"),
        ([BARE, mounting("emptyDir: {medium: Memory}", "/shm")], "2", "set shm_size"),
        ([BARE, mounting("emptyDir: {medium: Memory, sizeLimit: 64Mi}")], "64Mi", "raise it"),
        ([BARE, mounting("emptyDir: {}")], "emptyDir", "medium: Memory"),
        ([RAY, mounting("emptyDir: {}", container="ray-worker")], "emptyDir", "medium: Memory"),
    ],
)
def test_several_gpus_need_shared_memory(project, lines, marked, hint):
    (finding,) = two_gpus(project, *lines).findings()
    assert (finding.rule, project.marked(finding)) == ("first-job-may-fail", marked)
    assert hint in finding.hint


@pytest.mark.parametrize(
    "lines",
    [
        [],
        [RAY],
        [BARE, "shm_size: 8Gi"],
        [BARE, "pod: {spec: {hostIPC: true}}"],
        [BARE, mounting("emptyDir: {medium: Memory, sizeLimit: 0}", "/dev/shm/")],
        [BARE, mounting("hostPath: {path: /dev/shm}")],
        [BARE, mounting("hostPath: {path: /dev}", "/dev")],
    ],
)
def test_any_way_to_get_shared_memory_will_do(project, lines):
    assert two_gpus(project, *lines).rules() == []


def test_one_gpu_needs_none(project):
    assert project.append(H100, BARE).rules() == []


def test_a_sidecar_with_several_gpus_needs_a_mount_of_its_own(project):
    sidecar = "{name: side, image: side, resources: {limits: {nvidia.com/gpu: 2}}}"
    project.replace(H100, "gpu: 1", "gpu: 0").replace(H100, "west: 48", "west: 8")
    found = project.append(H100, f"pod: {{spec: {{containers: [{sidecar}]}}}}").finding("first-job-may-fail")
    assert found.hint.endswith("in the container side")
