"""The files of one cluster, as the targets render them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from fleetgen.documents.node import YamlNode
from fleetgen.errors import BadValueError
from fleetgen.kubernetes.merge import merged
from fleetgen.model.finding import Finding, FindingError, Origin, Path, Related
from fleetgen.model.marks import NodeMarks
from fleetgen.model.output import MARKER, Rendering
from fleetgen.project.cluster import Cluster
from fleetgen.project.runner import Runner
from fleetgen.project.settings import Settings
from fleetgen.render import readback
from fleetgen.render.checks.blame import Source, blame
from fleetgen.render.checks.objects import ObjectChecker, without_nulls
from fleetgen.render.escape import yaml_text
from fleetgen.render.sizes import check_size, check_total_size
from fleetgen.render.templates import MOST_REMEMBERED, Templates
from fleetgen.render.views import View, Views
from fleetgen.schemas.explain import Violation


class Document(NamedTuple):
    text: str
    data: Any


class Overlay(NamedTuple):
    """Pass-through blocks, and the part of a document that they go over."""

    blocks: Sequence[YamlNode]
    path: Path = ()


class RefusedError(Exception):
    """A document had findings, so the files that depend on it are left out."""


@dataclass
class RenderCache:
    """What one process reuses from cluster to cluster."""

    settings: Settings
    templates: Templates
    checker: ObjectChecker
    sound: dict[str, Any] = field(default_factory=dict)
    """The data of texts that have passed their checks. About half of all files repeat across clusters."""


class ClusterOutput:
    def __init__(self, workshop: RenderCache, cluster: Cluster, views: Views) -> None:
        self.cluster = cluster
        self.views = views
        self.settings = workshop.settings
        self.templates = workshop.templates
        self.checker = workshop.checker
        self.rendering = Rendering()
        self.node_marks: dict[str, NodeMarks] = {}
        """Of the pools whose NodePool a site's template rendered, by name."""
        self._workshop = workshop
        self._size = 0
        self.writers: dict[str, Origin] = {}
        """What each path, in lower case, is rendered for."""
        self._objects: dict[tuple[str, ...], Origin] = {}

    def labels(self, module: str, runner: Runner | None = None) -> dict[str, str]:
        """The runner's label is what `within` and `spread` count, so only the pod that is placed has it."""
        label = self.settings.label
        return {label("module"): module} | ({label("runner"): runner.name} if runner else {})

    def marks_for(self, runner: Runner) -> NodeMarks | None:
        return self.node_marks.get(runner.pool.name, runner.pool.marks) if runner.pool else None

    def report(self, finding: Finding) -> None:
        self.rendering.findings.append(replace(finding, clusters=(self.cluster.id,)))

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """What fails inside is reported, and the rest of the cluster is still rendered."""
        try:
            yield
        except FindingError as error:
            self.report(error.finding)
        except RefusedError:
            pass

    def refuse(
        self, violations: Iterable[Violation], template: str, data: Any = None, sources: Sequence[Source] = ()
    ) -> None:
        origin, own = self.templates.origin(template), self.templates.is_own(template)
        findings = [blame(violation, data, sources, origin, own=own) for violation in violations]
        for finding in findings:
            self.report(finding)
        if findings:
            raise RefusedError

    def document(
        self,
        template: str,
        variables: View,
        *,
        schema: str | None = None,
        overlays: Sequence[Overlay] = (),
        sources: Sequence[Source] = (),
        promise: Callable[[Any], Iterable[Violation]] | None = None,
    ) -> Document:
        """One YAML document: rendered, merged with the pass-through blocks, read back and checked.

        `sources` are further values of the user's in it. `promise` checks what a site's template made of it.
        """
        text, origin = self.templates.render(template, variables), self.templates.origin(template)
        overlays = [overlay for overlay in overlays if overlay.blocks]
        own = self.templates.is_own(template)
        if not (overlays or own or self.node_marks) and text in self._workshop.sound:
            return Document(text, self._workshop.sound[text])
        read = readback.documents(text, origin) if own else readback.trusted_documents(text, origin)
        if len(read) != 1:
            message = f"it renders {len(read)} documents, where one is needed"
            raise FindingError("invalid-output", message, origin, "render further objects through outputs")
        data = without_nulls(read[0]) if own else read[0]
        written = [*sources, *(Source(overlay.path, block) for overlay in overlays for block in overlay.blocks)]
        with _shaped_like_the_built_in(origin) if own else nullcontext():
            for overlay in overlays:
                data = _merged_at(data, overlay.path, overlay.blocks)
            text = yaml_text.block(data) + "\n" if overlays else text
            self.refuse(self.checker.violations(data, schema), template, data, written)
            if promise and (own or self.node_marks):
                self.refuse(promise(data), template)
        if len(self._workshop.sound) > MOST_REMEMBERED:
            self._workshop.sound.clear()
        self._workshop.sound[text] = data
        return Document(text, data)

    def add_objects(self, path: str, owner: Origin, *documents: Document) -> None:
        for document in documents:
            self.claim(document.data, owner, path.partition("/")[0])
        self.add(path, owner, "---\n".join(_ended(document.text) for document in documents))

    def claim(self, data: dict[str, Any], owner: Origin, folder: str) -> None:
        """Two files that hold one object would overwrite each other at every apply."""
        metadata = data["metadata"]
        if folder == "manifests":
            key = (data["kind"], str(metadata.get("namespace", "")), metadata["name"])
            self._once(self._objects, key, f"the {data['kind']} {metadata['name']}", owner)

    def add(self, path: str, owner: Origin, text: str, *, marked: bool = True) -> None:
        self._once(self.writers, path.lower(), path, owner)
        check_size(len(text), owner)
        self._size += len(text)
        check_total_size(self._size, owner)
        self.rendering.files[path] = MARKER + text if marked else text

    def _once(self, seen: dict[Any, Origin], key: Any, what: str, owner: Origin) -> None:
        if key in seen:
            other = () if seen[key] == owner else (Related(seen[key], "the other"),)
            hint = "give each its own name; an output's path has to differ for each runner or fleet"
            self.report(Finding("duplicate-name", f"{what} is rendered twice", owner, hint, related=other))
            raise RefusedError
        seen[key] = owner


@contextmanager
def _shaped_like_the_built_in(template: Origin) -> Iterator[None]:
    """A site's template may render a kind that has no schema here, and then nothing has vouched for its shape."""
    try:
        yield
    except (LookupError, TypeError, AttributeError, BadValueError) as error:
        message = f"what it renders cannot be merged with or checked: {error}"
        raise FindingError("invalid-output", message, template, "keep the built-in template's structure") from None


def _ended(text: str) -> str:
    return text if text.endswith("\n") else text + "\n"


def _merged_at(data: Any, path: Path, blocks: Sequence[YamlNode]) -> Any:
    if not path:
        return merged(data, blocks)
    data[path[0]] = _merged_at(data[path[0]], path[1:], blocks)
    return data
