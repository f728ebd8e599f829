"""What one kustomization does to each object that it builds, in kustomize's order."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial, reduce
from typing import Any

from msgspec.structs import replace

from fleetgen.documents.changed import changed
from fleetgen.documents.dialects import HELM
from fleetgen.documents.document import Document, Fragment
from fleetgen.documents.node import YamlNode
from fleetgen.documents.piece import block_nodes
from fleetgen.documents.reader import Reader
from fleetgen.foreign.built import Built
from fleetgen.foreign.files import ForeignFiles
from fleetgen.foreign.kustomize.patches import NoSuchPathError, Patch, patched, with_value
from fleetgen.foreign.kustomize.selecting import NotFollowedError, selects
from fleetgen.foreign.walking import shown_path
from fleetgen.model.finding import FindingError, Origin
from fleetgen.model.regex import regex

WITHOUT_NAMESPACE = (
    *("Node", "NodePool", "Provisioner", "EC2NodeClass", "NodeOverlay", "ComputeClass"),
    *("ClusterRole", "ClusterRoleBinding", "StorageClass", "ClusterExternalSecret"),
)
_IMAGE = regex(r"(.*?)(:[^:/@]*)?(@.*)?")
Step = Callable[[Built], Built | None]


class Overlay:
    """A kustomization, or the like fields of a Flux Kustomization, a post-renderer or an Application."""

    def __init__(self, files: ForeignFiles | None, fields: Fragment, folder: str = "") -> None:
        """Without `files`, it can name none."""
        self._files, self._fields, self._folder = files, fields, folder
        self._read: dict[tuple[str | int, ...], list[Patch] | None] = {}

    def apply(self, objects: Sequence[Built]) -> list[Built]:
        built = list(objects)
        for step in self._steps if built else ():
            built = list(filter(None, map(step, built)))
        for replacement in self._replacements() if built else ():
            built = [_replaced(replacement, built, each) for each in built]
        return built

    @cached_property
    def _steps(self) -> list[Step]:
        fields = self._fields
        steps: list[Step] = []
        steps += (partial(self._patched, one) for key in ("patchesStrategicMerge", "patches") for one in fields[key])
        if (namespace := fields["targetNamespace"] or fields["namespace"]).data and isinstance(namespace.data, str):
            steps.append(partial(in_namespace, namespace))
        if fields.get("namePrefix") or fields.get("nameSuffix"):
            steps.append(self._renamed)
        labels = [fields["commonLabels"], *(one["pairs"] for one in fields["labels"])]
        steps += (partial(_marked, "labels", pairs) for pairs in (*labels, fields["commonMetadata"]["labels"]) if pairs)
        annotations = (fields["commonAnnotations"], fields["commonMetadata"]["annotations"])
        steps += (partial(_marked, "annotations", pairs) for pairs in annotations if pairs)
        steps += (partial(self._patched, patch) for patch in fields["patchesJson6902"])
        steps += (partial(_with_image, image) for image in fields["images"])
        steps += (partial(_unfollowed, fields[key]) for key in ("transformers", "vars") if fields.get(key))
        if fields.get("configurations"):
            steps.append(partial(replace, hashed_by=None))
        return steps

    def _patched(self, patch: Fragment, built: Built) -> Built | None:
        result: Built | None = built
        try:
            if not patch["target"] or selects(patch["target"], built):
                for document in self._documents_of(patch):
                    result = result and patched(result, document, is_targeted=bool(patch["target"]))
        except NotFollowedError as error:
            if isinstance(error, NoSuchPathError) and not built.unknown:
                built = replace(built, lost_path=error.lost)
            return built.changed_by("a patch", patch, is_a_patch=True)
        return result

    def _documents_of(self, entry: Fragment) -> list[Patch]:
        if entry.path not in self._read:
            try:
                self._read[entry.path] = list(map(Patch.of, self._parsed(entry["patch"] or entry["path"] or entry)))
            except FindingError:
                self._read[entry.path] = None
        if not (documents := self._read[entry.path]):
            raise NotFollowedError
        return documents

    def _parsed(self, written: Fragment) -> list[YamlNode]:
        if not isinstance(written.data, str):  # older post-renderers have their patches as data
            return [written.tree]
        if written.tree.margin is not None:
            return block_nodes(written.tree)
        if written.path[-1] == "patch":  # its text has no lines of its own
            return [_placed(node, written.at()) for node in Reader(HELM).documents(str(written.data), "")]
        return [document.tree for document in self._file(written)]

    def _file(self, path: Fragment) -> list[Document]:
        if self._files is None:
            return []
        names = map(shown_path, filter(os.path.isfile, self._files.boundary.resolved(self._folder, [path.data])))
        return [document for name in names for document in self._files.read(name, is_required=False)]

    def _renamed(self, built: Built) -> Built:
        """Only `configurations` make kustomize follow a name into a custom resource."""
        fields, root = self._fields, built.root
        if root.get("kind") == "Namespace" or not root.get("metadata", "name"):
            return built
        name = f"{fields.get('namePrefix', default='')}{root.get('metadata', 'name')}{fields.get('nameSuffix') or ''}"
        data = root.data | {"metadata": root.data["metadata"] | {"name": name}}
        affix = fields["namePrefix"] or fields["nameSuffix"]
        return built.becoming(changed(root, data)).changed_by(str(affix.path[-1]), affix)

    def _replacements(self) -> Iterator[Fragment]:
        """One whose file cannot be read stays as it is."""
        for entry in self._fields["replacements"]:
            roots = [document.root for document in self._file(entry["path"])]
            yield from [one for root in roots for one in (list(root) or [root])] or [entry]


def _placed(node: YamlNode, origin: Origin) -> YamlNode:
    value = node.value
    if isinstance(value, dict):
        value = {key: _placed(inner, origin) for key, inner in value.items()}
    elif isinstance(value, list):
        value = [_placed(item, origin) for item in value]
    return YamlNode(value, origin, plain=node.plain)


def in_namespace(namespace: Fragment, built: Built) -> Built:
    root, kind = built.root, built.root.get("kind")
    if kind in ("RoleBinding", "ClusterRoleBinding") and root.get("subjects"):
        built = built.changed_by("a namespace", namespace)  # it may move the subjects too
    if kind in WITHOUT_NAMESPACE or not isinstance(root.get("metadata"), dict):
        return built
    return built.becoming(with_value(root, ("metadata", "name" if kind == "Namespace" else "namespace"), namespace))


def _marked(key: str, pairs: Fragment, built: Built) -> Built:
    """The pods and the selectors of Kubernetes' own kinds may get them too."""
    if built.is_opaque or built.root.get("kind") == "DaemonSet" or not isinstance(pairs.data, dict):
        return built.changed_by(str(pairs.path[0] if pairs.path[0] != "spec" else pairs.path[1]), pairs)
    return built.becoming(with_value(built.root, ("metadata", key), pairs))


