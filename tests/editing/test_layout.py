"""Only the lines meant are changed, however the file is written."""

import codecs

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fleetgen.editing.file import EditedFile, RefusedError, meaning
from fleetgen.editing.per_cluster import Setting, parse_key, split_key
from fleetgen.editing.section import Section
from fleetgen.editing.spelling import typed_value
from fleetgen.errors import UsageError
from fleetgen.schemas.library import Library

LIBRARY = Library()


def opened(content, key):
    file = EditedFile("def.yaml", content if isinstance(content, bytes) else content.encode())
    return file, Setting(Section(file, (0, "runner")), parse_key(split_key(key), LIBRARY, "runner"), ["a", "b"])


def after_set(content, key, value, cluster=None):
    file, setting = opened(content, key)
    file.apply(setting.set(typed_value(value), cluster))
    return file.content if isinstance(content, bytes) else file.content.decode()


def after_unset(content, key, cluster=None):
    file, setting = opened(content, key)
    file.apply(setting.unset(cluster))
    return file.content if isinstance(content, bytes) else file.content.decode()


def in_def(lines):
    return f"# head\n---\nrunner:\n  name: x\n{lines}\n\n# tail\n"


@pytest.mark.parametrize(
    ("before", "arguments", "after"),
    [
        ("  gpu: 1   # why", ("gpu", "2", "a"), "  gpu:\n    default: 1   # why\n    a: 2"),
        ("  gpu: '1'", ("gpu", "2", "a"), "  gpu:\n    default: '1'\n    a: 2"),
        ("  gpu:", ("gpu", "2", "a"), "  gpu:\n    default:\n    a: 2"),
        ("  gpu:\t1\t# tab", ("gpu", "2", "a"), "  gpu:\n    default:\t1\t# tab\n    a: 2"),
        ("  gpu: 1", ("vcpu", "2", "a"), "  gpu: 1\n  vcpu:\n    default: null\n    a: 2"),
        ("  gpu: { default: 1, b: 3 }", ("gpu", "2", "a"), "  gpu: { default: 1, b: 3, a: 2 }"),
        (
            "  gpu: {\n    default: 1,\n    b: 3  # b\n  }",
            ("gpu", "2", "a"),
            "  gpu: {\n    default: 1,\n    b: 3,  # b\n    a: 2\n  }",
        ),
        (
            "  gpu: {\n    default: 1,\n    b: 3,\n  }",
            ("gpu", "2", "a"),
            "  gpu: {\n    default: 1,\n    b: 3,\n    a: 2,\n  }",
        ),
        ("  env: {}", ("env.A", "x, y"), "  env: {A: 'x, y'}"),
        ("  env: {A: x}", ("env.A", "y", "a"), "  env: {A: {default: x, a: y}}"),
        ("  gpu: 1", ("env.A", "1.30"), "  gpu: 1\n  env:\n    A: 1.30"),
        ("  env:\n    default: x", ("env.B", "y"), "  env:\n    default: x\n    B: y"),
        ("  env:\n    A: x\n    # B: y", ("gpu", "1"), "  env:\n    A: x\n    # B: y\n  gpu: 1"),
        ("  env:\n    A: |\n      # x\n      y", ("env.B", ""), '  env:\n    A: |\n      # x\n      y\n    B: ""'),
        ("  gpu: 1", ("node_selector.acme.dev/rack", "r1"), "  gpu: 1\n  node_selector:\n    acme.dev/rack: r1"),
        ("  gpu: 1", (r"own.a\.b", "c"), "  gpu: 1\n  own:\n    a.b: c"),
        ("  gpu: 1", ("location.zone", "[x, y]"), "  gpu: 1\n  location:\n    zone: [x, y]"),
        (
            "  location:\n    zone:  # few\n    - x  # near\n\n    - y",
            ("location.zone", "z", "a"),
            "  location:\n    zone:\n      default:  # few\n      - x  # near\n\n      - y\n      a: z",
        ),
        ("  link_scan: true", ("link_scan.image", "scan:1"), "  link_scan:\n    image: scan:1"),
    ],
)
def test_set_adds_only_its_lines_and_unset_takes_them_back(before, arguments, after):
    key, _, *cluster = arguments
    assert after_set(in_def(before), *arguments) == in_def(after)
    assert after_unset(in_def(after), key, *cluster) == in_def(before)


