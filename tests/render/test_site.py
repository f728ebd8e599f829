"""A site's own templates and outputs."""

import pytest

from fleetgen.render.environment import built_in_templates
from tests.support.sandbox import ARM, H100, SETTINGS

VALUES = "templates/arc/values.yaml.j2"


def extending(project, name, block, body):
    text = f'{{% extends "fleetgen/{name}" %}}\n{{% block {block} %}}\n{body}\n{{% endblock %}}\n'
    return project.write(f"templates/{name}", text.encode())


def output(project, text, path="{{ runner.name }}.yaml", each="runner"):
    project.write(SETTINGS, f'outputs:\n  - template: t.j2\n    each: {each}\n    path: "{path}"\n')
    return project.write("templates/t.j2", text.encode())


def test_a_block_can_be_extended_and_pass_through_still_goes_over_it(project):
    extending(
        project,
        "arc/job-pod.yaml.j2",
        "spec",
        "{{ super() }}\n  priorityClassName: {{ runner.module }}\n  hostIPC: true",
    )
    spec = project.append(ARM, "pod: {spec: {hostPID: true}}").job_pod("east", "arm")["spec"]
    assert (spec["priorityClassName"], spec["hostIPC"], spec["hostPID"]) == ("cpu", True, True)
    assert spec["nodeSelector"] == {"node-fleet": "t4g"}


def test_the_env_block_needs_no_variable_beside_it(project):
    extending(
        project, "arc/job-pod.yaml.j2", "env", "        - {name: BYTES, value: {{ runner.memory_bytes | string }}}"
    )
    assert project.job_pod("east", "arm")["spec"]["containers"][0]["env"] == [
        {"name": "BYTES", "value": str(24 * 2**30)}
    ]


@pytest.mark.parametrize(
    ("name", "block", "body", "says"),
    [
        ("arc/job-pod.yaml.j2", "spec", "{{ super() }}\n  hostIPc: true", "hostIPc"),
        ("arc/job-pod.yaml.j2", "spec", "{{ super() }}\n  runtimeClassName: kata\n  overhead: {cpu: many}", "many"),
        ("arc/job-pod.yaml.j2", "annotations", "    a: false", "must be text"),
        ("arc/values.yaml.j2", "values", "minRunners: 1", "twice"),
        ("arc/values.yaml.j2", "values", "a: [", "not valid YAML"),
        ("karpenter/node-config.yaml.j2", "kubelet", "      a: [", "not valid YAML"),
    ],
)
def test_what_a_template_breaks_is_invalid_output(project, name, block, body, says):
    findings = extending(project, name, block, body).findings()
    assert {finding.rule for finding in findings} == {"invalid-output"}
    assert says in findings[0].message


@pytest.mark.parametrize(
    ("name", "block", "body", "rule", "says"),
    [
        ("arc/job-pod.yaml.j2", "spec", "  hostIPC: true", "no-pool", "taint"),
        (
            "arc/job-pod.yaml.j2",
            "spec",
            "{{ super() }}\n  runtimeClassName: kata\n  overhead: {cpu: 2}",
            "does-not-fit",
            "CPU",
        ),
        ("arc/job-pod.yaml.j2", "spec", "{{ super() }}\n  securityContext: {runAsUser: 1}", "chart-ignores", "fsGroup"),
        ("arc/values.yaml.j2", "spec", "    nodeSelector: {node-fleet: control}", "no-pool", "the runner pod"),
        ("karpenter/node-pool.yaml.j2", "taints", "        - {key: mine, effect: NoSchedule}", "no-pool", "mine"),
    ],
)
def test_what_a_template_renders_is_judged_like_the_rest(project, name, block, body, rule, says):
    findings = extending(project, name, block, body).replace(H100, "west: 48", "west: 8").findings()
    errors = [finding for finding in findings if finding.is_error]
    assert {finding.rule for finding in errors} == {rule}
    assert says in errors[0].message


def test_a_template_may_add_what_fits(project):
    extending(project, "arc/job-pod.yaml.j2", "spec", "{{ super() }}\n  runtimeClassName: kata\n  overhead: {cpu: 1}")
    assert project.findings() == []
    assert project.build().placement("arm", "east").best_offer.demand.total["cpu"] == 7000


def test_a_finding_in_a_template_is_at_the_line_with_the_value(project):
    finding = extending(project, "arc/job-pod.yaml.j2", "spec", "{{ super() }}\n  hostIPc: true").finding(
        "invalid-output"
    )
    assert (project.marked(finding), finding.origin.path) == ("hostIPc", "spec.hostIPc")


