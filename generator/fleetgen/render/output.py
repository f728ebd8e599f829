"""The files of one cluster, and the documents in them."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain, starmap
from typing import Any, TypeVar

from msgspec import Struct, field
from msgspec.structs import replace

from fleetgen.documents.dialects import HELM, HELMFILE, Dialect
from fleetgen.documents.document import Document, without_nulls
from fleetgen.documents.node import YamlNode
from fleetgen.kubernetes.merge import merged
from fleetgen.model.finding import Finding, FindingError, Origin, Path, RefusedError, Related
from fleetgen.model.lockstep import Steps, all_at_once, in_lockstep
from fleetgen.model.mappings import Memo
from fleetgen.model.output import ARGO_CD, MARKER
from fleetgen.project.cluster import Cluster
from fleetgen.project.settings import Settings
from fleetgen.render import readback
from fleetgen.render.escape import yaml_text
from fleetgen.render.processes import check_size, check_total_size
from fleetgen.render.templates import Templates
from fleetgen.render.views import View, Views

T = TypeVar("T")
Sources = Callable[[], Iterable[YamlNode]]
"""Returns the trees that say which lines set a document's values. It is pickled, so it cannot be a lambda."""


class Overlay(Struct, frozen=True):
    """The user's changes to one part of a document, such as a pod in it."""

    blocks: Sequence[YamlNode]
    """The pass-through blocks that go over it."""
    path: Path = ()
    sources: Sources = tuple
    """The sources of the values that the template itself renders there."""
    defaults: Callable[[Any], Any] | None = None
    """Adds defaults to what the template rendered, before the blocks are merged. A site's template may have its own."""


class RenderedDocument(Struct, frozen=True):
    path: str
    document: Document
    is_object: bool
    """Whether it is meant for the API server."""


class RenderCache(Struct):
    """What one process reuses from cluster to cluster. About half of all texts repeat."""

    settings: Settings
    templates: Templates
    parsed: Memo[tuple[str, Dialect | None], list[Any]] = field(default_factory=Memo)
    rendered: Memo[Hashable, Any] = field(default_factory=Memo)


