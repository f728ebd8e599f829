import pytest

from tests.support.workflows import expanded, targets, workflow

BUILD = """\
    on:
      workflow_call:
        inputs:
          runner: {type: string, default: usual}
          cpus: {type: number}
          sized: {type: boolean}
    jobs:
      whole:
        if: ${{ !inputs.sized }}
        runs-on: ${{ inputs.runner }}
      part:
        if: inputs.sized
        runs-on: ci-${{ inputs.cpus }}
    """


def placed(found):
    assert found.findings == []
    return [(job.name, job.target, str(job.origin)) for job in found.jobs]


def call(arguments="", name="build"):
    return workflow(f"uses: ./.github/workflows/{name}.yml\n{arguments}")


@pytest.mark.parametrize(
    ("arguments", "wanted"),
    [
        ("with: {Runner: big}", [("test / whole", "big", "ci.yml:5")]),
        ("with:\n  sized: true\n  cpus: 8", [("test / part", "ci-8", "ci.yml:7")]),
        ("", [("test / whole", "usual", "build.yml:4")]),
        ("with: {runner: '${{ vars.RUNNER }}'}", []),
        ("if: false", []),
        (
            "with: {runner: '${{ matrix.os }}'}\nstrategy:\n  matrix:\n    os:\n      - a\n      - b",
            [("test / whole", "a", "ci.yml:9"), ("test / whole", "b", "ci.yml:10")],
        ),
    ],
)
def test_an_input_is_placed_where_the_caller_gives_it(arguments, wanted):
    assert placed(expanded(ci=call(arguments), build=BUILD)) == wanted


def test_an_input_is_followed_through_several_workflows_and_json():
    found = expanded(
        ci=call("""with: {labels: '["a", "b"]'}""", "middle"),
        middle=workflow("uses: $/.github/workflows/last.yml\nwith: {on: '${{ inputs.labels }}'}", "workflow_call"),
        last=workflow("runs-on: ${{ fromJSON(inputs.on) }}", "workflow_call"),
    )
    assert placed(found) == [("test / test / test", "[a, b]", "ci.yml:5")]


def test_a_workflow_that_only_other_repositories_call_has_its_default():
    assert placed(expanded(build=BUILD)) == [("whole", "usual", "build.yml:4")]


def test_a_workflow_of_another_repository_is_not_taken_for_a_local_one():
    remote = workflow("uses: acme/other/.github/workflows/build.yml@main\nwith: {runner: big}")
    assert [job.target for job in expanded(ci=remote, build=BUILD).jobs] == ["usual"]


def test_workflows_that_call_each_other_end():
    both = "[push, workflow_call]"
    first = workflow("uses: ./b.yml", both) + "  own:\n    runs-on: a\n"
    assert [job.name for job in expanded(a=first, b=workflow("uses: ./a.yml", both)).jobs] == ["own", "test / own"]


@pytest.mark.parametrize("context", ["inputs", "github.event.inputs"])
@pytest.mark.parametrize(
    ("declared", "wanted"),
    [("{type: choice, options: [a, 22.10]}", ["22.10", "a"]), ("{default: a}", ["a"]), ("{required: true}", [])],
)
def test_a_dispatched_input_has_its_options_or_its_default(context, declared, wanted):
    on = f"{{workflow_dispatch: {{inputs: {{runner: {declared}}}}}}}"
    assert targets(f"runs-on: ${{{{ {context}.runner }}}}", on) == wanted


def test_another_event_gives_no_input():
    on = "{push: , workflow_dispatch: {inputs: {runner: {type: choice, options: [a]}}}}"
    assert targets("runs-on: ${{ inputs.runner || 'b' }}", on) == ["a", "b"]


def test_anchors_work_and_no_is_text():
    found = expanded(ci="on: push\njobs:\n  a: &job\n    runs-on: [no, on]\n  b: *job\n")
    assert placed(found) == [("a", "[no, on]", "ci.yml:4"), ("b", "[no, on]", "ci.yml:4")]


@pytest.mark.parametrize(
    ("lines", "has_container", "needs_docker"),
    [
        ("", False, False),
        ("container: debian", True, True),
        ("container: {image: debian}", True, True),
        ("container: {image: ''}", False, False),
        ("container: ${{ vars.IMAGE }}", None, False),
        ("""container: ${{ fromJSON('{"image":"debian"}') }}""", True, True),
        ("services: {db: {image: postgres}}", False, True),
        ("services: {db: {image: ''}}", False, False),
        ("steps: [{uses: 'docker://alpine'}]", False, True),
    ],
)
def test_a_job_says_what_it_needs_of_docker(lines, has_container, needs_docker):
    [job] = expanded(ci=workflow(f"runs-on: a\n{lines}")).jobs
    assert (job.has_container, job.needs_docker) == (has_container, needs_docker)


@pytest.mark.parametrize("text", ["", "- a", "jobs: 3", "jobs: {a: , b: [], c: {runs-on: }, d: {runs-on: [[a], {}]}}"])
def test_a_file_without_a_usable_job_is_passed_over(text):
    assert placed(expanded(ci=text)) == []


@pytest.mark.parametrize("text", ["jobs: [", "on: push\non: push", "a: 1\n---\nb: 2"])
def test_a_file_that_is_no_yaml_gets_a_warning_and_the_others_are_read(text):
    found = expanded(broken=text, ci=workflow("runs-on: a"))
    assert [(one.rule, one.is_error, one.origin.file) for one in found.findings] == [
        ("not-checked", False, "broken.yml")
    ]
    assert len(found.jobs) == 1