def test_one_block_does_not_continue_the_one_before(project):
    extending(project, "arc/values.yaml.j2", "values", "nameOverride: a")
    project.append(VALUES, "{% block spec %}\n{{ super() }}\n    hostname: {{ runner.name }}\n{% endblock %}", 0)
    assert project.values("east", "arm")["template"]["spec"]["hostname"] == "arm"


def test_one_container_mode_can_be_changed_alone(project):
    extending(project, "arc/values/plain.yaml.j2", "container", "        tty: true").append(ARM, "container_mode: none")
    containers = [project.values("east", name)["template"]["spec"]["containers"][0] for name in ("arm", "h100")]
    assert ["tty" in container for container in containers] == [True, False]


@pytest.mark.parametrize(("old", "new"), [("{{ runner.max_runners }}", "99"), ("{{ runner.max_runners }}", '"20"')])
def test_a_replaced_template_cannot_change_a_cap(project, old, new):
    name = "arc/values/common.yaml.j2"
    project.write(f"templates/{name}", built_in_templates()[name].replace(old, new).encode())
    assert ("invalid-output", f"templates/{name}") in {(f.rule, f.origin.file) for f in project.findings()}


@pytest.mark.parametrize("text", ["", "a", "[]", "a: 1", "{apiVersion: a/v1, kind: NodePool, metadata: {name: a}}"])
@pytest.mark.parametrize("name", ["karpenter/node-pool.yaml.j2", "arc/job-pod.yaml.j2", "arc/values.yaml.j2"])
def test_a_replaced_template_has_to_keep_its_documents_shape(project, name, text):
    project.write(f"templates/{name}", text).append(ARM, "pod: {spec: {hostPID: true}}")
    assert ("invalid-output", f"templates/{name}") in {(f.rule, f.origin.file) for f in project.findings()}


def test_a_template_has_the_blocks_of_those_that_it_extends(project):
    text = '{% extends "fleetgen/arc/values/hook.yaml.j2" %}\n{% block values %}\nannotations: {a: b}\n{% endblock %}\n'
    assert project.write("templates/arc/values.yaml.j2", text).values("east", "arm")["annotations"] == {"a": "b"}


def test_a_misspelt_block_is_an_error_in_one_modes_template_too(project):
    found = project.extend("arc/values/hook.yaml.j2", spce="").finding("template-error")
    assert (found.origin[:2], found.hint) == (("templates/arc/values/hook.yaml.j2", 2), 'did you mean "spec"?')


def test_a_block_that_overrides_nothing_is_an_error(project):
    finding = extending(project, "arc/values.yaml.j2", "valeus", "a: 1").finding("template-error")
    assert (finding.origin[:2], finding.hint) == ((VALUES, 2), 'did you mean "values"?')


def test_one_wrong_line_is_one_finding_however_many_runners_it_spoils(project):
    extending(
        project, "arc/job-pod.yaml.j2", "spec", "{{ super() }}\n  runtimeClassName: kata\n  overhead: {cpu: many}"
    )
    assert project.finding("invalid-output").clusters == ("east", "west")


def test_a_replaced_helmfile_has_to_keep_every_release(project):
    assert set(project.write("templates/arc/helmfile.yaml.j2", "releases: []").rules()) == {"invalid-output"}


def test_outputs_for_each_fleet_and_each_cluster(project):
    output(project, "types: {{ fleet.instances | map(attribute='type') | list }}", "{{ fleet.name }}.yaml", "fleet")
    assert project.documents("west", "p5.yaml") == [{"types": ["p5.48xlarge"]}]
    output(project, "{% for r in runners %}{{ r.name }}={{ r.max_runners }} {% endfor %}", "caps.txt", "cluster")
    assert project.files("east")["caps.txt"] == "arm=20 h100=8 "


def test_an_output_that_renders_nothing_gives_no_file(project):
    files = output(project, "{% if runner.gpu %}\na: {{ runner.values }}\n{% endif %}\n").files("east")
    assert (files["h100.yaml"], "arm.yaml" in files) == ("a: null\n", False)


@pytest.mark.parametrize(
    ("path", "rule"),
    [
        *(
            (path, "invalid-value")
            for path in ("../{{ runner.name }}", "/tmp/{{ runner.name }}", "a/../../b", ".fleetgen.json")
        ),
        *(
            (path, "duplicate-name")
            for path in ("same.txt", "values/{{ runner.name }}.yaml", "helmfile.yaml/{{ runner.name }}")
        ),
    ],
)
def test_an_outputs_path_stays_in_its_folder_and_clear_of_others(project, path, rule):
    assert set(output(project, "a: 1", path).rules()) == {rule}


