"""Input past a limit is refused by the real command, under a memory cap of 1 GB."""

import json
import resource
from textwrap import dedent

import pytest

from tests.support.foreign import VALUES, application, under
from tests.support.sandbox import ARM, CLUSTERS, H100, SETTINGS, SMALL, Sandbox

pytestmark = pytest.mark.slow
OUTPUT = "outputs: [{template: t.j2, each: runner, path: '{{ runner.name }}.yaml'}]"
FOR_EVER = "{% for a in range(99999) %}{% for b in range(99999) %}BODY{% endfor %}{% endfor %}"


def aliases(levels):
    lines = ["a0: &a0 [x, x, x, x, x, x, x, x, x, x]"]
    return "\n".join(lines + [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]" for n in range(1, levels)])


def template(text):
    return {SETTINGS: OUTPUT, "templates/t.j2": text}


def check(expression):
    return {SETTINGS: f"checks: [{{id: a, message: b, assert: '{expression}'}}]"}


def workflows(*jobs):
    """A file for each job, which may call the next as NEXT."""
    texts = (job.replace("NEXT", f"./{n + 1}.yml") for n, job in enumerate(jobs))
    on = ["push", *["workflow_call"] * len(jobs)]
    return {SETTINGS: "workflows: [w]", **{f"w/{n}.yml": f"on: {on[n]}\njobs: {text}" for n, text in enumerate(texts)}}


def existing(files):
    return {CLUSTERS: SMALL[CLUSTERS].replace("modules:", "existing: [live]\n            modules:")} | {
        f"live/{name}": text for name, text in files.items()
    }


def node(name, **more):
    status = {"allocatable": {"cpu": "4", "memory": "16Gi", "pods": "110"}}
    data = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}, "status": status}
    return json.dumps(data | more, ensure_ascii=False)


def helmfile(releases, values):
    release = f"- {{name: a, chart: gha-runner-scale-set, values: [{values}]}}\n"
    return {"helmfile.yaml": "releases:\n" + release * releases}


def variables(count):
    return VALUES + f"template: {{spec: {{containers: [{{name: runner, env: [{'{name: a},' * count}]}}]}}}}"


