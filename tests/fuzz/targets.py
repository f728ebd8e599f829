"""Every parser that is written here, as a function of bytes that may only succeed or refuse."""

import asyncio
import io
import json
import os
from contextlib import redirect_stderr, redirect_stdout, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import Mock, patch

from fleetgen.documents.dialects import HELM, go_data
from fleetgen.documents.manifests import read_manifests
from fleetgen.documents.native import documents as native_documents
from fleetgen.documents.reader import Reader
from fleetgen.editing.values import parse_overrides
from fleetgen.engines.parsl import directives
from fleetgen.errors import FleetgenError
from fleetgen.foreign.repository import Repository
from fleetgen.hardware.lscpu import has_lscpu, parse_lscpu
from fleetgen.hardware.machine_def import machine_def
from fleetgen.hardware.topo import links_key, parse_topo
from fleetgen.hardware.tpu import TPU_TYPES, tpu_slice
from fleetgen.model import quantity
from fleetgen.model.cpuset import parse_cpulist, parse_masks
from fleetgen.model.finding import FindingError
from fleetgen.model.location import parse_hosts
from fleetgen.pipeline.linting import lint, read_files
from fleetgen.project.file_texts import decode
from fleetgen.runtime.linkscan.channel import Channel
from fleetgen.runtime.linkscan.crew import Crew, IncompleteError, WorkerError
from fleetgen.runtime.linkscan.result import describe
from fleetgen.runtime.linkscan.search import Search
from fleetgen.runtime.linkscan.settings import Settings
from fleetgen.scanning.collection import Collection
from fleetgen.schemas.cron import parse_schedule
from fleetgen.simulation.traces.reading import parse_trace
from fleetgen.workflows.expansion import expand
from tests.support.foreign import VALUES, application, flux_release, under

TOPO = b"\tGPU0\tCPU Affinity\tNUMA Affinity\nGPU0\t X \t0-15\t0\n"
LSCPU = (
    b"CPU(s): 32\nOn-line CPU(s) list: 0-31\nThread(s) per core: 2\nNUMA node0 CPU(s): 0-15\nNUMA node1 CPU(s): 16-31\n"
)
SCAN = Settings(backend="cpu", topology="2x2", hosts=2, run_id="a")
GREETING = json.dumps({"identity": SCAN.identity, "host": 1}).encode()
RESULT = json.dumps(describe(SCAN, Search(SCAN.fabric, 0), 0, ["stopped"])).encode()
JOBS = b'{"jobs": [{"labels": ["a"], "created_at": "2026-01-01T00:00:00Z", "started_at": "2026-01-01T00:00:05Z",'
JOBS += b' "completed_at": "2026-01-01T00:01:00Z", "status": "completed"}]}'


def text(data):
    return data.decode(errors="replace")


def round_trip(parse, data):
    """What is accepted has a text, and that text means the same."""
    try:
        value = parse(text(data))
    except FleetgenError:
        return
    assert parse(str(value)) == value


def native_yaml(data):
    if (documents := native_documents(text(data))) is not None:
        reader = Reader(HELM)
        assert repr(documents) == repr([go_data(node) for node in reader.documents(text(data), "a.yaml")])
        assert not reader.findings


def quantities(data):
    for parse in (quantity.parse_quantity, quantity.parse_cpu, quantity.parse_memory, quantity.parse_disk):
        round_trip(parse, data)
    with suppress(FleetgenError):
        assert quantity.parse_duration(text(data)) >= 0


def hosts(data):
    round_trip(parse_hosts, data)
    with suppress(FleetgenError):
        if (parsed := parse_hosts(text(data))).count < 2000:
            assert len(list(parsed)) == parsed.count


def yaml_files(data):
    with suppress(FindingError):
        list(map(go_data, Reader().documents(decode(data, "f"), "f")))


def manifests(data):
    """Also as a large file, which is cut up and read natively."""
    for small in (2**20, 0):
        with patch("fleetgen.documents.manifests._SMALL", small), suppress(FindingError):
            for document in read_manifests(decode(data, "f"), "f"):
                assert document.root.at("kind").file == "f"
                json.dumps(document.data, ensure_ascii=False).encode()
    with suppress(FindingError):
        read_manifests(data.decode("latin-1"), "f", is_undecoded=True)


def foreign_files(data):
    with TemporaryDirectory() as folder:
        for name in ("f.yaml", "kustomization.yaml", "Chart.yaml"):
            Path(folder, name).write_bytes(data)
        lint(Repository(read_files([Path(folder)], {"a": "1"})))


