import json
import subprocess
import sys

import jsonschema
import pytest
import yaml

from fleetgen.commands.schema import Kind
from fleetgen.project.folder import Folder
from fleetgen.project.load.project import read_project
from fleetgen.scaffolding.editors import schema_text, site_of
from tests.support.sandbox import ARM, CLUSTERS, POOLS, SETTINGS, Sandbox

EXTRA_KEYS = """\
    extra_keys:
      runner:
        team: {type: string, description: Who is paged.}
        burst: {type: integer, minimum: 0}
        max_*: {type: boolean}
        billing.code: true
        work_volume: {type: integer, description: The site had it before fleetgen did.}
      fleet:
        owner: true
      cluster:
        arc-runners.shard: {type: integer}
    """


def accepts(project, kind, name):
    schema = json.loads(schema_text(kind, site_of(project.root)))
    return jsonschema.Draft7Validator(schema).is_valid(yaml.safe_load(project.read(name)))


def check_jsonschema(project, kind, files):
    project.write("schema.json", project.run("schema", kind).stdout)
    command = [sys.executable, "-m", "check_jsonschema", "--schemafile", "schema.json", *files]
    return subprocess.run(command, cwd=project.root, capture_output=True, text=True)


@pytest.mark.slow
def test_check_jsonschema_accepts_the_real_fleet_but_not_a_misspelt_key(real_fleet):
    defs = sorted(real_fleet.root.glob("modules/*/defs/*.yaml"))
    assert len(defs) == 91
    for kind, files in (("def", defs), ("clusters", [CLUSTERS]), ("settings", [SETTINGS])):
        result = check_jsonschema(real_fleet, kind, files)
        assert result.returncode == 0, result.stdout + result.stderr

    name = "modules/arc-runners-h100/defs/l-x86iamx-22-225-h100.yaml"
    result = check_jsonschema(real_fleet.replace(name, "max_runners:", "max_runner:"), "runner", [name])
    assert result.returncode == 1
    assert "'max_runner' was unexpected" in result.stdout


def test_every_file_of_the_example_is_accepted(example):
    site = site_of(example.root)
    for kind, pattern in (("def", "defs/*/*.yaml"), ("clusters", CLUSTERS), ("settings", SETTINGS)):
        validator = jsonschema.Draft7Validator(json.loads(schema_text(kind, site)))
        for document in (one for file in example.root.glob(pattern) for one in yaml.safe_load_all(file.read_text())):
            validator.validate(document)


@pytest.mark.parametrize("kind", Kind)
def test_each_kind_is_a_valid_schema(kind):
    jsonschema.Draft7Validator.check_schema(json.loads(schema_text(kind, None)))


