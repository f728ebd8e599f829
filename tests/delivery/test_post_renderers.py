"""Flux's post-renderers are applied before a scale set is judged."""

from textwrap import dedent

import pytest

from tests.support.foreign import TOKEN, VALUES, faults, flux_release, linted, under
from tests.support.sandbox import ARM, CLUSTERS

pytestmark = pytest.mark.usefixtures("repository")
POD = "/spec/template/spec"
DIND = "containerMode: {type: dind}\n"
POOL = """\
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: ci}
spec:
  template:
    metadata: {labels: {pool: ci}}
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: ci}
      requirements: [{key: node.kubernetes.io/instance-type, operator: In, values: [m7i.2xlarge]}]
      taints: [{key: ci, effect: NoSchedule}]
"""
ON_THE_POOL = """\
template:
  spec:
    nodeSelector: {pool: ci}
    containers:
      - name: runner
        image: ghcr.io/actions/actions-runner
        command: [/home/runner/run.sh]
        resources: {requests: {cpu: 1, memory: 1Gi}}
"""
TOLERATING = f"- {{op: add, path: {POD}/tolerations, value: [{{key: ci, operator: Exists}}]}}"


def renderer(*lines, target="{kind: AutoscalingRunnerSet}"):
    head = f"postRenderers:\n  - kustomize:\n      patches:\n        - target: {target}\n          patch: |\n"
    return head + "".join(f"            {line}\n" for line in lines)


def files(values, post_renderers, **more):
    return {"release.yaml": flux_release(under("values:", VALUES + values) + post_renderers, **more), "pool.yaml": POOL}


def test_a_patch_decides_whether_the_pod_has_nodes():
    assert faults(files(ON_THE_POOL, renderer(TOLERATING))) == []
    misspelt = faults(files(ON_THE_POOL, renderer(TOLERATING.replace("key: ci", "key: cl"))))
    assert [name.partition("/")[0] for name, _, _ in misspelt] == ["selector-needs-nodes"]


@pytest.mark.parametrize(
    ("values", "operation", "rule"),
    [
        (
            DIND,
            f"{{op: add, path: {POD}/containers/0/resources/requests/cpu, value: 64}}",
            "does-not-fit",
        ),
        (DIND, f"{{op: add, path: {POD}/containers/1/resources, value: {{}}}}", "invalid-value"),
        ("", f"{{op: add, path: {POD}/topologySpreadConstraints/-, value: {{}}}}", "invalid-value"),
        (DIND, f"{{op: add, path: {POD}/initContainers/1/imagePullPolicy, value: always}}", "invalid-value"),
        ("", f"{{op: add, path: {POD}/hostNetwrk, value: true}}", "unknown-key"),
        ("", f"{{op: add, path: {POD}/containers/0/resources, value: {{limits: {{memory: 8GB}}}}}}", "invalid-value"),
        ("", "{op: add, path: /spec/minRunners, value: 9}", "min-above-max"),
        ("", "{op: add, path: /spec/maxRunner, value: 9}", "unknown-key"),
    ],
)
def test_a_mistake_in_a_patch_is_reported_at_its_line(values, operation, rule):
    found = faults(files(ON_THE_POOL + values, renderer(TOLERATING, f"- {operation}")))
    assert [(name.partition("/")[0], line) for name, _, line in found] == [(rule, f"- {operation}")]


def test_a_mistake_in_the_values_keeps_its_line():
    found = faults(files(ON_THE_POOL + 'minRunners: "1"\n', renderer(TOLERATING)))
    assert [line for _, _, line in found] == ['minRunners: "1"']


def test_a_credential_in_a_patch_is_reported_and_not_printed():
    operation = f"- {{op: add, path: {POD}/containers/0/env, value: [{{name: A, value: {TOKEN}}}]}}"
    found = linted(files("", renderer(operation))).findings
    assert [finding.rule for finding in found] == ["plain-credential"]
    assert TOKEN not in repr(found)


def test_a_patch_of_another_object_changes_nothing():
    result = linted(files("", renderer("- {op: add, path: /rules/-, value: {}}", target="{kind: Role}")))
    assert (result.findings, result.installed[0].release.unknown) == ([], [])


@pytest.mark.parametrize(
    ("values", "operation", "version"),
    [
        (DIND, f"{{op: add, path: {POD}/containers/1/resources, value: {{}}}}", "0.11.0"),
        ("", "{op: copy, from: /spec/maxRunners, path: /spec/minRunners}", "0.14.2"),
        ("", "{op: replace, path: /metadata/name, value: other}", "0.14.2"),
        ("listenerTemplate: ${LISTENER}\n", "{op: add, path: /spec/listenerTemplate/spec/a, value: 1}", "0.14.2"),
    ],
)
def test_a_patch_that_cannot_be_followed_is_listed_and_silences_the_fit(values, operation, version):
    result = linted(files(ON_THE_POOL + values, renderer(f"- {operation}"), version=version))
    assert result.findings == []
    assert any("kustomize makes" in finding.message for finding in result.unchecked)


def test_the_older_fields_hold_their_patches_as_data():
    older = """\
        postRenderers:
          - kustomize:
              patchesStrategicMerge:
                - apiVersion: actions.github.com/v1alpha1
                  kind: AutoscalingRunnerSet
                  metadata: {name: build}
                  spec: {minRunners: 1}
              patchesJson6902:
                - target: {kind: AutoscalingRunnerSet}
                  patch: [{op: replace, path: /spec/maxRunners, value: 2}]
        """
    values = linted(files("", dedent(older))).installed[0].values
    assert (values.get("minRunners"), values.get("maxRunners")) == (1, 2)


def test_a_defs_own_post_renderer_is_judged_too(project):
    project.replace(CLUSTERS, "chart_version: 0.14.2}", "chart_version: 0.14.2, delivery: flux}")
    patch = renderer(f"- {{op: add, path: {POD}/hostNetwrk, value: true}}")
    project.append(ARM, under("release_fields:", under("spec:", patch)))
    origin = project.finding("unknown-key").origin
    assert (origin.file, "patch:" in project.read(ARM).split("\n")[origin.line - 1]) == (ARM, True)
    assert project.replace(ARM, "hostNetwrk", "hostIPC").rules() == []