def _with_image(image: Fragment, built: Built) -> Built:
    """kustomize looks for `containers` anywhere, also in the values of a HelmRelease."""
    name = str(image.get("name", default=image.data)).partition("=")[0]
    if built.is_opaque or not image["name"]:
        is_reached = built.is_opaque or name.partition(":")[0] in repr(built.root.data)
        return built.changed_by("another image", image) if is_reached else built

    def rewritten(data: Any, key: str = "") -> Any:
        if isinstance(data, list):
            return [rewritten(item, key) for item in data]
        if not isinstance(data, dict):
            return data
        old = _IMAGE.fullmatch(str(data.get("image"))) if key in ("containers", "initContainers") else None
        if not (old and old[1] == name):
            return {inner: rewritten(value, inner) for inner, value in data.items()}
        version = "".join(f"{sign}{image.get(one)}" for sign, one in ((":", "newTag"), ("@", "digest")) if image[one])
        return data | {"image": f"{image.get('newName', default=name)}{version or old[0].removeprefix(name)}"}

    return built.becoming(changed(built.root, rewritten(built.root.data)))


def _unfollowed(field: Fragment, built: Built) -> Built:
    return built.changed_by(str(field.path[-1]), field)


def _replaced(replacement: Fragment, others: Sequence[Built], built: Built) -> Built:
    """It is followed where it copies a whole value, from one of the objects that matter, along plain paths."""
    try:
        if not replacement["targets"]:
            raise NotFollowedError
        for target in replacement["targets"]:
            if not selects(target["select"], built) or any(selects(other, built) for other in target["reject"]):
                continue
            source = replacement["source"]
            found = [other.root for other in others if selects(source, other)]
            if len(found) != 1 or built.is_opaque or source["options"] or target["options"]["delimiter"]:
                raise NotFollowedError
            value = reduce(Fragment.__getitem__, _steps(source.get("fieldPath")), found[0])
            for path in [_steps(one.data) for one in target["fieldPaths"]] or [_steps(None)]:
                if not (value and (target.get("options", "create") or built.root.get(*path) is not None)):
                    raise NotFollowedError
                built = built.becoming(with_value(built.root, path, value))
    except NotFollowedError:
        return built.changed_by("a replacement", replacement, is_a_patch=True)
    return built


def _steps(path: object) -> list[str]:
    if path and not re.fullmatch(r"[A-Za-z][\w-]*(?:\.[A-Za-z][\w-]*){0,30}", str(path)):
        raise NotFollowedError
    return str(path or "metadata.name").split(".")
