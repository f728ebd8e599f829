"""One mapping of a file, such as a def, and the steps that change its keys."""

from typing import Any

from fleetgen.documents.node import FAULT, YamlNode
from fleetgen.documents.reader import is_null
from fleetgen.editing import splices
from fleetgen.editing.file import BY_HAND, EditedFile, RefusedError, Step, Steps, meaning
from fleetgen.editing.outline import Entry, Part, indent_step, line_end
from fleetgen.editing.spelling import word
from fleetgen.editing.splices import Splice
from fleetgen.model.finding import Path

Keys = tuple[str, ...]


class Section:
    def __init__(self, file: EditedFile, path: Path) -> None:
        """`path` starts with the number of the document."""
        self.file, self.path = file, path

    def below(self, *steps: str | int) -> "Section":
        return Section(self.file, (*self.path, *steps))

    def node(self, keys: Keys = ()) -> YamlNode | None:
        """The raw value, aliases followed."""
        return self.file.documents.child(*self.path, *keys)

    def find(self, keys: Keys) -> tuple[Part, Entry]:
        """An entry that exists, and its mapping. Refuses one that is shared with another place."""
        mapping = self.part(keys[:-1])
        self.part(keys)
        entry = mapping.entry(keys[-1])
        assert entry
        return mapping, entry

    def part(self, keys: Keys) -> Part:
        """A value that exists, as it is written. Refuses one that is shared with another place."""
        document, *steps = path = (*self.path, *keys)
        part = self.file.parts[int(document)]
        for length, step in enumerate(steps, 2):
            entry = part.entry(step) if isinstance(step, str) else None
            inner = part.items[step] if isinstance(step, int) else entry and entry.value
            at, here = entry.key if entry else inner or part, path[:length]
            if inner is None:
                hint = "change it at its anchor, or write the key out here first"
                raise self._refusal(at, here, "comes from a merge key (<<)", hint)
            if inner.kind == "alias":
                hint = "change it at its anchor, or write the value out here first"
                raise self._refusal(at, here, f"is the alias *{inner.anchor}", hint)
            if (node := self.file.documents.child(*here)) and node.value is FAULT:
                raise self._refusal(at, here, "is set twice", "remove one of the two first")
            self._refuse_shared(inner, here)
            part = inner
        return part

    def _refuse_shared(self, part: Part, path: Path) -> None:
        if part.shared:
            hint = f"{BY_HAND}, or write the value out where *{part.anchor} is used"
            problem = f"carries the anchor &{part.anchor}, so other values would change too"
            raise self._refusal(part, path, problem, hint)

    def _refusal(self, at: Part, path: Path, problem: str, hint: str) -> RefusedError:
        return RefusedError(f"{self.file.place(at)}: {'.'.join(map(str, path[1:]))} {problem}", hint)

    def _find_whole(self, keys: Keys) -> tuple[Part, Entry]:
        mapping, entry = self.find(keys)
        for part in entry.value.walk():
            self._refuse_shared(part, (*self.path, *keys))
        return mapping, entry

    @property
    def _indent(self) -> int:
        return indent_step(self.file.text, self.file.parts[int(self.path[0])])

    def _meaning(self, keys: Keys) -> Any:
        return meaning(self.node(keys) or word(""))

    def _step(self, changes: list[Splice], keys: Keys, value: Any) -> Step:
        return Step(changes, (*self.path, *keys), value)

    def put(self, keys: Keys, value: YamlNode) -> Steps:
        """Sets a value, and makes the mappings that lead to it."""
        if (old := self.node(keys)) is not None:
            if meaning(old) != meaning(value):
                mapping, entry = self._find_whole(keys)
                changes = splices.replace(self.file.text, mapping, entry, value, self._indent)
                yield self._step(changes, keys, meaning(value))
        elif keys[1:] and ((parent := self.node(keys[:-1])) is None or is_null(parent)):
            yield from self.put(keys[:-1], YamlNode({keys[-1]: value}))
        else:
            yield from self.add(keys, value)

    def add(self, keys: Keys, value: YamlNode) -> Steps:
        """Appends an entry to a mapping, where it overrides any that a merge key brings."""
        mapping = self.part(keys[:-1])
        if mapping.kind != "mapping":
            problem = f"is not a mapping, so it has no {keys[-1]}"
            raise self._refusal(mapping, (*self.path, *keys[:-1]), problem, "set the whole value")
        yield self._step(splices.add(self.file.text, mapping, keys[-1], value, self._indent), keys, meaning(value))

    def remove(self, keys: Keys) -> Steps:
        mapping, entry = self._find_whole(keys)
        left = {key: value for key, value in self._meaning(keys[:-1]).items() if key != keys[-1]}
        changes = splices.remove(self.file.text, mapping, entry)
        step = self._step(changes, keys[:-1], left or ({} if mapping.flow else None))
        yield step._replace(uncovers=keys[-1]) if mapping.entry("<<") else step

    def nest(self, keys: Keys, key: str) -> Steps:
        """Turns `keys: value` into `keys: {key: value}`."""
        mapping, entry = self.find(keys)
        changes = splices.nest(self.file.text, mapping, entry, key, self._indent)
        yield self._step(changes, keys, {key: self._meaning(keys)})

    def unnest(self, keys: Keys) -> Steps:
        """The opposite of `nest`. The mapping stays if a comment has no other place."""
        if changes := splices.unnest(self.file.text, self.find(keys)[1]):
            [inner] = self._meaning(keys).values()
            yield self._step(changes, keys, inner)

    def rest_of_line(self, keys: Keys) -> str:
        end = self.find(keys)[1].end
        return self.file.text[end : line_end(self.file.text, end)]

    def rewrite(self, keys: Keys, spelt: str, rest_of_line: str) -> Steps:
        """Gives a scalar an exact spelling, and changes the comment that follows it."""
        _, entry = self._find_whole(keys)
        start, gap = (entry.value.start, "") if spelt and entry.value.start > entry.colon else (entry.colon, " ")
        change = Splice(start, line_end(self.file.text, entry.end), f"{gap if spelt else ''}{spelt}{rest_of_line}")
        yield self._step([change], keys, meaning(YamlNode(spelt.strip("\"'"), plain=True)))
