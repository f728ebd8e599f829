"""Comments that accept a finding: `# fleetgen: ignore[rule, rule/check] reason`."""

import re

from fleetgen.model.finding import Finding
from fleetgen.project.file_texts import FileTexts

_IGNORE = r"#\s*fleetgen:\s*ignore\[([^\]]*)\]"
_ON_THE_LINE, _ALONE = re.compile(rf"(?<!\S){_IGNORE}"), re.compile(rf"\s*{_IGNORE}")


def is_ignored(finding: Finding, files: FileTexts) -> bool:
    """The comment stands on the finding's line, or alone on the line above."""
    origin = finding.origin
    above = files.line(origin._replace(line=origin.line - 1)) if origin.line > 1 else None
    comments = (_ON_THE_LINE.search(files.line(origin) or ""), _ALONE.match(above or ""))
    named = {name for comment in comments if comment for name in re.split(r"[\s,]+", comment[1])}
    return not named.isdisjoint(finding.names)
