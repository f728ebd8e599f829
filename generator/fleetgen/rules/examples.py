"""An example of each rule: files that, laid over a small valid project, raise that rule and no other."""

from functools import cache
from pathlib import Path
from typing import Any

import yaml_rs

BASE = "(base)"


@cache
def examples() -> dict[str, dict[str, str]]:
    """The files by rule id, and the valid project's under BASE."""
    files: Any = yaml_rs.loads(Path(__file__).with_suffix(".yaml").read_text(encoding="utf-8"))
    return dict(files)
