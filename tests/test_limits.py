"""Input past a limit is refused by the real command, under a memory cap of 1 GB."""

import json
import resource

import pytest

from tests.support.sandbox import ARM, CLUSTERS, H100, SETTINGS, SMALL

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


CASES = {
    "file size": lambda: {ARM: "#" * (4 * 2**20 + 1)},
    "flow nesting": lambda: {ARM: "[" * 2**21},
    "block nesting": lambda: {ARM: "- " * 2**20 + "x"},
    "nodes": lambda: {ARM: "[" + "x," * 2_000_000 + "]"},
    "aliases": lambda: {ARM: aliases(30)},
    "aliases across files": lambda: {
        f"defs/{n}.yaml": f"runner:\n  values:\n    {aliases(5).replace(chr(10), chr(10) + '    ')}" for n in range(500)
    },
    "cyclic alias": lambda: {ARM: "runner: &a {<<: *a}"},
    "defs": lambda: {ARM: "runner: {name: a}\n---\n" * 20_001},
    "clusters": lambda: {CLUSTERS: "clusters:\n" + "".join(f"  c{n}: {{}}\n" for n in range(1001))},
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


def test_a_file_of_nothing_but_faults_gives_a_bounded_report(project):
    project.write(ARM, "runner:\n" + "".join(f"  key{n}: 1\n  key{n}: 2\n" for n in range(100_000)))
    assert len(project.run("validate", status=1, preexec_fn=under_the_cap).stdout) < 100_000
