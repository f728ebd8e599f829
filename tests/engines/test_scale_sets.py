"""A scale set's name, address, versions and delivery, on either side of what the chart and GitHub take."""

import pytest

from tests.engines.defs import CLAIM, DEF, LIMITED, SIZE, define, fleet, main, pod, runner_pod
from tests.support.sandbox import ARM, CLUSTERS, H100, POOLS

NOVOLUME, DIND = "container_mode: kubernetes-novolume", "container_mode: dind"
VOLUME = f"container_mode: kubernetes\n{CLAIM}"
GITHUBS = "ghcr.io/actions/actions-runner"
VAULT = "{type: azure_key_vault, azureKeyVault: {url: 'https://v', clientId: a, tenantId: b, certificatePath: /c}}"
ROLE_RULES = "containerMode: {kubernetesModeAdditionalRoleRules: [{verbs: [get]}]}"
AS_ROOT = 'env: {RUNNER_ALLOW_RUNASROOT: "1"}'


def on_chart(root, version, *keys):
    return fleet(root, SIZE, *keys).replace(CLUSTERS, "0.14.2", version)


@pytest.mark.parametrize(
    ("values", "last_without", "first"),
    [
        ("listenerTemplate: {spec: {containers: [{name: listener}]}}", "0.5.0", "0.6.0"),
        ("listenerMetrics: {gauges: {gha_idle_runners: {labels: [name]}}}", "0.10.1", "0.11.0"),
        ("resourceMeta: {autoscalingRunnerSet: {labels: {a: b}}}", "0.10.1", "0.11.0"),
        (f"keyVault: {VAULT}", "0.11.0", "0.12.0"),
        (ROLE_RULES, "0.13.0", "0.13.1"),
    ],
)
def test_a_value_needs_the_first_chart_whose_templates_read_it(tmp_path, values, last_without, first):
    keys = f"values: {{{values}}}", NOVOLUME if values == ROLE_RULES else "container_mode: none"
    assert f"which came with {first};" in on_chart(tmp_path, last_without, *keys).advice("chart-ignores")
    assert on_chart(tmp_path, first, *keys).rules() == (["invalid-value"] if VAULT in values else [])


def test_a_release_in_another_namespace_needs_a_chart_that_can_override_it(tmp_path):
    advice = on_chart(tmp_path, "0.10.1", "release_namespace: other").advice("chart-ignores")
    assert "namespaceOverride, which came with 0.11.0;" in advice
    assert on_chart(tmp_path, "0.11.0", "release_namespace: other").findings() == []


def test_a_value_that_the_chart_has_moved_needs_the_last_chart_that_read_it(tmp_path):
    values = "values: {containerMode: {kubernetesModeServiceAccount: {annotations: {a: b}}}}"
    keys = values, VOLUME, "job_pod: false"
    assert on_chart(tmp_path, "0.10.1", *keys).findings() == []
    advice = on_chart(tmp_path, "0.11.0", *keys).advice("chart-ignores")
    assert "drops kubernetesModeServiceAccount, which was removed after 0.10.1" in advice


@pytest.mark.parametrize(
    ("mode", "version", "rules"),
    [
        (NOVOLUME, "2.328.9", ["first-job-fails"]),
        (NOVOLUME, "2.329.0", ["outdated-runner"]),
        (NOVOLUME, "2.331.1", []),
        (DIND, "2.328.9", ["outdated-runner"]),
    ],
)
def test_an_image_lacks_the_hook_or_is_only_outdated(tmp_path, mode, version, rules):
    assert fleet(tmp_path, SIZE, mode, runner_pod(main(f"image: '{GITHUBS}:{version}'"))).rules() == rules


@pytest.mark.parametrize(
    ("mode", "length", "hints"),
    [
        (NOVOLUME, 39, []),
        (NOVOLUME, 40, ["shorten the name by 1"]),
        (DIND, 42, []),
        (DIND, 43, ["shorten the name by 1"]),
        (DIND, 45, ["shorten the name by 3"]),
    ],
)
def test_a_name_is_risky_from_40_characters_with_a_hook_and_from_43_without(tmp_path, mode, length, hints):
    found = fleet(tmp_path, SIZE, mode, f"scale_set_name: {'a' * length}").findings()
    assert [(one.rule, one.hint) for one in found] == [("risky-name", hint) for hint in hints]


