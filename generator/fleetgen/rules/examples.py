"""An example of each rule: files that, laid over a small valid project, raise that rule and no other."""

from functools import cache
from pathlib import Path
from typing import Any

import yaml_rs

BASE = "(base)"


@cache
def examples() -> dict[str, dict[str, str]]:
    """The files of each example by rule id. The files of the valid project are under BASE."""
    found: dict[str, Any] = {}
    for path in sorted(Path(__file__).parents[1].rglob("examples.yaml")):  # engines and provisioners have their own
        examples: Any = yaml_rs.loads(path.read_text(encoding="utf-8"))
        found |= examples
    return found
