import jsonschema
import pytest

from fleetgen.schemas.library import Library
from tests.support.sandbox import ARM, CLUSTERS, H100, POOLS, SETTINGS


@pytest.mark.parametrize("kind", ["runner", "fleet", "nodepool", "machine", "cluster", "settings", "chartValues"])
def test_the_schemas_are_json_schemas(kind):
    jsonschema.Draft202012Validator.check_schema(Library().bundle(kind))


@pytest.mark.parametrize("text", ["1.30", "no", "0:1", "0x3", "089", "1e3", "2024-01-01"])
def test_text_is_taken_as_typed(project, text):
    pod = project.append(ARM, f"env: {{A: {text} }}").job_pod("east", "arm")
    assert pod["spec"]["containers"][0]["env"] == [{"name": "A", "value": text}]


@pytest.mark.parametrize("text", ["48", '"48"', "48.0", "+48"])
def test_integers(project, text):
    assert project.replace(ARM, "20", text).values("east", "arm")["maxRunners"] == 48


@pytest.mark.parametrize(
    "text", ["010", "yes", "2.7", "-1", "0x10", "1_000", "1,000", "[1]", "''", "1e999", "9999999999"]
)
def test_what_is_not_plainly_a_cap_is_refused(project, text):
    assert project.replace(ARM, "20", text).finding("invalid-value").origin[:2] == (ARM, 6)


@pytest.mark.parametrize(("text", "cap"), [("true", 0), ("Yes", 0), ('"false"', 48), ("off", 48)])
def test_booleans(project, text, cap):
    assert project.append(CLUSTERS, f"pause_runners: {text}", 4).values("west", "h100")["maxRunners"] == cap


@pytest.mark.parametrize("text", ["Block-ID", "BlockIdManagerSelector", "block_id"])
def test_choices_ignore_case_and_separators(project, text):
    built = project.append(ARM, f"engine: Parsl\nselector: {text}").build()
    assert built.placement("arm", "east").workload.workers.selector == "block_id"


def test_pass_through_scalars_follow_kubernetes_own_schema(project):
    project.append(ARM, "pod: {spec: {hostIPC: yes, containers: [{name: $job, env: [{name: A, value: 010}]}]}}")
    spec = project.job_pod("east", "arm")["spec"]
    assert (spec["hostIPC"], spec["containers"][0]["env"][0]["value"]) == (True, "010")


@pytest.mark.parametrize(
    ("file", "old", "new", "rule", "hint"),
    [
        (ARM, "memory", "memroy", "unknown-key", "memory"),
        (ARM, "  memory: 24Gi\n", "", "missing-key", "memory"),
        (ARM, "runner:", "runners:", "unknown-key", "runner"),
        (H100, "max_runners:\n", "maxRunners:\n", "unknown-key", "max_runners"),
        (H100, "default: 8", "defualt: 8", "missing-key", "default"),
        (H100, "west: 48", "wset: 48", "unknown-cluster", "west"),
        (H100, "name: h100", "name: {default: a, west: b}", "invalid-value", "no per-cluster form"),
        (POOLS, "type: p5.48xlarge", "type: p5.48xlarg", "unknown-instance-type", "p5.48xlarge"),
        (POOLS, "name: control", "nmae: control", "unknown-key", "name"),
        (POOLS, "fleets:", "fleets: [", "yaml-syntax", ""),
        (CLUSTERS, "clusters:", "clusters: [", "yaml-syntax", ""),
        (CLUSTERS, "clusters:", "cluster:", "unknown-key", "clusters"),
        (CLUSTERS, "[pools, gpu]", "pools", "invalid-value", "[pools]"),
        (CLUSTERS, "github_config_url", "github_url", "unknown-key", "github_config_url"),
        (CLUSTERS, "  east:", "  default:", "invalid-value", "defaults"),
        (CLUSTERS, "  east:", "  ../east:", "invalid-value", "folder"),
    ],
)
def test_one_slip_gives_one_finding_with_its_fix(project, file, old, new, rule, hint):
    finding = project.replace(file, old, new).finding(rule)
    assert finding.origin.file == file
    assert hint in finding.hint


def test_a_fault_in_a_cap_does_not_hide_one_in_the_size(project):
    project.replace(H100, "west: 48", "wset: 48").replace(H100, "225Gi", "3Ti")
    assert project.rules() == ["does-not-fit", "unknown-cluster"]


@pytest.mark.parametrize(
    "line",
    [
        f"values: {{annotations: {{a: ghp_{'x' * 36}}}}}",
        "values: {proxy: {http: {url: 'http://me:hunter2-hunter2@proxy'}}}",
        "env: {API_TOKEN: hunter2-hunter2}",
        "values: {template: {spec: {containers: [{name: runner, env: [{name: PASSWORD, value: hunter2-hunter2}]}]}}}",
        "values: {githubConfigSecret: {github_token: hunter2-hunter2}}",
    ],
)
def test_a_credential_is_refused_and_not_echoed(project, line):
    result = project.append(ARM, line).run("validate", status=1)
    assert ("cannot be set here" if "githubConfigSecret" in line else "plain-credential") in result.stdout
    assert "hunter2" not in result.stdout
    assert "x" * 10 not in result.stdout


class TestExtraKeys:
    @pytest.fixture(autouse=True)
    def declare(self, project):
        project.write(
            SETTINGS,
            """\
            extra_keys:
              runner:
                warm: {type: integer, minimum: 0}
                build: {type: string}
                size: {anyOf: [{type: integer, minimum: 5}, {type: string}]}
                max_*: true
                owner.team: {type: string}
              fleet:
                cost: {type: number}
              cluster:
                arc-runners.burst: {type: integer}
            outputs: [{template: t.yaml.j2, each: runner, path: "{{ runner.name }}.yaml"}]
            """,
        )
        project.write("templates/t.yaml.j2", "r: {{ runner.extra }}\nf: {{ fleet.extra }}\nc: {{ cluster.extra }}\n")

    def test_they_are_typed_by_their_schema_and_may_differ_by_cluster(self, project):
        project.append(H100, "warm: {default: '1', west: 2}\nbuild: 1.30\nmax_age: [1, x]\nowner: {team: 007}")
        project.append(POOLS, "cost: 1.50", 4).append(CLUSTERS, "gpu: {burst: '3'}", 4)
        assert project.documents("west", "h100.yaml")[0] == {
            "r": {"warm": 2, "build": "1.30", "max_age": [1, "x"], "owner": {"team": "007"}},
            "f": {"cost": 1.5},
            "c": {"arc-runners": {"burst": 3}},
        }

    def test_their_schema_holds_for_every_clusters_value(self, project):
        finding = project.append(H100, "warm: {default: 1, west: -2}").finding("invalid-value")
        assert project.marked(finding) == "-2"

    def test_a_failed_alternative_is_explained_by_the_nearest(self, project):
        assert "minimum of 5" in project.append(H100, "size: 3").finding("invalid-value").message

    def test_a_built_in_key_beats_a_pattern(self, project):
        assert project.replace(ARM, "20", "many").rules() == ["invalid-value"]

    def test_a_slip_in_one_is_corrected_too(self, project):
        assert '"team"' in project.append(H100, "owner: {taem: x}").finding("unknown-key").hint

    @pytest.mark.parametrize("schema", ["{type: integr}", "{$ref: 'file:///nowhere.json'}"])
    def test_a_schema_that_is_wrong_or_leads_elsewhere_is_refused(self, project, schema):
        finding = project.replace(SETTINGS, "{type: number}", schema).finding("invalid-value")
        assert finding.origin[:2] == (SETTINGS, 9)
