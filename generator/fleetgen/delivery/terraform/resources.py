"""Finds the releases and the objects that Terraform's root modules would create."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence

from fleetgen.delivery.terraform.expressions import Evaluator
from fleetgen.delivery.terraform.modules import Block, Configuration, Module
from fleetgen.delivery.terraform.values import Value, is_known, text_of, unknown, value_of
from fleetgen.documents.credentials import is_credential
from fleetgen.documents.node import YamlNode
from fleetgen.documents.woven import Woven, texts_in
from fleetgen.foreign.files import ForeignFiles
from fleetgen.foreign.installs import Install, keep_objects, mappings_in
from fleetgen.foreign.walking import content_of
from fleetgen.model.finding import FindingError, Origin
from fleetgen.model.mappings import grouped

_LOCAL_SOURCE = re.compile(rb'source\s*=\s*"(\.[^"\0]*)"')
_SENSITIVE = ("set_sensitive", "set_wo")
_MANIFESTS = {"kubectl_manifest": "yaml_body", "kubernetes_manifest": "manifest"}


def read_terraform(files: ForeignFiles, names: Sequence[str], tool: str) -> None:
    folders = grouped((_folder(name), name) for name in names)
    calls = {folder: {called for name in some for called in _called_by(name)} for folder, some in folders.items()}
    telling = {_folder(name) for name in names if name in files.telling_programs}
    leading = set(telling)
    while further := {folder for folder in folders.keys() - leading if calls[folder] & leading}:
        leading |= further
    roots = sorted(leading.difference(*(called - {folder} for folder, called in calls.items())))
    search, configuration = _Search(files, telling, leading), Configuration(files, folders)
    found: dict[str, list[Install]] = {}
    for root in roots:
        try:
            found[root] = list(search.installs(Module(configuration, root), is_wanted=False))
        except RecursionError:
            message = "the expressions of this module are nested too deeply"
            raise FindingError("input-limit", message, Origin(folders[root][0]), "simplify them") from None
    has_several = sum(map(bool, found.values())) > 1
    for root, installs in found.items():
        for install in installs:
            if has_several:  # each root module has providers of its own
                install.fields["cluster"] = YamlNode(root, install.origin)
            install.keep(tool)


def _folder(name: str) -> str:
    return os.path.dirname(name) or os.curdir


def _called_by(name: str) -> Iterator[str]:
    return (
        os.path.normpath(f"{_folder(name)}/{os.fsdecode(path)}") for path in _LOCAL_SOURCE.findall(content_of(name))
    )


class _Search:
    """`telling` folders mention the chart or a node pool, and `leading` ones are those or call one."""

    def __init__(self, files: ForeignFiles, telling: set[str], leading: set[str]) -> None:
        self._files, self._telling, self._leading = files, telling, leading

    def installs(self, module: Module, *, is_wanted: bool) -> Iterator[Install]:
        """A module that wraps any release is wanted for the sake of its caller."""
        is_wanted |= module.folder in self._telling
        for block in module.blocks:
            kind = block.labels[1] if block.labels[0] == "resource" and len(block.labels) == 3 else None
            if (folder := module.called_folder(block)) and (is_wanted or folder in self._leading):
                self._note_if_off(module, block)
                for called in module.calls(block):
                    yield from self.installs(called, is_wanted=is_wanted)
            elif is_wanted and kind == "helm_release":
                self._note_if_off(module, block)
                for instance in module.instances(block):
                    yield from self._release(module, block, instance)
            elif is_wanted and kind in _MANIFESTS and (node := block.attributes().get(_MANIFESTS[kind])):
                for instance in module.instances(block):
                    self._manifest(instance.value(node))
            elif block.labels[0] == "output" and block.source.file in self._files.telling_programs:
                values = map(module.evaluator(block).value, block.attributes().values())  # for a GitOps tool to apply
                keep_objects(self._files, [text.tree for value in values for text in texts_in(value) if text.tree])

    def _note_if_off(self, module: Module, block: Block) -> None:
        if next(module.instances(block), None) is None:
            called = module.configuration.folders.get(module.called_folder(block) or "", ())
            self._files.understood.update((block.source.file, *called))

    def _manifest(self, body: Value) -> None:
        if isinstance(body.value, dict):
            keep_objects(self._files, [body])
        elif isinstance(text := body.value, Woven) and not text.file:  # a file is read by itself
            keep_objects(self._files, mappings_in(self._files, text, body.at()) or [], text)

    def _release(self, module: Module, block: Block, evaluator: Evaluator) -> Iterator[Install]:
        chart = block.attributes().get("chart")
        if chart is None or self._files.chart.name not in str(evaluator.value(chart).value):
            return
        body = YamlNode(module.body(block, evaluator), block.origin)
        install = Install(self._files, block.origin)
        stated = {key: body.entries()[key] for key in ("name", "namespace", "chart", "version") if body.get(key)}
        install.fields = {key: value for key, value in stated.items() if not value.inner()}
        install.fields.setdefault("name", value_of(Woven.unknown("name", block.origin), block.origin))
        if repository := body.get("repository"):
            install.fields["chart"] = stated["chart"].holding(f"{str(repository).rstrip('/')}/{body.get('chart')}")
        for text in _items(body, "values"):
            if isinstance(text.value, Woven):
                install.add_values(text.value, text.at())
        for key in ("set", "set_list", *_SENSITIVE):
            for item in _items(body, key):
                _add_assignment(install, _concealed(item, module.given) if key in _SENSITIVE else item)
        if module.is_overridden(block):
            install.add_unknown("the changes of an override file", block.origin)
        if body.get("postrender"):
            install.add_unknown("the changes of a post-renderer", body.at("postrender"))
        yield install


def _items(body: Value, key: str) -> list[Value]:
    value = body.child(key)
    return [value] if value and not is_known(value) else body.items(key)


def _concealed(item: Value, given: Mapping[str, str]) -> Value:
    """Its author calls the value sensitive, so it is never copied. One that is plainly a credential is reported."""
    value = item.child("value")
    if not value or not is_known(value) or is_credential(str(value.value), str(item.get("name")).rpartition(".")[2]):
        return item
    name = f"line-{value.at().line}"
    hidden = value_of(given[name], value.at()) if name in given else unknown(name, value.at())
    return item.holding(item.entries() | {"value": hidden})


def _add_assignment(install: Install, item: Value) -> None:
    name, value, kind = item.child("name"), item.child("value"), item.get("type")
    if not (name and value and is_known(name) and isinstance(name.value, Woven)) or isinstance(
        value.value, dict | None
    ):
        install.add_unknown("the values that are set only at deployment", item.at())
    elif isinstance(value.value, list):
        listed = value.holding("{" + ",".join(str(inner.value) for inner in value.items()) + "}")
        install.add_assignment(name, listed, as_text=False)
    elif kind == "literal":
        install.add_assignment(name, value, as_text=True)
    else:
        text = Woven.joined([name.value, Woven.made("=", name.at()), text_of(value)])
        install.add_assignments(text, name.at(), as_text=kind == "string")