@pytest.mark.parametrize(
    ("before", "key", "old", "new", "after"),
    [
        ('  memory: "1Gi"  # why', "memory", "1Gi", "2Gi", '  memory: "2Gi"  # why'),
        ("  memory: &m !!str 1Gi", "memory", "1Gi", "2Gi", "  memory: &m !!str 2Gi"),
        ("  image: 'a'", "image", "a", "it's", "  image: 'it''s'"),
        ("  gpu:\n    a: 2\n    default: 1", "gpu", "1", "4", "  gpu:\n    a: 2\n    default: 4"),
        ('  own: [ "0-7", "8" ]', "own", "[0-7, 8]", "[1]", '  own: [ "1" ]'),
        ("  own:\n  - x  # stays\n  - y", "own", "[x, y]", "[w, x, z]", "  own:\n  - w\n  - x  # stays\n  - z"),
        ("  env:  # c\n     A: x", "env", "{A: x}", "{B: y, C: z}", "  env:  # c\n     B: y\n     C: z"),
    ],
)
def test_a_new_value_takes_the_style_of_the_old(before, key, old, new, after):
    assert after_set(in_def(before), key, new) == in_def(after)
    assert after_set(in_def(after), key, old) == in_def(before)


@pytest.mark.parametrize(
    ("before", "key", "cluster", "after"),
    [
        ("  gpu: {default: 1, a: 2}  # c", "gpu", "a", "  gpu: 1  # c"),
        ("  gpu: {a: 2, default: 1, b: 3}", "gpu", "a", "  gpu: {default: 1, b: 3}"),
        ("  gpu:\n    # why\n    default: 1\n    a: 2", "gpu", "a", "  gpu:\n    # why\n    default: 1"),
        ("  # why\n  gpu: 1  # one\n  vcpu: 2", "gpu", None, "  # why\n  vcpu: 2"),
    ],
)
def test_unset_keeps_comments_that_have_lines_of_their_own(before, key, cluster, after):
    assert after_unset(in_def(before), key, cluster) == in_def(after)


def test_new_lines_follow_the_files_indentation():
    after = "runner:\n    gpu:\n        default: 1\n        a: 2\n"
    assert after_set("runner:\n    gpu: 1\n", "gpu", "2", "a") == after


def test_a_def_in_flow_style_stays_so():
    before, after = '{"runner": {"name": "x"}}', '{"runner": {"name": "x", env: {A: {default: null, a: b}}}}'
    assert after_set(before, "env.A", "b", "a") == after
    assert after_unset(after, "env.A", "a") == before


@pytest.mark.parametrize("codec", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("ending", ["\n", ""])
def test_encoding_line_ends_and_a_missing_last_one_stay(codec, newline, ending):
    def saved(text):
        return codecs.encode("\ufeff" + (text + ending).replace("\n", newline), codec)

    before = saved("# é 🚀\nrunner:\n  gpu: 1")
    after = saved("# é 🚀\nrunner:\n  gpu:\n    default: 1\n    a: 2")
    assert after_set(before, "gpu", "2", "a") == after
    assert after_unset(after, "gpu", "a") == before


def test_mixed_line_ends_stay_mixed():
    assert after_set("runner:\r\n  gpu: 1\n  vcpu: 2\r\n", "vcpu", "3") == "runner:\r\n  gpu: 1\n  vcpu: 3\r\n"


@pytest.mark.parametrize(
    ("lines", "key", "words"),
    [
        ("  gpu: &n 1\n  vcpu: *n", "vcpu", r"def.yaml:6: runner.vcpu is the alias \*n"),
        ("  gpu: &n 1\n  vcpu: *n", "gpu", "carries the anchor &n"),
        ("  env: &e {A: b}\n  node_selector: *e", "env.C", "carries the anchor &e"),
        ("  env: {A: &v b}\n  image: *v", "env", "carries the anchor &v"),
        ("  <<: {gpu: 1}", "gpu", "comes from a merge key"),
        ("  gpu: 1\n  gpu: 2", "gpu", "set twice"),
        ("  gpu: 1", "gpu.more", "not a mapping"),
        ("  env:\n    A: |+\n      x", "gpu", "more than was meant"),
    ],
)
def test_an_edit_that_would_reach_further_is_refused(lines, key, words):
    with pytest.raises(RefusedError, match=words):
        after_set(in_def(lines), key, "3")


@pytest.mark.parametrize("typed", ["[a, b", "{a: 1, a: 2}", "'x' y", "\udcff"])
def test_a_malformed_value_is_a_wrong_call(typed):
    with pytest.raises(UsageError):
        typed_value(typed)


@given(
    text=st.text(st.sampled_from(" \t\n:#-?,[]{}&*!|>'\"%@`\\aé0~\x85\u2028"), max_size=5).map("x{}".format)
    | st.sampled_from(["- a", "? a", "*a", "#a", "a: b", "---", "-", " a", "@a", "|", "=", "<<"]),
    layout=st.sampled_from(["  env: {A: b}", "  env:\n    A: b", "  gpu: 1"]),
    cluster=st.sampled_from([None, "a"]),
)
def test_any_text_reads_back_as_typed_and_can_be_unset(text, layout, cluster):
    after = after_set(in_def(layout), "env.B", text, cluster)
    read = meaning(opened(after, "env.B")[1].node)
    assert read == ({"default": None, "a": text} if cluster else text)
    assert after_unset(after, "env.B", cluster) == in_def(layout)
