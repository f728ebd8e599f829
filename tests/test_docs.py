"""The docs say what the product does."""

import re
import subprocess

import pytest

from fleetgen.render.environment import built_in_templates
from scripts.references import DOCS, pages
from tests.support.needs import ROOT
from tests.support.pages import files_of
from tests.support.sandbox import Sandbox, environment

PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]


def clone(root):
    """As far as the pages use it."""
    return Sandbox.copy_of(ROOT, Sandbox.example(root).root, ["docs/examples", "out", "traces"])


def committed_clone(root):
    return clone(root).commit()


def examples_alone(root):
    return Sandbox.copy_of(ROOT, root, ["docs/examples"])


STARTS = {"README.md": committed_clone, "tutorial.md": Sandbox, "lint.md": examples_alone}


def sessions(page):
    """Each command of the page's console blocks, and its output. A line of ... stands for any lines."""
    for block in re.findall(r"```console\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL):
        for command, output in re.findall(r"^\$ (.*\n(?:> .*\n)*)((?:(?!\$ ).*\n)*)", block, re.MULTILINE):
            lines = ("(?:.*\n)*" if line == "...\n" else re.escape(line) for line in output.splitlines(keepends=True))
            yield command.replace("\n> ", "\n"), "".join(lines)


def shell(project, command):
    names = {f"GIT_{role}_{part}": "test" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}
    return subprocess.run(
        command,
        shell=True,
        cwd=project.root,
        env=environment(**names),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if any(sessions(page))], ids=lambda page: page.name)
def test_the_commands_print_what_the_page_shows(tmp_path, page):
    project = STARTS.get(page.name, clone)(tmp_path)
    for command, expected in sessions(page):
        done = shell(project, command)
        assert re.fullmatch(expected, done.stdout), f"$ {command}{done.stdout}"
        assert done.returncode == ("error\\[" in expected or "failed:" in expected)


@pytest.mark.slow
def test_the_readme_quotes_the_report_of_its_edits(tmp_path):
    project, readme = committed_clone(tmp_path), ROOT / "README.md"
    steps = [command for command, _ in sessions(readme) if command.split()[1] in ("set", "diff")]
    report = shell(project, "".join(steps)).stdout.splitlines()
    quoted = re.findall(r"^> (- .*)", readme.read_text(encoding="utf-8"), re.MULTILINE)
    assert quoted
    assert [line for line in quoted if line not in report] == []


def test_the_template_that_the_page_shows_adds_its_variable(tmp_path):
    page = (DOCS / "templates.md").read_text(encoding="utf-8")
    path, template = re.search(r"```jinja\n\{# (\S+) #\}\n(.*?)```", page, re.DOTALL).groups()
    project = Sandbox(tmp_path, files_of("projects.md") | {path: template})
    assert project.findings() == []
    [values] = project.documents("prod", "values/linux-8.yaml")
    assert values["template"]["spec"]["containers"][0]["env"] == [{"name": "MAX_MEMORY", "value": str(32 * 2**30)}]


@pytest.mark.parametrize(
    ("page", "rendered"),
    [
        ("projects.md", "prod/values/linux-8.yaml"),
        ("ray.md", "prod/manifests/training/ray-cluster.yaml"),
        ("parsl.md", "lab/parsl/hpc.py"),
        ("security.md", "prod/values/pull-requests.yaml"),
    ],
)
def test_the_files_that_a_page_shows_make_a_project_without_findings(tmp_path, page, rendered):
    files = files_of(page)
    project = Sandbox(tmp_path, files if "clusters.yaml" in files else files_of("projects.md") | files)
    cluster, _, path = rendered.partition("/")
    assert project.findings() == []
    assert path in project.files(cluster)


def test_the_recipes_for_nodes_give_what_they_say(tmp_path):
    project = Sandbox(tmp_path, files_of("projects.md") | files_of("nodes.md"))
    assert project.findings() == []

    def pool(name):
        node_pool, node_class = project.documents("prod", f"manifests/ci/pool-{name}.yaml")
        requirements = node_pool["spec"]["template"]["spec"]["requirements"]
        return {one["key"].rpartition("/")[2]: one["values"] for one in requirements} | node_class["spec"]

    spot, windows = pool("spot-4xlarge"), pool("m6i-2xlarge")
    assert (len(spot["instance-type"]), spot["capacity-type"]) == (4, ["spot", "on-demand"])
    assert spot["blockDeviceMappings"][0]["ebs"]["volumeSize"] == "400Gi"
    assert spot["amiSelectorTerms"] == [{"alias": "al2023@v20260801"}]
    assert (windows["os"], windows["blockDeviceMappings"][0]["deviceName"]) == (["windows"], "/dev/sda1")


def test_the_generated_references_are_current():
    assert [name for name, text in pages().items() if (DOCS / name).read_text(encoding="utf-8") != text] == [], (
        "make docs"
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_every_template_is_documented():
    text = (DOCS / "built-in-templates.md").read_text(encoding="utf-8")
    assert [name for name in built_in_templates() if f"## {name}\n" not in text] == []


def test_the_readme_lists_every_page():
    table = (ROOT / "README.md").read_text(encoding="utf-8").partition("## Docs")[2]
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in table] == []
