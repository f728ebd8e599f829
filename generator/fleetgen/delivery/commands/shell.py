"""Follows a shell script far enough to know the arguments of its commands. Nothing is run."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import takewhile
from typing import NamedTuple

import tree_sitter_bash
from tree_sitter import Node

from fleetgen.delivery.commands.words import Expander, Variables, Words
from fleetgen.documents.woven import Strand, Woven
from fleetgen.foreign.syntax import Budget, Source, parts
from fleetgen.model.finding import Origin

Finder = Callable[["Command", Woven], tuple[str, str] | None]
"""Gives the name and the text of the file that a command means by a path."""
_WRAPPERS = ("sudo", "exec", "command", "time", "env", "microk8s")
_OUTPUT = "/dev/stdout"
_SETTINGS = ("HELM_NAMESPACE", "HELM_KUBECONTEXT")


class Command(NamedTuple):
    words: Words
    origin: Origin
    folder: str | None
    """Where `cd` has led, if anywhere. It may have placeholders."""
    files: Mapping[str, Woven | None]
    """What the script has written so far, by path, with `-` for standard input. None is not known."""
    settings: Mapping[str, Woven]
    """The variables that choose Helm's namespace and cluster."""


class Shell(Expander):
    """Every branch is followed."""

    def __init__(self, text: str, start: Origin, variables: Variables, budget: Budget, find: Finder) -> None:
        self._find = find
        super().__init__(Source(tree_sitter_bash.language(), text, start), variables, budget)
        self._functions: dict[str, Node] = {}
        self._called: set[str] = set()
        self._running: dict[str, dict[str, Words | None]] = {}
        """For each function that is being called, what its local variables hide."""
        self._after_a_redirection: list[Node] = []
        self._files: dict[str, Woven | None] = {}
        self._commands: list[Command] = []

    def commands(self) -> list[Command]:
        """A function that nothing is seen to call is followed too, with arguments that are not known."""
        self._run(self._source.root)
        for name in list(self._functions):
            if name not in self._called:
                self._call(name, None)
        return self._commands

    def _run(self, node: Node) -> None:
        self._budget.spend(self._source.at(node))
        match node.type:
            case "command":
                self._command(node)
            case "variable_assignment":
                self._assign(node)
            case "declaration_command":
                self._declare(node)
            case "subshell" | "command_substitution":
                before = dict(self._variables)
                self._branches([parts(node)] if parts(node) else [])
                self._variables = before
            case _ if node.children and node.children[0].type == "((":
                self._forget(re.findall(r"[A-Za-z_]\w*", self._source.text(node)), self._source.at(node))
            case "function_definition":
                self._functions[self._source.text(parts(node)[0])] = parts(node)[-1]
            case "redirected_statement":
                self._redirected(node)
            case "pipeline":
                self._piped(parts(node))
            case "for_statement":
                self._loop(node)
            case "if_statement" | "case_statement" | "list":
                self._choose(node)
            case _:
                for part in parts(node):
                    self._run(part)

    def _choose(self, node: Node) -> None:
        if node.type == "case_statement":
            self._branches([*([item] for item in parts(node, "case_item")), []])
        elif node.type == "if_statement":
            others = parts(node, "elif_clause", "else_clause")
            first = [part for part in parts(node) if part not in others]
            self._branches([first, *([other] for other in others), *([] if parts(node, "else_clause") else [[]])])
        else:  # a command before && is taken to succeed, and a test may go either way
            left, *rest = parts(node)
            self._run(left)
            self._branches([rest] if left.type == "command" and node.children[1].type == "&&" else [rest, []])

    def _forget(self, names: Iterable[str], origin: Origin) -> None:
        self._variables |= {str(name): [self._unknown(name, origin)] for name in names if name.isidentifier()}

    def _declare(self, node: Node) -> None:
        is_local = self._running and node.children[0].type in ("local", "declare", "typeset")
        for part in parts(node, "variable_assignment", "variable_name"):
            name = self._source.text(part).partition("=")[0]
            if is_local:
                [*self._running.values()][-1].setdefault(name, self._variables.get(name))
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
        files = (parts(one)[1 + bool(parts(one, "file_descriptor")) :] for one in parts(node, "file_redirect"))
        self._after_a_redirection = [word for words in files for word in words]  # the parser takes these for files
        self._piped([*(part for part in parts(node) if part not in redirects), *piped])
        self._after_a_redirection = []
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
                text = self._source.written(start, body.end_byte)
            elif "`" in self._source.text(body):  # the parser does not see these commands
                return None
            else:
                text = self._expanded(body, start, body.end_byte, r"\\([$`\\])|\\\n")
            return Woven(map(_without_tabs, text.strands)) if node.children[0].type == "<<-" else text
        return None

    def _command(self, node: Node) -> None:
        written = [part for part in parts(node) if part.type not in ("variable_assignment", "file_redirect")]
        written, self._after_a_redirection = [*written, *self._after_a_redirection], []
        words, origin = [word for part in written for word in self._words(part)], self._source.at(node)
        self._budget.spend(origin, len(words) + (len(self._variables) + len(self._files)) // 50)
        while words and words[0] in _WRAPPERS:
            del words[0]
        if words and words[0] in self._functions:
            self._call(words[0], words[1:])
        elif words:
            before = dict(self._variables) if (own := parts(node, "variable_assignment")) else self._variables
            for assignment in own:
                self._assign(assignment)
            settings = {name: self._variables[name][0] for name in _SETTINGS if self._variables.get(name)}
            self._variables = before
            self._commands.append(Command(words, origin, before.get("PWD", [None])[0], dict(self._files), settings))
            self._take_effect(self._commands[-1])

    def _take_effect(self, command: Command) -> None:
        """What a command does to the shell, and to files that a later one may read."""
        variables, origin = self._variables, command.origin
        match command.words:
            case ["cd", folder]:
                variables["PWD"] = [Woven.made(os.path.join(*variables.get("PWD", ()), folder), origin)]
            case ["read" | "let", *names]:
                self._forget((re.split(r"\W", name)[0] for name in names), origin)
            case ["shift", *count]:
                known = variables.get("@") if all(map(str.isdecimal, count)) else None
                self._set_arguments(known and known[int(count[0][:9]) if count else 1 :])
            case ["cat"] | ["cat", "-"]:
                self._files[_OUTPUT] = self._files.get("-")
            case ["kubectl", "config", "use-context", context]:
                variables["HELM_KUBECONTEXT"] = [context]
            case ["cp" | "mv" | "tee", *_, target]:
                self._files[target] = None
            case ["sed" | "yq" | "perl", *arguments] if any(re.match(r"-\w*i|--in-?place", one) for one in arguments):
                self._files |= dict.fromkeys(arguments)
            case ["source" | ".", path, *_] if found := self._find(command, path):
                sourced = Shell(found[1], Origin(found[0]), self._given, self._budget, lambda *_: None)
                sourced._variables = variables
                sourced._run(sourced._source.root)
                self._variables = sourced._variables

    def _set_arguments(self, arguments: Words | None) -> None:
        """With None, they are not known."""
        self._variables = {key: words for key, words in self._variables.items() if not (key.isdigit() or key == "@")}
        if arguments is not None:
            self._variables |= {"@": arguments} | {str(number): [word] for number, word in enumerate(arguments, 1)}

    def _call(self, name: str, arguments: Words | None) -> None:
        if name in self._running:
            return
        self._called.add(name)
        self._running[name], outer = {}, self._variables.get("@")
        self._set_arguments(arguments)
        self._run(self._functions[name])
        self._set_arguments(outer)
        for key, hidden in self._running.pop(name).items():
            self._variables.pop(key, None)
            self._variables |= {} if hidden is None else {key: hidden}


def _without_tabs(strand: Strand) -> Strand:
    if not (strand.is_written and strand.origin.column == 1):
        return strand
    text = strand.text.lstrip("\t")
    return strand._replace(text=text, origin=strand.origin._replace(column=1 + len(strand.text) - len(text)))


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
