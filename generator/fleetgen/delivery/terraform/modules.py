"""Terraform's modules: their variables, locals, resources and calls of local modules. All is evaluated on demand."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from tree_sitter import Node

from fleetgen.delivery.terraform.expressions import Evaluator
from fleetgen.delivery.terraform.templates import parsed
from fleetgen.delivery.terraform.types import converted
from fleetgen.delivery.terraform.values import (
    NotKnownError,
    Stated,
    Value,
    given,
    is_known,
    pairs_of,
    unknown,
    value_of,
)
from fleetgen.documents.woven import Woven
from fleetgen.foreign.files import ForeignFiles
from fleetgen.foreign.installs import mappings_in
from fleetgen.foreign.syntax import Budget, Source, parts
from fleetgen.model.finding import Origin
from fleetgen.model.regex import regex

_VARIABLE_FILE = regex(r"\.tfvars(?:\.json)?$")
_ON_REQUEST = 2
_DEEPEST = 10


class Block(NamedTuple):
    source: Source
    node: Node

    @property
    def labels(self) -> tuple[str, ...]:
        """Its type comes first."""
        return tuple(self.source.text(part).strip('"') for part in parts(self.node, "identifier", "string_lit"))

    @property
    def origin(self) -> Origin:
        return self.source.at(self.node)

    def attributes(self) -> dict[str, Node]:
        found = (attribute for body in parts(self.node, "body") for attribute in parts(body, "attribute"))
        return {self.source.text(parts(attribute)[0]): parts(attribute)[-1] for attribute in found}

    def blocks(self) -> list["Block"]:
        return [Block(self.source, block) for body in parts(self.node, "body") for block in parts(body, "block")]


class Configuration:
    """The Terraform files of a repository, by folder. Each is parsed once, when it is needed."""

    def __init__(self, files: ForeignFiles, folders: Mapping[str, Sequence[str]]) -> None:
        self.files, self.folders, self.budget = files, folders, Budget()
        self._parsed: dict[str, Block] = {}

    def top_of(self, name: str) -> Block:
        if name not in self._parsed:
            source = parsed(self.files.program_text(name), name)
            self._parsed[name] = Block(source, source.root)
        return self._parsed[name]

    def variables_in(self, name: str, root: "Module") -> dict[str, Callable[[], Value]]:
        if not name.endswith(".json"):
            top = self.top_of(name)
            return {key: partial(root.evaluator(top).value, node) for key, node in top.attributes().items()}
        text = Woven.written(self.files.program_text(name), Origin(name))
        trees = mappings_in(self.files, text, Origin(name)) or ()
        return {key: partial(value_of, node, node.at()) for tree in trees for key, node in tree.entries().items()}


class Module:
    """One instance of a folder. `arguments` gives what its caller sets for a variable."""

    def __init__(
        self,
        configuration: Configuration,
        folder: str,
        caller: "Module | None" = None,
        arguments: Mapping[str, Callable[[], Value]] | None = None,
    ) -> None:
        self.configuration, self.folder, self.budget = configuration, folder, configuration.budget
        self.given = configuration.files.variables
        self.root: Module = caller.root if caller else self
        self._depth: int = caller._depth + 1 if caller else 0
        tops = map(configuration.top_of, configuration.folders.get(folder, ()))
        self.blocks = [block for top in tops for block in top.blocks()]
        self._by_labels = {block.labels: block for block in self.blocks}
        locals_ = (block for block in self.blocks if block.labels == ("locals",))
        self._locals = {name: (block, node) for block in locals_ for name, node in block.attributes().items()}
        self._arguments = self._variable_files() if arguments is None else arguments
        self._values: dict[tuple[str, ...], Value | None] = {}

    def _variable_files(self) -> dict[str, Callable[[], Value]]:
        """Any other file of variables may be given with -var-file, so what it sets is not known."""
        files, found = self.configuration.files, {}
        below = (
            name
            for name in (*files.programs, *files.candidates)
            if ".tfvars" in name and not os.path.relpath(name, self.folder).startswith(os.pardir)
        )
        for name in sorted(filter(_VARIABLE_FILE.search, below), key=self._precedence):
            is_automatic = self._precedence(name)[0] < _ON_REQUEST
            for key, value in self.configuration.variables_in(name, self).items():
                found[key] = value if is_automatic else partial(unknown, f"var.{key}", Origin(name))
        return found

    def _precedence(self, name: str) -> tuple[int, str]:
        path = os.path.relpath(name, self.folder)
        is_automatic = "/" not in path and ".auto.tfvars" in path
        return 0 if path.startswith("terraform.tfvars") else 1 if is_automatic else _ON_REQUEST, name

    def evaluator(self, block: Block) -> Evaluator:
        return Evaluator(self, block.source, {})

    def file(self, path: str) -> Woven:
        """A relative path leads from the root module, as does `path.module`."""
        files, name = self.configuration.files, os.path.normpath(os.path.join(self.root.folder, path))
        if "\0" in name or not (os.path.isfile(name) and files.boundary.holds(name)):
            raise NotKnownError
        content = Woven.written(files.program_text(name), Origin(name))
        content.file = name
        return content

    def look_up(self, names: Sequence[str]) -> tuple[Value, int]:
        key = tuple(names[: 3 if names[0] == "data" else 2])
        if key not in self._values:
            self._values[key] = None  # until it is worked out, so that a cycle ends
            self._values[key] = self._work_out(key)
        if (value := self._values[key]) is None:
            raise NotKnownError
        return value, len(key)

    def _work_out(self, key: tuple[str, ...]) -> Value | None:
        match key:
            case ("var", name):
                return self._variable(name)
            case ("local", name) if name in self._locals:
                holder, node = self._locals[name]
                return self.evaluator(holder).value(node)
            case ("path", "module" | "root" | "cwd" as which):
                folder = self.folder if which == "module" else self.root.folder
                return value_of(os.path.relpath(folder, self.root.folder), Origin(self.folder))
        block = self._by_labels.get(key if key[0] == "module" else ("resource", *key))
        if block is None or block.attributes().keys() & {"count", "for_each"}:
            return None
        if key[0] != "module":
            return value_of(Stated(self.body(block, self.evaluator(block))), block.origin)
        return next((value_of(called.outputs(), block.origin) for called in self.calls(block)), None)

    def _variable(self, name: str) -> Value | None:
        block = self._by_labels.get(("variable", name))
        if block is None:
            return None
        attributes, evaluator = block.attributes(), self.evaluator(block)
        if self.root is self and (text := self.given.get(f"var.{name}", self.given.get(name))) is not None:
            value = given(text, block.origin)
        elif name in self._arguments:
            value = self._arguments[name]()
        elif "default" in attributes:
            value = evaluator.value(attributes["default"])
        else:
            return None
        return converted(value, attributes["type"], evaluator) if "type" in attributes else value

    def is_overridden(self, block: Block) -> bool:
        """By a block of the same name in an override file."""
        return sum(other.labels == block.labels for other in self.blocks) > 1

    def outputs(self) -> dict[str, Value]:
        written = ((block, block.attributes().get("value")) for block in self.blocks if block.labels[0] == "output")
        return {block.labels[-1]: self.evaluator(block).value(node) for block, node in written if node}

    def instances(self, block: Block, outer: Evaluator | None = None, iterator: str = "each") -> Iterator[Evaluator]:
        """One for each of `count` or `for_each`. If that is not known, there is one whose key is not."""
        evaluator, attributes, origin = outer or self.evaluator(block), block.attributes(), block.origin
        if "count" in attributes:
            count = evaluator.value(attributes["count"]).value
            for index in range(count) if isinstance(count, int) else [unknown("count.index", origin)]:
                self.budget.spend(origin, 10)
                yield evaluator.binding({"count": value_of({"index": index}, origin)})
        elif "for_each" in attributes:
            each = evaluator.value(attributes["for_each"])
            for key, value in pairs_of(each) if each.inner() or not is_known(each) else ():
                self.budget.spend(origin, 10)
                yield evaluator.binding({iterator: value_of({"key": key, "value": value}, origin)})
        else:
            yield evaluator

    def body(self, block: Block, evaluator: Evaluator) -> dict[str, Value]:
        """Its attributes, and a list for each type of block in it."""
        nested: dict[str, list[Value]] = {}
        for inner in block.blocks():
            kind, contents = inner.labels[-1], [(inner, evaluator)]
            if inner.labels[0] == "dynamic":
                iterator = inner.source.text(node) if (node := inner.attributes().get("iterator")) else kind
                instances = self.instances(inner, evaluator, iterator)
                contents = [(content, instance) for instance in instances for content in inner.blocks()]
            nested.setdefault(kind, []).extend(
                value_of(Stated(self.body(*content)), inner.origin) for content in contents
            )
        attributes = {name: evaluator.value(node) for name, node in block.attributes().items() if name != "depends_on"}
        return attributes | value_of(nested, block.origin).entries()

    def called_folder(self, block: Block) -> str | None:
        source = block.attributes().get("source")
        path = block.source.text(source).strip('"') if source and block.labels[0] == "module" else ""
        folder = os.path.normpath(f"{self.folder}/{path}")
        return folder if path.startswith(".") and folder in self.configuration.folders else None

    def calls(self, block: Block) -> Iterator["Module"]:
        if (folder := self.called_folder(block)) and self._depth < _DEEPEST:
            for evaluator in self.instances(block):
                self.budget.spend(block.origin, 100)
                arguments = {name: partial(evaluator.value, node) for name, node in block.attributes().items()}
                yield Module(self.configuration, folder, self, arguments)
