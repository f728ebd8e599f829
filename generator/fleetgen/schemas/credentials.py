"""Recognising credentials, which have no place in files that are rendered and committed."""

import re

HINT = "revoke it, put the new one in a Secret, and name only the Secret here"

_CREDENTIAL = re.compile(
    r"gh[pousr]_[A-Za-z0-9]{16,}|github_pat_\w{16,}|glpat-[\w-]{16,}|xox[abprs]-[\w-]{10,}"
    r"|(?:AKIA|ASIA)[A-Z0-9]{16}\b|\bhf_[A-Za-z0-9]{30,}|AIza[\w-]{35}|-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----"
    r"|(?<=://)[^/\s:@]{1,200}:(?!\$)[^/\s@]{1,200}(?=@)"
)
_NAME = r"(?:token|password|passwd|(?:secret|access|api|private)[-_]?key|client[-_]?secret)"
_SECRET_NAME = re.compile(_NAME + "$", re.IGNORECASE)
_ASSIGNED = re.compile(
    rf"((?:{_NAME}|(?-i:_SECRET))[\"']?(?:: +|=(?!\$)|, *value: *)|--[\w-]{{0,40}}{_NAME}[\"']?,? +)[^\s,}}]{{8,}}",
    re.IGNORECASE,
)


def is_credential(text: str) -> bool:
    return len(text) > 8 and _CREDENTIAL.search(text) is not None


def is_secret_variable(name: str, value: object) -> bool:
    """Whether an environment variable is named like a secret and holds more than a reference or a path."""
    literal = isinstance(value, str) and len(value) >= 8 and not value.startswith(("$", "/"))
    return literal and _SECRET_NAME.search(name) is not None


def masked(line: str) -> str:
    """Hides credentials, so that the line is safe in a CI log. Its length stays the same, so a caret still lines up."""
    line = _CREDENTIAL.sub(lambda found: "*" * len(found[0]), line)
    return _ASSIGNED.sub(lambda found: found[1].ljust(len(found[0]), "*"), line)
