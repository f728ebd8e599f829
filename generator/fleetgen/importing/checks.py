"""What stops an import before anything is written, and what the user should know of one that goes ahead."""

from collections.abc import Iterable, Iterator, Sequence

from fleetgen.delivery.release import Installation
from fleetgen.documents.document import Fragment
from fleetgen.documents.placeholders import placeholders
from fleetgen.foreign.files import ForeignFiles
from fleetgen.model.finding import Finding, Related
from fleetgen.model.text import listed, quoted


def obstacles(files: ForeignFiles, found: Sequence[Installation], counted: Sequence[Fragment]) -> Iterator[Finding]:
    """Faults that would leave the project without something that the files deploy."""
    yield from (finding for finding in files.findings if finding.is_error)
    unfilled, releases = {one.origin for one in files.placeholders}, [one.release for one in found]
    parts = [*counted, *(part for one in releases for part in (one.values, one.holder, one.namespace, one.version))]
    for name, origin in (placeholder for part in parts for placeholder in placeholders(part)):
        if origin in unfilled and files.chart.credential_key not in origin.steps[:-1]:  # those are not copied
            message = f"${{{name}}} is a placeholder, and its value is not known"
            hint = f"give it with --var {name}=VALUE, or keep it with --var '{name}=${{{name}}}'"
            yield Finding("invalid-value/unfilled-placeholder", message, origin, hint)
    for unknown in (unknown for release in releases for unknown in release.unread):
        hint = "name their file too, or remove this if there is none"
        yield Finding("invalid-value/lost-values", f"{unknown.cause} were not found", unknown.origin, hint)
    first: dict[tuple[str, str | None], Installation] = {}
    for ours in found:
        if (other := first.setdefault((ours.name, ours.namespace), ours)) is not ours:
            yield Finding(
                "duplicate-name/shares-a-name",
                f"two scale sets are called {quoted(ours.name)}, and one cluster can have only one of them",
                ours.release.holder.at(),
                "name the files of one cluster at a time",
                related=(Related(other.release.holder.at(), "the other"),),
            )


def left_out(files: ForeignFiles, found: Sequence[Installation]) -> Iterator[str]:
    if off := _some(one.name for one in found if one.release.switched_off):
        yield f"Not imported, as they are switched off: {off}."
    if templated := _some(one.release.file for one in found if one.release.is_a_template):
        yield f"ApplicationSets are not imported: {templated}. Import the Applications that they make."
    for what in dict.fromkeys(files.skipped.values()):
        yield f"Not imported. {what}: {_some(name for name, why in files.skipped.items() if why == what)}."


def copied_literals(names: Iterable[str]) -> Iterator[str]:
    """No list of names or forms knows every credential, so the user has to look at all of these."""
    if every := list(dict.fromkeys(names)):
        yield (
            "These variables and scripts were copied. Check that none holds a credential before you commit them: "
            f"{listed(every, limit=len(every))}."
        )


def _some(names: Iterable[str]) -> str:
    return listed(dict.fromkeys(names), limit=4)
