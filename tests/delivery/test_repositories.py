"""What a repository's other files say about a release: templates, generators, conditions and clusters."""

import json

import pytest

from tests.commands.test_lint import POOL, sized
from tests.support.foreign import CHART, VALUES, application, faults, flux_release, linted, releases, under, write

pytestmark = pytest.mark.usefixtures("repository")
DEPENDENCY = "name: own\ndependencies: [{name: gha-runner-scale-set, alias: arm, condition: arm.enabled}]\n"


def names(files, *paths):
    return [name for name, _, _ in faults(files, *paths)]


@pytest.mark.parametrize(
    "lines",
    [
        '{{- if eq .a "b" }}\nrunnerGroup: {{ .g | default "a: b" }}\n{{- else }}\nminRunners: 9\n{{- end }}',
        "{% for a in b %}\nscaleSetLabels: [{{ a }}]\n{% endfor %}\n{# a note #}",
        "%{ if a }\nrunnerGroup: ${g}\n%{ else }\nrunnerGroup: 1\n%{ endif }",
        "template:\n{{ toYaml .pod | indent 2 }}",
        "labels:\n  a: b\n  {{- toYaml .more | nindent 2 }}",
    ],
)
def test_a_template_is_checked_for_all_that_does_not_depend_on_its_directives(lines):
    text = f"{VALUES}{lines}\n"
    assert faults({"v.yaml.tpl": text}) == []
    assert faults({"v.yaml.tpl": f"{text}minRuners: 1\n"}) == [("unknown-key", "v.yaml.tpl", "minRuners: 1")]
    assert linted({"v.yaml.tpl": text}).installed[0].unknown_paths[0] == "*"


def test_only_releases_are_read_in_the_templates_of_a_chart():
    app = application(under("valuesObject:", VALUES + "minRuners: 9")).replace("ci}", "{{ .Values.ns }}}")
    files = {"c/Chart.yaml": "name: apps", "c/templates/a.yaml": app, "c/templates/b.yaml": VALUES}
    assert faults(files) == [("unknown-key", "c/templates/a.yaml", "minRuners: 9")]


def test_an_application_set_gives_a_release_for_each_combination_of_its_lists():
    lists = "[{list: {elements: [{a: x}, {a: z}]}}, {list: {elements: [{b: {c: '1'}}]}}]"
    template = application(under("valuesObject:", VALUES), name="'{{a}}-{{ .b.c }}'").split("\n", 2)[2]
    head = "apiVersion: argoproj.io/v1alpha1\nkind: ApplicationSet\nmetadata: {name: a}\n"
    text = head + under("spec:", f"generators: [{{matrix: {{generators: {lists}}}}}]\n" + under("template:", template))
    assert [found.name for found in releases({"set.yaml": text})] == ["x-1", "z-1"]


def application_set(generator, source):
    spec = f"{{project: a, destination: {{namespace: ci}}, source: {source}}}"
    template = "metadata: {name: '{{path.basename}}'}\nspec: " + spec
    head = "apiVersion: argoproj.io/v1alpha1\nkind: ApplicationSet\nmetadata: {name: a}\n"
    return head + under("spec:", f"generators: [{{git: {generator}}}]\n" + under("template:", template))


def test_an_application_set_gives_a_release_for_each_folder_in_git():
    files = {f"sets/{name}/Chart.yaml": DEPENDENCY for name in ("a", "b", "off", "b/deep")}
    files |= {name.replace("Chart", "values"): under("arm:", VALUES) for name in files}
    folders = "{directories: [{path: sets/*}, {path: sets/off, exclude: true}]}"
    found = releases(files | {"set.yaml": application_set(folders, "{repoURL: a, path: '{{path}}'}")})
    assert [(one.name, one.namespace.data) for one in found if one.tool == "argocd"] == [("a", "ci"), ("b", "ci")]


def test_an_application_set_takes_parameters_from_files_in_git_and_is_imported(repository):
    values = json.dumps(VALUES.replace("8", "{{ cap }}"))
    source = f"{{repoURL: ghcr.io/a, chart: gha-runner-scale-set, targetRevision: 0.14.2, helm: {{values: {values}}}}}"
    files = {"sets/a/set.json": '{"cap": 3}', "sets/more/b/set.json": '{"cap": 5}'}
    found = releases(files | {"set.yaml": application_set("{files: [{path: 'sets/**/set.json'}]}", source)})
    assert [(one.name, one.values.get("maxRunners")) for one in found] == [("a", 3), ("b", 5)]
    said = repository.call("import", ".", "--cluster", "a", "-C", "../fleet").stderr
    assert ("Imported 2" in said, "An ApplicationSet still makes a and b" in said) == (True, True)