CASES = {
    "file size": lambda: {ARM: "#" * (4 * 2**20 + 1)},
    "many large files": lambda: {
        "defs/cpu/more.yaml": "---\n".join(dedent(SMALL[ARM]).replace("arm", f"a{n}") for n in range(150)),
        "templates/arc/job-pod.yaml.j2": "a: {{ 'x' * 7000000 ~ runner.name }}\n",
    },
    "flow nesting": lambda: {ARM: "[" * 2**21},
    "block nesting": lambda: {ARM: "- " * 2**20 + "x"},
    "nodes": lambda: {ARM: "[" + f"[{'x,' * 2000}]," * 1000 + "]"},
    "items in a list": lambda: {CLUSTERS: f"defaults: {{arc-runners: {{docker: {{args: [{'x,' * 900_000}]}}}}}}"},
    "values in a def": lambda: {ARM: f"runner: {{name: a, pod: {{a: [{'x,' * 60_000}], b: [{'x,' * 60_000}]}}}}"},
    "aliases": lambda: {ARM: aliases(30)},
    "aliases across files": lambda: {
        f"defs/{n}.yaml": f"runner:\n  values:\n    {aliases(5).replace(chr(10), chr(10) + '    ')}" for n in range(500)
    },
    "cyclic alias": lambda: {ARM: "runner: &a {<<: *a}"},
    "defs": lambda: {ARM: "runner: {name: a}\n---\n" * 20_001},
    "clusters": lambda: {CLUSTERS: "clusters:\n" + "".join(f"  c{n}: {{}}\n" for n in range(1001))},
    "defs times clusters": lambda: {
        CLUSTERS: dedent(SMALL[CLUSTERS]) + "".join(f"  c{n}: {{}}\n" for n in range(997)),
        ARM: "".join(
            f"---\nrunner: {{name: r{n}, instance_type: t4g.2xlarge, vcpu: 1, memory: 1Gi}}\n" for n in range(1000)
        ),
    },
    "host range": lambda: {
        CLUSTERS: "clusters: {west: {inventory: [{instance_type: p5.48xlarge, hosts: 'a[0-99999999999]'}]}}"
    },
    "hosts in all": lambda: {
        CLUSTERS: "defaults: {modules: [], inventory: [{instance_type: p5.48xlarge, nodes: 60000}]}\n"
        + "clusters:\n  west:\n"
        + "".join(f"  c{n}: {{}}\n" for n in range(999))
    },
    "CPU id": lambda: {"defs/m.yaml": "machine: {name: m, vcpu: 8, memory: 1Gi, numa: [{cpus: 0-99999999999}]}"},
    "CPU mask": lambda: {
        "defs/m.yaml": f"runner: {{name: m, instance_type: p5.48xlarge, accelerator_cpu_mask: {'9' * 9000}}}"
    },
    "scan jobs": lambda: {
        CLUSTERS: SMALL[CLUSTERS].replace("nodes: 4", "hosts: 'a[1-99000]'").replace("nodes: 2", "hosts: c"),
        H100: SMALL[H100].replace("gpu: 1", "gpu: 1\n          link_scan: {image: jax}"),
    },
    "output in all": lambda: {
        **template("{{ 'x' * 8000000 }}"),
        SETTINGS: OUTPUT.replace(".yaml", ".txt"),
        ARM: "".join(
            f"---\nrunner: {{name: r{n}, instance_type: t4g.2xlarge, vcpu: 1, memory: 1Gi}}\n" for n in range(200)
        ),
    },
    "rendered size": lambda: template(FOR_EVER.replace("BODY", "# more\n")),
    "rendered nesting": lambda: template("{% for a in range(99999) %}- {% endfor %}x"),
    "rendered aliases": lambda: template(aliases(30)),
    "template loops": lambda: template(FOR_EVER.replace("BODY", "")),
    "template grows": lambda: template(
        "{% set n = namespace(s='x') %}{% for a in range(99) %}{% set n.s = n.s ~ n.s %}{% endfor %}"
    ),
    "template recurses": lambda: template("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}"),
    "template nests": lambda: template("{{ " + "(" * 5000 + "1" + ")" * 5000 + " }}"),
    "existing glob": lambda: {CLUSTERS: "clusters: {west: {existing: ['" + "**/" * 3000 + "a']}}"},
    "existing files": lambda: existing({f"{n}.json": "{}" for n in range(5001)}),
    "existing aliases across files": lambda: existing({f"{n}.yaml": aliases(5) for n in range(100)}),
    "existing values across files": lambda: existing({f"{n}.json": node("a", x=[0] * 10**6) for n in range(20)}),
    "workflow size": lambda: workflows("#" * 2**20),
    "workflows in all": lambda: workflows(*["#" * 10**6] * 17),
    "workflow calls": lambda: workflows(*[f"{{{', '.join(f'j{n}: {{uses: NEXT}}' for n in range(50))}}}"] * 10),
    "workflow text grows": lambda: workflows(
        "{a: {uses: NEXT, with: {x: x}}}",
        *["{a: {uses: NEXT, with: {x: \"${{ format('" + "{0}" * 999 + "', inputs.x) }}\"}}}"] * 8,
        "{a: {runs-on: '${{ inputs.x }}'}}",
    ),
    "workflow expression nests": lambda: workflows("{a: {runs-on: '${{ " + "!" * 9000 + "a }}'}}"),
    "check computes": lambda: check("9 ** (9 ** 9) > 0"),
    "check grows": lambda: check('"x" * 10 ** 10'),
}


def under_the_cap():
    resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))


@pytest.mark.parametrize("case", CASES)
def test_input_past_a_limit_is_refused(project, case):
    for name, text in CASES[case]().items():
        project.write(name, text)
    result = project.run("generate", "--format", "json", status=1, preexec_fn=under_the_cap)
    assert "input-limit" in {finding["rule"] for finding in json.loads(result.stdout)["findings"]}
    assert not (project.root / "out").exists()


