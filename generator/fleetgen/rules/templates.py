"""A site's templates that nothing uses."""

from collections.abc import Collection, Iterator
from pathlib import PurePosixPath

from fleetgen.model.finding import Finding, Origin
from fleetgen.model.text import nearest
from fleetgen.project.load.inputs import Inputs
from fleetgen.rules.registry import WARNING, declare

declare(
    "unused-template",
    WARNING,
    """A template is named almost like a built-in one, so it replaces nothing, and nothing else refers to it.

    Give it the built-in template's exact name and folder.""",
)


def unused_templates(inputs: Inputs, built_in: Collection[str]) -> Iterator[Finding]:
    by_file_name = {PurePosixPath(name).name: name for name in sorted(built_in)}
    outputs = {output.template for output in inputs.settings.outputs}
    for name in inputs.templates.keys() - {*built_in, *outputs}:
        file_name = PurePosixPath(name).name
        if not any(file_name in text for other, text in inputs.templates.items() if other != name):
            meant = nearest(name, built_in, 0.85) or by_file_name.get(nearest(file_name, by_file_name, 0.85) or "")
            if meant and not name.endswith(("~", ".bak", ".orig")):
                folder = inputs.settings.templates
                message = f"no built-in template is called {name}, so this one is not used"
                yield Finding(
                    "unused-template", message, Origin(f"{folder}/{name}"), f"rename it to {folder}/{meant}", WARNING
                )
