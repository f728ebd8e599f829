import pytest

from fleetgen.documents.reader import Reader
from fleetgen.documents.scalars import core_data
from fleetgen.model.finding import FindingError
from fleetgen.project.file_texts import decode


def read(text):
    return Reader().documents(text, "f")


def refusal(text):
    with pytest.raises(FindingError) as refused:
        read(text)
    return refused.value.finding


def test_keys_and_values_know_their_place_in_characters():
    node = read("a:\n  \xe9\U0001f680: [x, 'yy']\n")[0].child("a", "\xe9\U0001f680")
    assert (node.key[:4], node.child(1).origin[:4]) == (("f", 2, 3, 2), ("f", 2, 11, 4))


def test_keys_and_values_know_their_path():
    node = read("a:\n  - {}\n  - labels: {x.io/y: 1}\n")[0].child("a", 1, "labels", "x.io/y")
    assert node.key.path == node.origin.path == 'a[1].labels["x.io/y"]'


def test_without_a_schema_yaml_1_2_decides():
    text = "[10:00:00, no, 010, 0x1f, 1e3, '1', ~, True, 2024-01-01, .inf, !!str 5]"
    assert core_data(read(text)[0]) == ["10:00:00", "no", 10, 31, 1000.0, "1", None, True, "2024-01-01", ".inf", "5"]


def test_own_keys_beat_merged_ones_and_earlier_merges_beat_later():
    document = read("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {<<: [*a, *b], x: 3}")[0]
    assert core_data(document)["c"] == {"x": 3, "y": 1, "z": 2}


def test_empty_documents_are_passed_over():
    assert [core_data(node) for node in read("---\n# none\n---\na: 1\n...\n---\n")] == [{"a": 1}]


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("a:\n\tb: 1\n", 2, "tab"),
        ("a:\n  b: 1\n\tc: 1\n", 3, "tab"),
        ("a: 1\n<<<<<<< HEAD\nb: 1\n=======\nb: 2\n>>>>>>> x\n", 2, "conflict"),
        ("a: 1\nb: 'open\nc: 1\n", 2, "close the quote"),
        ("a: 1\nb: [x\nc: 1\n", 2, "bracket"),
        ("a: 1\nb: \x1b[0m\n", 2, "U+001B"),
        ("a:\xa01\nb: 2\n", 1, "no-break space"),
        ("```yaml\na: 1\n```\n", 1, "Markdown"),
        ("a: !secret x\n", 1, "tag"),
        ("a: *nowhere\n", 1, "anchor"),
        ("a: {{ name }}\n", 1, "quote"),
        ("a: b: c\n", 1, "quote"),
        ('a: "C:\\Users"\n', 1, "backslashes"),
        ('a: "\\ud800"\n', 1, "backslashes"),
    ],
)
def test_a_syntax_error_names_its_cause_and_line(text, line, cause):
    finding = refusal(text)
    assert (finding.rule, finding.origin.line) == ("yaml-syntax", line)
    assert cause in finding.message + finding.hint


def test_nesting_is_limited_to_64_also_through_aliases():
    assert read("[" * 64 + "]" * 64)
    assert refusal("[" * 65 + "]" * 65).rule == "input-limit"
    assert refusal(f"a: &a {'[' * 40}{']' * 40}\nb: {'[' * 40}*a{']' * 40}").rule == "input-limit"


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends_give_one_text(codec, end):
    assert decode(f"a: \xe9{end}b: 1{end}".encode(codec), "f") == "a: \xe9\nb: 1\n"


def test_another_encoding_is_refused_at_its_line():
    with pytest.raises(FindingError) as refused:
        decode("a: 1\n# caf\xe9\n".encode("cp1252"), "f")
    assert (refused.value.finding.origin.line, refused.value.finding.hint) == (2, "save the file as UTF-8")
