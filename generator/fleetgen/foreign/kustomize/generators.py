"""The ConfigMaps and Secrets that a kustomization makes."""

import os
from collections.abc import Iterator, Sequence
from functools import partial

from msgspec.structs import replace

from fleetgen.documents.changed import changed
from fleetgen.documents.document import Document, Fragment
from fleetgen.documents.node import YamlNode
from fleetgen.documents.redaction import CREDENTIAL, redacted
from fleetgen.documents.tracing import source
from fleetgen.foreign.built import Built
from fleetgen.foreign.files import ForeignFiles
from fleetgen.foreign.walking import content_of, shown_path

_KINDS = {"configMapGenerator": "ConfigMap", "secretGenerator": "Secret"}


def with_generated(files: ForeignFiles, fields: Fragment, folder: str, objects: Sequence[Built]) -> list[Built]:
    """Only those are made whose names the runners' files mention. They go by their names without the hash."""
    built = list(objects)
    for entry, kind in ((entry, kind) for key, kind in _KINDS.items() for entry in fields[key]):
        if str(entry.get("name")).encode() not in files.mentioned:
            continue
        new = _generated(files, entry, kind, folder)
        if not (
            fields.get("generatorOptions", "disableNameSuffixHash") or entry.get("options", "disableNameSuffixHash")
        ):
            new = replace(new, hashed_by=entry)
        olds = [
            old
            for old in built
            if (old.root.get("kind"), old.written.get("metadata", "name")) == (kind, entry.get("name"))
        ]
        if olds and entry.get("behavior") in ("merge", "replace"):
            built[built.index(olds[0])] = _over(olds[0], new, is_merged=entry.get("behavior") == "merge")
        else:
            built.append(new)
    return built


def _generated(files: ForeignFiles, entry: Fragment, kind: str, folder: str) -> Built:
    """No value of a Secret is kept, only its keys."""
    data, embedded, lacking = {}, [], []
    for key, text, item, name in _entries(files, entry, folder):
        if text is None:
            lacking.append(item)
        elif name and kind == "ConfigMap" and len(roots := files.values_in(name)) == 1:
            roots[0].document.text = text  # by which it is known inside the ConfigMap, and so keeps its lines
            embedded.append(roots[0].document)
        data[key] = YamlNode(CREDENTIAL if kind == "Secret" else text or "", item.at())
    metadata = {key: entry[key].tree for key in ("name", "namespace") if entry[key]}
    tree = source({"apiVersion": "v1", "kind": kind, "metadata": metadata, "data": data}, entry.at())
    plain = tree.unwrapped() | {"metadata": {key: entry.get(key) for key in metadata}}
    root = Document(redacted(plain), entry.at(), partial(list, [tree]), embedded=tuple(embedded)).root
    built = Built(root, root, is_wanted=True)
    for item in lacking:
        built = built.changed_by("a file that is not in the repository", item, is_a_patch=True)
    return built


def _entries(files: ForeignFiles, entry: Fragment, folder: str) -> Iterator[tuple[str, str | None, Fragment, str]]:
    """Each key with its text, the item that gives it, and the name of its file if that is YAML."""

    def text_of(name: str) -> str | None:
        is_there = "\0" not in name and os.path.isfile(name) and files.boundary.holds(name)
        return content_of(name).decode(errors="replace") if is_there else None

    for item in entry["literals"]:
        key, _, value = str(item.data).partition("=")
        yield key, value.strip("\"'"), item, ""
    for item in entry["files"]:
        key, _, path = str(item.data).rpartition("=")
        name = shown_path(os.path.relpath(os.path.join(folder, path)))
        yield key or os.path.basename(path), text_of(name), item, name if path.endswith((".yaml", ".yml")) else ""
    for item in entry["envs"]:
        if (text := text_of(os.path.join(folder, str(item.data)))) is None:
            yield "${keys}", None, item, ""
        for key, sign, value in (line.strip().partition("=") for line in (text or "").splitlines()):
            if sign and not key.startswith("#"):
                yield key, value, item, ""


def _over(old: Built, new: Built, *, is_merged: bool) -> Built:
    kept = old.root.get("data", default={}) if is_merged else {}
    root = changed(old.root, old.root.data | {"data": kept | new.root.data["data"]}, partial(list, [new.root.tree]))
    root.document.embedded += new.root.document.embedded
    return replace(old, root=root, unknown=(*old.unknown, *new.unknown))
