"""`set` and `unset`: one value of a runner, for all clusters or for one."""

from collections.abc import Collection

from fleetgen.commands.edit.document import Document, Keys
from fleetgen.commands.edit.keys import Key, parse_key
from fleetgen.commands.edit.proposal import Proposal
from fleetgen.commands.edit.spelling import inline, typed_value, word
from fleetgen.documents.node import YamlNode
from fleetgen.documents.reader import is_null
from fleetgen.errors import UsageError
from fleetgen.model.text import listed, quoted, suggestion
from fleetgen.project.folder import Folder
from fleetgen.project.load.inputs import Definition, Inputs
from fleetgen.project.load.project import read_project
from fleetgen.project.resolve.layers import layered
from fleetgen.project.settings import DEFAULT_MODULE

_LINK_SCAN = ("runner", "link_scan")


class RunnerFile:
    """A runner's def, with values that may have the per-cluster form."""

    def __init__(self, document: Document, clusters: Collection[str]) -> None:
        self.document = document
        self._clusters = clusters

    def per_cluster(self, key: Key) -> dict[str, YamlNode]:
        """The entries of a value in the per-cluster form; none for any other."""
        node = self.document.node(("runner", *key.path))
        entries = node.entries() if node and key.may_vary else {}
        return entries if any(name == "default" or name in self._clusters for name in entries) else {}

    def set(self, key: Key, value: YamlNode, cluster: str | None) -> None:
        document, keys = self.document, ("runner", *key.path)
        scan = document.node(_LINK_SCAN)
        if keys[:2] == _LINK_SCAN and keys[2:] and scan and isinstance(scan.value, str) and not is_null(scan):
            document.put(_LINK_SCAN, word(""))  # its settings take the place of `true`
        if self.per_cluster(key) and (cluster or "default" not in value.entries()):
            document.put((*keys, cluster or "default"), value)
        elif cluster is None:
            document.put(keys, value)
        elif document.node(keys) is None:
            document.put(keys, YamlNode({"default": word("null"), cluster: value}))
        else:
            document.nest(keys, "default")
            document.put((*keys, cluster), value)

    def unset(self, key: Key, cluster: str | None) -> None:
        document, keys = self.document, ("runner", *key.path)
        if cluster is None:
            self._remove(keys)
            return
        document.remove((*keys, cluster))
        left = self.per_cluster(key)
        if not left or (list(left) == ["default"] and left["default"].value == "null" and left["default"].plain):
            self._remove(keys)
        elif list(left) == ["default"]:
            document.unnest(keys)

    def _remove(self, keys: Keys) -> None:
        """Mappings that were there only for this key go with it. `set` never writes `{}` in a block, so that stays."""
        mapping, _ = self.document.find(keys)
        is_last = len(keys) > 2 and len(mapping.entries) == 1
        if not is_last or (mapping.flow and not self.document.find(keys[:-1])[0].flow):
            self.document.remove(keys)
        elif keys[:-1] == _LINK_SCAN:  # without the key there would be no scan
            self.document.put(_LINK_SCAN, word("true"))
        else:
            self.document.remove(keys)
            self._remove(keys[:-1])


def set_value(
    folder: Folder, runner: str, dotted: str, typed: str, cluster: str | None, module: str | None
) -> Proposal:
    inputs = read_project(folder)
    value = typed_value(typed)
    definition = _definition(inputs, runner, cluster, module)
    key = parse_key(dotted, inputs.library)
    if cluster is not None:
        _check_cluster(inputs, definition, key, cluster)
    file = _open(folder, inputs, definition)
    file.set(key, value, cluster)
    summary = f"{f'{cluster}: ' if cluster else ''}{runner} {key}: {inline(value)}"
    proposal = Proposal(summary, {file.document.name: file.document.content})
    if cluster is None and (own := [name for name in file.per_cluster(key) if name != "default"]):
        proposal.notes.append(f"That is the default. A value of its own still holds in {listed(own)}.")
    return proposal


