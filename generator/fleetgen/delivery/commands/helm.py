"""Reads the arguments of the helm commands that install the chart or its controller."""

import os
import re
from collections.abc import Iterator
from functools import partial

from fleetgen.delivery.commands.scripts import scripts_in
from fleetgen.delivery.commands.shell import Command, Shell, Words
from fleetgen.documents.node import YamlNode
from fleetgen.documents.woven import Woven
from fleetgen.foreign.files import ForeignFiles
from fleetgen.foreign.installs import Install
from fleetgen.foreign.syntax import Budget
from fleetgen.foreign.walking import content_of, folders_above
from fleetgen.model.chart import names_chart
from fleetgen.model.finding import FindingError, Origin

_FIELDS = {"-n": "namespace", "--namespace": "namespace", "--version": "version", "--kube-context": "cluster"}
_SETTING = ("--set-json", "--set", "--set-string", "--set-file", "--set-literal")
"""In the order in which Helm applies them, whatever their order in the command."""
_WITH_A_VALUE = {
    *(*_FIELDS, *_SETTING, "-f", "--values", "--timeout", "--kubeconfig", "--repo", "--description", "--history-max"),
    *("--username", "--password", "--ca-file", "--cert-file", "--key-file", "--post-renderer", "--post-renderer-args"),
    *("-o", "--output", "-l", "--labels", "--registry-config", "--kube-token", "--kube-apiserver", "--keyring"),
}
_UNFOLLOWED = {
    "--reuse-values": "the values that the release had before",
    "--reset-then-reuse-values": "the values that the release had before",
    "--post-renderer": "the changes of a post-renderer",
}
_CALL = re.compile(rb"helm +(?:install|upgrade)")
_ASSIGNMENT = re.compile(r"((?:\\.|[^=,\\])+)=(\{[^}]*\}(?=,|$)|(?:\\.|[^,\\])*)")


def read_commands(files: ForeignFiles, tool: str) -> None:
    """A release that several commands install counts once, as the first has it."""
    budget, seen = Budget(), set()
    calling = (name for name in files.programs if name.endswith((".sh", ".bash")) and _CALL.search(content_of(name)))
    for name in sorted({*files.telling_programs, *calling}):  # the chart's address may be in a file that it sources
        for command in _helm_commands(files, name, budget):
            if (install := _install(files, command)) is None:
                continue
            if (key := _identity(install)) in seen:
                files.understood.add(name)
            elif install.keep(tool):
                seen.add(key)


def _helm_commands(files: ForeignFiles, name: str, budget: Budget) -> Iterator[Command]:
    for text, start, variables in scripts_in(name, files.program_text(name), files.variables):
        try:
            commands = Shell(text, start, variables, budget, partial(_sourced, files)).commands()
        except RecursionError:
            raise FindingError("input-limit", "the script is nested too deeply", start, "simplify it") from None
        yield from (command for command in commands if re.fullmatch(r"(?i)(.*/|\$\{)?helm3?\}?", command.words[0]))


def _sourced(files: ForeignFiles, command: Command, path: Woven) -> tuple[str, str] | None:
    name = _found(files, command, path)
    return (name, files.program_text(name)) if name else None


def _identity(install: Install) -> object:
    name, namespace, cluster = (
        str(install.fields.get(key, YamlNode("")).value) for key in ("name", "namespace", "cluster")
    )
    paths = (
        os.path.join(os.path.dirname(install.origin.file), one["file"].value) for one in install.layers if "file" in one
    )
    return (name, namespace, cluster) if "${" not in name + namespace else tuple(map(os.path.normpath, paths)) or name


def _options(words: Words) -> tuple[Words, list[tuple[str, Woven]]]:
    """The positional arguments, and each option with its value."""
    positional, options, rest = [], [], iter(words)
    for word in rest:
        name, sign, _ = word.partition("=")
        if not word.startswith("-") or word == "-":
            positional.append(word)
        elif name in _WITH_A_VALUE and not sign:
            options.append(
                (name, next(rest, Woven.made("-", word.strands[0].origin)))
            )  # the parser drops a - before <<
        else:
            options.append((name, word.cut(len(name) + 1) if sign else word))
    return positional, options


def _install(files: ForeignFiles, command: Command) -> Install | None:
    positional, options = _options(command.words[1:])
    own = files.chart.name
    charts = [word for word in positional[1:] if names_chart(word, own) or names_chart(word, f"{own}-controller")]
    if not charts:
        return None
    if positional[0] not in ("install", "upgrade") or "--dry-run" in dict(options):
        files.understood.add(command.origin.file)
        return None
    install, others = Install(files, command.origin), [word for word in positional[1:] if word is not charts[-1]]
    name = (
        next((word for word in others if word.is_known), None) or (others or [Woven.unknown("name", command.origin)])[0]
    )
    fields = {"name": name, "chart": charts[-1]} | {
        _FIELDS[key]: word for key, word in options if key in _FIELDS and word
    }
    install.fields = {key: _node(word, command.origin) for key, word in fields.items()}
    for word in (word for word in others if word is not name):
        install.add_unknown("the arguments that are filled in only when it runs", _node(word, command.origin).at())
    for key, word in options:
        if key in ("-f", "--values"):
            for path in re.finditer("[^,]+", word):
                _add_file(install, files, command, word.cut(*path.span()))
        elif key in _UNFOLLOWED:
            install.add_unknown(_UNFOLLOWED[key], command.origin)
    for key, word in sorted((one for one in options if one[0] in _SETTING), key=lambda one: _SETTING.index(one[0])):
        _add_assignments(install, key, word)
    return install


def _node(word: Woven, fallback: Origin) -> YamlNode:
    return YamlNode(word, word.strands[0].origin if word.strands else fallback)


def _add_assignments(install: Install, option: str, word: Woven) -> None:
    origin = _node(word, install.origin).at()
    whole = re.finditer("(?s)^([^=]+)=(.*)", word)
    found = list(_ASSIGNMENT.finditer(word) if option in ("--set", "--set-string") else whole)
    if not found or option == "--set-json" or any("${" in assignment[1] for assignment in found):
        install.add_unknown(f"the values of {option}", origin)
        return
    for assignment in found:
        name, value = (_node(word.cut(*assignment.span(part)), origin) for part in (1, 2))
        text = "${content}" if option == "--set-file" else value.value
        text = text if option == "--set-literal" else re.sub(r"\\([^,])", r"\1", text)
        install.add_assignment(name, value.holding(text), as_text=option != "--set")


def _add_file(install: Install, files: ForeignFiles, command: Command, path: Woven) -> None:
    origin = _node(path, command.origin).at()
    written = command.files.get("-" if path == "/dev/stdin" else path)
    if written is not None:
        install.add_values(written, origin)
    elif path not in command.files and (name := _found(files, command, path)):
        install.add_file(name, origin)
    else:
        install.add_unknown("the values of this -f", origin)


def _found(files: ForeignFiles, command: Command, path: Woven) -> str | None:
    """No file says from where a script is run, so its own folder is tried, and then those above."""
    known = re.sub(r"^\$\{[^}]*\}/", "", path)
    folders = [command.folder or "", *map(str, folders_above(command.origin.file))]
    names = (os.path.join(folder, known) for folder in folders if folder and "\0" not in folder + known)
    return next((os.path.relpath(name) for name in names if os.path.isfile(name) and files.boundary.holds(name)), None)