@pytest.mark.parametrize(("name", "keys"), [("a._b", []), ("r", ["scale_set_name: a._b"])])
def test_a_name_that_no_object_can_have_is_marked_where_it_is_written(tmp_path, name, keys):
    project = fleet(tmp_path, SIZE, *keys).replace(DEF, "name: r\n", f"name: {name}\n")
    assert {project.marked(one) for one in project.findings() if one.is_error} == {"a._b"}


@pytest.mark.parametrize(
    ("path", "meant"),
    [
        ("acme/site", None),
        ("enterprises/acme", None),
        ("orgs/acme", "acme"),
        ("organizations/acme", "acme"),
        ("acme/site.git", "acme/site"),
    ],
)
def test_the_address_of_a_web_page_or_a_clone_is_corrected(tmp_path, path, meant):
    found = fleet(tmp_path, SIZE, f"github_config_url: https://github.com/{path}").findings()
    assert [one.hint for one in found] == ([f"write https://github.com/{meant}"] if meant else [])


@pytest.mark.parametrize(
    ("settings", "needs_a_registry"),
    [
        ("delivery: helmfile", False),
        ("delivery: argocd", True),
        ("delivery: flux", True),
        ("delivery: flux, flux: {source: {kind: HelmRepository, name: own}}", False),
    ],
)
def test_a_chart_in_a_folder_suits_only_a_tool_that_fleetgen_gives_no_address(tmp_path, settings, needs_a_registry):
    found = fleet(tmp_path, SIZE, cluster=f"arc: {{chart: ./chart, {settings}}}").findings()
    assert ["OCI address" in one.message for one in found[:1]] == [True] * needs_a_registry


@pytest.mark.parametrize(
    ("delivery", "more", "rules"),
    [
        ("helmfile", "", []),
        ("argocd", "", ["duplicate-name"]),
        ("flux", "", ["duplicate-name"]),
        ("argocd", "release_fields: {metadata: {name: second}}", []),
    ],
)
def test_a_release_name_may_repeat_only_where_its_object_is_another(tmp_path, delivery, more, rules):
    project = fleet(tmp_path, SIZE, cluster=f"arc: {{delivery: {delivery}}}")
    assert define(project, "s", SIZE, "release_name: arc-r", "namespace: other", more).rules() == rules


def test_two_releases_of_one_name_are_each_judged_by_their_own_def(tmp_path):
    project = define(fleet(tmp_path, SIZE, "namespace: z"), "s", "vcpu: 500", "release_name: arc-r", "namespace: a")
    assert project.finding("does-not-fit").origin.file == "defs/ci/s.yaml"


@pytest.mark.parametrize(("cap", "rules"), [(1, ["invalid-value"]), (0, [])])
def test_a_release_may_be_switched_off_once_it_is_drained(tmp_path, cap, rules):
    project = fleet(tmp_path, SIZE, "release_fields: {installed: false}")
    assert project.replace(DEF, "max_runners: 1", f"max_runners: {cap}").rules() == rules


def with_a_release(project, fields):
    """Of the site's own, after those of the defs."""
    rendered = project.files("main")["helmfile.yaml"]
    return project.write("templates/arc/helmfile.yaml.j2", f"{rendered}  - {{name: own, chart: own, {fields}}}\n")


FAULTY = "githubConfigSecret: a, controllerServiceAccount: {name: a, namespace: b}, minRunners: 2, maxRunners: 1"
TEMPLATE = f"template: {{spec: {{{main(f'image: {GITHUBS}, command: [/home/runner/run.sh]')}}}}}"
SCALE_SET = f"values: [{{githubConfigUrl: 'https://github.com/a', {FAULTY}, {TEMPLATE}}}]"


@pytest.mark.parametrize(
    ("fields", "messages"),
    [
        (SCALE_SET, ["minRunners (2) is above maxRunners (1)"]),
        (f"{SCALE_SET}, installed: false", []),
        (f"values: [{{{FAULTY}}}]", []),
    ],
)
def test_a_sites_own_release_is_judged_if_it_installs_a_scale_set(tmp_path, fields, messages):
    assert [one.message for one in with_a_release(fleet(tmp_path, SIZE), fields).findings()] == messages


