import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fleetgen.simulation.traces import job as job_module
from fleetgen.simulation.traces.reading import MAX_TRACE_SIZE, parse_trace

HEADER = "submit,runner,duration\n"
CLEAN = HEADER + "0,a,1200.5\n90,b,60\n"
JOBS = [(0, ("a",), 1200.5, 1, 0), (90, ("b",), 60, 1, 0)]


def parsed(text):
    return parse_trace(text if isinstance(text, bytes) else text.encode(), "trace", {"a", "b"})


def jobs(text):
    trace = parsed(text)
    assert not trace.findings
    return [job[:5] for job in trace.jobs]


def entry(identity, **keys):
    times = {
        "created_at": f"2026-03-01T09:0{identity}:00Z",
        "started_at": "2026-03-01T09:30:00Z",
        "completed_at": "2026-03-01T09:40:00Z",
    }
    return {"id": identity, "name": f"job {identity}", "status": "completed", "labels": ["a"], **times, **keys}


def page(*entries):
    return json.dumps({"total_count": len(entries), "jobs": entries}, indent=2)


SAVED = {
    "a byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "UTF-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "semicolons and decimal commas": "sep=;\nsubmit;runner;duration\n0;a;1.200,5\n90;b;60\n",
    "a quoted decimal comma": HEADER + '0,a,"1200,5"\n90,b,60\n',
    "grouped digits": HEADER + '0,a,"1,200.5"\n90,b,60\n',
    "titles and empty rows": "Jobs of March,,\n\n Submit , RUNNER ,Duration (s),\n0, a ,1200.5,\n,,\n\n90,b,60,\n",
    "other columns in another order": 'note,duration,runners,runner,submit\n"x,\ny",60,,b,90\n,1200.5,1.0,a,0\n',
    "a # in free text": "title,submit,runner,duration\n# 1,0,a,1200.5\n# a comment\n# 2,90,b,60\n",
    "two files in a row": HEADER + "0,a,1200.5\n\ufeff" + HEADER + "# later\n90,b,60",
    "Unix times": HEADER + "1772357400.1,a,1200.5\n1772357490.1,b,60\n",
    "times in two zones": HEADER + "2026-03-01T09:30:00Z,a,20m0.5s\n2026-03-01T10:31:30+01:00,b,PT1M\n",
    "a spreadsheet's times": HEADER + "2026/3/1 9:30,a,0:20:00.5\n2026-03-01 09:31:30,b,00:01:00\n",
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_a_table_as_people_save_it_reads_as_the_clean_one(text):
    assert jobs(text) == JOBS


@pytest.mark.parametrize(("other", "meant"), [("0,5", 1250), ("0.5", 1.25)])
def test_other_cells_settle_what_a_point_means(other, meant):
    assert jobs(f"submit;runner;duration\n0;a;1.250\n{other};a;1\n")[0][2] == meant


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (CLEAN + "1,a,-5\n", 4, "negative"),
        (CLEAN + "1,a,nan\n", 4, "not a duration"),
        (CLEAN + "1,a,1e999\n", 4, "300 years"),
        (CLEAN + "1,a,1:30\n", 4, "not a duration"),
        (CLEAN + "1,a,12,5\n", 4, "4 cells"),
        ("submit,runner,duration,\n1,a,12,5\n", 2, "4 cells"),
        (CLEAN + "\n1,a\n", 5, "no duration"),
        (CLEAN + "1,c,1\n", 4, 'no runner is called "c"'),
        (CLEAN + '1,"a,1\n2,a,1\n', 4, "runs on"),
        (CLEAN + "2026-03-01T09:30:00Z,a,1\n", 4, "the first row has a number of seconds"),
        (HEADER + "2026-03-01T09:30:00Z,a,1\n2026-03-01T09:30:00,a,1\n", 3, "without a zone"),
        (HEADER + "01/02/2026 09:30,a,1\n", 2, "day and month"),
        (HEADER + "46082.3958333333,a,1\n46082.396875,a,1\n", 2, "days as a spreadsheet"),
        ("submit;runner;duration\n46082,4;a;1\n46083,5;a;1\n", 2, "days as a spreadsheet"),
        (HEADER + "46082,a,1\n46090,a,1\n", 2, "days as a spreadsheet"),
        (HEADER + "0.395833333,a,1\n0.396875,a,1\n", 2, "days as a spreadsheet"),
        (HEADER + "0,a,0.013888889\n90,a,0.25\n", 2, 'duration: "0.013888889" could be'),
        (HEADER + "1772357400000,a,1\n", 2, "300 years"),
        ("submit;runner;duration\n0;a;1,250\n", 2, "could be 1.25 or 1250"),
        ("submit,runner,duration,runners\n0,a,1,0\n", 2, "whole number from 1"),
        ("submit,runner,duration,runners\n0,a,1,1.5\n", 2, "whole number from 1"),
        ("title\nsubmit,runner,duration (min)\n0,a,1\n", 2, "no column duration"),
        ("submit,runner,duration,mesages\n0,a,1,5\n", 1, 'unknown column "mesages"'),
        ("submit,runner,duration,Duration\n0,a,1,5\n", 1, "two columns"),
        ("0,a,1\n", 1, "names the columns"),
        (HEADER, 1, "no jobs"),
        (CLEAN.encode() + b"# caf\xe9\n", 4, "not valid UTF-8"),
        (CLEAN.encode("utf-16-le"), 1, "byte-order mark"),
        (b"PK\x03\x04", 1, "workbook"),
        (page(entry(1), entry(2, started_at="soon")), 15, 'started_at: "soon"'),
        (page(entry(1, completed_at="2026-03-01T09:20:00Z")), 4, "before its started_at"),
        (page(entry(1))[:-1], 16, "not JSON"),
        ('{"message": "Not Found"}', 1, "error from GitHub"),
        ('{"workflow_runs": []}', 1, "not a job"),
        pytest.param("[" * 100_000, 1, "too deep", id="deep"),
    ],
)
def test_a_fault_is_a_finding_at_its_line(text, line, words):
    trace = parsed(text)
    assert [(finding.origin.line, words in finding.message) for finding in trace.findings] == [(line, True)]
    assert not trace.jobs


