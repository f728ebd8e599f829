"""From a file's bytes to a trace, whichever kind it is."""

import re
from collections.abc import Collection

from msgspec.structs import replace

from fleetgen.model.finding import FindingError, Origin
from fleetgen.model.quantity import MIB
from fleetgen.pipeline import Project
from fleetgen.project.file_texts import decode
from fleetgen.simulation.assignment import by_label
from fleetgen.simulation.traces.github import read_github
from fleetgen.simulation.traces.job import Trace
from fleetgen.simulation.traces.sacct import is_sacct, read_sacct
from fleetgen.simulation.traces.table import read_table

MAX_TRACE_SIZE = 64 * MIB
_NOT_TEXT = {
    b"PK\x03\x04": ("a workbook or a zip archive", "save the sheet as CSV"),
    b"\xd0\xcf\x11\xe0": ("a workbook", "save the sheet as CSV"),
    b"\x1f\x8b": ("compressed", "unpack it first"),
}


def runner_names(project: Project) -> set[str]:
    """The names that a row may use. These include runners of other clusters, whose jobs just cannot run."""
    defined = (definition.name for definition in project.inputs.definitions if definition.kind == "runner")
    return {name.lower() for name in defined if name}.union(*map(by_label, project.clusters.values()))


def parse_trace(data: bytes, file: str, runners: Collection[str] | None = None) -> Trace:
    """Never raises. The trace has either findings, or jobs in the order of their submission, with the first at 0."""
    trace = Trace(file)
    try:
        text = _text(data, file)
        if re.match(r'\s*(\{|\[\s*[\[\]{"])', text):
            read_github(text, trace)
        elif is_sacct(text):
            read_sacct(text, trace)
        else:
            read_table(text, trace, runners)
        if not (trace.jobs or trace.findings):
            message = f"the trace has no jobs{' that ran' if trace.left_out else ''}"
            raise FindingError("missing-key/trace", message, Origin(file), "add some, or name another file")
    except FindingError as error:
        trace.findings.append(error.finding)
    jobs = [] if trace.findings else sorted(trace.jobs, key=lambda job: job.submit)
    # Rounded, since a difference of Unix times carries noise that the same trace in plain seconds lacks.
    trace.jobs = [job._replace(submit=round(job.submit - jobs[0].submit, 6)) for job in jobs]
    return trace


def _text(data: bytes, file: str) -> str:
    if len(data) > MAX_TRACE_SIZE:
        message = f"the trace is larger than {MAX_TRACE_SIZE // MIB} MiB"
        raise FindingError("input-limit", message, Origin(file), "replay a shorter period, or drop the jobs' steps")
    for magic, (what, hint) in _NOT_TEXT.items():
        if data.startswith(magic):
            raise FindingError("invalid-value/trace", f"the file is {what}, not text", Origin(file), hint)
    try:
        text = decode(data, file)
    except FindingError as error:
        error.finding = replace(error.finding, name="invalid-value/trace")  # it is not YAML that is wrong
        raise
    if "\0" in text:
        message = "the file holds NUL characters: it is binary, or UTF-16 without a byte-order mark"
        raise FindingError("invalid-value/trace", message, Origin(file), "save the file as UTF-8")
    return text