def test_a_sites_manifest_is_checked_where_its_kind_is_known(project):
    text = "apiVersion: v1\nkind: %s\nmetadata: {name: {{ runner.name }}}\ndata: {a: {{ runner.gpu }}}\n"
    assert output(project, text % "Widget", "manifests/x/{{ runner.name }}.yaml").findings() == []
    assert set(output(project, text % "ConfigMap", "manifests/x/{{ runner.name }}.yaml").rules()) == {"invalid-output"}


@pytest.mark.parametrize(
    "text",
    [
        "{{ runner.__class__ }}",
        "{{ cycler.__init__.__globals__ }}",
        "{{ runner | attr('__class__') }}",
        "{{ '{0.__class__}'.format(runner) }}",
        "{{ self._TemplateReference__context }}",
        "{{ runner.env.update(a=1) }}",
        "{{ env }}",
        "{{ range }}",
        "{{ [1] | random }}",
        '{% include "../clusters.yaml" %}',
        '{% include "/etc/hostname" %}',
        '{% include "fleetgen/../__init__.py" %}',
    ],
)
def test_a_template_reaches_only_the_values_that_it_is_given(project, text):
    assert output(project, f"\n{text}", "{{ runner.name }}.txt").finding("template-error").origin[:2] == (
        "templates/t.j2",
        2,
    )


def test_an_expression_inside_a_scalar_gets_a_hint_on_joining_text(project):
    project.write("fleetgen.yaml", "outputs: [{template: a.yaml.j2, path: a.yaml, each: cluster}]\n")
    project.write("templates/a.yaml.j2", "name: ci-{{ cluster.id }}\n")
    (found,) = (one for one in project.build().findings if one.rule == "template-error")
    assert found.hint.startswith("join text inside the expression")


TOKEN = "hf_" + "Qw3rTy8Ui0" * 4


@pytest.mark.parametrize(
    ("name", "block", "body"),
    [
        ("arc/values.yaml.j2", "env", "          - {name: MODELS, value: %s}"),
        ("arc/job-pod.yaml.j2", "env", "        - {name: MODELS, value: %s}"),
        ("karpenter/node-class.yaml.j2", "spec", "{{ super() }}\n  tags: {models: %s}"),
        ("karpenter/node-config.yaml.j2", "kubelet", "      providerID: %s"),
        ("karpenter/user-data.txt.j2", "parts", "--{{ boundary }}\nContent-Type: text/x-shellscript\n\necho %s"),
    ],
)
def test_a_credential_in_any_template_is_refused_as_lint_would_refuse_its_output(project, name, block, body):
    assert extending(project, name, block, body % "harmless").rules() == []
    found = extending(project, name, block, body % TOKEN).findings()
    assert {(finding.rule, finding.origin.file.startswith("templates/")) for finding in found} == {
        ("plain-credential", True)
    }
    assert TOKEN not in repr(found)


@pytest.mark.parametrize(
    "body",
    [
        "      providerID: {{ cluster.id }}",
        '      providerID: {{ cluster["id"] }}',
        '{% include "id.yaml.j2" %}',
        '{% import "id.yaml.j2" as part with context %}\n{{ part | string | safe }}',
    ],
)
def test_clusters_do_not_share_what_a_template_renders_from_the_cluster(project, body):
    project.write("templates/id.yaml.j2", b"      providerID: {{ cluster.id }}\n")
    files = extending(project, "karpenter/node-config.yaml.j2", "kubelet", body).build().files
    for cluster in ("east", "west"):
        assert f"providerID: {cluster}\n" in files[cluster]["manifests/pools/pool-p5-48xlarge.yaml"]


def test_a_wrong_variable_is_found_in_a_pod_that_is_otherwise_like_a_valid_one(project):
    body = '        - {name: {{ "A" if cluster.id == "east" else "A=B" }}, value: a}'
    assert extending(project, "arc/job-pod.yaml.j2", "env", body).finding("invalid-output").clusters == ("west",)


def test_a_fault_among_several_expressions_is_at_its_own_line(project):
    output(project, "a: {{ runner.name }}\nb: {{ runner.name ~ 1 }}\nc: {{ runner.nme }}\nd: {{ runner.name }}\n")
    assert project.finding("template-error").origin.line == 3


def test_joining_takes_each_operand_as_text(project):
    output(project, '{{ (1, 2) ~ "%s" ~ none ~ {"a": 1.0} }}', "{{ runner.name }}.txt")
    assert project.build().files["east"]["arm.txt"] == "(1, 2)%sNone{'a': 1.0}"
