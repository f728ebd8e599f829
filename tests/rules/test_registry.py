"""A rule that is registered wrongly would never run, so registering it raises."""

import pytest

from fleetgen.model.workload import Workload
from fleetgen.pipeline.clusters import known_rules
from fleetgen.rules.registry import ERROR, rule


def described(workload):
    """What is wrong.

    What to do.
    """


@pytest.mark.parametrize(
    ("arguments", "on", "check", "says"),
    [
        (["new", ERROR], list[Workload], described, "no Subject"),
        (["new", ERROR], dict, described, "no Subject"),
        (["new", ERROR], Workload, lambda workload, cluster: (), "one argument"),
        (["new", ERROR], Workload, lambda workload: (), "two paragraphs"),
        (["no-pool", ERROR], Workload, described, "declared twice"),
        (["no-pol"], Workload, described, "no rule is called"),
    ],
)
def test_a_wrong_registration_raises_and_declares_nothing(arguments, on, check, says):
    before = dict(known_rules())
    with pytest.raises(TypeError, match=says):
        rule(*arguments, on=on)(check)
    assert known_rules() == before
