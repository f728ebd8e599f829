import csv
import io

import pytest

from fleetgen.simulation.traces.reading import parse_trace
from tests.support.needs import shared

GIB = 2**30
DAY = "2026-11-01T"
TITLES = ["JobID", "JobName", "State", "Submit", "Start", "End", "Elapsed", "AllocTRES"]
ONE_GPU = "billing=8,cpu=8,gres/gpu=1,mem=160G,node=1"
ROWS = [
    ["7_1", "a b", "COMPLETED", f"{DAY}10:00:00", f"{DAY}10:30:00", f"{DAY}11:35:06", "01:05:06", ONE_GPU],
    ["7_1.batch", "batch", "COMPLETED", f"{DAY}10:30:00", f"{DAY}10:30:00", f"{DAY}11:35:06", "01:05:06", ONE_GPU],
    ["7_[2-9%1]", "a b", "PENDING", f"{DAY}10:00:00", "Unknown", "Unknown", "00:00:00", ""],
    ["8", "c", "CANCELLED by 1000", f"{DAY}10:01:00", "None", f"{DAY}10:02:00", "00:00:00", ""],
    [
        "9+0",
        "d",
        "CANCELLED by 0",
        f"{DAY}10:02:00",
        f"{DAY}11:00:00",
        "2026-11-03T11:00:00",
        "2-00:00:00",
        "cpu=4,node=2",
    ],
    ["10", "e", "RUNNING", f"{DAY}10:03:00", f"{DAY}10:03:00", "Unknown", "00:10:00", ONE_GPU],
]
JOBS = [("7_1", 0, 3906, (1, 8, 160 * GIB, 1)), ("9+0", 120, 172800, (2, 4, 0, 0))]
LEFT_OUT = {"job steps": 1, "pending": 1, "cancelled in the queue": 1, "not finished": 1}


def parsable(delimiter="|", end="", without=()):
    rows = ([cell for title, cell in zip(TITLES, row, strict=True) if title not in without] for row in [TITLES, *ROWS])
    return "".join(delimiter.join(row) + end + "\n" for row in rows)


def fixed(**given):
    widths = [given.get(title, 19 if title in ("Submit", "Start", "End") else 10) for title in TITLES]

    def line(row):
        cut = (cell if len(cell) <= width else cell[: width - 1] + "+" for cell, width in zip(row, widths, strict=True))
        return "".join(cell.rjust(width) + " " for cell, width in zip(cut, widths, strict=True)) + "\n"

    return "".join(map(line, [TITLES, ["-" * width for width in widths], *ROWS]))


def saved_by_a_spreadsheet():
    csv.writer(file := io.StringIO()).writerows([TITLES, *ROWS])
    return file.getvalue()


def parsed(text):
    return parse_trace(text.encode(), "trace", set())


def jobs(trace):
    assert not trace.findings
    return [(job.name, job.submit, job.duration, job.size) for job in trace.jobs]


@pytest.mark.parametrize(
    "text",
    [
        parsable(),
        parsable(end="|"),
        parsable(";"),
        parsable("\t"),
        parsable("^|^"),
        fixed(AllocTRES=60),
        saved_by_a_spreadsheet(),
        parsable(without=["Elapsed"]),
        parsable(without=["Start", "End", "JobName"]),
        parsable().replace("a b", 'a|"b'),
        parsable().replace("JobID", "JobIDRaw").replace("AllocTRES", "ReqTRES"),
        "$ sacct -P -o JobID,AllocTRES\n\n" + parsable().replace("\n", "\r\n"),
    ],
    ids=range(12),
)
def test_every_form_gives_the_same_jobs(text):
    trace = parsed(text)
    assert (jobs(trace), trace.left_out) == (JOBS, LEFT_OUT)


def test_without_states_the_times_tell_which_jobs_ran():
    assert jobs(parsed(parsable(without=["State"]))) == JOBS