@pytest.mark.parametrize(
    ("title", "first", "second"), [("submit (s)", 46082.5, 46172.5), ("submit", 36000, 43200), ("submit", 0.125, 0.25)]
)
def test_seconds_that_only_resemble_a_spreadsheets_days_are_read(title, first, second):
    read = jobs(f"{title},runner,duration\n{first},a,0.25\n{second},a,0.1234567\n")
    assert [(job[0], job[2]) for job in read] == [(0, 0.25), (second - first, 0.1234567)]


def test_a_file_full_of_faults_is_cut_short():
    findings = parsed(HEADER + "x,a,1\n" * 500).findings
    assert [finding.rule for finding in findings] == ["invalid-value"] * 20 + ["input-limit"]


def test_a_trace_may_be_larger_than_a_def_but_has_limits(monkeypatch):
    assert jobs(CLEAN + f"# {'x' * 100_000}\n" * 50) == JOBS
    assert "64 MiB" in parsed(b" " * (MAX_TRACE_SIZE + 1)).findings[0].message
    monkeypatch.setattr(job_module, "MAX_JOBS", 1)
    assert parsed(CLEAN).findings[0].rule == "input-limit"


PAGES = {
    "one page": page(entry(2), entry(1)),
    "pages in a row": page(entry(1)) + page(entry(2)),
    "pages that overlap": page(entry(1)) + "\n" + page(entry(1), entry(2)),
    "an edited status": page(entry(1, status="Completed "), entry(2)),
    "a list of pages": f"[{page(entry(1))},{page(entry(2))}]",
    "a job on each line": f"{json.dumps(entry(1))}\n{json.dumps(entry(2))}\n",
}


@pytest.mark.parametrize("text", PAGES.values(), ids=PAGES)
def test_githubs_jobs_are_submitted_when_created_and_last_as_long_as_they_ran(text):
    assert jobs(text) == [(0, ("a",), 600, 1, 0), (60, ("a",), 600, 1, 0)]


def test_jobs_that_were_no_work_for_a_runner_are_counted():
    trace = parsed(
        page(
            entry(1, conclusion="cancelled", runner_name="a-1"),
            entry(2, conclusion="skipped"),
            entry(3, conclusion="cancelled", runner_name=""),
            entry(4, status="in_progress", completed_at=None),
            entry(5, created_at="2026-03-02T00:00:00Z"),
        )
    )
    assert [job.name for job in trace.jobs] == ["job 1"]
    assert list(trace.left_out.values()) == [1, 1, 1, 1]


@given(st.sampled_from([CLEAN, SAVED["times in two zones"], page(entry(1))]), st.data())
def test_a_damaged_trace_gives_sound_jobs_or_findings(text, data):
    at = data.draw(st.integers(0, len(text)))
    trace = parsed(text[:at] + data.draw(st.text('0123456789.,;:-+e"[]{}\n é', max_size=6)) + text[at + 1 :])
    assert bool(trace.jobs) != bool(trace.findings)
    assert all(0 <= job.submit < math.inf and 0 <= job.duration < math.inf for job in trace.jobs)