@pytest.mark.parametrize(
    ("helm", "said"),
    [("valueFiles: [$values/v.yaml]", "has the ref values"), ("valueFiles: [v.yaml]", "inside the chart")],
)
def test_a_values_file_that_argo_cd_cannot_reach_is_reported(helm, said):
    [found] = linted({"app.yaml": application(helm), "v.yaml": VALUES}).findings
    assert said in found.message


def test_a_charts_other_values_files_go_over_its_own():
    files = {"c/Chart.yaml": DEPENDENCY, "c/values.yaml": under("arm:", VALUES + "enabled: false\nminRunners: 9")}
    assert names(files | {"c/values-a.yaml": "other: 1"}) == []
    assert names({"c/values-b.yaml": "arm: {enabled: true}"}) == ["min-above-max"]


def test_a_dependency_without_any_values_gets_a_warning():
    assert names({"c/Chart.yaml": DEPENDENCY, "c/values.yaml": "other: 1"}) == ["missing-key/dependency"]
    assert names({"c/values.yaml": "arm: {enabled: false}"}) == []


@pytest.mark.parametrize(("second", "count"), [("false", 0), ("true", 1)])
def test_a_helmfiles_release_is_off_only_if_its_condition_is_false_in_each_environment(second, count):
    environments = f"environments: {{a: {{}}, b: {{values: [{{ci: {{enabled: {second}}}}}]}}}}\n"
    entry = f"releases: [{{name: a, chart: '{CHART}', condition: ci.enabled, values: [v.yaml]}}]\n"
    files = {"helmfile.yaml": f"values: [{{ci: {{enabled: false}}}}]\n{environments}---\n{entry}", "v.yaml": VALUES}
    assert len(releases(files)) == count


def test_a_secret_that_sets_one_path_does_not_hide_a_missing_url():
    item = "valuesFrom: [{kind: Secret, name: a, targetPath: githubConfigSecret.github_token}]\nvalues: {maxRunners: 1}"
    assert [found.message for found in linted({"r.yaml": flux_release(item)}).findings] == [
        "the chart needs githubConfigUrl"
    ]


def test_examples_count_only_if_they_are_named_or_all_that_there_is():
    broken = {"examples/a.yaml": VALUES + "minRunners: 9"}
    assert names(broken) == ["min-above-max"]
    assert names({"prod.yaml": VALUES}) == []
    assert names({}, "prod.yaml", "examples") == ["min-above-max"]


@pytest.mark.parametrize("small", ["a", "z"])
def test_pools_of_one_name_in_two_folders_are_each_judged_with_their_own_runners(small):
    runners = sized("cpu: 30", "nodeSelector: {pool: ci}", "tolerations: [{key: ci, operator: Exists}]")
    files = {f"{small}/p.yaml": POOL, "m/p.yaml": POOL.replace("2xlarge", "12xlarge"), "m/v.yaml": runners}
    assert faults(files) == []
    assert [
        (name, file) for name, file, _ in faults({f"{small}/v.yaml": runners}) if name != "duplicate-name/shares-a-name"
    ] == [("does-not-fit", f"{small}/v.yaml")]


@pytest.mark.parametrize(
    "files",
    [
        {"index.ts": f'new Release("a", {{chart: "{CHART}"}});'},
        {"play.yml": f"- kubernetes.core.helm:\n    chart_ref: {CHART}\n"},
        {"old.yaml": "apiVersion: actions.summerwind.dev/v1alpha1\nkind: RunnerDeployment\n"},
        {"a.sh": f"our_helm_wrapper a {CHART}"},
    ],
)
def test_runners_in_a_form_that_is_not_read_never_pass_in_silence(files):
    [found] = linted(files).findings
    assert (found.rule, found.is_error, "--context" in found.hint) == ("not-read", False, True)
    assert linted({}, *files).findings[0].is_error


def test_standard_input_is_read_anew_each_time(repository):
    write({"v.yaml": "unread: 1"})
    repository.run("lint", "-", input=VALUES)
    done = repository.run("lint", "-", "--format", "json", input=VALUES + "minRunners: 9", status=1)
    repository.run("lint", "-", input=VALUES + "minRunners: 9", status=1)
    assert [(one["file"], one["line"]) for one in json.loads(done.stdout)["findings"]] == [("standard input", 5)]


@pytest.mark.parametrize("namespace", ["[ci]", "{name: ci}"])
def test_a_namespace_that_is_not_text_is_refused(namespace):
    entry = f"name: gha-runner-scale-set\nnamespace: {namespace}\n" + under("valuesInline:", VALUES)
    [(name, _, line)] = faults({"kustomization.yaml": "helmCharts:\n" + under("-", entry)})
    assert (name, line) == ("invalid-value/names-what-cannot-exist", f"namespace: {namespace}")
