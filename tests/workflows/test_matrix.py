import json
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.workflows import expanded, targets, workflow


def rows(matrix, runs_on="${{ matrix.os }}-${{ matrix.size }}"):
    return targets(f"strategy:\n  matrix: {matrix}\nruns-on: {runs_on}")


@pytest.mark.parametrize(
    ("matrix", "wanted"),
    [
        ("{os: [a, b], size: [1, 2]}", "a-1 a-2 b-1 b-2"),
        ("{OS: [a], Size: [22.10]}", "a-22.1"),
        ("{os: [a, b], size: [1, 2], exclude: [{os: A}, {os: b, size: '2'}]}", "b-1"),
        ("{os: [a, b], include: [{size: 1}, {os: b, size: 2}]}", "a-1 b-2"),
        ("{os: [a], include: [{size: 1}, {os: b}]}", "a-1 b-"),
        ("{os: [a], include: [{os: b}, {os: b, size: 2}]}", "a- b- b-2"),
        ("{os: [a], size: [1], exclude: [{os: a}], include: [{os: a, size: 1}]}", "a-1"),
        ("{include: [{os: a, size: 1}, {os: b, size: 2}]}", "a-1 b-2"),
        ("""${{ fromJSON('{"os":["a"],"size":[1,2]}') }}""", "a-1 a-2"),
        ("""{os: [a, "${{ vars.X && 'b' || 'c' }}"], size: [1]}""", "a-1 b-1 c-1"),
    ],
)
def test_a_matrix_expands_as_on_github(matrix, wanted):
    assert rows(matrix) == wanted.split()


@pytest.mark.parametrize(
    ("matrix", "wanted"),
    [
        ("${{ fromJSON(needs.a.outputs.matrix) }}", []),
        ("{os: [a], size: [1], python: '${{ fromJSON(vars.PYTHONS) }}'}", ["a-1"]),
        ("{os: [a, '${{ vars.OS }}'], size: [1]}", ["a-1"]),
        ("{os: [a], size: [1], exclude: '${{ fromJSON(vars.SKIP) }}'}", ["a-1"]),
        ("{os: [a], size: [1], include: '${{ fromJSON(vars.MORE) }}'}", ["a-1"]),
        ("{os: [a], include: '${{ fromJSON(vars.SIZES) }}'}", []),
        ("{os: [a], gpu: '${{ fromJSON(vars.GPUS) }}', include: [{gpu: l4, size: 1}]}", ["a-1"]),
        ("{os: [], size: [1]}", []),
    ],
)
def test_a_part_that_is_known_only_at_run_time_makes_up_no_label(matrix, wanted):
    assert rows(matrix) == wanted


def test_exclude_compares_only_the_keys_that_it_has_at_any_depth():
    matrix = "{box: [{on: [a, b], arch: x64}, {on: {group: g}, arch: arm}, {on: c}], exclude: [{box: {on: c}}]}"
    assert rows(matrix, "${{ matrix.box.on }}") == ["[a, b]", "the group g"]


def test_a_label_is_placed_at_its_item():
    [job] = expanded(ci=workflow("strategy:\n  matrix:\n    os:\n      - a\nruns-on: ${{ matrix.os }}")).jobs
    assert (job.origin.line, job.runs_on.line) == (7, 8)


@pytest.mark.parametrize(("more", "jobs"), [("", 256), (", include: [{os: z}]", 0), (", arch: [a, b]", 0)])
def test_more_than_256_jobs_are_refused_as_on_github(more, jobs):
    matrix = f"{{os: {list(range(16))}, size: {list(range(16))}{more}}}"
    found = expanded(
        ci=workflow(f"strategy: {{matrix: {matrix}}}\nruns-on: ${{{{ matrix.os }}}}-${{{{ matrix.size }}}}")
    )
    assert len(found.jobs) == jobs
    assert [(one.rule, "more than 256" in one.message) for one in found.findings] == [("not-checked", True)] * (
        not jobs
    )


def test_the_limit_counts_what_exclude_leaves():
    assert len(rows(f"{{os: {list(range(17))}, size: {list(range(16))}, exclude: [{{os: 0}}]}}")) == 256


VALUES = st.sampled_from("abc")
AXES = st.dictionaries(st.sampled_from("xy"), st.lists(VALUES, min_size=1, max_size=3, unique=True), min_size=1)
ENTRIES = st.lists(st.dictionaries(st.sampled_from("xyz"), VALUES, min_size=1), max_size=3)


@given(AXES, ENTRIES, ENTRIES, st.sampled_from(["xyz", "xz", "y"]))
def test_any_matrix_has_the_rows_that_githubs_docs_describe(axes, exclude, include, used):
    every = (dict(zip(axes, values, strict=True)) for values in product(*axes.values()))
    originals = [row for row in every if not any(entry.items() <= row.items() for entry in exclude)]
    wanted = [dict(row) for row in originals]
    for entry in include:
        untouched = [n for n, row in enumerate(originals) if row.items() <= (row | entry).items()]
        for n in untouched:
            wanted[n] |= entry
        wanted += [] if untouched else [entry]
    runs_on = "-".join(["on", *(f"${{{{matrix.{key}}}}}" for key in used)])
    found = rows(json.dumps(axes | {"exclude": exclude, "include": include}), runs_on)
    assert found == sorted({"-".join(["on", *(row.get(key, "") for key in used)]) for row in wanted})


def test_axes_that_decide_no_runner_do_not_use_up_the_limit_of_steps():
    matrix = f"{{os: [a, b], python: {list(range(8))}, shard: {list(range(16))}}}"
    text = workflow(f"strategy: {{matrix: {matrix}}}\nruns-on: ${{{{ matrix.os }}}}")
    found = expanded(**{f"ci{number}": text for number in range(1000)})
    assert (found.findings, len(found.jobs)) == ([], 2000)