@pytest.mark.parametrize(
    ("file", "indent", "lines", "valid"),
    [
        (ARM, 2, 'min_runners: "2"', True),
        (ARM, 2, "min_runners: two", False),
        (ARM, 2, "min_runners: -1", False),
        (ARM, 2, "min_runners:", True),
        (ARM, 2, "min_runners: {default: 1, east: 2}", True),
        (ARM, 2, "min_runners: {east: 2}", False),
        (ARM, 2, "engine: {default: arc}", False),
        (ARM, 2, "container_mode: Kubernetes_NoVolume", True),
        (ARM, 2, "container_mode: docker", False),
        (ARM, 2, "env: {A: 1, B: true, C: {default: x, east: y}}", True),
        (ARM, 2, "env: {2A: x}", False),
        (ARM, 2, "tolerations: {default: [], east: [{key: a, operator: Exists}]}", True),
        (ARM, 2, "pod: {spec: {priorityClassName: high}}", True),
        (ARM, 2, "pod: {spec: {priorityClass: high}}", False),
        (ARM, 2, "values: {maxRunners: 3}", False),
        (ARM, 2, "values: {maxRunners: {$patch: delete}}", True),
        (ARM, 2, "values: {containerMode: {type: dind}}", False),
        (ARM, 2, "values: {containerMode: {kubernetesModeAdditionalRoleRules: [{verbs: [get]}]}}", True),
        (ARM, 2, "pod: {spec: {priorityClassName: {$patch: delete}, tolerations: {$patch: delete}}}", True),
        (ARM, 2, "pod: {metadata: {labels: {$patch: delete}, annotations: {a: {$patch: delete}}}}", True),
        (ARM, 2, "pod: {spec: {volumes: [{name: cache, $patch: delete}]}}", True),
        (ARM, 2, "pod: {spec: {tolerations: {$patch: replace}}}", False),
        (ARM, 2, "node_selector: {pool: {$patch: delete}}", False),
        (ARM, 2, "release_name: old\nscale_set_name: old\nlabels: [a]\nos: linux\nnamespace: ci\nbare: true", True),
        (ARM, 2, "github_config_url: https://github.com/b\ncommand: []\njob_pod: false\nshm_size: 1Gi", True),
        (ARM, 2, "container_mode: chart-dind\nlimits: none", True),
        (ARM, 2, "limits: {vcpu: none, memory: {default: 30Gi, east: 32Gi}}", True),
        (ARM, 2, "limits: {cpu: 1}", False),
        (ARM, 2, "docker: {mtu: 1400, args: [--debug]}", True),
        (ARM, 2, "docker: {mut: 1400}", False),
        (ARM, 2, "env: {A: {valueFrom: {secretKeyRef: {name: a, key: b}}}}", True),
        (ARM, 2, "env: {A: {valueFrom: {secret: a}}}", False),
        (ARM, 2, "work_volume: 7", True),
        (ARM, 2, "work_volume: {accessModes: [ReadWriteOnce]}", False),
        (CLUSTERS, 4, "gpu: {limit_range: {cpu: 1}, prepare_job_timeout: 1h, node_role: ci, platform: gke}", True),
        (CLUSTERS, 4, "gpu: {pod: {spec: {priorityClassName: {$patch: delete}}}}", True),
        (ARM, 2, "team: 42", True),
        (ARM, 2, "burst: {default: 1, east: 2}", True),
        (ARM, 2, "burst: -1", False),
        (ARM, 2, "max_speed: true", True),
        (ARM, 2, "max_speed: 7", False),
        (ARM, 2, "billing: {code: [a]}", True),
        (ARM, 2, "billing: {cod: a}", False),
        (ARM, 2, "owner: me", False),
        (POOLS, 4, "owner: me", True),
        (POOLS, 8, "owner: me", True),
        (POOLS, 8, "wieght: 10", False),
        (CLUSTERS, 4, "gpu: {runner_name_prefix: g-, cpu_disruption_budget: 0, shard: 1}", True),
        (CLUSTERS, 4, "gpu: {region: us-east-1}", False),
        (CLUSTERS, 4, "gpus: {runner_name_prefix: g-}", False),
        (CLUSTERS, 4, "pause_runners: {default: true}", False),
        (SETTINGS, 0, "rules: {thin-headroom: off}", True),
        (SETTINGS, 0, "defaults: {cpu: {namespace: ci}}", True),
        (SETTINGS, 0, "default: {}", False),
    ],
)
def test_the_schema_agrees_with_fleetgen(project, file, indent, lines, valid):
    project.write(SETTINGS, EXTRA_KEYS)
    schema = json.loads(
        schema_text({CLUSTERS: "clusters", SETTINGS: "settings"}.get(file, "def"), site_of(project.root))
    )
    project.append(file, lines, indent)

    assert jsonschema.Draft7Validator(schema).is_valid(yaml.safe_load(project.read(file))) == valid
    assert (not read_project(Folder(project.root)).findings) == valid


def test_a_kind_accepts_only_its_own_defs(project):
    assert [kind for kind in Kind if accepts(project, kind, POOLS)] == ["def", "fleet"]


def test_only_a_runner_that_is_just_scanned_may_lack_a_size(project):
    assert not accepts(project.replace(ARM, "  vcpu: 6\n", ""), "runner", ARM)
    assert accepts(project.append(ARM, "engine: none"), "runner", ARM)


def test_every_key_of_a_runner_has_a_description_and_the_sites_have_theirs(project):
    keys = json.loads(project.write(SETTINGS, EXTRA_KEYS).run("schema", "runner").stdout)["definitions"]["runner"]

    assert [key for key, schema in keys["properties"].items() if "description" not in schema] == ["burst", "billing"]


def test_outside_a_project_any_key_of_a_cluster_may_be_a_modules_block(tmp_path):
    validator = jsonschema.Draft7Validator(json.loads(Sandbox(tmp_path).run("schema", "clusters").stdout))

    assert validator.is_valid({"clusters": {"a": {"h100": {"runner_group": "gpu"}}}})
    assert not validator.is_valid({"clusters": {"a": {"regoin": "us-east-1"}}})


def test_broken_settings_give_an_error_and_not_a_schema_without_their_keys(project):
    assert "fleetgen.yaml has errors" in project.write(SETTINGS, "extra_keys: [").run("schema", "def", status=1).stderr