@pytest.mark.parametrize(
    ("values", "rules"),
    [
        ("[secret.yaml]", ["does-not-fit", "not-checked"]),
        (
            "[values/r.yaml, secret.yaml, {minRunners: 2}]",
            ["does-not-fit", "invalid-output", "min-above-max", "not-checked"],
        ),
    ],
)
def test_values_that_cannot_be_read_leave_those_that_can_to_be_judged(tmp_path, values, rules):
    release = f"{{name: arc-r, namespace: arc-runners, chart: c, version: 0.14.2, values: {values}}}"
    project = fleet(tmp_path, "vcpu: 500").write("templates/arc/helmfile.yaml.j2", f"releases: [{release}]")
    assert sorted(set(project.rules())) == rules


def test_a_helmfile_has_to_install_each_def(tmp_path):
    project = fleet(tmp_path, SIZE).write("templates/arc/helmfile.yaml.j2", "releases: []")
    assert "it lacks the release arc-r" in project.finding("invalid-output").message


@pytest.mark.parametrize(
    ("keys", "delivery", "is_refused"),
    [("bare: true", "helmfile", False), ("bare: true", "argocd", True), ("bare: false", "helmfile", True)],
)
def test_only_a_bare_def_under_a_live_helm_may_leave_out_the_controller(tmp_path, keys, delivery, is_refused):
    values = "values: {controllerServiceAccount: {$patch: delete}}"
    found = fleet(tmp_path, SIZE, keys, values, cluster=f"arc: {{delivery: {delivery}}}").findings()
    assert ["controllerServiceAccount" in one.message for one in found] == [True] * is_refused


def test_the_chart_garbles_the_name_of_a_proxys_secret_too(tmp_path):
    project = fleet(tmp_path, SIZE, "values: {proxy: {http: {url: 'http://proxy', credentialSecretRef: '1e3'}}}")
    assert project.marked(project.finding("chart-ignores")) == "'1e3'"


def test_a_collision_is_marked_at_the_line_that_set_the_group(project):
    project.replace(CLUSTERS, "[pools, gpu]", "[pools, cpu]").append(ARM, "runner_group: same")
    assert project.marked(project.finding("scale-set-collision")) == "same"


def test_a_collision_points_to_the_other_clusters_group_too(project):
    found = project.replace(CLUSTERS, "runner_group: west", "runner_group: East").finding("scale-set-collision")
    assert [(project.marked(one), one.message) for one in found.related] == [("east", "in east")]
    assert project.marked(found) == "East"


def test_a_collision_of_a_def_that_names_itself_is_not_fixed_by_a_prefix(project):
    project.replace(CLUSTERS, "runner_group: west", "runner_group: east").append(H100, "scale_set_name: ours")
    assert project.finding("scale-set-collision").hint.endswith("its own runner_group or scale_set_name")


def user(number):
    return main(f"securityContext: {{runAsUser: {number}}}")


NO_GROUP = "initContainers: [{name: dind, args: [--debug]}]"


@pytest.mark.parametrize(
    ("keys", "rules"),
    [
        ([VOLUME, "bare: true", "job_pod: false", AS_ROOT, pod(user(0))], []),
        ([VOLUME, "bare: true", "job_pod: false", pod(user(1))], ["first-job-may-fail"]),
        ([DIND, AS_ROOT, pod(f"{user(0)}, {NO_GROUP}")], []),
        ([DIND, pod(f"{user(1)}, {NO_GROUP}")], ["first-job-may-fail"]),
        ([DIND, pod("initContainers: [{name: dind, securityContext: {runAsNonRoot: true}}]")], ["first-job-fails"]),
        (["os: windows", "image: own", "command: [/opt/run.sh, --once]"], ["first-job-fails"]),
        (["os: windows", "image: own", "command: [bash.exe, /opt/run.sh]"], []),
    ],
)
def test_the_user_and_the_command_decide_whether_the_first_job_runs(tmp_path, keys, rules):
    assert fleet(tmp_path, SIZE, *keys).rules() == rules


def test_a_container_above_both_default_limits_is_one_finding(tmp_path):
    assert fleet(tmp_path, SIZE, NOVOLUME, "limits: none", cluster=LIMITED).rules() == ["invalid-value"]


