import pytest

from fleetgen.errors import BadValueError, LimitError
from fleetgen.model.location import parse_hosts


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("gpu[08-10]", ["gpu08", "gpu09", "gpu10"]),
        ("gpu[9-10, 12], login", ["gpu9", "gpu10", "gpu12", "login"]),
        ("r[1-2]n[1-2].lab", ["r1n1.lab", "r1n2.lab", "r2n1.lab", "r2n2.lab"]),
    ],
)
def test_host_ranges_expand_as_slurm_does(text, names):
    hosts = parse_hosts(text)
    assert (list(hosts), hosts.count) == (names, len(names))


@pytest.mark.parametrize("text", ["", "gpu[", "gpu[]", "gpu[3-1]", "gpu[1-2-3]", "a,,b", "a b", "gpu[a-c]", "a[[1]]"])
def test_a_malformed_range_is_refused(text):
    with pytest.raises(BadValueError):
        parse_hosts(text)


def test_a_huge_range_is_refused_without_being_expanded():
    with pytest.raises(LimitError):
        parse_hosts("a[0-99999]b[0-999999999999]")
