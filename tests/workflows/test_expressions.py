import pytest

from tests.support.workflows import expanded, targets, workflow


def labels(text):
    return targets(f"runs-on: >-\n  {text}")


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("a-${{ 'b' }} ${{ 1.50 }}-${{ 0xff }}${{ null }}-${{ true }}", "a-b 1.5-255-true"),
        ("${{ 'it''s' }}", "it's"),
        ("${{ format('{1}-{{{0}}}', 'a', 8) }}", "8-{a}"),
        ("${{ FORMAT('{0}', 'a' == 'A') }}", "true"),
        ("${{ '' || 0 || null || false || 'last' }}", "last"),
        ("${{ 'a' || 'b' && 'c' }}", "a"),
        ("${{ ('a' || 'b') && 'c' }}", "c"),
        ("${{ '1' == 1 && null == 0 && 'x' != 0 && 2 > '1' && 'a' < 'B' && !'' && 'yes' }}", "yes"),
        ("${{ contains('abc', 'B') && startsWith('abc', 'A') && !endsWith('abc', 'b') && 'yes' }}", "yes"),
        ("""${{ contains(fromJSON('["ab"]'), 'a') && 'part' || 'whole' }}""", "whole"),
        ("""${{ fromJSON('["a","b"]') }}""", "[a, b]"),
        ("""${{ fromJSON('{"group":"g","labels":["a"]}') }}""", "a in the group g"),
        ("""${{ fromJSON('{ Big: ["a", "b",], }').big[1] }}""", "b"),
        ("""${{ join(fromJSON(toJSON(fromJSON('["a", 4]'))), '-') }}""", "a-4"),
        ("${{ case(1 == 2, 'a', 2 == 2, 'b', 'c') }}", "b"),
    ],
)
def test_what_is_written_out_has_githubs_value(text, wanted):
    assert labels(text) == [wanted]


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("${{ github.ref == 'x' && 'a' || 'b' }}", ["a", "b"]),
        ("${{ vars.RUNNER || 'a' }}", ["a"]),
        ("${{ vars.BIG && 'a' }}", ["a"]),
        ("ci${{ vars.BIG && '-big' || '' }}", ["ci", "ci-big"]),
        ("${{ case(vars.A == 1, 'a', vars.B == 1, 'b', 'c') }}", ["a", "b", "c"]),
        ("${{ vars.A == 'x' && 'a' || 'b' }}-${{ 'x' != vars.a && 'b' || 'a' }}", ["a-a", "b-b"]),
        ("${{ vars.A == 'x' && 'x' || '' }}-${{ vars.A == 'y' && 'y' || '' }}", ["-", "-y", "x-"]),
        ("ci-${{ vars.A == 'x' && 'x' || vars.A == 'y' && 'y' }}", ["ci-x", "ci-y"]),
        ("${{ format('ci-{0}', vars.A == 'x' && 'x' || vars.A == 'y' && 'y') }}", ["ci-x", "ci-y"]),
    ],
)
def test_a_condition_gives_each_outcome_and_no_impossible_mix(text, wanted):
    assert labels(text) == wanted


@pytest.mark.parametrize(
    "text",
    [
        "${{ vars.RUNNER }}",
        "${{ needs.pick.outputs.prefix }}linux",
        "${{ format('ci-{0}', github.actor) }}",
        "${{ fromJSON(needs.pick.outputs.labels) }}",
        "${{ fromJSON('not [ json') }}",
        "${{ fromJSON('[]').*.label }}",
        "${{ format('{1}', 'a') }}",
        "${{ newFunction('a') }}",
        "${{ 'unclosed }}",
        '${{ "double" }}',
        "${{ matrix.os",
    ],
)
def test_what_only_a_run_can_tell_is_no_job(text):
    found = expanded(ci=workflow(f"runs-on: >-\n  {text}"))
    assert (found.jobs, found.findings, [origin.line for origin in found.at_run_time]) == ([], [], [4])


def test_one_condition_picks_both_the_group_and_the_label():
    job = """
        runs-on:
          group: ${{ vars.GPU && 'gpus' || 'cpus' }}
          labels: ["${{ vars.GPU && 'h100' || 'arm' }}"]
        """
    assert targets(job) == ["arm in the group cpus", "h100 in the group gpus"]


@pytest.mark.parametrize(
    ("condition", "wanted"),
    [
        ("false", []),
        ("${{ false }}", []),
        ("always() && !cancelled()", ["a", "b"]),
        ("github.repository == 'acme/app'", ["a"]),
        ("github.repository == 'fork/app'", ["b"]),
        ("github.actor == 'x' || github.repository == 'acme/app'", ["a", "b"]),
    ],
)
def test_a_job_that_its_if_skips_waits_for_nothing(condition, wanted):
    assert targets(f"if: {condition}\nruns-on: ${{{{ github.repository == 'acme/app' && 'a' || 'b' }}}}") == wanted
