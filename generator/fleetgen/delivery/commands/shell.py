"""Follows a shell script far enough to know the arguments of its commands. Nothing is run."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import takewhile
from typing import NamedTuple

import tree_sitter_bash
from tree_sitter import Node

from fleetgen.documents.woven import Woven
from fleetgen.foreign.syntax import Budget, Source, descendants, parts
from fleetgen.model.finding import Origin

Words = list[Woven]
Variables = dict[str, Words]
Finder = Callable[["Command", Woven], tuple[str, str] | None]
"""Gives the name and the text of the file that a command means by a path."""
_EXPANSIONS = ("simple_expansion", "expansion", "command_substitution", "arithmetic_expansion")
_WRAPPERS = ("sudo", "exec", "command", "time", "env", "microk8s")
_OWN_FOLDER = re.compile(
    r"""dirname (?:-- )?["$({ ]*(?:(?:realpath|readlink -f)[-"${ ]*)?(?:0|BASH_SOURCE)[^/]*((?:/\.\.)*)"""
)
_OUTPUT = "/dev/stdout"


class Command(NamedTuple):
    words: Words
    origin: Origin
    folder: str | None
    """Where `cd` has led, if anywhere. It may have placeholders."""
    files: Mapping[str, Woven | None]
    """What the script has written so far, by path, with `-` for standard input. None is not known."""


class Shell:
    """Every branch is followed. A default, as in `${NAME:-default}`, is taken to hold."""

    def __init__(self, text: str, start: Origin, variables: Variables, budget: Budget, find: Finder) -> None:
        self._find = find
        self._source = Source(tree_sitter_bash.language(), text, start)
        self._variables, self._given, self._budget = dict(variables), variables, budget
        self._functions: dict[str, Node] = {}
        self._called: set[str] = set()
        self._running: list[str] = []
        self._files: dict[str, Woven | None] = {}
        self._commands: list[Command] = []

    def commands(self) -> list[Command]:
        """A function that nothing is seen to call is followed too, with arguments that are not known."""
        self._run(self._source.root)
        for name in list(self._functions):
            if name not in self._called:
                self._call(name, None)
        return self._commands

    def _unknown(self, name: str, origin: Origin) -> Woven:
        """Unless it is known from outside the script, as by `--var`."""
        return self._given[name][0] if self._given.get(name) else Woven.unknown(name, origin)

    def _run(self, node: Node) -> None:
        self._budget.spend(self._source.at(node))
        match node.type:
            case "command":
                self._command(node)
            case "variable_assignment":
                self._assign(node)
            case "function_definition":
                self._functions[self._source.text(parts(node)[0])] = parts(node)[-1]
            case "redirected_statement":
                self._redirected(node)
            case "pipeline":
                self._piped(parts(node))
            case "for_statement":
                self._loop(node)
            case "if_statement":
                others = parts(node, "elif_clause", "else_clause")
                first = [part for part in parts(node) if part not in others]
                self._branches([first, *([other] for other in others), *([] if parts(node, "else_clause") else [[]])])
            case "case_statement":
                self._branches([*([item] for item in parts(node, "case_item")), []])
            case "list":
                first_part, *rest = parts(node)
                self._run(first_part)
                self._branches([rest] if first_part.type == "command" and node.children[1].type == "&&" else [rest, []])
            case _:
                for part in parts(node):
                    self._run(part)

    def _branches(self, branches: Sequence[Sequence[Node]]) -> None:
        before, outcomes = self._variables, []
        for branch in branches:
            self._variables = dict(before)
            for node in branch:
                self._run(node)
            outcomes.append(self._variables)
        self._variables = dict(before)
        for name in {name for outcome in outcomes for name in outcome if outcome[name] is not before.get(name)}:
            unknown = self._unknown(name, self._source.at(branches[0][0]))
            self._variables[name] = _either([outcome.get(name) for outcome in outcomes], unknown)

    def _loop(self, node: Node) -> None:
        name, *written, body = parts(node)
        words = [word for part in written for word in self._words(part)]
        for word in words or [self._unknown(self._source.text(name), self._source.at(name))]:
            is_a_glob = "*" in word
            self._variables[self._source.text(name)] = [
                self._unknown("file", self._source.at(name)) if is_a_glob else word
            ]
            self._run(body)

    def _assign(self, node: Node) -> None:
        target, *written = parts(node)
        name = self._source.text(target)
        if written and written[0].type == "array":
            words = [word for part in parts(written[0]) for word in self._words(part)]
        else:
            words = [Woven.joined(self._text(part) for part in written)]
        if node.children[1].type == "+=":
            had = self._variables.get(name, [])
            words = [*had, *words] if written and written[0].type == "array" else [Woven.joined([*had, *words])]
        self._budget.spend(self._source.at(node), sum(1 + len(word.strands) for word in words) // 4)
        self._variables[name] = words

    def _redirected(self, node: Node) -> None:
        redirects = parts(node, "file_redirect", "heredoc_redirect")
        heredocs = parts(node, "heredoc_redirect")
        redirects += (inner for heredoc in heredocs for inner in parts(heredoc, "file_redirect"))
        targets = {
            self._source.text(one).split()[0].rstrip('"$'): one for one in redirects if one.type == "file_redirect"
        }
        self._files["-"] = self._heredoc(heredocs[0]) if heredocs else self._files.get("-")
        piped = [part for heredoc in heredocs for pipe in parts(heredoc, "pipeline") for part in parts(pipe)]
        self._piped([*(part for part in parts(node) if part not in redirects), *piped])
        for sign, redirect in targets.items():
            if sign.startswith(">") and (path := parts(redirect)):
                self._files[self._text(path[0])] = None if sign.startswith(">>") else self._files.get(_OUTPUT)
        self._files.pop("-", None)

    def _piped(self, stages: Sequence[Node]) -> None:
        for index, stage in enumerate(stages):
            if index:
                self._files["-"] = self._files.get(_OUTPUT)
            self._files[_OUTPUT] = None
            self._run(stage)

    def _heredoc(self, node: Node) -> Woven | None:
        for body in parts(node, "heredoc_body"):
            start = body.start_byte - body.start_point.column
            if self._source.text(parts(node, "heredoc_start")[0])[0] in "'\"\\":
                return self._source.written(start, body.end_byte)
            return self._expanded(body, start, body.end_byte, r"\\([$`\\])")
        return None

    def _command(self, node: Node) -> None:
        written = [part for part in parts(node) if part.type not in ("variable_assignment", "file_redirect")]
        words = [word for part in written for word in self._words(part)]
        while words and words[0] in _WRAPPERS:
            del words[0]
        name, origin = words[0] if words else "", self._source.at(node)
        self._budget.spend(origin, len(words) + (len(self._variables) + len(self._files)) // 50)
        if name in self._functions:
            self._call(name, words[1:])
        elif name == "cd" and len(words) == 2:
            folder = os.path.join(*self._variables.get("PWD", [""]), words[1])
            self._variables["PWD"] = [Woven.made(folder, origin)]
        elif name == "read":
            self._variables |= {str(word): [self._unknown(word, origin)] for word in words[1:] if word.isidentifier()}
        elif name == "cat" and words[1:] in ([], ["-"]):
            self._files[_OUTPUT] = self._files.get("-")
        elif name:
            self._commands.append(Command(words, origin, self._variables.get("PWD", [None])[0], dict(self._files)))
            if name in ("source", ".") and words[1:] and (found := self._find(self._commands[-1], words[1])):
                sourced = Shell(found[1], Origin(found[0]), self._variables, self._budget, lambda *_: None)
                sourced._run(sourced._source.root)
                self._variables = sourced._variables

    def _call(self, name: str, arguments: Words | None) -> None:
        if name in self._running:
            return
        self._called.add(name)
        self._running.append(name)
        outer = {key: self._variables.pop(key) for key in list(self._variables) if key.isdigit() or key == "@"}
        if arguments is not None:
            self._variables |= {"@": arguments} | {str(n): [word] for n, word in enumerate(arguments, 1)}
        self._run(self._functions[name])
        self._variables = {
            key: words for key, words in self._variables.items() if not key.isdigit() and key != "@"
        } | outer
        self._running.pop()

    def _words(self, node: Node) -> Words:
        """An array gives several, and so does a variable without quotes."""
        inner = parts(node)[0] if node.type in ("command_name", "string") and len(parts(node)) == 1 else node
        if inner.type in ("simple_expansion", "expansion") and self._source.text(node).strip('"') == self._source.text(
            inner
        ):
            words = self._expansion(inner)
            return words if node.type == "string" else [part for word in words for part in _split(word)]
        return [self._text(inner if node.type == "command_name" else node)]

    def _text(self, node: Node) -> Woven:
        source = self._source
        self._budget.spend(source.at(node))
        match node.type:
            case "concatenation":
                return Woven.joined(map(self._text, parts(node)))
            case "string":
                return self._expanded(node, node.start_byte + 1, node.end_byte - 1, r'\\([$`\\"])|\\\n')
            case "raw_string":
                return source.written(node.start_byte + 1, node.end_byte - 1)
            case "word" | "number":
                return Woven.made(re.sub(r"\\(.)", r"\1", source.text(node)), source.at(node))
            case "simple_expansion" | "expansion":
                space = Woven.made(" ", source.at(node))
                return Woven.joined([part for word in self._expansion(node) for part in (space, word)][1:])
            case "command_substitution":
                return self._output_of(node)
        return self._unknown(f"line-{source.at(node).line}", source.at(node))

    def _expanded(self, node: Node, start: int, end: int, escape: str) -> Woven:
        pieces = []
        for part in (*parts(node, *_EXPANSIONS), None):
            stop = end if part is None else part.end_byte - len(self._source.text(part).lstrip().encode())
            strands = self._source.written(start, stop).strands
            pieces.append(Woven(strand._replace(text=re.sub(escape, r"\1", strand.text)) for strand in strands))
            if part:
                pieces.append(self._text(part))
                start = part.end_byte
        return Woven.joined(pieces)

    def _expansion(self, node: Node) -> Words:
        text, origin = self._source.text(node).strip(), self._source.at(node)
        found = re.fullmatch(r"(?s)\$\{?(\w+|@)(\[[@*]\])?(?:(:?[-=?]).*)?\}?", text)
        if found is None:
            return [self._unknown(f"line-{origin.line}", origin)]
        name, is_an_array, sign = found[1], found[2] or found[1] == "@", found[3] or ""
        words = self._variables.get(name)
        if sign.endswith(("-", "=")) and (words is None or (words == [""] and sign[0] == ":")):
            default = Woven.joined(map(self._text, parts(node)[1:]))
            words = [default] if default else None  # an empty default only keeps `set -u` quiet
            self._variables |= {name: words} if words and sign.endswith("=") else {}
        if words is None:
            return [self._unknown(name if name.isidentifier() else "argument", origin)]
        return words if is_an_array else words[:1]

    def _output_of(self, node: Node) -> Woven:
        """Only the usual ways to find the script's own folder are known."""
        text, origin = self._source.text(node), self._source.at(node)
        if own := _OWN_FOLDER.search(text):
            return Woven.made(os.path.abspath(os.path.dirname(self._source.file) or os.curdir) + own[1], origin)
        commands = [self._words(part) for command in descendants(node, "command") for part in parts(command)[:2]]
        match [word for words in commands for word in words]:
            case ["cd", folder, "pwd"] | ["realpath", folder]:
                return folder
            case ["dirname", path] if path.is_known:
                return Woven.made(os.path.dirname(os.path.normpath(path)), origin)
        return self._unknown(f"line-{origin.line}", origin)


def _split(word: Woven) -> Iterator[Woven]:
    return (word.cut(*found.span()) for found in re.finditer(r"\S+", word))


def _either(outcomes: Sequence[Words | None], unknown: Woven) -> Words:
    """What a variable holds after branches. A value that only an argument or an answer replaces is a default."""
    first = outcomes[0]
    if first is not None and all(words == first for words in outcomes):
        return first
    known = [words for words in outcomes if words is None or all(word.is_known for word in words)]
    if known and known[0] and len(known[0]) == 1 and known[0][0] and all(words == known[0] for words in known):
        return known[0]
    columns = zip(*(words or [] for words in outcomes), strict=False)
    shared = (column[0] for column in takewhile(lambda column: len(set(column)) == 1, columns))
    return [*shared, unknown]