def test_a_bound_job_pod_is_kept_to_its_type_where_its_fleet_has_others(project):
    project.append(ARM, f"{VOLUME}\nallow: {{unreserved-job-pod: each has its node}}")
    alone = project.values("east", "arm")["template"]["spec"]["nodeSelector"]
    project.replace(POOLS, "node_disk_size: 100}", "node_disk_size: 100}, {type: t4g.large}")
    among_others = project.values("east", "arm")["template"]["spec"]["nodeSelector"]
    assert (alone, among_others) == ({"node-fleet": "t4g"}, alone | {"node.kubernetes.io/instance-type": "t4g.2xlarge"})


@pytest.mark.parametrize(("vcpu", "small"), [(2, []), (20, ["m7i.4xlarge"])])
def test_a_runner_pod_may_land_where_its_job_has_no_room(tmp_path, vcpu, small):
    project = fleet(tmp_path, f"vcpu: {vcpu}\nmemory: 4Gi", VOLUME).replace(CLUSTERS, "windows", "linux")
    landings = [one.message for one in project.findings() if "may land" in one.message]
    assert landings == [f"the runner pod may land on {name}, where its job pod has no room" for name in small]


@pytest.mark.parametrize(("port", "rules"), [(80, ["first-job-fails"]), (81, [])])
def test_a_bound_job_pod_cannot_have_the_runners_host_port(tmp_path, port, rules):
    job = pod(main(f"ports: [{{containerPort: 80, hostPort: {port}}}]", "$job"))
    runner = runner_pod(main("ports: [{containerPort: 80, hostPort: 80}]"))
    assert fleet(tmp_path, SIZE, VOLUME, "allow: {unreserved-job-pod: alone}", job, runner).rules() == rules


@pytest.mark.parametrize(
    ("metadata", "says"),
    [
        ("name: other, namespace: arc-runners", "which is not in arc-runners: it is rendered as other"),
        ("name: NAME, namespace: other", "which is not in arc-runners, but in other"),
    ],
)
def test_a_job_pods_config_map_that_a_template_moved_is_found(tmp_path, metadata, says):
    project = fleet(tmp_path, SIZE, NOVOLUME)
    [volume] = project.values("main", "r")["template"]["spec"]["volumes"]
    metadata = metadata.replace("NAME", volume["configMap"]["name"])
    text = f"apiVersion: v1\nkind: ConfigMap\nmetadata: {{{metadata}}}\ndata: {{job-pod.yaml: 'spec: {{}}'}}\n"
    [found] = project.write("templates/config-map.yaml.j2", text).findings()
    assert found.message.endswith(says)


@pytest.mark.parametrize("names", ["first runner last", "runner last"])
def test_a_bare_pod_keeps_the_order_of_its_containers(tmp_path, names):
    containers = ", ".join(f"{{name: {name}, image: own}}" for name in names.split())
    spec = fleet(tmp_path, SIZE, "bare: true", pod(f"containers: [{containers}]")).values("main", "r")["template"]
    assert [one["name"] for one in spec["spec"]["containers"]] == names.split()


def test_a_defs_pod_block_beats_its_own_command(tmp_path):
    project = fleet(tmp_path, SIZE, "command: [key]", pod(main("command: [block]")))
    assert project.values("main", "r")["template"]["spec"]["containers"][0]["command"] == ["block"]


def test_the_floor_of_a_scale_set_is_spare_and_its_listener_is_one_pod(tmp_path):
    project = fleet(tmp_path, SIZE, "values: {listenerTemplate: {spec: {containers: [{name: listener}]}}}")
    workloads = {one.name: one.workload for one in project.build().deployments["main"].placements}
    listener = workloads["the listener of r"]
    assert (workloads["r"].floor_is_spare, listener.floor.value, listener.cap.value) == (True, 1, 1)


@pytest.mark.parametrize("name", ["RUNNER_WAIT_FOR_DOCKER_IN_SECONDS", "DOCKER_HOST"])
def test_a_defs_variable_replaces_the_templates(project, name):
    project.append(ARM, f"container_mode: dind\nenv: {{{name}: '300'}}")
    env = project.values("east", "arm")["template"]["spec"]["containers"][0]["env"]
    assert ([one["value"] for one in env if one["name"] == name], len(env)) == (["300"], 2)
