import json

import pytest

from fleetgen.errors import UsageError
from tests.support.sandbox import ARM, CLUSTERS, H100, POOLS, SETTINGS

ANNOTATING = """\
    {% extends "fleetgen/arc/values.yaml.j2" %}
    {% block values %}
    annotations: {{ {"team": "ci", "of": runner.name} }}
    {% endblock %}
    """


def test_other_words_for_the_same_values_are_no_change(project, diff):
    project.replace(H100, "    west: 48", "    west: '48'  # all of them\n  min_runners: 0")
    project.replace(CLUSTERS, "[pools, gpu]", "[gpu, pools]").replace(CLUSTERS, "1536Mi", "1.5Gi")
    (project.root / ARM).rename(project.root / "defs/cpu/moved.yml")
    assert diff(project) == "No changes against HEAD.\n"


def test_a_cap_shows_with_the_capacity_that_it_claims(project, details):
    project.replace(H100, "west: 48", "west: 8")
    assert details(project).splitlines() == [
        "Changed",
        "  west: h100 max_runners 48 -> 8",
        "",
        "Claimed capacity",
        "  west: p5.48xlarge 6 of 6 nodes -> 1 of 6 nodes",
    ]


@pytest.mark.parametrize(
    ("file", "old", "new", "line"),
    [
        (H100, "vcpu: 22", "vcpu: 21", "east and west: h100 vcpu 22 -> 21"),
        (ARM, "vcpu: 6", "vcpu: 6\n  env: {A: b c}", 'east: arm env.A (not set) -> "b c"'),
        (CLUSTERS, "runner_group: west", "runner_group: gpus", "west: arc-runners.runner_group west -> gpus"),
        (CLUSTERS, "github-app", "app", "east and west: arc-runners.github_secret_name github-app -> app"),
        (
            CLUSTERS,
            "region: us-east-2",
            "region: us-east-2\n    pause_runners: on",
            "east: pause_runners false -> true",
        ),
        (
            CLUSTERS,
            "region: us-east-2",
            "region: us-east-2\n    cpu: {scheduler_name: pack}",
            "east: cpu.scheduler_name (not set) -> pack",
        ),
    ],
)
def test_one_change_is_one_line(project, details, file, old, new, line):
    assert details(project.replace(file, old, new)) == f"Changed\n  {line}\n"


def test_what_follows_from_the_hardware_is_shown(project, diff):
    project.replace(H100, "west: 48", "west: auto").commit()
    project.write("defs/pools/p5.yaml", "machine: {name: p5.48xlarge, vcpu: 96, numa: 2}")
    text = diff(project, cluster="west")
    assert "  west:\n    machine p5.48xlarge vcpu (not set) -> 96" in text
    assert 'h100 max_runners "auto (48)" -> "auto (24)"' in text
    assert "h100 runners per node 8 -> 4" in text
    assert "east" not in text.partition("Prices")[0]


def test_a_change_inside_a_script_shows_as_its_lines(project, diff):
    project.append(POOLS, "user_data_script: ../../boot.sh", indent=8).write("boot.sh", "#!/bin/sh\n").commit()
    text = diff(project.append("boot.sh", "true", indent=0))
    assert text.endswith("east and west: EC2NodeClass p5-48xlarge: spec.userData\n    +true\n")


def test_an_added_runner_shows_its_size_and_cap(project, details):
    project.write("defs/cpu/new.yaml", project.read(ARM).replace("name: arm", "name: new"))
    assert details(project).splitlines() == [
        "Added",
        "  east: runner new: instance_type t4g.2xlarge, vcpu 6, memory 24Gi, max_runners 20",
    ]


def test_what_a_value_does_through_a_sites_template_is_shown(project, diff):
    taints = '[{"key": "gpu", "effect": "NoSchedule"}] if "gpu" in cluster.modules else []'
    project.extend(
        "karpenter/node-pool.yaml.j2", node_spec="{{ super() }}\n      startupTaints: {{ " + taints + " }}"
    ).commit()
    text = diff(project.replace(CLUSTERS, "[pools, gpu]", "[pools]"))
    assert "The nodes of 3 pools in west are replaced." in text.splitlines()[:2]
    assert "spec.template.spec.startupTaints[gpu] {effect: NoSchedule} -> (not set)" in text


