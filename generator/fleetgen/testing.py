"""A snapshot test of your own fleet, for pytest or any other runner.

from fleetgen.testing import assert_output_matches

def test_fleet():
    assert_output_matches("path/to/fleet")
"""

import os
import warnings
from pathlib import Path

from fleetgen.generation import generate
from fleetgen.project.folder import Folder
from fleetgen.reports.text import findings_text, removal_lines

__all__ = ["assert_output_matches"]


def assert_output_matches(
    project: str | os.PathLike[str] = ".",
    *,
    cluster: str | None = None,
    strict: bool = False,
    update: bool | None = None,
) -> None:
    """Fails, with the findings or a diff, unless the project is valid and its `out/` is what it renders.

    With `update`, or by default with FLEETGEN_UPDATE=1 in the environment, `out/` is written instead,
    and a warning lists what then has to be uninstalled.
    With `strict`, warnings fail too.
    """
    __tracebackhide__ = True
    if update is None:
        update = os.environ.get("FLEETGEN_UPDATE") == "1"
    folder = Folder.find(Path(project))
    generation = generate(folder, cluster, check=not update, strict=strict)
    for name, gone in generation.leaving.items():  # a test runner shows warnings, but hides what is printed
        warnings.warn("\n".join(removal_lines(name, gone)), stacklevel=2)
    generation.mark_printed()
    built = generation.project
    if failures := [finding for finding in built.findings if finding.is_error or strict]:
        stale = any(finding.rule == "stale-output" for finding in failures)
        advice = "\nIf the change is intended, run the test with FLEETGEN_UPDATE=1." if stale else ""
        raise AssertionError(f"{folder.root}:\n\n{findings_text(failures, folder)}{advice}")
