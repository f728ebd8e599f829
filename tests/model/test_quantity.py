import pytest

from fleetgen.errors import BadValueError
from fleetgen.model.quantity import (
    GIB,
    parse_container_cpu,
    parse_cpu,
    parse_disk,
    parse_duration,
    parse_memory,
    parse_quantity,
)


@pytest.mark.parametrize("text", ["225Gi", "225 Gi", "225GiB", "225gi", " 225.0 gib ", "+225Gi"])
def test_spellings_of_one_size_give_one_text(text):
    assert (parse_memory(text).whole, str(parse_memory(text))) == (225 * GIB, "225Gi")


@pytest.mark.parametrize(
    ("text", "size"), [("1.5Ti", 1536 * GIB), ("64G", 64 * 10**9), ("134217728", 2**27), (".5Gi", 2**29)]
)
def test_sizes(text, size):
    assert parse_memory(text).whole == size


@pytest.mark.parametrize(
    ("text", "offer"), [("225", "225Gi"), ("225m", "225Mi"), ("225GB", "225G "), ("225g", "225Gi")]
)
def test_an_ambiguous_size_is_refused_with_its_likely_meanings(text, offer):
    with pytest.raises(BadValueError) as refused:
        parse_memory(text)
    assert offer in refused.value.hint


@pytest.mark.parametrize(
    "text", ["", "Gi", "-1Gi", "1,5Gi", "010Gi", "1e99Gi", "9" * 5000, "\u0663Gi", "1 2Gi", "4Xi", "nan"]
)
@pytest.mark.parametrize("parse", [parse_memory, parse_disk, parse_cpu, parse_quantity])
def test_nonsense_is_refused(parse, text):
    with pytest.raises(BadValueError):
        parse(text)


def test_cpus_count_in_millicores():
    assert [parse_cpu(text).milli for text in ("22", "0.5", "750m", "1e2")] == [22_000, 500, 750, 100_000]
    with pytest.raises(BadValueError, match="finer"):
        parse_cpu("0.0001")


def test_a_bare_disk_size_is_gib():
    assert parse_disk("200") == parse_disk("200Gi")


def test_durations():
    assert [parse_duration(text) for text in ("90", "5ms", "1h 30m", "2D")] == [90, 0.005, 5400, 172_800]


@pytest.mark.parametrize(
    ("text", "milli"), [("100n", 1), ("1500u", 2), ("1e3", 10**6), ("1e-3", 1), ("1.5E+1", 15_000)]
)
def test_a_pods_amounts_are_rounded_up_to_thousandths_as_the_server_does(text, milli):
    assert parse_quantity(text).milli == parse_container_cpu(text).milli == milli


def test_a_size_is_no_number_of_cpus():
    with pytest.raises(BadValueError, match="not a number of CPUs"):
        parse_container_cpu("500M")