def test_a_field_is_not_explained_by_a_value_that_changes_alike_by_chance(project, diff):
    project.extend("arc/values.yaml.j2", values="annotations: {shards: '20'}").commit()
    project.extend("arc/values.yaml.j2", values="annotations: {shards: '10'}")
    assert "annotations.shards 20 -> 10" in diff(project.replace(ARM, "max_runners: 20", "max_runners: 10"))


def test_a_field_that_changes_in_many_ways_is_one_line_unless_all_is_asked_for(project, diff):
    defs = (project.read(ARM).replace("name: arm", f"name: arm{n}").replace("20", f"3{n}") for n in range(5))
    project.write("defs/cpu/many.yaml", "---\n".join(defs)).commit()
    project.extend("arc/values.yaml.j2", values="annotations: {cap: {{ runner.max_runners | string }}}")
    [_, line] = diff(project).splitlines()
    assert "annotations.cap in 8 ways, such as (not set) -> " in line
    assert len(diff(project, full=True).splitlines()) == 10


def test_removals_come_first_with_their_commands(project, details):
    (project.root / ARM).unlink()
    assert details(project.replace(H100, "default: 8", "default: 9")).splitlines()[:8] == [
        "Removed",
        "  east: runner arm",
        "",
        "To remove by hand, as applying removes nothing",
        "  in east:",
        "    helm uninstall arc-arm --namespace arc-runners",
        "    kubectl delete configmap arc-job-pod-arm --namespace arc-runners",
        "",
    ]


def test_a_fleet_that_excludes_a_region_loses_its_pools_and_stops_its_runners(project, diff):
    text = diff(project.replace(POOLS, "name: t4g", "name: t4g\n    exclude_regions: [us-east-2]"))
    assert "kubectl delete nodepool.karpenter.sh t4g-2xlarge" in text
    assert "east: arm stopped by exclude_regions false -> true" in text


def test_a_new_name_says_first_that_the_old_scale_sets_go(project, details):
    assert details(project.replace(CLUSTERS, "group: east", "group: east, runner_name_prefix: x-")).splitlines() == [
        "Removed",
        "  east: scale sets ci-arm and ci-h100: another name is registered, so jobs that ask for the old one wait",
        "",
        "Changed",
        "  east: arm and h100 runner_name_prefix ci- -> x-",
    ]


def test_a_renamed_cluster_reads_as_a_rename_and_keeps_its_findings(project, diff):
    project.replace(H100, "west: 48", "west: unlimited").commit()
    assert project.rules() == ["uncapped"]
    project.run("rename-cluster", "west", "pacific")
    assert diff(project) == "Renamed\n  west -> pacific\n"


def test_a_new_id_without_the_old_cloud_name_is_another_cluster(project, details):
    text = details(project.replace(CLUSTERS, "  east:", "  north:"))
    assert "Removed\n  east: the whole cluster\n" in text
    assert "helm uninstall arc-h100" in text
    assert "north:\n    the whole cluster\n    runners arm and h100" in text


def test_findings_appear_and_go_but_do_not_move(project, diff):
    project.replace(H100, "west: 48", "west: unlimited")
    assert "Findings that appear\n  warning[uncapped]" in diff(project)
    project.commit().replace(H100, "runner:\n", "# moved\nrunner:\n")
    assert diff(project) == "No changes against HEAD.\n"
    assert "Findings that go\n  warning[uncapped]" in diff(project.replace(H100, "unlimited", "48"))


def test_a_finding_that_gains_a_cluster_appears_there_and_does_not_go(project, diff):
    project.replace(CLUSTERS, "group: west", "group: east").commit()
    project.append(CLUSTERS, "north: {region: us-east-1, modules: [pools, gpu], arc-runners: {runner_group: east}}")
    findings = json.loads(diff(project, form="json"))["findings"]
    assert ([one["rule"] for one in findings["appear"]], findings["go"]) == (["scale-set-collision"], [])


