"""The classes of link, from `nvidia-smi topo -m` through a machine def to the scanner."""

import pytest

from tests.support import needs
from tests.support.gpu_links import MESH, bridged, rows, table
from tests.support.sandbox import H100

BOX = "defs/box/box.yaml"


@pytest.mark.parametrize("node", [MESH, bridged(4)], ids=["mesh", "bridges"])
@pytest.mark.parametrize("save", [str, str.expandtabs], ids=["tabs", "spaces"])
def test_a_table_becomes_a_def_whose_scan_keeps_its_classes_apart(project, node, save):
    printed = project.run("machine", "box", "--from-topo", "-", input=save(table(node))).stdout
    project.write(BOX, printed.replace("# fill this in", "1Ti"))

    plan = project.json("scan", "plan", "--instance-type", "box")

    assert {(*one["a"], *one["b"]): one["class"] for one in plan["links"]} == {at: one[0] for at, one in node.items()}
    assert all(len({node[*one["a"], *one["b"]] for one in batch}) == 1 for batch in plan["rounds"])


@pytest.mark.parametrize(("name", "links"), [("dgx-a100", "NV12"), ("p4d.24xlarge", "NV12"), ("one-h100", None)])
def test_pairs_that_are_all_alike_take_one_word(project, name, links):
    found = project.json("machine", "box", "--from-topo", needs.shared(f"data/topo/{name}.txt"))
    assert found["machine"].get("links") == links


def test_the_job_is_given_the_machines_classes(project):
    project.write(BOX, f"machine: {{name: p5.48xlarge, links: {rows(MESH)}}}").append(H100, "link_scan: {image: jax}")
    container = project.documents("west", "diagnostics/h100.yaml")[1]["spec"]["template"]["spec"]["containers"][0]
    assert f"--link-classes={'/'.join(rows(MESH))}" in container["command"]
    assert {"name": "FLEETGEN_SCAN_HOST", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}} in container["env"]


@pytest.mark.parametrize(
    ("gpus", "links", "complaint"),
    [
        (3, "[X NV1, NV1 X]", "a row for each of 3 GPUs"),
        (2, "[X NV1, NV2 X]", "disagree"),
        (2, "[NV1 X, X NV1]", "X in its own column"),
        (2, "[X NV1 SYS, NV1 X SYS]", "needs 2 cells"),
        (2, "12", "a class such as NV12"),
        (2, "NV 12", "a row for each"),
        (2, "' '", "a row for each"),
        (0, "NV12", "2 to 128 GPUs"),
    ],
)
def test_links_that_are_no_table_of_the_machine_are_refused(project, gpus, links, complaint):
    project.write(BOX, f"machine: {{name: box, vcpu: 8, memory: 8Gi, accelerators: {{count: {gpus}}}, links: {links}}}")
    assert complaint in project.finding("invalid-value").message
