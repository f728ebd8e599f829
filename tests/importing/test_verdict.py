"""`import` calls its output the same only after a whole comparison, and loses nothing on the way."""

import itertools
import shutil
from pathlib import Path

import pytest
import yaml

from fleetgen.importing.run import Options
from fleetgen.importing.run import run_import as import_files
from tests.importing.teams import CHART, REGISTRY, VALUES, application, fleet, helm_release, run_import, write_objects
from tests.support.processes import killed_at
from tests.support.sandbox import SMALL, Sandbox

CHART_SPEC = {"spec": {"chart": CHART, "version": "0.14.2", "sourceRef": {"kind": "HelmRepository", "name": "arc"}}}
RAISE_THE_CAP = "[{op: replace, path: /spec/values/maxRunners, value: 80}]"
PATCH = f"patches: [{{target: {{kind: HelmRelease}}, patch: '{RAISE_THE_CAP}'}}]\n"
RESOURCES = "resources: [release.yaml]\n"
MERGED = "{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: build}, spec: {suspend: true}}"


def flux(spec, name="runners"):
    head = "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\n"
    return head + f"metadata: {{name: {name}}}\nspec: {{{spec}}}\n"


@pytest.fixture
def released(repository):
    write_objects(repository, "apps/arc/release.yaml", helm_release(chart=CHART_SPEC))
    return repository.write("apps/arc/kustomization.yaml", RESOURCES).commit()


NOT_COMPARED = {
    "a prefix": {"apps/arc/kustomization.yaml": RESOURCES + "namePrefix: a-"},
    "a replacement": {
        "apps/arc/kustomization.yaml": RESOURCES
        + "replacements: [{source: {kind: A}, targets: [{select: {name: build}}]}]"
    },
    "a patch that cannot be followed": {"sync.yaml": flux(f"path: ./apps, {PATCH}".replace("replace", "move"))},
    "such a patch of Flux": {
        "sync/runners.yaml": flux("path: ./apps/arc"),
        "root.yaml": flux("path: sync, patches: [{target: {kind: Kustomization}, patch: '[{op: copy}]'}]", "root"),
    },
    "a broken kustomization": {"apps/arc/kustomization.yaml": "resources: ["},
    "a chart of Applications": {
        "apps/arc/more/Chart.yaml": "name: a",
        "apps/arc/more/templates/a.yaml": f"chart: {CHART}",
    },
    "a remote resource": {"apps/arc/kustomization.yaml": "resources: [release.yaml, 'https://a.example/b.yaml']"},
    "a remote component": {"apps/kustomization.yaml": "resources: [arc]\ncomponents: ['https://a.example/b']"},
    "a file that is not listed": {"apps/arc/kustomization.yaml": "resources: []"},
    "a broken overlay": {"prod/kustomization.yaml": "resources: [../apps/arc]\npatches: ["},
    "Flux, with a placeholder in its path": {"sync.yaml": flux(f"path: './apps/${{NAME}}', {PATCH}")},
    "an ApplicationSet's patch": {
        "set.yaml": "apiVersion: argoproj.io/v1alpha1\nkind: ApplicationSet\n"
        f"spec: {{template: {{spec: {{source: {{path: '{{{{path}}}}', kustomize: {{{PATCH}}}}}}}}}}}"
    },
    "Argo CD's overrides": {"apps/arc/.argocd-source.yaml": f"kustomize: {{{PATCH}}}"},
    "an included helmfile": {"apps/arc/helmfile.yaml": f"helmfiles: [../../more.yaml]  # {CHART}"},
    "broken values": {"apps/arc/more.yaml": "maxRunners: 3\n  a: ["},
    "a template": {"apps/arc/other.yaml.tpl": VALUES + "%{ if a }\nminRunners: 1\n%{ endif }"},
    "an ApplicationSet": {
        "apps/arc/set.yaml": f"apiVersion: argoproj.io/v1alpha1\nkind: ApplicationSet\nspec: {{a: {CHART}}}"
    },
}
APPLIED = {
    "an inline patch": {"apps/arc/kustomization.yaml": RESOURCES + PATCH},
    "an overlay elsewhere": {"prod/kustomization.yaml": "resources: [../apps/arc]\n" + PATCH},
    "a component": {"apps/arc/kustomization.yaml": RESOURCES + "components: [../../c]", "c/kustomization.yaml": PATCH},
    "an image": {"apps/arc/kustomization.yaml": RESOURCES + "images: [{name: a.io/runner, newTag: '2'}]"},
    "Flux's patch": {"sync.yaml": flux(f"path: ./apps, {PATCH}")},
    "a patch in a file": {
        "apps/arc/kustomization.yaml": RESOURCES + "patches: [{path: p.yaml}]",
        "apps/arc/p.yaml": MERGED,
    },
    "an older patch": {
        "apps/kustomization.yaml": "resources: [arc]\npatchesStrategicMerge: [p.yaml]",
        "apps/p.yaml": MERGED,
    },
}
HARMLESS = {
    "a remote resource further out": {"apps/kustomization.yaml": "resources: [arc, 'https://a.example/b.yaml']"},
    "a broken overlay of other files": {"prod/kustomization.yaml": "resources: [../db]\npatches: ["},
    "a patch of another kind": {"apps/arc/kustomization.yaml": RESOURCES + PATCH.replace("HelmRelease", "Deployment")},
    "a patch of another name": {
        "apps/arc/kustomization.yaml": RESOURCES + PATCH.replace("kind: HelmRelease", "name: a")
    },
    "an overlay of other files": {"prod/kustomization.yaml": "resources: [../db]\n" + PATCH},
    "another image": {"apps/arc/kustomization.yaml": RESOURCES + "images: [{name: postgres, newTag: '2'}]"},
    "Flux, for another folder": {"sync.yaml": flux(f"path: ./db, {PATCH}"), "db/a.yaml": "a: b"},
    "Flux, without a change": {"sync.yaml": flux("path: ./apps, prune: true")},
    "another chart": {
        "apps/arc/db/Chart.yaml": "name: a",
        "apps/arc/db/templates/a.yaml": f"chart: {CHART}-controller",
    },
}