def unset_value(folder: Folder, runner: str, dotted: str, cluster: str | None, module: str | None) -> Proposal:
    inputs = read_project(folder)
    definition = _definition(inputs, runner, cluster, module)
    key = parse_key(dotted, inputs.library)
    file = _open(folder, inputs, definition)
    own = [name for name in file.per_cluster(key) if name != "default"]
    if cluster is not None and cluster not in (*own, *inputs.clusters):  # a key left by a retired cluster may go
        raise _no_cluster(cluster, inputs)
    if file.document.node(("runner", *key.path)) is None:
        holder = file.document.node(("runner", *key.path[:-1]))
        hint = suggestion(key.path[-1], holder.entries() if holder else (), "see its values with `fleetgen explain`")
        raise UsageError(f"the def of {runner} does not set {key}", hint)
    if cluster is not None and cluster not in own:
        return Proposal(f"{cluster}: {runner} has no {key} of its own")
    file.unset(key, cluster)
    summary = f"{cluster}: {runner} {key} follows the default" if cluster else f"{runner} {key} is not set"
    notes = [f"The values for {listed(own)} go with it."] if own and cluster is None else []
    return Proposal(summary, {file.document.name: file.document.content}, notes=notes)


def _open(folder: Folder, inputs: Inputs, definition: Definition) -> RunnerFile:
    origin = definition.node.at()
    return RunnerFile(Document(origin.file, folder.bytes(origin.file), origin), inputs.clusters)


def _definition(inputs: Inputs, runner: str, cluster: str | None, module: str | None) -> Definition:
    runners = [found for found in inputs.definitions if found.kind == "runner" and found.name]
    named = [found for found in runners if found.name == runner]
    if not named:
        unread = inputs.may_define(runner) or (inputs.findings and not runners)
        hint = suggestion(runner, {found.name or "" for found in runners}, "list them with `fleetgen show`")
        hint = "it may be in a file that cannot be read; see `fleetgen validate`" if unread else hint
        raise UsageError(f"no runner is called {quoted(runner)}", hint)
    modules = listed(sorted({found.module.name for found in named}), "or")
    if not (fitting := [found for found in named if module in (None, found.module.name)]):
        raise UsageError(f"the module {quoted(module)} has no runner {runner}", f"it is in {modules}")
    if len(fitting) > 1 and cluster in inputs.clusters:
        fitting = [found for found in fitting if _deploys(inputs, cluster, found)] or fitting
    if len(fitting) > 1:
        apart = len({found.module.name for found in fitting}) == len(fitting)
        hint = f"pick one with --module {modules}" if apart else "give each def in a module its own name"
        raise UsageError(f"{runner} is defined in {listed(found.node.at() for found in fitting)}", hint)
    return fitting[0]


def _deploys(inputs: Inputs, cluster: str, definition: Definition) -> bool:
    modules = layered(YamlNode({}), *inputs.defaults, inputs.clusters[cluster]).get("modules")
    return not isinstance(modules, list) or definition.module.name in (DEFAULT_MODULE, *modules)


def _no_cluster(cluster: str, inputs: Inputs) -> UsageError:
    hint = suggestion(cluster, inputs.clusters) if inputs.clusters else "see `fleetgen validate`"
    return UsageError(f"no cluster is called {quoted(cluster)}", hint)


def _check_cluster(inputs: Inputs, definition: Definition, key: Key, cluster: str) -> None:
    if cluster not in inputs.clusters:
        raise _no_cluster(cluster, inputs)
    if not _deploys(inputs, cluster, definition):
        message = f"{cluster} does not deploy {definition.name}, so the value would have no effect"
        raise UsageError(message, f"add {definition.module.name} to the cluster's modules first")
    if not key.may_vary:
        hint = "leave out --cluster" if key.fixed else f"set each of its keys, as {key}.NAME"
        raise UsageError(f"{key} has no per-cluster form", hint)
