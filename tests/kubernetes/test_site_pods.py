import pytest

from tests.support.site_objects import CONTAINER, REFUSED, VALID, holding

TEMPLATE = "templates/site.yaml.j2"


@pytest.mark.parametrize("text", VALID)
def test_a_valid_pod_of_a_sites_own_object_passes(project, text):
    assert project.output(text).rules() == []


@pytest.mark.parametrize("text", [*REFUSED, holding("Deployment", CONTAINER, template=None)])
def test_a_pod_that_would_be_refused_is_an_error_in_its_template(project, text):
    assert project.output(text).finding("invalid-output").origin.file == TEMPLATE


def test_the_finding_marks_the_value(project):
    project.output(holding("StatefulSet", CONTAINER | {"name": "App"}))
    assert '"App"' in project.read(TEMPLATE).splitlines()[project.finding("invalid-output").origin.line - 1]


def test_the_limit_range_for_job_pods_refuses_a_neighbour_that_asks_for_more(project):
    hungry = CONTAINER | {"resources": {"requests": {"cpu": "1"}}}
    assert project.output(holding("Deployment", hungry, "arc-runners")).rules() == []
    assert project.with_limit_range().output(holding("Deployment", hungry)).rules() == []
    assert "LimitRange" in project.output(holding("Deployment", hungry, "arc-runners")).advice("invalid-output")


def test_what_may_be_a_patch_is_left_alone(project):
    assert project.output(holding("Deployment", {"name": "app"}, selector=None)).rules() == []
    assert project.output(holding("Deployment", {"name": "app"}), path="patches/own.yaml").rules() == []


@pytest.mark.parametrize(("name", "rules"), [("app", []), ("App", ["invalid-output"])])
def test_the_items_of_a_list_are_checked_as_objects(project, name, rules):
    item = holding("Deployment", CONTAINER | {"name": name})
    assert project.output(f"apiVersion: v1\nkind: List\nitems: [{item}]\n").rules() == rules


@pytest.mark.parametrize(
    ("fields", "rules"),
    [
        ({"image": "${IMAGE}"}, []),
        ({"resources": {"requests": {"cpu": "${CPU:=1}"}}}, []),
        ({"name": "App", "args": ["echo ${HOME}"]}, ["invalid-output"]),
    ],
)
def test_a_pod_that_another_tool_fills_in_is_left_alone(project, fields, rules):
    assert project.output(holding("Deployment", CONTAINER | fields)).rules() == rules