@pytest.mark.parametrize("case", APPLIED)
def test_a_patch_is_imported_and_compared(released, case):
    run_import(released, "apps/arc")
    for name, text in APPLIED[case].items():
        released.write(name, text)
    gate = released.call("diff", "-C", "fleet", "--against", "apps/arc", "--fail-on", "any", status=1)
    assert ("Fields that change" in gate.stdout, "Not compared" in gate.stdout) == (True, False)


@pytest.mark.parametrize("case", [*NOT_COMPARED, *HARMLESS])
def test_the_same_and_a_passing_gate_need_a_whole_comparison(released, case):
    for name, text in (NOT_COMPARED | HARMLESS)[case].items():
        released.write(name, text)
    status = int(case in NOT_COMPARED)
    said = run_import(released, "apps/arc", status=status).stderr
    assert ("is the same" in said, "was not compared" in said) == (not status, bool(status))
    gate = released.call("diff", "-C", "fleet", "--against", "apps/arc", "--fail-on", "removal", status=status)
    assert ("No changes" in gate.stdout, "Not compared" in gate.stdout) == (not status, bool(status))


@pytest.mark.parametrize(
    ("link", "target", "files"),
    [
        ("apps/arc/gone.yaml", "nowhere.yaml", {}),
        ("apps/arc/more", "../../more", {"more/gpu.yaml": VALUES}),
    ],
)
def test_what_is_behind_a_link_is_not_passed_over(released, link, target, files):
    for name, text in files.items():
        released.write(name, text)
    (released.root / link).symlink_to(target)
    assert "was not compared" in run_import(released, "apps/arc", status=1).stderr


def test_an_overlay_brings_its_base_and_no_other_overlay(released):
    for name, cap in (("prod", "80"), ("test", "2")):
        released.write(f"{name}/kustomization.yaml", "resources: [base]\n" + PATCH.replace("80", cap))
        (released.root / name / "base").symlink_to("../apps/arc")
    said = run_import(released, ".", status=2).stderr
    assert "2 clusters: prod and test" in said
    run_import(released, said.rpartition("start with ")[2].strip())
    assert fleet(released).values("east", "ci-build")["maxRunners"] == 80


def test_a_release_whose_line_is_commented_out_is_not_imported(released):
    write_objects(released, "apps/old/release.yaml", helm_release(chart=CHART_SPEC))
    released.write("apps/old/kustomization.yaml", RESOURCES).write("sync.yaml", flux("path: ./apps"))
    said = run_import(released.write("apps/kustomization.yaml", "resources:\n- arc\n# - old\n"), ".").stderr
    assert ("Imported 1 scale set" in said, "no kustomization lists them" in said) == (True, True)


