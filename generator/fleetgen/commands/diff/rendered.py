"""Changes in rendered files that no value accounts for."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from functools import lru_cache
from pathlib import PurePosixPath

from fleetgen.pipeline import Project, build_from
from fleetgen.schemas.credentials import masked

Files = Mapping[str, str]


@dataclass(slots=True)
class RenderedChange:
    lines: tuple[str, ...]
    """Each starts with - or +."""
    where: dict[str, list[str]] = field(default_factory=dict)
    """By cluster, the paths of the files that share it."""


def with_new_templates(before: Project, after: Project) -> Project | None:
    """The old values under the new templates and `outputs`, which shows what those alone do. None if they are alike."""
    old, new = before.inputs, after.inputs
    if old.templates == new.templates and old.settings.source.get("outputs") == new.settings.source.get("outputs"):
        return None
    settings = replace(old.settings, outputs=new.settings.outputs, templates=new.settings.templates)
    return build_from(before.folder, replace(old, templates=new.templates, settings=settings))


def rendered_changes(pairs: Mapping[str, tuple[Files, Files]]) -> list[RenderedChange]:
    """Each run of changed lines once, those in the most files first. `pairs` are the files by cluster."""
    names = {path: PurePosixPath(path).stem for pair in pairs.values() for files in pair for path in files}
    changes: dict[tuple[str, ...], RenderedChange] = {}
    for cluster, (before, after) in pairs.items():
        for path in {**before, **after}:
            for lines in dict.fromkeys(_hunks(before.get(path), after.get(path))):
                alike = tuple(_without_names(line, cluster, names[path]) for line in lines)
                changes.setdefault(alike, RenderedChange(alike)).where.setdefault(cluster, []).append(path)
    return sorted(changes.values(), key=lambda change: -sum(map(len, change.where.values())))


def _without_names(line: str, cluster: str, stem: str) -> str:
    """So that a line which only names its own cluster or runner is the same line in every file."""
    for name, stand_in in ((cluster, "<cluster>"), (stem.removeprefix("job-pod-").removeprefix("release-"), "<name>")):
        if name in line:
            line = re.sub(rf"(?<!\w){re.escape(name)}(?![\w:-])", stand_in, line)
    return line


@lru_cache(maxsize=1024)  # about half of all files repeat across clusters
def _hunks(before: str | None, after: str | None) -> list[tuple[str, ...]]:
    if before is None or after is None:
        return [("+(a new file)" if before is None else "-(the whole file)",)]
    return [] if before == after else list(_changed_runs(before.split("\n"), after.split("\n")))


def _changed_runs(old: list[str], new: list[str]) -> Iterator[tuple[str, ...]]:
    for action, first, last, new_first, new_last in SequenceMatcher(None, old, new).get_opcodes():
        if action != "equal":
            lines = (*(f"-{line}" for line in old[first:last]), *(f"+{line}" for line in new[new_first:new_last]))
            yield tuple(map(masked, lines))
