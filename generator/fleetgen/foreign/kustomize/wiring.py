"""What keeps kustomize from building the runners' objects, and Flux from applying them."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence

from fleetgen.documents.document import Fragment
from fleetgen.documents.unknowns import is_unknown
from fleetgen.foreign.built import Built
from fleetgen.foreign.files import ForeignFiles
from fleetgen.foreign.kustomize.layout import Layout, is_flux
from fleetgen.model.finding import Finding, Related, Severity
from fleetgen.model.mappings import grouped
from fleetgen.model.text import nearest, suggestion

WHOLE_CLUSTER = 10
"""Files with as many Flux Kustomizations are taken to have all of a cluster's."""


def _warning(name: str, message: str, where: Fragment, hint: str, *related: Related) -> Finding:
    return Finding(name, message, where.at(), hint, Severity.WARNING, related=related)


def defined_twice(objects: Sequence[Built]) -> Iterator[Finding]:
    """Among the objects of one kustomization. What changes one in a way that is not known may also rename it."""
    roots = (built.root for built in objects if not (built.is_opaque or built.unknown))
    fields = (("apiVersion",), ("kind",), ("metadata", "namespace"), ("metadata", "name"))
    for first, *others in grouped((repr([root.get(*field) for field in fields]), root) for root in roots).values():
        if others and not is_unknown(name := first.get("metadata", "name")):
            message = f"the {first.get('kind')} {name} is defined twice, so kustomize builds nothing"
            other = Related(first.at("kind"), "the other")
            yield _warning("duplicate-name/built-twice", message, others[0]["kind"], "list only one of them", other)


def missing_input(entry: Fragment, folder: str) -> Iterator[Finding]:
    """A Secret's file is often kept out of git."""
    path = str(entry.data)
    parent, name = os.path.split(os.path.normpath(os.path.join(folder, path)))
    is_remote = "://" in path or ("." in path.lstrip("./").partition("/")[0] and "/" in path.lstrip("./"))
    if not (is_remote or "\0" in path) and os.path.isdir(parent):
        meant = nearest(name, os.listdir(parent), 0.8)
        if meant or "secret" not in name.lower():
            hint = f"did you mean {meant}?" if meant else "correct the path, or remove it"
            yield _warning(
                "broken-reference/missing-input", f"there is no {path}, so kustomize builds nothing", entry, hint
            )


def faults(files: ForeignFiles, layout: Layout, built: Sequence[Built]) -> Iterator[Finding]:
    """Of all that leads to the runners, or to their controller."""
    every = [each for each in built if _is_of_runners(files, each)]
    ours = [each for each in every if not each.is_left_out]
    appliers = {applier: None for each in ours for applier in each.appliers}
    for each in (*ours, *appliers):
        yield from each.faults
    flux = [each for each in files.appliers if is_flux(each.root)]
    for applier in (applier for applier in appliers if is_flux(applier.root) and not applier.unknown):
        others = [other.root for other in flux if other.top == applier.top]
        yield from _dependencies(applier.root, others)
        yield from _source(applier.root, others)
    unapplied = (each.written.document.fallback.file for each in every if each.is_left_out or not each.appliers)
    homes = {os.path.dirname(os.path.abspath(file)) for file in unapplied}
    yield from (fault for root in layout.astray for fault in _path(root, homes))


def _is_of_runners(files: ForeignFiles, built: Built) -> bool:
    is_a_release = built.root.get("kind") in (*files.declaring_kinds, "OCIRepository") or built.is_opaque
    return is_a_release and files.mentions_runners(repr(built.root.data).encode(errors="replace"))


def _dependencies(applier: Fragment, others: Sequence[Fragment]) -> Iterator[Finding]:
    names = grouped((str(other.get("metadata", "name")), other["metadata"]) for other in others)
    for wanted in applier["spec"]["dependsOn"]:
        name = str(wanted.get("name"))
        namespace = wanted.get("namespace", default=applier.get("metadata", "namespace"))
        if is_unknown(name) or is_unknown(namespace) or name == "flux-system":
            continue
        if name not in names and len(others) >= WHOLE_CLUSTER and not any(map(is_unknown, names)):
            message = f"Flux syncs no Kustomization called {name}, so this one waits for ever"
            hint = suggestion(name, names, "correct it, or remove it")
            yield _warning("broken-reference/depends-on", message, wanted["name"], hint)
        elif namespace and name in names and all(one.get("namespace") not in (None, namespace) for one in names[name]):
            real = names[name][0]
            message = f"the Kustomization {name} is looked for in {namespace}, and is in {real.get('namespace')}"
            hint, there = f"give it namespace: {real.get('namespace')}", Related(real.at("name"), "it is here")
            yield _warning("broken-reference/depends-on", message, wanted["name"], hint, there)


def _source(applier: Fragment, others: Sequence[Fragment]) -> Iterator[Finding]:
    """Its path is in this repository, so its source is the one that the others have."""
    source, file = applier["spec"]["sourceRef"], applier.document.fallback.file
    names = Counter(
        str(other.get("spec", "sourceRef", "name")) for other in others if other.document.fallback.file != file
    )
    for usual, count in names.most_common(1):
        if source.get("kind") == "GitRepository" and count >= WHOLE_CLUSTER and str(source.get("name")) not in names:
            message = (
                f"the source is {source.get('name')}, and the other Kustomizations get this repository from {usual}"
            )
            yield _warning("broken-reference/source", message, source["name"], f"write {usual}")


def _path(applier: Fragment, homes: set[str]) -> Iterator[Finding]:
    """`homes` are the folders with runners that nothing applies."""
    path, own = applier["spec"]["path"], os.path.dirname(os.path.abspath(applier.document.fallback.file))
    end = os.path.basename(os.path.normpath(str(path.data)))
    for home in sorted(homes):
        is_near = home.startswith(own + os.sep) and home.count(os.sep) <= own.count(os.sep) + 3
        if is_near and nearest(end, home[len(own) :].split(os.sep)):
            message = f"there is no folder {path.data}, so Flux applies nothing"
            hint = f"the path leads from the top of the repository; {os.path.relpath(home)} is there"
            yield _warning("broken-reference/path", message, path, hint)
            return
