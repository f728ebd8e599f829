"""The shell scripts in a file: the file itself, a Makefile's recipes, or a workflow's steps."""

import os
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from fleetgen.delivery.commands.words import Variables
from fleetgen.documents.node import YamlNode
from fleetgen.documents.reader import Reader
from fleetgen.documents.woven import Woven
from fleetgen.foreign.walking import Candidate, is_a_makefile, is_a_script
from fleetgen.model.finding import Origin
from fleetgen.model.regex import regex

_ASSIGNMENT = regex(r"(?m)^(?:export +)?(\w+) *(\+|\?|:{0,2})= *((?:.*\\\n)*[^#\n]*)")
_FOR_A_TARGET = regex(r"(?m)^[^\s:=#][^:=\n]*: *(?:export +)?(\w+) *[+?:]*=")
_EXPORTED = regex(r"""(\w+)(?:=|<<).{0,500}GITHUB_ENV""")
_MAKES_VARIABLE = regex(r"\$\$|\$[({](\w+)[)}]|\$\([^()\n]*\)|\$[@<*^]")
_EXPRESSION = regex(r"\$\{\{ *(?:env\.(\w+)|([^}\n]*?)) *\}\}")
_DEEPEST, _LONGEST = 8, 10_000


class Script(NamedTuple):
    text: str
    start: Origin
    variables: Variables


def scripts_in(name: str, text: str, given: Mapping[str, str]) -> Iterator[Script]:
    """`given` has the values of `--var`."""
    variables = {key: [Woven.made(value, Origin(name))] for key, value in given.items()}
    if is_a_makefile(name):
        yield from _recipes(name, text, variables)
    elif Candidate(name, False).is_workflow:
        yield from _steps(name, text, variables)
    elif is_a_script(name):
        yield Script(text, Origin(name), variables)


def _recipes(name: str, text: str, variables: Variables) -> Iterator[Script]:
    """make gives each line a shell of its own."""
    values = _makes_variables(text)

    def expanded(line: str, depth: int) -> str:
        def meaning(found: re.Match[str]) -> str:
            if found[1] and values.get(found[1]) and found[1] not in variables and depth < _DEEPEST:
                return expanded(values[found[1]], depth + 1)
            return "$" if found[0] == "$$" else f"${{{found[1] or 'make'}}}"

        if (key := (line, depth)) not in done:
            done[key] = _MAKES_VARIABLE.sub(meaning, line, count=100)[:_LONGEST]
        return done[key]

    done: dict[tuple[str, int], str] = {}
    folder = {"PWD": [Woven.made(os.path.abspath(os.path.dirname(name) or os.curdir), Origin(name))]}
    for recipe in re.finditer(r"(?m)^\t[-@+ \t]*((?:.*\\\n)*.*)", text):
        if "helm" in (line := expanded(recipe[1], 0)):
            yield Script(line, Origin(name, text.count("\n", 0, recipe.start()) + 1), variables | folder)


def _makes_variables(text: str) -> dict[str, str]:
    """One that is set under a condition or for one target is left out, and so is not known."""
    values: dict[str, str] = {}
    for key, sign, value in _ASSIGNMENT.findall(text):
        if sign != "?" or key not in values:
            values[key] = ((f"{values.get(key, '')} " if sign == "+" else "") + value.replace("\\\n", " ")).strip()
    depth, varying = 0, set(_FOR_A_TARGET.findall(text))
    for line in text.split("\n"):
        depth += bool(re.match(r" *ifn?(eq|def)\b", line)) - bool(re.match(r" *endif\b", line))
        if depth and (found := _ASSIGNMENT.match(line.lstrip())):
            varying.add(found[1])
    return {key: value for key, value in values.items() if key not in varying}


def _steps(name: str, text: str, variables: Variables) -> Iterator[Script]:
    top = os.path.abspath(f"{os.path.dirname(name)}/../..")
    for workflow in Reader().documents_and_faults(text, name)[0][:1]:
        for job in workflow.entries("jobs").values():
            exported: Variables = {}
            for step in job.items("steps"):
                run = step.child("run")
                if run and isinstance(run.value, str) and "helm" in run.value:
                    own = _environment(workflow) | _environment(job) | exported | _environment(step)
                    folders = (holder.get("defaults", "run", "working-directory") for holder in (job, workflow))
                    folder = step.get("working-directory") or next(filter(None, folders), "")
                    own["PWD"] = [Woven.made(os.path.join(top, _for_the_shell(str(folder))), run.at())]
                    start = Origin(name, run.at().line + (run.margin is not None), 1 + (run.margin or 0))
                    yield Script(_for_the_shell(run.value), start, own | variables)
                if run and "GITHUB_ENV" in str(run.value):
                    exported |= {key: [Woven.unknown(key, run.at())] for key in _EXPORTED.findall(str(run.value))}


def _environment(holder: YamlNode) -> Variables:
    stated = (
        (key, node.value, node.at()) for key, node in holder.entries("env").items() if isinstance(node.value, str)
    )
    return {key: [Woven.unknown(key, at) if "${{" in text else Woven.made(text, at)] for key, text, at in stated}


def _for_the_shell(text: str) -> str:
    """Turns each of GitHub's expressions into a variable that is named after it."""
    return _EXPRESSION.sub(lambda found: "${" + (found[1] or re.sub(r"\W+", "_", found[2]) or "_") + "}", text)
