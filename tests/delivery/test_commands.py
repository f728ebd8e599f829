import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.support import needs
from tests.support.foreign import CHART, TOKEN, VALUES, faults, linted, releases, write

pytestmark = pytest.mark.usefixtures("repository")
INSTALL = f"helm upgrade --install {CHART}"
SCRIPTS = {
    "defaults": 'N="${NAME:-a}"; : "${NS:=ci}"; HELM "$N" -n $NS',
    "quotes": 'A=\'b c\'; HELM "a"\'-\'x\\.y --set-string global.a="$A \\"d\\"" --namespace=ci',
    "a loop and a function": 'f() { local n=$1; HELM "r-$n" -n "$2"; }\nfor i in 1 2; do f $i ci; done',
    "an array": 'A=(-n ci); A+=(--set "global.a=b c"); HELM a "${A[@]}"',
    "options in one variable": 'O="-n ci --set global.a=1"; HELM a $O',
    "its own folder": 'D="$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)"; HELM a -n ci -f "$D/../values/v.yaml"',
    "cd": "cd values\nHELM a -n ci --values v.yaml",
    "a heredoc": "CAP=3\nHELM a -n ci -f - <<E\nglobal:\n  a: ${CAP}\n  b: \\$c\nE",
    "a heredoc in a pipe": "cat <<'E' | HELM a -n ci -f -\nglobal: {a: $b}\nE",
    "a written file": "cat > made.yaml <<E\nglobal: {a: 1}\nE\nHELM a -n ci -f values/v.yaml -f made.yaml",
    "a sourced file": 'source "$(dirname "$0")/settings.sh"\nHELM "$NAME" -n ci',
    "the types of --set": "HELM a -n ci --set global.a=1,global.b=null,global.c=007 --set 'global.d={x,2}'",
    "lists and escapes": r"HELM a -n ci --set 'global.a[1].b=c\,d' --set 'global.e\.f=TRUE' --set-literal global.g=h,i",
    "locals": 'N=a; f() { local N="$1"; }; f b; (N=c); HELM $N -n ci',
    "shift": 'f() { n=$1; shift; HELM $n -n "$1"; }; f a ci',
    "a redirection in between": "HELM a 2>/dev/null -nci --set global.a=1",
    "Helm's own variable": "export HELM_NAMESPACE=ci; HELM a",
    "tabs and continued lines": "HELM a -n ci -f - <<-E\n\tglobal:\n\t  a: b\\\nc\n\tE",
    "the order of options": "HELM a -n ci --set-string global.a=1 --set global.a=2 -f values/v.yaml",
}
SHOWING = '{{ dict "name" .Release.Name "namespace" .Release.Namespace "global" .Values.global | toJson }}'


def without_nulls(data):
    return {key: without_nulls(one) for key, one in data.items() if one is not None} if type(data) is dict else data


@pytest.mark.parametrize("script", SCRIPTS.values(), ids=SCRIPTS)
def test_a_script_gives_what_bash_and_helm_make_of_it(script, tmp_path):
    needs.programs("bash", "helm")
    write({"values/v.yaml": "global: {a: 0, z: yes}\n", "bin/settings.sh": "NAME=sourced\n"})
    write({"../chart/Chart.yaml": "{apiVersion: v2, name: a, version: 1.0.0}", "../chart/templates/a.yaml": SHOWING})
    Path("bin/a.sh").write_text(script.replace("HELM ", f"{INSTALL} ") + "\n")
    ours = [
        {"name": one.name, "namespace": one.namespace.data, "global": one.values.get("global")} for one in releases({})
    ]
    rendering = f'render() {{ helm template "$1" {tmp_path}/chart "${{@:2}}"; }}\n'
    Path("bin/a.sh").write_text(rendering + script.replace("HELM ", "render ") + "\n")
    shown = subprocess.run(["bash", "bin/a.sh"], env={"PATH": os.environ["PATH"]}, capture_output=True, check=True)
    theirs = [json.loads(line) for line in shown.stdout.splitlines() if line.startswith(b"{")]
    assert list(map(without_nulls, ours)) == list(map(without_nulls, theirs)) != []


def test_a_makefile_has_its_variables():
    makefile = f"NS ?= ci\nCHART := {CHART}\nall:\n\t@helm install a $(CHART) \\\n\t  -n $(NS) -f $${{DIR}}/v.yaml\n"
    [found] = releases({"ci/Makefile": makefile, "ci/v.yaml": VALUES})
    assert (found.name, found.namespace.data, found.values.get("maxRunners")) == ("a", "ci", 8)


def test_a_workflow_has_its_env_and_its_folder_and_a_finding_has_its_line():
    step = f"working-directory: ci\n        run: |\n          {INSTALL.replace(CHART, '${{ env.NAME }} ' + CHART)} \\\n"
    step += "            -f v.yaml --set runnerGrup=${{ vars.GROUP }}\n"
    workflow = f"on: push\nenv: {{NAME: a}}\njobs:\n  a:\n    runs-on: ubuntu-latest\n    steps:\n      - {step}"
    files = {".github/workflows/a.yml": workflow, "ci/v.yaml": VALUES}
    assert [found.name for found in releases(files)] == ["a"]
    assert faults(files) == [("unknown-key", ".github/workflows/a.yml", "-f v.yaml --set runnerGrup=${{ vars.GROUP }}")]


@pytest.mark.parametrize(
    ("before", "name"),
    [
        ("if a; then N=b; else N=c; fi", "${N}"),
        ("if a; then N=b; fi", "${N}"),
        ("N=b; case $1 in --name) N=$2;; esac", "b"),
        ("N=b; read -r N", "${N}"),
        ("N=1; ((N++))", "${N}"),
        ("N=$(whoami)", "${line-1}"),
    ],
)
def test_what_only_a_run_decides_is_not_known(before, name):
    assert [found.name for found in releases({"a.sh": f'{before}\n{INSTALL} "$N" -f v.yaml', "v.yaml": VALUES})] == [
        name
    ]