class ClusterOutput:
    def __init__(self, cache: RenderCache, cluster: Cluster, views: Views) -> None:
        self.cluster, self.views = cluster, views
        self.settings, self.templates = cache.settings, cache.templates
        self.files: dict[str, str] = {}
        self.documents: list[RenderedDocument] = []
        self.findings: list[Finding] = []
        self.writers: dict[str, Origin] = {}
        """For each path, in lower case, the origin of what it is rendered for."""
        self._parsed, self._rendered = cache.parsed, cache.rendered
        self._size = self._rendered_size = 0
        self._objects: dict[tuple[str, ...], Origin] = {}

    def labels(self, module: str) -> dict[str, str]:
        return {self.cluster.label("module"): module}

    @contextmanager
    def attempt(self, *owners: Origin) -> Iterator[None]:
        """Reports an error that is raised in the block, so that the rest of the cluster is still rendered."""
        try:
            yield
        except FindingError as error:
            self.findings.append(replace(error.finding, owners=owners))
        except RefusedError as error:
            self.findings += (replace(finding, owners=owners) for finding in error.findings)

    def attempt_each(self, work: Iterable[tuple[Origin, Steps[T]]]) -> list[T]:
        """Takes the work for each owner, and returns the results of those that had no error."""

        def attempting(owner: Origin, steps: Steps[T]) -> Steps[list[T]]:
            with self.attempt(owner):
                return [(yield from steps)]
            return []

        return list(chain.from_iterable(in_lockstep(starmap(attempting, work))))

    def once(self, key: Hashable, templates: tuple[str, ...], render: Steps[T]) -> Steps[T]:
        """Clusters share what is rendered for one key. The built-in `templates` must not read `cluster` or `fleet`."""
        shared: T
        if not self.templates.may_vary(templates):
            shared = self._rendered.get(key) or self._rendered.keep(key, (yield from render))
        elif isinstance(shared := (yield from render), Document):  # it may still come out the same
            shared = self._rendered.get((key, shared.text)) or self._rendered.keep((key, shared.text), shared)
        return shared

    def read(self, template: str, text: str, dialect: Dialect = HELM) -> list[Any]:
        """The YAML documents in what a template has rendered. Their data is shared, so it must not be changed.

        A helmfile keeps its nulls: in inline values, they remove keys.
        """
        is_trusted = not self.templates.is_override(template)
        if (key := (text, None if is_trusted else dialect)) in self._parsed:
            return self._parsed[key]
        read = readback.documents(text, self.templates.origin(template), dialect, is_trusted=is_trusted)
        return self._parsed.keep(key, read if is_trusted or dialect is HELMFILE else without_nulls(read))

    def traced(self, template: str, data: Any, owners: Sequence[Origin], sources: Sources = tuple) -> Document:
        """Makes a document. A value without a source points to the site's template, or else to the def."""
        text = self.templates.override_text(template)
        fallback = owners[0] if text is None else self.templates.origin(template)
        return Document(data, fallback, sources, text, tuple(owners))

    def making(
        self,
        template: str,
        variables: View,
        owners: Sequence[Origin],
        *,
        overlays: Sequence[Overlay] = (),
        sources: Sources = tuple,
        embedded: Sequence[Document] = (),
        dialect: Dialect = HELM,
    ) -> Steps[Document]:
        """One YAML document: rendered, read back, and merged with the pass-through blocks."""
        origin = self.templates.origin(template)
        check_total_size(self._rendered_size, origin)  # the texts of many runners wait here at once
        self._rendered_size += len(text := self.templates.render(template, variables))
        yield
        check_total_size(self._rendered_size, origin)  # so that none of them is read in vain
        if len(read := self.read(template, text)) != 1:
            message = f"it renders {len(read)} documents, where one is needed"
            raise FindingError("invalid-output", message, origin, "render further objects through outputs")
        yield
        data = read[0]
        try:
            for overlay in overlays:
                data = _merged_at(data, overlay.path, overlay) if overlay.blocks or overlay.defaults else data
        except (LookupError, TypeError, AttributeError):
            message = "what it renders has no place for the pass-through blocks"
            raise FindingError("invalid-output", message, origin, "keep the built-in template's structure") from None
        if is_changed := data is not read[0]:
            text = yaml_text.block(data) + "\n"
        elif dialect is not HELM:  # the text stays as it is written, so it means what it does to its own reader
            data = self.read(template, text, dialect)[0]
        document = self.traced(template, data, owners, partial(_with_overlays, sources, overlays, data))
        document.text, document.embedded = text, tuple(embedded)
        document.is_built_in = not (is_changed or self.templates.is_override(template))
        return document

    document = all_at_once(making)

    def add_objects(self, path: str, *documents: Document) -> None:
        text = "---\n".join(one.text if one.text.endswith("\n") else f"{one.text}\n" for one in documents)
        self.add(path, documents[0].owners[0], text, objects=documents)

    def add(
        self,
        path: str,
        owner: Origin,
        text: str,
        *,
        objects: Sequence[Document] = (),
        documents: Sequence[Document] = (),
        with_marker: bool = True,
    ) -> None:
        """Adds a file. `objects` are its documents for the API server, and `documents` are any others to be judged."""
        self._require_new(self.writers, path.lower(), path, owner)
        for root in (one.root for one in objects) if path.startswith(("manifests/", ARGO_CD)) else ():
            kind, name = root.get("kind"), root.get("metadata", "name")
            if kind and name:  # two files that hold one object would overwrite each other at every apply
                key = (str(kind), str(root.get("metadata", "namespace")), str(name))
                self._require_new(self._objects, key, f"the {kind} {name}", owner)
        check_size(len(text), owner)
        self._size += len(text)
        check_total_size(self._size, owner)
        self.files[path] = MARKER + text if with_marker else text
        self.documents += (RenderedDocument(path, one, True) for one in objects)
        self.documents += (RenderedDocument(path, one, False) for one in documents)

    def _require_new(self, seen: dict[Any, Origin], key: Any, what: str, owner: Origin) -> None:
        if key in seen:
            other = () if seen[key] == owner else (Related(seen[key], "the other"),)
            hint = "give each its own name; an output's path has to differ for each runner or fleet"
            raise RefusedError(
                [Finding("duplicate-name/rendered-twice", f"{what} is rendered twice", owner, hint, related=other)]
            )
        seen[key] = owner


def _merged_at(data: Any, path: Path, overlay: Overlay) -> Any:
    if not path:
        return merged(overlay.defaults(data) if overlay.defaults else data, overlay.blocks)
    inner = _merged_at(data[path[0]], path[1:], overlay)
    if inner is data[path[0]]:  # so that the text stays as the template wrote it
        return data
    changed = data.copy()
    changed[path[0]] = inner
    return changed


def _with_overlays(sources: Sources, overlays: Sequence[Overlay], data: Any) -> list[YamlNode]:
    parts = ((one.path, part) for one in overlays for part in (*one.sources(), *one.blocks))
    return [*sources(), *(_put_at(data, path, part) for path, part in parts)]


def _put_at(data: Any, path: Path, part: YamlNode) -> YamlNode:
    """Nests `part` at `path`, as a source for the whole document. Texts on the way are kept to identify list items."""
    entries = data if isinstance(data, dict) else {}
    texts = {key: YamlNode(value) for key, value in entries.items() if isinstance(value, str)}
    if not path:
        return part.holding(texts | part.value) if texts and part.entries() else part
    step = path[0]
    if isinstance(step, int):
        return YamlNode(
            [_put_at(item, path[1:], part) for item in data[step : step + 1]] if isinstance(data, list) else []
        )
    return YamlNode(texts | {step: _put_at(entries.get(step), path[1:], part)})
