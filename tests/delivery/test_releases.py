"""A scale set is judged by the values that Helm ends up with, whatever installs it."""

from pathlib import Path

import pytest

from fleetgen.pipeline.linting import read_files
from tests.support.foreign import flux_release, found_releases
from tests.support.needs import ROOT
from tests.support.sandbox import ARM, CLUSTERS, H100, Sandbox

HELMFILE, ARGO, FLUX = "arc/helmfile.yaml.j2", "arc/argocd-release.yaml.j2", "arc/flux-release.yaml.j2"


def rewrite(project, template, old, new):
    project.write(f"templates/{template}", (ROOT / "templates" / template).read_bytes())
    return project.replace(f"templates/{template}", old, new)


def delivered_by(project, tool):
    return project.replace(CLUSTERS, "0.14.2}", f"0.14.2, delivery: {tool}}}")


@pytest.mark.parametrize(
    "lines",
    [
        "      - {maxRunners: 7}",
        "      - {maxRunners: null}",
        "    set: [{name: maxRunners, value: '7'}]",
        "    setString: [{name: minRunners, value: 0}]",
        "    installed: false",
    ],
)
def test_a_helmfile_that_overrules_the_defs_is_refused_at_its_line(project, lines):
    found = project.extend(HELMFILE, release=lines).findings()
    errors = [one for one in found if one.is_error]
    assert [(one.rule, one.origin.file) for one in errors] == [("invalid-output", f"templates/{HELMFILE}")]


@pytest.mark.parametrize(
    ("fields", "rule", "is_error", "marked"),
    [("{timout: 600}", "unknown-key", False, "timout"), ("{timeout: 10m}", "invalid-value", True, "10m")],
)
def test_a_field_that_helmfile_refuses_is_a_finding_at_its_line(project, fields, rule, is_error, marked):
    found = project.append(ARM, f"release_fields: {fields}").finding(rule)
    assert (found.is_error, project.marked(found)) == (is_error, marked)


def test_a_release_that_is_drained_may_be_uninstalled(project):
    project.extend(HELMFILE, release="    installed: {{ release.name != 'arc-arm' }}")
    assert project.replace(ARM, "max_runners: 20", "max_runners: 0").rules() == []


def test_values_that_cannot_be_seen_are_one_warning_that_defs_can_accept(project):
    found = project.extend(HELMFILE, release="      - ../../common.yaml").finding("not-checked")
    assert project.marked(found) == "../../common.yaml"
    for name in (ARM, H100):
        project.append(name, "allow: {not-checked: It only sets the proxy.}")
    assert project.rules() == []


def test_other_charts_in_the_helmfile_are_left_alone(project):
    other = "releases:\n  - {name: cache, chart: ./cache, values: [cache.yaml], set: [{name: 'a[0]', value: b}]}\n"
    assert rewrite(project, HELMFILE, "releases:\n", other).rules() == []


@pytest.mark.parametrize(
    ("top", "entry"),
    [
        ("templates: {a: {inherit: [{template: b}]}, b: {namespace: arc-runners}}", "inherit: [{template: a}]"),
        ("templates: {a: {namespace: arc-runners, inherit: [{template: a}]}}", "inherit: [{template: a}]"),
        ("namespace: arc-runners", "namespace: other"),
    ],
)
def test_a_namespace_may_come_from_elsewhere_in_the_helmfile(project, top, entry):
    rewrite(project, HELMFILE, "namespace: {{ release.namespace }}", entry)
    assert project.replace(f"templates/{HELMFILE}", "releases:\n", f"{top}\nreleases:\n").rules() == []


@pytest.mark.parametrize(
    ("path", "rules"),
    [
        ("'$repo/out/' ~ cluster.id ~ '/' ~ release.values_file", []),
        ("'$repo/copied.yaml'", ["not-checked"]),
    ],
)
def test_an_application_may_take_its_values_from_a_file(project, path, rules):
    rewrite(
        delivered_by(project, "argocd"), ARGO, "valuesObject: {{ release.values }}", f"valueFiles: [{{{{ {path} }}}}]"
    )
    sources = "  sources:\n  - {repoURL: 'https://example.com/fleet.git', ref: repo}\n  -\n"
    assert project.replace(f"templates/{ARGO}", "  source:\n", sources).rules() == rules
    assert "does-not-fit" in project.replace(ARM, "24Gi", "32Gi").rules()


def test_an_applications_parameters_beat_its_values(project):
    parameters = "parameters: [{name: minRunners, value: '2'}, {name: maxRunners, value: '2'}]\n      releaseName:"
    found = rewrite(delivered_by(project, "argocd"), ARGO, "releaseName:", parameters).findings()
    assert any("the floor is 2" in one.message for one in found)