def test_a_release_that_two_commands_install_counts_once_and_other_verbs_install_nothing():
    script = f"helm install a {CHART} -f v.yaml || helm upgrade a {CHART} -f v.yaml\nhelm template b {CHART}\n"
    result = linted({"a.sh": script + f"helm install c {CHART} --dry-run\n# {INSTALL} d\n", "v.yaml": VALUES})
    assert ([found.name for found in result.installed], result.findings) == (["a"], [])


def test_values_files_are_checked_by_themselves_if_a_command_may_get_any_of_them():
    files = {"a.sh": f'{INSTALL} "$1" -f "$2"', "v.yaml": VALUES + "minRunners: 9"}
    assert [(found.tool, found.name) for found in releases(files)] == [("values", "v")]


def test_a_floor_in_a_file_and_a_cap_from_set_fail_as_in_the_real_chart():
    files = {"a.sh": f"{INSTALL} a -f v.yaml --set maxRunners=5", "v.yaml": VALUES + "minRunners: 1"}
    assert [name for name, _, _ in faults(files)] == ["invalid-value/floor-and-cap-differ-in-type"]
    needs.programs("helm")
    command = ["helm", "template", "a", needs.checkout("ARC_CHART"), "-f", "v.yaml", "--set", "maxRunners=5"]
    assert b"incompatible types" in subprocess.run(command, capture_output=True, check=False).stderr


def test_a_credential_is_a_finding_and_is_neither_printed_nor_imported(repository):
    write({"a.sh": f"{INSTALL} a -n ci -f v.yaml --set githubConfigSecret.github_token={TOKEN}", "v.yaml": VALUES})
    linting = repository.call("lint", "--format", "json", status=1)
    importing = repository.call("import", ".", "--cluster", "c", "-C", "new", status=None)
    written = "".join(path.read_text() for path in Path("new").rglob("*.yaml"))
    assert "plain-credential" in linting.stdout
    assert TOKEN[4:] not in linting.stdout + linting.stderr + importing.stdout + importing.stderr + written


def test_an_import_keeps_the_name_and_the_namespace_and_says_to_remove_the_command(repository):
    write({"a.sh": f"{INSTALL} large -n forge --version 0.14.2 -f v.yaml", "v.yaml": VALUES})
    assert "A helm command still installs large" in repository.call("import", ".", "--cluster", "c", "-C", "new").stderr
    repository.call("generate", "-C", "new")
    assert "name: large\n    namespace: forge\n" in repository.read("new/out/c/helmfile.yaml")


@pytest.mark.parametrize("body", ['A="$A$A$A$A"; g; g; g; g', "g; g; g; g"])
def test_a_script_that_multiplies_its_work_is_refused(body):
    functions = "".join(f"f{n}() {{ {body.replace('g', f'f{n + 1}')}; }}\n" for n in range(20))
    assert [name for name, _, _ in faults({"a.sh": f"A=a\n{functions}f0\n{INSTALL} a"})] == ["input-limit"]


def test_an_import_asks_for_a_value_that_the_script_does_not_hold(repository):
    write({"a.sh": f"read -r URL\n{INSTALL} a -n ci -f v.yaml --set githubConfigUrl=$URL", "v.yaml": VALUES})
    command = ("import", ".", "--cluster", "c", "-C", "new")
    assert "--var URL=VALUE" in repository.call(*command, status=1).stdout
    repository.call(*command, "--var", "URL=https://github.com/given")
    assert "https://github.com/given" in repository.read("new/clusters.yaml")


def test_each_way_in_which_a_release_is_installed_is_checked():
    script = f"#!/bin/sh\nif a; then {INSTALL} a -n ci -f v.yaml; else {INSTALL} a -n ci -f v.yaml -f w.yaml; fi\n"
    files = {"bin/deploy": script, "v.yaml": VALUES, "w.yaml": "minRunners: 9"}
    assert faults(files) == [("min-above-max", "w.yaml", "minRunners: 9")]


@pytest.mark.parametrize("change", ["sed -i s/a/b/ v.yaml", "cp other v.yaml", "envsubst < other > v.yaml"])
def test_a_file_that_the_script_changes_is_not_taken_for_what_helm_gets(change):
    assert [found.tool for found in releases({"a.sh": f"{change}\n{INSTALL} a -f v.yaml", "v.yaml": VALUES})] == [
        "values"
    ]


@pytest.mark.parametrize("lines", ["ifeq ($(A),b)\nN = c\nendif", "all: N = c"])
def test_a_variable_that_make_sets_only_sometimes_is_not_known(lines):
    makefile = f"N = b\n{lines}\nall:\n\t{INSTALL} $(N) -f v.yaml\n"
    assert [found.name for found in releases({"Makefile": makefile, "v.yaml": VALUES})] == ["${N}"]


@pytest.mark.parametrize(("env", "before"), [("{N: '${{ inputs.n }}'}", "true"), ("{}", "echo N=c >> $GITHUB_ENV")])
def test_a_workflows_variable_that_a_run_replaces_is_not_known(env, before):
    steps = f"    steps:\n      - run: '{before}'\n      - run: {INSTALL} $N -f v.yaml\n"
    workflow = f"on: push\nenv: {{N: b}}\njobs:\n  a:\n    runs-on: ubuntu-latest\n    env: {env}\n{steps}"
    assert [found.name for found in releases({".github/workflows/a.yml": workflow, "v.yaml": VALUES})] == ["${N}"]