def test_a_finding_that_moves_to_another_cluster_does_not_go(project, diff):
    project.replace(H100, "west: 48", "west: 48\n    east: 8").replace(
        H100, "vcpu: 22", "vcpu: 22\n  min_runners: 9"
    ).commit()
    project.replace(H100, "west: 48", "west: 8").replace(H100, "east: 8", "east: 48")
    findings = json.loads(diff(project, form="json"))["findings"]
    assert ([one["clusters"] for one in findings["appear"]], findings["go"]) == ([["west"]], [])


def test_a_templates_change_is_told_apart_from_that_of_values(project, diff):
    project.write("templates/arc/values.yaml.j2", ANNOTATING).replace(ARM, "max_runners: 20", "max_runners: 10")
    data = json.loads(diff(project, form="json"))
    assert data["changes"] == [
        {"action": "change", "kind": "runner", "key": "max_runners", "before": 20, "after": 10}
        | {"where": {"east": ["arm"]}}
    ]
    assert [one["lines"] for one in data["rendered"]] == [["+annotations.team: ci"], ["+annotations.of: <name>"]]
    assert data["rendered"][0]["where"] == {
        "east": ["values/arm.yaml", "values/h100.yaml"],
        "west": ["values/h100.yaml"],
    }


def test_a_setting_shows_with_what_it_renders(project, diff):
    text = diff(project.write(SETTINGS, "label_domain: acme.dev"))
    assert "fleetgen.yaml: label_domain (not set) -> acme.dev" in text
    assert "acme.dev/module" in text


def test_text_from_files_stays_text_and_secrets_are_masked(project, diff):
    project.write(SETTINGS, "extra_keys: {cluster: {db: true}}").commit()
    project.append(ARM, r'env: {A: "<b>@all</b> [x](y) `z` \e[2J\n# big"}')
    project.append(CLUSTERS, "db: {password: hunter2hunter2}", indent=4)
    text, marked, data = (diff(project, form=form) for form in ("text", "markdown", "json"))
    assert r"\<b\>\@all\</b\> \[x\](y) \`z\`" in marked
    for output in (text, marked, data):
        assert "db.password" in output
        assert "hunter2" not in output
        assert "\x1b" not in output
        assert "\n# big" not in output


def test_a_rendered_line_cannot_close_its_fence(project, diff):
    project.write(SETTINGS, "outputs: [{template: note.txt.j2, path: note.txt, each: cluster}]")
    project.write("templates/note.txt.j2", "a\n").commit().write("templates/note.txt.j2", "a\n```\n")
    assert "  ````diff\n  +```\n  ````" in diff(project, form="markdown")


def test_a_long_list_is_cut_with_a_count_unless_all_is_asked_for(project, diff):
    many = "---\n".join(project.read(ARM).replace("name: arm", f"name: arm{number}") for number in range(10))
    project.write("defs/cpu/many.yaml", many).commit().write("defs/cpu/many.yaml", "")
    assert "# ... and 17 more" in diff(project)
    assert diff(project, full=True).count("helm uninstall") == 10


def test_an_unknown_cluster_is_a_wrong_call(project, diff):
    with pytest.raises(UsageError, match="no cluster is called"):
        diff(project, cluster="wets")


def test_an_added_pool_is_named(project, diff):
    project.replace(POOLS, "{type: m7i.2xlarge}", "{type: m7i.2xlarge, weight: 9}, {type: m7i.4xlarge}")
    assert "pool control-4xlarge" in diff(project).partition("Added")[2].partition("Changed")[0]


def test_a_long_value_of_a_field_is_cut_unless_all_is_asked_for(project, diff):
    project.extend("karpenter/node-class.yaml.j2", spec=f"  tags: {{note: {'a' * 250}}}")
    assert ("a" * 250 in diff(project), "a" * 250 in diff(project, full=True)) == (False, True)
