"""Finds the credentials and the literals in a part of another tool's file."""

from collections.abc import Iterator

from fleetgen.documents import credentials
from fleetgen.documents.document import Fragment
from fleetgen.documents.embedded import embedded_yaml
from fleetgen.documents.redaction import CREDENTIAL, is_a_file, named_parts
from fleetgen.model.finding import Finding, FindingError


def scalars(part: Fragment, name: str = "") -> Iterator[tuple[str, Fragment]]:
    """Each scalar, with the name by which it is known. YAML inside a text is searched too."""
    if inside := yaml_inside(part):
        yield from scalars(inside)
    elif type(part.data) in (dict, list):
        for step, known_as, _ in named_parts(part.data, name):
            yield from scalars(part.follow((step,)), known_as)
    elif part:
        yield name, part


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
    for name, scalar in scalars(part):
        text = scalar.data
        is_in_a_script = is_a_file(scalar.path) and credentials.is_credential(text) and not credentials.is_example(text)
        if CREDENTIAL in str(text) or is_in_a_script:
            yield Finding(credentials.RULE, f"{name} has a credential in plain text", scalar.at(), credentials.HINT)