def program(name, data):
    with TemporaryDirectory() as folder:
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_bytes(data)
        Path(folder, "t.yaml").write_bytes(b"maxRunners: ${a}\n%{ for b in c ~}\n${b}: 1\n%{ endfor ~}\n")
        lint(Repository(read_files([Path(folder)], {})))


TERRAFORM = b"""variable "v" { default = ["a", "b"] }
locals { m = { for k in var.v : k => { n = length(k) * 2 - 1 } if k != "" } }
resource "helm_release" "r" {
  for_each = local.m
  name = format("r-%s", each.key)
  chart = "gha-runner-scale-set"
  values = [templatefile("t.yaml", { a = try(each.value.n, 1), c = var.v[*] }), yamlencode(merge({ a = 1 }, {})), <<-Y
    runnerGroup: %{ if !false }a%{ else }b%{ endif }
  Y
  ]
  dynamic "set" {
    for_each = toset(var.v)
    content { name = "labels.${set.key}" }
  }
}
"""
SCRIPT = b"""A="${B:-x}"; F=(-n "$A"); F+=(--set a[0].b={c,d})
f() { if [ "$1" ]; then C=$1; else read C; fi
helm install "$C" gha-runner-scale-set "${F[@]}" -f $(dirname "$0")/t.yaml -f - <<E
maxRunners: ${1}
E
}
for i in 1 2; do case $i in 1) cd a && f $i;; esac; done
"""
PATCHES = b"""resources: [kustomization.yaml]
patches:
  - target: {kind: HelmRelease}
    patch: |
      - {op: add, path: /spec/values/a, value: [1]}
      - {op: remove, path: /spec/values/a/0}
---
"""


def overrides(data):
    with suppress(FleetgenError):
        parse_overrides(os.fsdecode(data).split("\0"))


def topology_tables(data):
    with suppress(FleetgenError):
        processors = parse_lscpu(text(data)) if has_lscpu(text(data)) else None
        machine_def("box", parse_topo(text(data), processors), None, processors)


def scan_messages(data):
    """A peer greets the leader with the first line, and answers its questions with the others."""

    async def converse():
        reader = asyncio.StreamReader(limit=512)
        reader.feed_data(data)
        reader.feed_eof()
        crew = Crew(SCAN)
        await crew._greet(Channel(reader, Mock()))
        with suppress(IncompleteError, WorkerError):
            while crew._channels:
                assert len(await crew.ask("run", 5)) == 1

    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        asyncio.run(converse())


def scan_results(data):
    with suppress(FleetgenError):
        found = Collection()
        found.add("f", data)
        assert [result.as_json() for result in found.results()] or found.errors


def link_classes(data):
    links_key(text(data))


def batch_directives(data):
    options = directives.sbatch_options(text(data))
    assert all(request.number >= 0 for request in directives.gpu_requests(options))
    assert directives.slurm_seconds(options.get("--time", "")) != 0
    directives.clock_seconds(directives.pbs_resources(text(data)).get("walltime", ""))


def traces(data):
    trace = parse_trace(data, "f")
    assert bool(trace.jobs) != bool(trace.findings)


def workflows(data):
    """The text is also the workflow that it calls."""
    assert all(job.names for job in expand({"a.yml": text(data), "b.yml": text(data)}).jobs)


