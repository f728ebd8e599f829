"""Finds the credentials and the literals in a part of a document."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from fleetgen.documents import credentials
from fleetgen.documents.document import Document, Fragment
from fleetgen.documents.piece import embedded_yaml
from fleetgen.documents.redaction import CREDENTIAL, is_a_file, is_literal, is_redacted, is_safe_key, named_parts
from fleetgen.model.finding import Finding, FindingError, Origin, Path, RefusedError
from fleetgen.model.mappings import Memo, key_of

_MAY_HOLD_FILES = ("data", "helm")
_harmless: Memo[bytes, bool] = Memo()


def scalars(top: Fragment, skip: Callable[[Any, str], bool] = lambda *_: False) -> list[tuple[str, Fragment]]:
    """Each scalar, with the name by which it is known. YAML inside a text is searched too."""
    found: list[tuple[str, Fragment]] = []

    def search(document: Document, path: Path, data: Any, name: str) -> None:
        if type(data) is dict or type(data) is list:
            if skip(data, name):
                return
            for step, known_as, inner in named_parts(data, name):
                search(document, (*path, step), inner, known_as)
        elif data is not None:
            scalar = Fragment(document, path, data)
            if is_a_file(path) and (inside := yaml_inside(scalar)):
                search(inside.document, inside.path, inside.data, "")
            else:
                found.append((name, scalar))

    search(top.document, top.path, top.data, "")
    return found


def yaml_inside(text: Fragment) -> Fragment | None:
    """The mapping in a ConfigMap's file, or in the values of an Application."""
    if not (isinstance(text.data, str) and is_a_file(text.path)) or text.path[-1] == "userData":
        return None
    try:
        inside = embedded_yaml(text)
    except FindingError:  # whoever needs the text reports it
        return None
    return inside if isinstance(inside.data, dict) else None


def plain_credentials(part: Fragment) -> Iterator[Finding]:
    """Other tools' files have been redacted, but for the files inside them. What a template renders has not."""
    for name, scalar in scalars(part, skip=_is_harmless):
        if _is_real(scalar.data, name):
            yield Finding(credentials.RULE, f"{name} has a credential in plain text", scalar.at(), credentials.HINT)


def _is_real(value: object, name: str) -> bool:
    is_plain = credentials.is_credential(value, name) and not credentials.is_example(value, name)
    return is_plain or CREDENTIAL in str(value)


def _is_harmless(data: Any, name: str) -> bool:
    """Whether a mapping or a list holds neither a credential nor a file."""
    if name in _MAY_HOLD_FILES:
        return False
    for step, known_as, inner in named_parts(data, name):
        if type(inner) is not dict and type(inner) is not list:
            if _is_real(inner, known_as):
                return False
        elif not (_is_harmless if type(step) is int else _is_a_harmless_field)(inner, known_as):
            return False
    return True


def _is_a_harmless_field(data: Any, name: str) -> bool:
    """Most fields recur in many documents."""
    if len(data) == 1:  # its one part is remembered, or is quick to search
        return _is_harmless(data, name)
    key = key_of([name, data])
    return _harmless.get(key) or _harmless.keep(key, _is_harmless(data, name))


def refuse_credentials(data: Any, written: Fragment) -> None:
    """Raises RefusedError if this data, which is to be copied unchanged, had a credential."""
    if any(is_redacted(part.data) or credentials.is_credential(part.data) for _, part in _scalars(data)):
        message, hint = "this seems to hold a credential, which is not copied", "move it to a Secret, and import again"
        raise RefusedError([Finding(credentials.RULE, message, written.at(), hint)])


def literals_in(data: Any, harmless: Sequence[str] = ()) -> list[str]:
    """The names of the variables, scripts and files in this data."""
    root = Document(data, Origin("")).root
    files = [name for name, file in root["data"].entries().items() if not (yaml_inside(file) or file)["spec"]]
    found = (
        name if part.path[-1:] == ("value",) else _last_key(part.path)
        for name, part in scalars(root)
        if is_literal(part.path, part.data) and not is_redacted(part.data) and part.data not in harmless
    )
    return list(dict.fromkeys([*files, *found]))


def _last_key(path: Path) -> str:
    keys = (step for end, step in enumerate(path, 1) if isinstance(step, str) and is_safe_key(path[:end]))
    return ["", *keys][-1]


def _scalars(data: Any) -> list[tuple[str, Fragment]]:
    return scalars(Document(data, Origin("")).root)
