"""The project files that a page of the docs shows."""

import re

from tests.support.needs import ROOT


def files_of(page):
    """The page's YAML blocks that start with their file's name."""
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return dict(re.findall(r"```yaml\n# (\S+\.yaml)\n(.*?)```", text, re.DOTALL))
