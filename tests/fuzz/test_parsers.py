import random

import pytest

from tests.fuzz.targets import TARGETS


@pytest.mark.parametrize("name", TARGETS)
def test_a_parser_accepts_or_refuses_its_seeds_and_their_mutations(name):
    target, seeds = TARGETS[name]
    chance = random.Random(name)
    for seed in seeds:
        target(seed)
        for _ in range(100):
            at = chance.randrange(len(seed))
            target(seed[:at] + bytes(chance.choices(seed + b"09-,\xff", k=chance.randrange(4))) + seed[at + 1 :])