def test_values_that_equal_a_releases_are_another_scale_set(released):
    release = yaml.safe_load(released.read("apps/arc/release.yaml"))
    values = {key: value for key, value in release["spec"]["values"].items() if key != "runnerScaleSetName"}
    write_objects(released, "apps/arc/release.yaml", release | {"spec": release["spec"] | {"values": values}})
    released.write("apps/arc/gpu.yaml", yaml.safe_dump(values))
    assert len(released.json("lint", "apps/arc", status=None)["read"]["scale_sets"]) == 2


def test_a_release_is_in_the_namespace_that_flux_applies_it_to(released):
    release = helm_release(chart=CHART_SPEC)
    del release["metadata"]["namespace"], release["spec"]["targetNamespace"]
    write_objects(released, "apps/arc/release.yaml", release)
    assert "--namespace" in run_import(released, "apps", status=1).stderr
    shutil.rmtree(fleet(released).root)
    released.write("apps/kustomization.yaml", "resources: [arc]\nnamespace: inner")
    run_import(released.write("sync.yaml", flux("path: ./apps, targetNamespace: forge")), "apps")
    assert (
        fleet(released).documents("east", "manifests/runners/release-build.yaml")[0]["metadata"]["namespace"] == "forge"
    )


def test_what_was_assumed_stands_beside_the_verdict(repository):
    said = " ".join(run_import(repository.write("build.yaml", VALUES), ".").stderr.split())
    assumed = said.partition("is the same as the originals. It was only assumed that:")[2]
    assert [word for word in ("names: build", "--set", "namespace arc-runners", "0.14.2") if word not in assumed] == []


def test_an_application_in_a_folder_called_argocd_stays(repository):
    original = application()
    original["spec"]["destination"] = {"server": "https://kubernetes.default.svc", "namespace": "ci"}
    write_objects(repository, "argocd/app.yaml", original)
    assert run_import(repository, ".").stdout == ""


def test_no_command_deletes_an_application_that_also_installs_the_controller(repository):
    original = application()
    source = original["spec"].pop("source")
    second = source | {"helm": source["helm"] | {"releaseName": "test"}}
    original["spec"]["sources"] = [
        {"repoURL": REGISTRY, "chart": f"{CHART}-controller", "targetRevision": "0.14.1"},
        source,
        second,
    ]
    write_objects(repository, "app.yaml", original)
    said = run_import(repository, "app.yaml", status=1).stdout
    assert ("kubectl" in said, "may install more" in said) == (False, True)


@pytest.mark.slow
@pytest.mark.parametrize("start", ["no folder", "a project", "a project that has the defs"])
def test_an_import_that_is_killed_at_any_write_is_finished_by_the_next(repository, start):
    for name in ("build", "test"):
        repository.write(f"live/{name}.yaml", VALUES)
    repository.write("live/quota.yaml", "{apiVersion: v1, kind: ResourceQuota, metadata: {name: a}, spec: {hard: {}}}")
    if start == "a project":
        Sandbox(repository.root / "fleet", SMALL)
    elif start == "a project that has the defs":
        run_import(repository, "live")
        repository.write("live/build.yaml", yaml.safe_dump(yaml.safe_load(VALUES) | {"maxRunners": 2}))

    def run():
        import_files([Path("live")], {}, Path("fleet"), Options("lab", "ci", "0.14.2", None))

    before = repository.snapshot("fleet")
    run()
    wanted, states = repository.snapshot("fleet"), set()
    for step in itertools.count():
        shutil.rmtree("fleet")
        for name, content in before.items():
            repository.write(f"fleet/{name}", content)
        if not killed_at(step, run):
            break
        states.add(repr(sorted(item for item in repository.snapshot("fleet").items() if item[0].endswith(".yaml"))))
        killed_at(step % 4, run)  # the next run may be killed too, while it cleans up
        run()
        assert repository.snapshot("fleet") == wanted
    assert len(states) >= 4


@pytest.mark.parametrize("line", ["maxRunners: $CAP", "minRunners: $FLOOR", "containerMode: {type: $MODE}"])
def test_a_cap_or_a_mode_that_is_filled_in_later_is_not_the_same_as_none(repository, line):
    repository.write("build.yaml", VALUES.replace("maxRunners: 8", line))
    said = run_import(repository, "build.yaml", "--chart-version", "0.14.2", status=1).stderr
    assert "the value that a template fills in at build.yaml:4" in said
    assert "chart ignores" not in said
    repository.call("diff", "-C", "fleet", "--against", "build.yaml", "--fail-on", "any", status=1)