def test_a_job_in_two_reports_counts_once():
    trace = parsed(parsable() * 2)
    assert (jobs(trace), trace.left_out["listed twice"]) == (JOBS, 2)


@pytest.mark.parametrize(
    ("resources", "size"),
    [
        ("cpu=2,mem=1.50T,node=1", (1, 2, 1536 * GIB, 0)),
        ("cpu=2,mem=4096M,node=1", (1, 2, 4 * GIB, 0)),
        ("cpu=2,mem=4096", (3, 2, 4 * GIB, 0)),
        ("cpu=2K,node=1K", (1024, 2048, 0, 0)),
        ("cpu=2,gres/gpu:a100=4,gres/gpu=4,gres/gpumem=80G,node=1", (1, 2, 0, 4)),
        ("cpu=2,gres/gpu:a100=1,gres/gpu:v100=2,gres/gpuutil=90,license/x@db=1,node=1", (1, 2, 0, 3)),
    ],
)
def test_resources_are_read_in_slurms_units(resources, size):
    text = f"JobID|Submit|ElapsedRaw|AllocTRES|NNodes\n1|1793527200|90|{resources}|3\n"
    assert jobs(parsed(text)) == [("1", 0, 90, size)]


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (fixed(), 3, "has cut AllocTRES short"),
        (fixed(AllocTRES=60, Submit=10), 3, "has cut Submit short"),
        (fixed(AllocTRES=60).replace(" 7_1.batch", "1234567_1+"), 4, "has cut JobID short"),
        (parsable(without=["Submit", "AllocTRES"]), 1, "no column Submit or AllocTRES"),
        (parsable(without=["JobID"]), 1, "no column JobID"),
        (parsable().partition("\n")[2], 1, "without its header"),
        (
            "JobID|JobName|Submit|Elapsed|AllocTRES|Constraints\n1|a|2026-11-01|00:01:00|cpu=1|x|y",
            2,
            "holds the delimiter",
        ),
        (parsable() + "\n" * 1_000_000, 1, "more than 1,000,000 lines"),
        (parsable(","), 2, "the row has 12 cells"),
        (parsable().replace("01:05:06", "INVALID"), 2, 'Elapsed: "INVALID" is not a duration'),
        (parsable().replace("160G", "160X"), 2, '"160X" is not an amount'),
        (parsable().replace(f"{DAY}10:00:00", "Ystday 10:00"), 2, "SLURM_TIME_FORMAT"),
        (parsable().replace(f"{DAY}10:00:00", "46327.41667"), 2, "is not a time"),
        (parsable() + "Total|||||||\n", 8, "is not the id of a job"),
        (parsable(without=["Elapsed"]).replace("11:35:06", "10:05:06"), 2, "add the column Elapsed"),
        ('{"meta": {}, "jobs": [{"job_id": 1, "tres": {}}]}', 1, "the JSON of sacct"),
    ],
    ids=range(16),
)
def test_what_cannot_be_read_is_named_at_its_line(text, line, words):
    finding = parsed(text).findings[0]
    assert finding.origin.line == line
    assert words in f"{finding.message} {finding.hint}"


def test_a_table_of_ones_own_may_have_a_job_id():
    trace = parse_trace(b"JobID,submit,runner,duration\n1,0,a,60\n", "trace")
    assert [job.labels for job in trace.jobs] == [("a",)]


@pytest.mark.slow
def test_the_shared_sample_runs_on_the_labs_shapes(example):
    result = example.json("simulate", shared("data/samples/sacct.txt"), "--cluster", "lab")
    assert result["left_out"] == {"job steps": 1, "pending": 1}
    (scenario,) = result["scenarios"]
    assert [(one["name"], one["completed"]) for one in scenario["runners"]] == [("train", 2)]
    assert scenario["makespan_s"] == 3906 + 172800
    assert scenario["accelerator_utilisation"] == pytest.approx((3906 + 16 * 172800) / (24 * 176706), abs=1e-6)
