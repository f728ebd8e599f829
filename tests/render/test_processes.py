import os
from collections import Counter
from signal import SIGPROF

import pytest

from fleetgen.model.finding import FindingError, Origin
from fleetgen.render.processes import in_children


def by_process(sizes, count):
    return list(in_children(lambda watch: lambda size: (size, os.getpid()), sizes, count, size=int))


@pytest.mark.parametrize(("sizes", "count"), [([1, 9, 3, 3, 2], 2), ([0, 0, 0], 3), ([5], 4), ([], 2)])
def test_results_come_in_the_order_of_their_items(sizes, count):
    assert [size for size, _ in by_process(sizes, count)] == sizes


def test_each_child_gets_about_as_much_work():
    loads = Counter()
    for size, process in by_process([3, 1, 9, 3, 2], 2):
        loads[process] += size
    assert list(loads.values()) == [9, 9]
    assert os.getpid() not in loads


def test_a_result_comes_before_the_error_of_a_later_item_that_failed_first():
    def start(limiter):
        return lambda size: size if size > 1 else limiter.run(lambda: os.kill(os.getpid(), SIGPROF), Origin("a.j2"))

    results = in_children(start, [9, 1, 1], 2, size=int)
    assert next(results) == 9
    with pytest.raises(FindingError, match="past the limits"):
        next(results)