def test_flux_takes_values_from_a_config_map(project):
    delivered_by(project, "flux").extend(FLUX, spec="  valuesFrom: [{kind: ConfigMap, name: shared}]")
    assert project.rules() == ["not-checked"]
    head = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: shared, namespace: flux-system}\n"
    assert project.output(head + "data: {values.yaml: 'labels: {team: ci}'}").rules() == []
    assert project.output(head + "data: {values.yaml: 'lables: {team: ci}'}").rules() == ["invalid-output"]


@pytest.mark.parametrize(
    ("pod", "reason"),
    [
        ("volumes: [{name: pod-template, configMap: {name: other}}]", "the ConfigMap other, which is not in"),
        (
            "volumes: [{name: pod-template, configMap: {name: arc-job-pod-arm, items: [{key: a, path: a}]}}]",
            "has no ConfigMap with the file job-pod.yaml",
        ),
        (
            "containers: [{name: runner, env: [{name: ACTIONS_RUNNER_CONTAINER_HOOK_TEMPLATE, value: /opt/a.yaml}]}]",
            "no volume is mounted at /opt/a.yaml",
        ),
    ],
)
def test_each_link_from_the_hook_to_its_template_is_followed(project, pod, reason):
    found = project.append(ARM, f"values: {{template: {{spec: {{{pod}}}}}}}").finding("chart-ignores")
    assert reason in found.message
    assert found.origin.file == ARM


def test_a_template_that_renames_the_hooks_config_map_is_one_finding_at_its_line(project):
    found = rewrite(project, "config-map.yaml.j2", "{{ name }}", "{{ name ~ '-v2' }}").finding("chart-ignores")
    assert (found.origin.file, project.marked(found)) == ("templates/config-map.yaml.j2", "name")


def test_a_release_in_another_namespace_is_told_where_its_config_map_is(project):
    found = rewrite(project, HELMFILE, "{{ release.namespace }}", "other").findings()
    assert {one.message.partition("which is ")[2] for one in found} == {"not in other, but in arc-runners"}


@pytest.fixture
def kustomized(tmp_path, monkeypatch):
    """The release of a kustomization whose chart has these fields. Each file of values is named after its cap."""

    def release(fields):
        files = {f"{cap}.yaml": f"maxRunners: {cap}" for cap in (1, 3, 4)}
        files["kustomization.yaml"] = f"namespace: top\nhelmCharts: [{{name: gha-runner-scale-set, {fields}}}]"
        monkeypatch.chdir(Sandbox(tmp_path, files).root)
        [found] = found_releases(read_files([Path("kustomization.yaml")], {}))
        return found

    return release


@pytest.mark.parametrize(
    ("fields", "name", "namespace"),
    [("", "gha-runner-scale-set", "top"), ("releaseName: own, namespace: ci", "own", "ci")],
)
def test_kustomize_falls_back_to_the_charts_name_and_its_own_namespace(kustomized, fields, name, namespace):
    release = kustomized(fields)
    assert (release.name, release.namespace.data) == (name, namespace)


@pytest.mark.parametrize(
    ("fields", "cap"),
    [
        ("valuesFile: 1.yaml", 1),
        ("valuesInline: {maxRunners: 2}, valuesFile: 1.yaml", 2),
        ("additionalValuesFiles: [4.yaml, 3.yaml], valuesInline: {maxRunners: 2}", 3),
    ],
)
def test_kustomize_puts_inline_values_over_the_file_and_further_files_over_both(kustomized, fields, cap):
    assert kustomized(fields).values.get("maxRunners") == cap


@pytest.mark.parametrize(
    ("tool", "fields", "message"),
    [
        ("argocd", "{spec: text}", "spec must be a mapping"),
        ("argocd", "{spec: {sources: text}}", "sources must be a list"),
        ("helmfile", "{values: text}", "values must be a list"),
    ],
)
def test_a_release_field_of_the_wrong_type_is_one_finding(project, tool, fields, message):
    [finding] = delivered_by(project, tool).append(ARM, f"release_fields: {fields}").findings()
    assert message in finding.message


def test_a_sites_own_release_of_the_chart_needs_its_values_too(project):
    release = flux_release("values: {maxRunners: 1}").replace("name: build", "name: build, namespace: ci")
    errors = [finding.message for finding in project.output(release).findings() if finding.is_error]
    assert any("the chart needs githubConfig" in message for message in errors)
