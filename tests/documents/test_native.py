import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fleetgen.documents.native import documents as native_documents
from tests.fuzz.targets import native_yaml
from tests.support.needs import ROOT

WORDS = "a b x-1 true null ~ 0 -1 1.5 750m 1Gi 0.14.2 10% a:b --x $job 'it''s' \"no\" \"[\" [] {}".split()  # noqa: SIM905
ODD_WORDS = "y No off True 0644 0x1f 0b1 1e3 1_000 _1 1. .5 +1 inf NaN .inf 1:30 2001-01-01 << &a *a !t".split()  # noqa: SIM905
MARKS = [" ", "\n", "\n  ", ": ", ":", "- ", ", ", "[", "]", "{", "}", " #", ": |\n  ", '"', "\t", "\n---\n", "? "]


@pytest.mark.parametrize(
    ("text", "documents"),
    [
        ("a: 1\nb:\n  - {c: [d, 1.5], e: 'no'}  # a [note\n", [{"a": 1, "b": [{"c": ["d", 1.5], "e": "no"}]}]),
        ("---\n- a\n---\n# nothing\n---\nb: false\nc:\n", [["a"], {"b": False, "c": None}]),
        ("- run: |\n    a: [\n\n      b\n  then: 2Gi\n", [[{"run": "a: [\n\n  b\n", "then": "2Gi"}]]),
    ],
)
def test_everyday_yaml_is_read(text, documents):
    assert native_documents(text) == documents


def test_all_that_the_example_renders_without_a_program_in_it_is_everyday_yaml():
    files = [file for file in (ROOT / "out").rglob("*.yaml") if ".py: |" not in file.read_text()]
    assert files
    assert [file.name for file in files if native_documents(file.read_text()) is None] == []


@pytest.mark.parametrize("word", ODD_WORDS)
@pytest.mark.parametrize("form", ["a: {}\n", "{}: a\n", "- [a, {}]\n", "a: |\n  b\nc: {{d: {}}}\n"])
def test_what_readers_may_disagree_on_is_read_as_helm_reads_it_or_left_to_the_other_reader(form, word):
    native_yaml(form.format(word).encode())


@pytest.mark.parametrize(
    "text",
    [
        "[" * 100_000 + "\n",
        "[\n" * 100_000,
        "- " * 65 + "a\n",
        "".join(" " * depth + "a:\n" for depth in range(300)),
        "a: 1\na: 2\n",
        "1: a\n",
        "a: b: c\n",
    ],
    ids=lambda text: repr(text[:12]),
)
def test_faults_and_what_passes_a_limit_are_left_to_the_other_reader(text):
    assert native_documents(text) is None


@settings(max_examples=500)
@given(
    st.lists(st.sampled_from(WORDS), min_size=3, max_size=3),
    st.lists(st.tuples(st.integers(0, 60), st.sampled_from(MARKS + ODD_WORDS)), max_size=2),
)
def test_what_is_read_is_what_the_other_reader_reads(words, slips):
    text = "a: {}\nb:\n- c: |\n    d\n  e: [{}, {{f: {}}}]\n".format(*words)
    assert native_documents(text) is not None
    for at, slip in slips:
        text = text[:at] + slip + text[at:]
    native_yaml(text.encode())


@pytest.mark.parametrize(
    ("known", "text"),
    [
        ("a: |\n  b\n", "a: |\n"),
        ("a:\n- b\n", "a:\n  no\n"),
        ("a: [\n  b]\n", "a: [\n  b?]\n"),
        ("- [a]\n", "- [a:]\n"),
    ],
)
def test_lines_that_were_safe_in_one_text_do_not_vouch_for_another(known, text):
    assert native_documents(known) is not None
    native_yaml(text.encode())
