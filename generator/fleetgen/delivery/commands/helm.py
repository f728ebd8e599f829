"""Reads the arguments of the helm commands that install the chart or its controller."""

import os
import re
from collections.abc import Iterator
from functools import partial

from fleetgen.delivery.commands.scripts import scripts_in
from fleetgen.delivery.commands.shell import Command, Shell
from fleetgen.delivery.commands.words import Words
from fleetgen.documents.woven import Woven, plain
from fleetgen.foreign.files import ForeignFiles
from fleetgen.foreign.installs import Install, node_of
from fleetgen.foreign.syntax import Budget
from fleetgen.foreign.walking import content_of, folders_above, is_a_script
from fleetgen.model.chart import names_chart
from fleetgen.model.finding import FindingError

_FIELDS = {"-n": "namespace", "--namespace": "namespace", "--version": "version", "--kube-context": "cluster"}
_FIELDS |= {"HELM_NAMESPACE": "namespace", "HELM_KUBECONTEXT": "cluster"}
_SETTING = ("--set-json", "--set", "--set-string", "--set-file", "--set-literal")
"""In the order in which Helm applies them, whatever their order in the command."""
_WITH_A_VALUE = {
    *("-n", "--namespace", "--version", "--kube-context"),
    *(*_SETTING, "-f", "--values", "--timeout", "--kubeconfig", "--repo", "--description", "--history-max"),
    *("--username", "--password", "--ca-file", "--cert-file", "--key-file", "--post-renderer", "--post-renderer-args"),
    *("-o", "--output", "-l", "--labels", "--registry-config", "--kube-token", "--kube-apiserver", "--keyring"),
}
_UNFOLLOWED = {
    "--reuse-values": "the values that the release had before",
    "--reset-then-reuse-values": "the values that the release had before",
    "--post-renderer": "the changes of a post-renderer",
}
_CALL = re.compile(rb"helm +(?:install|upgrade)")


def read_commands(files: ForeignFiles, tool: str) -> None:
    """A release that several commands install in the same way counts once."""
    budget, seen = Budget(), set()
    calling = (name for name in files.programs if is_a_script(name) and _CALL.search(content_of(name)))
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


def _identity(install: Install) -> str:
    """What is not known is left out, since two scripts may have other names for it."""
    folder, parts = os.path.dirname(install.origin.file), []
    for layer in install.layers:
        stated = {kind: plain(node) for kind, node in layer.items()}
        parts.append(os.path.normpath(os.path.join(folder, stated["file"])) if "file" in stated else repr(stated))
    parts += (f"{key} {node.value}" for key, node in install.fields.items() if key not in ("chart", "version"))
    return repr(sorted(part for part in parts if "${" not in part or part.startswith("{'values'")))


def _options(words: Words) -> tuple[Words, list[tuple[str, Woven]]]:
    """The positional arguments, and each option with its value."""
    positional, options, rest = [], [], iter(words)
    for word in rest:
        name, sign, _ = word.partition("=")
        if not word.startswith("-") or word == "-":
            positional.append(word)
        elif word[:2] in _WITH_A_VALUE and word[2:3] not in ("", "="):
            options.append((word[:2], word.cut(2)))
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
    if positional[0] not in ("install", "upgrade") or dict(options).get("--dry-run", "none") not in ("none", "false"):
        files.understood.add(command.origin.file)
        return None
    install, others = Install(files, command.origin), [word for word in positional[1:] if word is not charts[-1]]
    name = (
        next((word for word in others if word.is_known), None) or (others or [Woven.unknown("name", command.origin)])[0]
    )
    fields = {"name": name, "chart": charts[-1]} | {_FIELDS[key]: word for key, word in command.settings.items()}
    fields |= {_FIELDS[key]: word for key, word in options if key in _FIELDS and word}
    install.fields = {key: node_of(word, command.origin) for key, word in fields.items()}
    for word in (word for word in others if word is not name):
        install.add_unknown("the arguments that are filled in only when it runs", node_of(word, command.origin).at())
    for key, word in options:
        if key in ("-f", "--values"):
            for path in re.finditer("[^,]+", word):
                _add_file(install, files, command, word.cut(*path.span()))
        elif key in _UNFOLLOWED:
            install.add_unknown(_UNFOLLOWED[key], command.origin)
    for key, word in sorted((one for one in options if one[0] in _SETTING), key=lambda one: _SETTING.index(one[0])):
        _add_assignments(install, key, word)
    return install


def _add_assignments(install: Install, option: str, word: Woven) -> None:
    origin, end = node_of(word, install.origin).at(), word.find("=")
    if option in ("--set", "--set-string"):
        install.add_assignments(word, origin, as_text=option != "--set")
    elif option == "--set-literal" and end > 0 and word.cut(0, end).is_known:
        install.add_assignment(node_of(word.cut(0, end), origin), node_of(word.cut(end + 1), origin), as_text=True)
    else:
        install.add_unknown(f"the values of {option}", origin)


def _add_file(install: Install, files: ForeignFiles, command: Command, path: Woven) -> None:
    origin = node_of(path, command.origin).at()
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