OF_OTHER_TOOLS = {
    "nesting in a dump": lambda: {"a.json": '{"kind": "Node", "a": ' + "[" * 2**20},
    "aliases in values text": lambda: {
        f"{n}.yaml": application(under("values: |", VALUES + aliases(5))) for n in range(200)
    },
    "nodes in values text": lambda: {
        "a.yaml": application(under("values: |", VALUES + "x: [" + f"[{'x,' * 900}]," * 1000 + "]"))
    },
    "scale sets": lambda: helmfile(1001, "v.yaml") | {"v.yaml": VALUES},
    "one file for many releases": lambda: helmfile(999, "v.yaml") | {"v.yaml": variables(5000)},
    "layers": lambda: helmfile(1, "v.yaml," * 10_000) | {"v.yaml": VALUES},
    "dependencies": lambda: {"Chart.yaml": "dependencies:\n" + "- name: gha-runner-scale-set\n" * 1001},
    "what --var adds": lambda: {"v.yaml": VALUES + "x-a: " + "${a}" * 100_000},
}


@pytest.mark.parametrize("case", OF_OTHER_TOOLS)
def test_files_of_other_tools_past_a_limit_are_refused(tmp_path, case):
    said = Sandbox(tmp_path, OF_OTHER_TOOLS[case]()).json(
        "lint", "--var", "a=" + "x" * 100_000, status=1, preexec_fn=under_the_cap
    )
    assert [finding["rule"] for finding in said["findings"]] == ["input-limit"]


def test_import_has_lints_limits_and_writes_nothing(tmp_path):
    repository = Sandbox(tmp_path, OF_OTHER_TOOLS["one file for many releases"]())
    result = repository.run("import", ".", "--cluster", "a", "-C", "fleet", status=1, preexec_fn=under_the_cap)
    assert "input-limit" in result.stdout + result.stderr
    assert not (tmp_path / "fleet").exists()


def test_a_dump_just_under_the_limit_is_read_and_a_second_is_refused(tmp_path):
    """One emoji in a text would have Python take four bytes for each character."""
    with open(tmp_path / "a.json", "w", encoding="utf-8", newline="\r\n") as file:
        file.writelines(node(f"n{n}", note="x" * 2**20 if n else "\U0001f600") + "\n" for n in range(250))
    repository = Sandbox(tmp_path)
    assert repository.json("lint", preexec_fn=under_the_cap)["read"]["objects"]["Node"] == 250
    repository.write("b.json", node("b") + " " * 2**24)
    assert "more than 256 MiB" in repository.run("lint", status=1, preexec_fn=under_the_cap).stdout
    (tmp_path / "a.json").unlink()


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("lint /dev/zero", "256 MiB"),
        ("diff --cluster west --against /dev/zero", "The files have 1 error"),
        ("simulate /dev/zero --cluster west", "64 MiB"),
        ("scan report /dev/zero", "256 MiB"),
        ("scan report scan.log", "more lists and objects"),
        ("machine box --from-topo /dev/zero", "4 MiB"),
        ("machine box --from-topo topo.txt --lscpu /dev/zero", "4 MiB"),
        ("simulate sacct.txt --cluster west", "1 MiB"),
    ],
)
def test_an_argument_past_its_limit_or_without_an_end_is_refused(project, command, said):
    project.write("topo.txt", "\tGPU0\tCPU Affinity\nGPU0\t X \t0-15\n")
    project.write("scan.log", '{"version": 1, "links": [' + "{}," * 2**20)
    project.write("sacct.txt", "JobID|Submit|Elapsed|AllocTRES\n" + "|" * 2**21)
    result = project.run(*command.split(), status=None, preexec_fn=under_the_cap)
    assert result.returncode in (1, 2)
    assert said in result.stdout + result.stderr


def test_aliases_in_set_share_a_limit(project):
    values = "{" + aliases(5).replace("\n", ", ") + "}"
    flags = [f"--set=arc-runners.values.a{n}={values}" for n in range(300)]
    assert "20,000 values" in project.run("generate", *flags, status=2, preexec_fn=under_the_cap).stderr


def test_a_file_of_nothing_but_faults_gives_a_bounded_report(project):
    project.write(ARM, "runner:\n" + "".join(f"  key{n}: 1\n  key{n}: 2\n" for n in range(100_000)))
    assert len(project.run("validate", status=1, preexec_fn=under_the_cap).stdout) < 100_000
