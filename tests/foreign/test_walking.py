import os
import random
from pathlib import Path

import pytest

from fleetgen.foreign.walking import Boundary


@pytest.mark.parametrize("seed", range(20))
def test_a_real_path_is_the_one_that_the_system_gives(tmp_path, monkeypatch, seed):
    chance = random.Random(seed)
    monkeypatch.chdir(tmp_path)
    os.makedirs("a/b/c")
    for link in ("a/l", "a/b/l", "l"):
        os.symlink(chance.choice(["..", "../..", "b", "a/b/c", "/", "nowhere"]), link)
    boundary = Boundary([Path()])
    for _ in range(200):
        path = "/".join(chance.choices(["a", "b", "c", "l", "..", ".", ""], k=chance.randint(1, 6)))
        assert boundary.real(path) == os.path.realpath(path).replace("//", "/") or path.startswith("//"), path