# Each with inputs to start from, and any that have ever broken it.
TARGETS = {
    "quantities": (quantities, [b"225 GiB", b"1.5Ti", b"750m", b"1e3", b"1h30m", b".5", b"2e20m"]),
    "cpulists": (lambda data: round_trip(parse_cpulist, data), [b"0-3, 8,10-11"]),
    "masks": (lambda data: round_trip(parse_masks, data), [b"3,0xff00", b"000000ff,ffff0000"]),
    "hosts": (hosts, [b"r[1-2]n[01-06,9].lab,login"]),
    "schedules": (lambda data: round_trip(parse_schedule, data), [b"*/5 0-3,7 ? jan-mar SUN", b"@daily"]),
    "slices": (lambda data: round_trip(lambda t: tpu_slice(TPU_TYPES["ct5p-hightpu-4t"], t).torus, data), [b"4x4x8"]),
    "yaml": (yaml_files, [b"a: &a {b: [1, 0o7, 'c']}\n---\n<<: *a\nd: |\n  e\n"]),
    "native-yaml": (native_yaml, [b"a: {b: [1, 'c', 1.5Gi], d: \"e\"}  # f\n---\n- g: |\n    h\n\n  i: true\n"]),
    "manifests": (
        manifests,
        [
            b"apiVersion: v1\nitems:\n- kind: Node\n  a: [1, {b: no}]\n- kind: Node\nkind: List\n---\nb: 1\n",
            b'{"kind": "NodeList", "items": [{"a": null}, {"b": [1.5]}], "c": 1} {"kind": "Node"}',
            b'{"kind": "List", "items": [null]}',
            rb'{"kind": "\ud800"}',
        ],
    ),
    "terraform": (partial(program, "main.tf"), [TERRAFORM]),
    "scripts": (partial(program, "a.sh"), [SCRIPT]),
    "makefiles": (
        partial(program, "Makefile"),
        [b"C ?= gha-runner-scale-set\na:\n\t@helm install $(N) $(C) \\\n -f $$F\n"],
    ),
    "patches": (partial(program, "kustomization.yaml"), [PATCHES + flux_release(under("values:", VALUES)).encode()]),
    "directives": (
        partial(program, "v.yaml.j2"),
        [b"githubConfigUrl: {{ f('b') }}\n{% if c %}\ntemplate:\n  {{- toYaml . }}\n{{ else }}\nb: 1\n%{ endif }\n"],
    ),
    "foreign-files": (
        foreign_files,
        [
            b"githubConfigUrl: ${url}\nmaxRunners: ${a}\ntemplate: {spec: {containers: [{name: ${ b }}]}}\n",
            application(under("values: |", VALUES)).encode(),
            flux_release(under("values:", VALUES)).encode(),
            b"templates: {t: {chart: gha-runner-scale-set, set: [{name: a.b, value: 1}]}}\n"
            b"releases: [{name: a, inherit: [{template: t}], values: [f.yaml, {minRunners: 1}]}]\n",
            b"helmCharts: [{name: gha-runner-scale-set, valuesInline: {maxRunners: 1}}]\nresources: [f.yaml]\n",
            b"dependencies: [{name: gha-runner-scale-set, alias: a, version: 0.14.2}]\na: {maxRunners: 1}\n",
        ],
    ),
    "overrides": (overrides, [b'arc-runners.values.labels."a.b"=[1, {c: &d e}]\0region=a']),
    "topology-tables": (topology_tables, [TOPO, TOPO + LSCPU]),
    "traces": (
        traces,
        [b"submit;runner;duration;runners\n1,5;a;60;2\n", b"Submit,Runner,Duration\n2026-01-01 10:00,a,1m\n", JOBS],
    ),
    "batch-directives": (batch_directives, [b"#SBATCH -t 1-2:3 --gres gpu:a100:2,nic -G4\n#PBS -l walltime=1:00,a=b"]),
    "workflows": (
        workflows,
        [
            b"on: {workflow_dispatch: {inputs: {a: {type: choice, options: [x]}}}}\njobs:\n  a:\n    if: a.b[0] < 1\n"
            b"    runs-on: ${{ !inputs.a && format('{0}', toJSON(matrix.*.c)) || join(fromJSON('[1]'), 'a') }}\n",
            b"jobs:\n  a:\n    strategy: {matrix: {o: [a, {b: [c]}], exclude: [{o: a}], include: [{p: '${{ a }}'}]}}\n"
            b"    uses: ./b.yml\n    with: {r: '${{ matrix.o }}'}\n  b: {runs-on: '${{ inputs.r.b }}', container: a}\n",
        ],
    ),
    "sacct": (
        traces,
        [
            b"JobID|JobName|State|Submit|Elapsed|AllocTRES|\n"
            b"1_2|a|FAILED|2026-01-01T10:00:00|1-00:00:01|cpu=2,mem=1.5G|\n",
            b"JobID     Submit ElapsedRaw ReqTRES\n----- ---------- ---------- ----------------\n"
            b"1     1793527200          9 cpu=1,gres/gpu=1\n",
        ],
    ),
    "scan-messages": (scan_messages, [GREETING + b'\n{"step": 1, "seconds": 1}\n{"step": 2, "error": "x"}\n']),
    "link-classes": (link_classes, [b"\tGPU0\tGPU1\nGPU0\t X \tNV12\t0-7\nGPU1\tNV12\t X \t0-7\n"]),
    "scan-results": (scan_results, [RESULT, b"[pod/a] 2026-01-01T00:00:00Z " + RESULT]),
}
